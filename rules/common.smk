# What the rules share. A rule wires files and resources; `shortmt stage` does the work.

ENVIRONMENT = "../envs/conda.yaml"

# Paths with wildcards in place of names.
data = layout.data("{pair}")
run_files = layout.run("{pair}", "{system}", "{seed}")
RUN = "{pair}.{system}.seed{seed}"


wildcard_constraints:
    pair=one_of(study.pairs),
    system=one_of(system.name for system in study.systems),
    view=one_of({system.view: None for system in study.systems}),
    seed=r"0|[1-9]\d*",
    split=one_of(HELD_OUT),
    beam=r"[1-9]\d*",
    table=one_of(TABLES),


def data_of(wildcards):
    return layout.data(wildcards.pair)


def run_of(wildcards):
    return layout.run(wildcards.pair, wildcards.system, wildcards.seed)


def model_and_inputs(wildcards):
    files = data_of(wildcards)
    inputs = files.inputs(launch.view(wildcards), wildcards.get("split", "dev"))
    return [run_of(wildcards).model, inputs, files.prepared]
