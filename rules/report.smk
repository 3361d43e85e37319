# The study's tables, the record of how they were made, and the report.


rule table:
    input:
        wiring.summed_files("table"),
    output:
        report(summed.table("{table}"), category="Tables"),
    log:
        layout.log("{prefix}table/{table}"),
    benchmark:
        benchmark_of("{prefix}table/{table}")
    group:
        launch.group("table")
    conda:
        ENVIRONMENT
    resources:
        **launch.resources("table"),
    params:
        **launch.params("table"),
    shell:
        "{params.shortmt} table {params.arguments} --log {log}"


rule provenance:
    input:
        wiring.tables,
    output:
        summed.provenance,
    log:
        layout.log("{prefix}provenance"),
    benchmark:
        benchmark_of("{prefix}provenance")
    group:
        launch.group("provenance")
    conda:
        ENVIRONMENT
    resources:
        **launch.resources("provenance"),
    params:
        **launch.params("provenance"),
    shell:
        "{params.shortmt} provenance {params.arguments} --log {log}"


rule page:
    input:
        wiring.tables,
        summed.provenance,
        wiring.examples,
    output:
        report(summed.report, category="Report"),
    log:
        layout.log("{prefix}report"),
    benchmark:
        benchmark_of("{prefix}report")
    group:
        launch.group("report")
    conda:
        ENVIRONMENT
    resources:
        **launch.resources("report"),
    params:
        **launch.params("report"),
    shell:
        "{params.shortmt} report {params.arguments} --log {log}"


# The rule `page` writes every figure. This one writes a single file, when that is asked for.
rule figure:
    input:
        wiring.summed_files("figure"),
    output:
        summed.figures / "{figure}",
    log:
        layout.log("{prefix}figure/{figure}"),
    benchmark:
        benchmark_of("{prefix}figure/{figure}")
    wildcard_constraints:
        figure=r"[^/]+\.(svg|pdf|tex)",
    group:
        launch.group("figure")
    conda:
        ENVIRONMENT
    resources:
        **launch.resources("figure"),
    params:
        **launch.params("figure"),
    shell:
        "{params.shortmt} figure {params.arguments} --log {log}"
