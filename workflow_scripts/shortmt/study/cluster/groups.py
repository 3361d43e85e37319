"""Which short jobs are batched into one SLURM job.

No group spans two runs, so a failure in one run does not delay another.
"""

from shortmt.study.plan import DATA_TABLES
from shortmt.study.stages import registry

# Each grouped job takes one unit of this resource. A profile enables groups by limiting it to 1, so
# that jobs run in sequence. Without the limit, a group would request all its jobs' GPUs at once.
IN_TURN = "in_turn"
OF_A_RUN = {name: stage.runs_on for name, stage in registry.STAGES.items() if stage.batched}
LOCAL = tuple(name for name, stage in registry.STAGES.items() if stage.runs_on == "login")
AT_THE_END = ("table", "provenance", "report", "figure")
STAGES = {*OF_A_RUN, "retrieve", "toy", *AT_THE_END}


def group_of(stage: str, wildcards: dict[str, str]) -> str | None:
    if stage == "propose":  # The run's other GPU jobs may wait for rewards fitted to its output.
        return "candidates.{pair}.{system}.seed{seed}".format(**wildcards)
    if stage == "choose":  # The run's GPU jobs wait for it, and its other CPU jobs wait for them.
        return "choice.{pair}.{system}.seed{seed}".format(**wildcards)
    if stage in OF_A_RUN:
        return "{}.{pair}.{system}.seed{seed}".format(OF_A_RUN[stage], **wildcards)
    if stage == "retrieve" and wildcards["split"] != "train":
        return "memory.{pair}".format(**wildcards)
    if stage in AT_THE_END:
        kind = "data-tables" if wildcards.get("table") in DATA_TABLES else "tables"
        return wildcards.get("prefix", "").replace("/", ".") + kind
    return "toy" if stage == "toy" else None
