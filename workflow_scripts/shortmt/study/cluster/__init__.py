"""Support for clusters, where jobs wait in a queue, get pre-empted and outlive Snakemake."""
