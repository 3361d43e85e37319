# The study's tables, the record of how they were made, and the report.


rule table:
    input:
        lambda w: launch.job("table", w).inputs(layout),
    output:
        report(layout.table("{table}"), category="Tables"),
    log:
        layout.log("table/{table}"),
    group:
        launch.group("table")
    conda:
        ENVIRONMENT
    resources:
        **launch.resources("table"),
    params:
        **launch.params("table"),
    shell:
        "{params.shortmt} table --job {params.job:q} --log {log}"


rule provenance:
    input:
        [layout.table(name) for name in tables_of(study)],
    output:
        layout.provenance,
    log:
        layout.log("provenance"),
    group:
        launch.group("provenance")
    conda:
        ENVIRONMENT
    resources:
        **launch.resources("provenance"),
    params:
        **launch.params("provenance"),
    shell:
        "{params.shortmt} provenance --job {params.job:q} --log {log}"


rule page:
    input:
        rules.provenance.input,
        layout.provenance,
        lambda w: launch.job("report", w).examples(layout),
    output:
        report(layout.report, category="Report"),
        directory(layout.figures),
    log:
        layout.log("report"),
    group:
        launch.group("report")
    conda:
        ENVIRONMENT
    resources:
        **launch.resources("report"),
    params:
        **launch.params("report"),
    shell:
        "{params.shortmt} report --job {params.job:q} --log {log}"
