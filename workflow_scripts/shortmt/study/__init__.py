"""A study: one YAML file, and the results folder that Snakemake fills from it.

Read it in this order: `schema` (what the file may say); `layout` (where files lie);
`jobs` and `plan` (each job's settings, and which jobs there are); `receipts` and `staleness` (what
has run, and what must run again); `models` (which stored model serves); `stages` (the work itself).
"""
