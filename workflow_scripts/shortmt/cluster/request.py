"""What a training asks of SLURM through submitit, under the names that a profile gives it."""

from pydantic import BaseModel, ConfigDict


class Request(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    mem_mb: int
    runtime: int
    """In minutes."""
    gpu: int = 0
    """On each node."""
    gpu_model: str | None = None
    submitit_nodes: int = 1
    slurm_account: str | None = None
    slurm_partition: str | None = None
    constraint: str | None = None
    qos: str | None = None
