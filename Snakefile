from shortmt.cli.workflow.figure_targets import guard_targets
from shortmt.cli.workflow.launch import Launch
from shortmt.formats.prepared import HELD_OUT, SIDES, SPLITS
from shortmt.study.layout import LENGTH
from shortmt.study.plan import DATA_TABLES, TABLES, tables_of
from shortmt.study.stages.registry import one_of, scored_systems

# A study stands alone, so config.yaml is read only when no other is named.
if not workflow.overwrite_configfiles:

    configfile: workflow.current_basedir.join("config.yaml").get_path_or_uri(secret_free=True)


launch = Launch.of(config, workflow.configfiles, workflow.is_main_process)
launch.attach(workflow)
study, layout = launch.study, launch.layout
if workflow.is_main_process:
    guard_targets(study)


onstart:
    launch.begin()


onsuccess:
    launch.end()


onerror:
    launch.end()


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/train.smk"
include: "rules/decode.smk"
include: "rules/score.smk"
include: "rules/generated.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        layout.report,


rule downloads:
    input:
        launch.downloads(),


rule data:
    input:
        [layout.table(name) for name in DATA_TABLES],


rule train:
    input:
        launch.training_records(),


rule tables:
    input:
        tables_under,
        layout.provenance,


rule report:
    input:
        layout.report,


rule length:
    input:
        layout.under(LENGTH if study.length.pairs else "").report,
