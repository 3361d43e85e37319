# Per-segment records of each run.


rule score:
    input:
        wiring.scored_files,
    output:
        run_files.records("{split}"),
    log:
        layout.log(f"score/{RUN}.{{split}}"),
    benchmark:
        benchmark_of(f"score/{RUN}.{{split}}")
    wildcard_constraints:
        system=scored_systems(study, neural=False),
    group:
        launch.group("score")
    conda:
        ENVIRONMENT
    resources:
        **launch.resources("score"),
    params:
        **launch.params("score"),
    shell:
        "{params.shortmt} score {params.arguments} --log {log}"
