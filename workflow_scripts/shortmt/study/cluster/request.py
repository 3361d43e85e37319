"""The SLURM resources that a training job requests through submitit, named as in a profile."""

from pydantic import BaseModel, ConfigDict

# If this variable is set, a launch only tests its requests, and writes the findings to that file.
REHEARSAL = "SHORTMT_REHEARSAL"
# Each GPU has a process of its own, which needs cores for Python, CUDA and NCCL to keep it busy.
CPUS_PER_GPU = 4


class Request(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    mem_mb: int
    runtime: int
    """In minutes."""
    gpu: int = 0
    """GPUs on each node."""
    cpus_per_gpu: int = CPUS_PER_GPU
    gpu_model: str | None = None
    submitit_nodes: int = 1
    slurm_account: str | None = None
    slurm_partition: str | None = None
    constraint: str | None = None
    qos: str | None = None
