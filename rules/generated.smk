# One rule for each stage that declares its files in Python: analyses, and raw-text translation.

for generated in wiring.generated_rules():

    rule:
        name:
            generated.name
        input:
            generated.inputs,
        output:
            generated.outputs,
        log:
            generated.log,
        benchmark:
            attempts.benchmark_beside(generated.log)
        wildcard_constraints:
            **generated.constraints,
        group:
            launch.group(generated.stage)
        conda:
            ENVIRONMENT
        threads: generated.threads
        resources:
            **launch.resources(generated.stage),
        params:
            **launch.params(generated.stage),
            stage=generated.stage,
        shell:
            "{params.shortmt} {params.stage} {params.arguments} --log {log} --threads {threads}"
