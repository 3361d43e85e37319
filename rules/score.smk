# Per-segment records of each run.


rule score:
    input:
        wiring.inputs("score-neural"),
    output:
        run_files.records("{split}"),
    log:
        layout.log(f"score/{RUN}.{{split}}"),
    benchmark:
        benchmark_of(f"score/{RUN}.{{split}}")
    wildcard_constraints:
        system=scored_systems(study, neural=False),
    group:
        wiring.group("score")
    conda:
        ENVIRONMENT
    resources:
        **wiring.resources("score"),
    params:
        **wiring.params("score"),
    shell:
        "{params.shortmt} score {params.arguments} --log {log}"
