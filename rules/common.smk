# Helpers for all rules. A rule declares files and resources; `shortmt stage` does the work.

from shortmt.study.cluster import attempts

ENVIRONMENT = "../envs/conda.yaml"

# Paths with wildcards in place of names.
data = layout.data("{pair}")
run_files = layout.run("{pair}", "{system}", "{seed}")
summed = layout.under("{prefix}")
RUN = "{pair}.{system}.seed{seed}"


wildcard_constraints:
    pair=one_of(study.pairs),
    system=one_of(system.name for system in study.every_system),
    view=one_of({view: None for s in study.every_system for view in (s.view, s.training_view)}),
    seed=r"0|[1-9]\d*",
    split=one_of(HELD_OUT),
    shard=r"[1-9]\d*",
    beam=r"[1-9]\d*",
    variant="(?:-[0-9a-f]{8})?",
    table=one_of(TABLES),
    prefix=f"(?:{LENGTH})?" if study.length.pairs else "(?:)",


def benchmark_of(log_name):
    return attempts.benchmark_beside(layout.log(log_name))


def data_of(wildcards):
    return layout.data(wildcards.pair)


def run_of(wildcards):
    return layout.run(wildcards.pair, wildcards.system, wildcards.seed)


def owner_of(wildcards):
    return launch.job_files(wildcards).owners_run


def proposer_of(wildcards):
    return layout.run(wildcards.pair, study.proposer(wildcards.system).name, wildcards.seed)


def model_and_inputs(wildcards):
    return launch.job_files(wildcards).model_inputs(wildcards.split)


def usual_output(wildcards):
    system = study.system(wildcards.system)
    return [run_of(wildcards).tokens(wildcards.split)] * system.is_decoded_plainly


def choices_made(wildcards):
    rewarded = study.system(wildcards.system).length_reward
    return [
        proposer_of(wildcards).pool(wildcards.split),
        *[run_of(wildcards).rewards] * bool(rewarded),
    ]


def tuned_weights(wildcards):
    origin = launch.job("obtain", wildcards).origin
    if origin is None:
        return []
    return [run_of(wildcards).model, layout.run(wildcards.pair, origin, 1).pretrained]


def training_inputs(wildcards):
    job = launch.job("binarize", wildcards)
    files = data_of(wildcards).with_variant(job.fragments_variant)
    added = [files.fragments(side) for side in (*SIDES, "tsv") if job.with_fragments]
    if job.remedies:
        added += [files.learned, *(files.raw("train", side) for side in SIDES)]
    return [*(files.inputs(job.input_view, split) for split in ("train", "dev")), *added]


def starting_points(wildcards):
    system = study.system(wildcards.system)
    if system.pretrained:
        return launch.job("train", wildcards).tuning.inputs(layout, wildcards.pair, system.base)
    start = [layout.run(wildcards.pair, system.base, wildcards.seed).model] if system.base else []
    return [data_of(wildcards).binary(system.training_view), *start]


def tables_under(wildcards):
    prefix = wildcards.get("prefix", "")
    return [layout.under(prefix).table(name) for name in tables_of(study.part(prefix))]


def shards_of(wildcards):
    pair = study.pair(wildcards.pair)
    return pair.prepare.numbers if pair.prepare.shards > 1 and pair.has_training_text else []
