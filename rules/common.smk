# What the rules share. A rule wires files and resources; `shortmt stage` does the work.

ENVIRONMENT = "../envs/conda.yaml"

# Paths with wildcards in place of names.
data = layout.data("{pair}")
run_files = layout.run("{pair}", "{system}", "{seed}")
summed = layout.under("{prefix}")
RUN = "{pair}.{system}.seed{seed}"


wildcard_constraints:
    pair=one_of(study.pairs),
    system=one_of(system.name for system in study.every_system),
    view=one_of({system.view: None for system in study.every_system}),
    seed=r"0|[1-9]\d*",
    split=one_of(HELD_OUT),
    shard=r"[1-9]\d*",
    beam=r"[1-9]\d*",
    table=one_of(TABLES),
    prefix=f"(?:{LENGTH})?" if study.length.pairs else "(?:)",


def data_of(wildcards):
    return layout.data(wildcards.pair)


def run_of(wildcards):
    return layout.run(wildcards.pair, wildcards.system, wildcards.seed)


def model_and_inputs(wildcards):
    files = data_of(wildcards)
    inputs = files.inputs(launch.view(wildcards), wildcards.get("split", "dev"))
    return [run_of(wildcards).model, inputs, files.prepared]


def held_out_inputs(wildcards):
    files = data_of(wildcards)
    return [*(files.inputs(launch.view(wildcards), split) for split in HELD_OUT), files.prepared]


def tables_under(wildcards):
    prefix = wildcards.get("prefix", "")
    return [layout.under(prefix).table(name) for name in tables_of(study.part(prefix))]


def shards_of(wildcards):
    prepare = study.pair(wildcards.pair).prepare
    return prepare.numbers if prepare.shards > 1 else []
