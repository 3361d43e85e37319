# One model for each pair, system and seed.


rule train_neural:
    input:
        wiring.starting_points,
    output:
        run_files.model,
        run_files.training,
    log:
        layout.log(f"train/{RUN}"),
    benchmark:
        benchmark_of(f"train/{RUN}")
    wildcard_constraints:
        system=wiring.systems("neural", trains=True),
    # The longest jobs start first, and the short ones fill the gaps.
    priority: 1
    localrule: study.launcher == "submitit"
    conda:
        ENVIRONMENT
    threads: study.resources.model_threads
    resources:
        **wiring.resources("train"),
    params:
        **wiring.params("train"),
        options=wiring.training_options,
    shell:
        "{params.shortmt} train {params.arguments} --log {log} {params.options}"


rule obtain:
    input:
        wiring.local_files("obtain"),
        wiring.tuned_weights,
    output:
        run_files.pretrained,
    log:
        layout.log(f"obtain/{RUN}"),
    wildcard_constraints:
        system=wiring.systems("neural", pretrained=True),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **wiring.params("obtain"),
    shell:
        "{params.shortmt} obtain {params.arguments} --log {log}"


rule train_phrase_based:
    input:
        [data.words(split, side) for split in ("train", "dev") for side in SIDES],
    output:
        directory(run_files.phrase_model),
        run_files.training,
    log:
        layout.log(f"train/{RUN}"),
    benchmark:
        benchmark_of(f"train/{RUN}")
    wildcard_constraints:
        system=wiring.systems("phrase-based"),
    priority: 1
    conda:
        ENVIRONMENT
    threads: study.resources.model_threads
    resources:
        **wiring.resources("phrase-train"),
    params:
        **wiring.params("phrase-train"),
    shell:
        "{params.shortmt} phrase-train {params.arguments} --log {log} --threads {threads}"


# These stand in for a training whose model exists. The plan says which rule a run needs.


ruleorder: train_neural > rescore_model > reuse_model
ruleorder: train_phrase_based > reuse_phrase_model


rule rescore_model:
    input:
        wiring.starting_points,
    output:
        run_files.model,
        run_files.training,
    log:
        layout.log(f"train/{RUN}"),
    benchmark:
        benchmark_of(f"train/{RUN}")
    wildcard_constraints:
        system=wiring.systems("neural", trains=True),
    conda:
        ENVIRONMENT
    threads: study.resources.model_threads
    resources:
        **wiring.resources("decode"),
    params:
        **wiring.params("train"),
    shell:
        "{params.shortmt} train {params.arguments} --log {log} --threads {threads} --only rescore"


rule reuse_model:
    input:
        wiring.starting_points,
    output:
        run_files.model,
        run_files.training,
    log:
        layout.log(f"train/{RUN}"),
    wildcard_constraints:
        system=wiring.systems("neural", trains=True),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **wiring.params("train"),
    shell:
        "{params.shortmt} train {params.arguments} --log {log} --only reuse"


rule reuse_phrase_model:
    input:
        rules.train_phrase_based.input,
    output:
        directory(run_files.phrase_model),
        run_files.training,
    log:
        layout.log(f"train/{RUN}"),
    wildcard_constraints:
        system=wiring.systems("phrase-based"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **wiring.params("phrase-train"),
    shell:
        "{params.shortmt} phrase-train {params.arguments} --log {log} --only reuse"
