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
        wiring.group("table")
    conda:
        ENVIRONMENT
    resources:
        **wiring.resources("table"),
    params:
        **wiring.params("table"),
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
        wiring.group("provenance")
    conda:
        ENVIRONMENT
    resources:
        **wiring.resources("provenance"),
    params:
        **wiring.params("provenance"),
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
        wiring.group("report")
    conda:
        ENVIRONMENT
    resources:
        **wiring.resources("report"),
    params:
        **wiring.params("report"),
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
        wiring.group("figure")
    conda:
        ENVIRONMENT
    resources:
        **wiring.resources("figure"),
    params:
        **wiring.params("figure"),
    shell:
        "{params.shortmt} figure {params.arguments} --log {log}"
