# What all rules share. A rule declares files and resources; `shortmt stage` does the work.
# All that depends on the study comes from `wiring`.

from shortmt.study.cluster import attempts

ENVIRONMENT = "../envs/conda.yaml"

# Paths with wildcards in place of names.
data = layout.data("{pair}")
run_files = layout.run("{pair}", "{system}", "{seed}")
summed = layout.under("{prefix}")


wildcard_constraints:
    pair=one_of(study.pairs),
    system=one_of(system.name for system in study.every_system),
    view=wiring.views(),
    seed=r"0|[1-9]\d*",
    split=one_of(HELD_OUT),
    shard=r"[1-9]\d*",
    beam=r"[1-9]\d*",
    variant="(?:-[0-9a-f]{8})?",
    table=one_of(TABLES),
    prefix=f"(?:{wiring.length_prefix})?",


def benchmark_of(log_name):
    return attempts.benchmark_beside(layout.log(log_name))
