# Each run's translation of dev and test.


rule decode_neural:
    input:
        wiring.model_and_text,
    output:
        run_files.hypotheses("{split}"),
        run_files.tokens("{split}"),
    log:
        layout.log(f"decode/{RUN}.{{split}}"),
    benchmark:
        benchmark_of(f"decode/{RUN}.{{split}}")
    wildcard_constraints:
        system=wiring.systems("neural", chooses=False, translates_text=False),
    group:
        wiring.group("decode")
    conda:
        ENVIRONMENT
    threads: study.resources.model_threads
    resources:
        **wiring.resources("decode"),
    params:
        **wiring.params("decode"),
    shell:
        "{params.shortmt} decode {params.arguments} --log {log} --threads {threads}"


rule propose:
    """One model's n-best lists, shared by all the systems that rerank them."""
    input:
        wiring.model_and_text,
        wiring.usual_output,
    output:
        run_files.pool("{split}"),
    log:
        layout.log(f"propose/{RUN}.{{split}}"),
    benchmark:
        benchmark_of(f"propose/{RUN}.{{split}}")
    group:
        wiring.group("propose")
    conda:
        ENVIRONMENT
    threads: study.resources.model_threads
    resources:
        **wiring.resources("propose"),
    params:
        **wiring.params("propose"),
    shell:
        "{params.shortmt} propose {params.arguments} --log {log} --threads {threads}"


rule fit_reward:
    input:
        wiring.candidates,
        data.prepared,
    output:
        run_files.rewards,
    log:
        layout.log(f"fit-reward/{RUN}"),
    benchmark:
        benchmark_of(f"fit-reward/{RUN}")
    conda:
        ENVIRONMENT
    resources:
        **wiring.resources("fit-reward"),
    params:
        **wiring.params("fit-reward"),
    shell:
        "{params.shortmt} fit-reward {params.arguments} --log {log}"


rule choose:
    input:
        wiring.model_and_text,
        wiring.candidates,
        wiring.rewards,
    output:
        run_files.hypotheses("{split}"),
        run_files.tokens("{split}"),
    log:
        layout.log(f"choose/{RUN}.{{split}}"),
    benchmark:
        benchmark_of(f"choose/{RUN}.{{split}}")
    wildcard_constraints:
        system=wiring.systems("neural", chooses=True, translates_text=False),
    group:
        wiring.group("choose")
    conda:
        ENVIRONMENT
    threads: study.resources.model_threads
    resources:
        **wiring.resources("choose"),
    params:
        **wiring.params("choose"),
    shell:
        "{params.shortmt} choose {params.arguments} --log {log} --threads {threads}"


rule decode_phrase_based:
    input:
        run_files.phrase_model,
        data.words("{split}", "src"),
        data.prepared,
    output:
        run_files.hypotheses("{split}"),
    log:
        layout.log(f"decode/{RUN}.{{split}}"),
    benchmark:
        benchmark_of(f"decode/{RUN}.{{split}}")
    wildcard_constraints:
        system=wiring.systems("phrase-based", translates_text=False),
    group:
        wiring.group("phrase-decode")
    conda:
        ENVIRONMENT
    threads: study.resources.model_threads
    resources:
        **wiring.resources("phrase-decode"),
    params:
        **wiring.params("phrase-decode"),
    shell:
        "{params.shortmt} phrase-decode {params.arguments} --log {log} --threads {threads}"


rule adopt:
    input:
        wiring.local_files("adopt"),
        data.raw("{split}", "src"),
    output:
        run_files.hypotheses("{split}"),
    log:
        layout.log(f"adopt/{RUN}.{{split}}"),
    benchmark:
        benchmark_of(f"adopt/{RUN}.{{split}}")
    wildcard_constraints:
        system=wiring.systems("ready-made"),
    group:
        wiring.group("adopt")
    conda:
        ENVIRONMENT
    resources:
        **wiring.resources("adopt"),
    params:
        **wiring.params("adopt"),
    shell:
        "{params.shortmt} adopt {params.arguments} --log {log}"
