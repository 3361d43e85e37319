# One rule for each stage that declares its files in Python: analyses, and raw-text translation.

for stage in filter(wiring.outputs, STAGES):

    rule:
        name:
            STAGES[stage].rule
        input:
            wiring.inputs(stage),
        output:
            wiring.outputs(stage),
        log:
            layout.log(wiring.log_name(stage)),
        benchmark:
            benchmark_of(wiring.log_name(stage))
        wildcard_constraints:
            **STAGES[stage].constraints(study),
        group:
            wiring.group(stage)
        conda:
            ENVIRONMENT
        threads: wiring.threads(stage)
        resources:
            **wiring.resources(stage),
        params:
            **wiring.params(stage),
            stage=stage,
        shell:
            "{params.shortmt} {params.stage} {params.arguments} --log {log} --threads {threads}"
