# `snakemake --profile slurm`. docs/cluster.md explains it, and `shortmt doctor` checks it.

# ---- Your cluster. Nothing else needs editing. ----

default-resources:
  # slurm_account: my-account
  # slurm_partition: cpu
  disk_mb: 0

set-resources:
  train_neural: &training
    # slurm_partition: gpu
    # gpu_model: a100
    gpu: 4  # On one node.
    # cpus_per_gpu: 8  # By default 4.
    # submitit_nodes: 2  # With the study's `launcher: submitit`.
  decode_neural:  # Every other rule that runs a model asks for the same.
    <<: *training
    gpu: 1

# ---- How jobs are run. ----

executor: slurm
jobs: 200
cores: 4096
local-cores: 256  # Only downloads and waiting for submitit run here, and both are light.
resources:
  gpu_jobs: 200
  in_turn: 1  # Short jobs are batched into one SLURM job, and run there in sequence.
set-resource-scopes:
  in_turn: local
retries: 3
rerun-incomplete: true
keep-going: true
latency-wait: 60
slurm-requeue: true
