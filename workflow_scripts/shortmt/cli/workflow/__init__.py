"""What the Snakefile needs, and all that knows Snakemake: its process, plan and executor."""
