#!/bin/sh
# Snakemake runs a copy of this once it has made the conda environment.
set -eu
sh "$SHORTMT_WORKFLOW/envs/install.sh" "$CONDA_PREFIX/bin/python"
