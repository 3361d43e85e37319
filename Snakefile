from shortmt.cli.workflow.launch import Launch, launched
from shortmt.cli.workflow.wiring import Wiring
from shortmt.formats.prepared import HELD_OUT, SIDES, SPLITS
from shortmt.study.needs import DATA_TABLES, TABLES
from shortmt.study.plan import download_lists
from shortmt.study.stages.registry import STAGES, scored_systems
from shortmt.study.stages.stage import RUN, one_of

# A study stands alone, so config.yaml is read only when no other is named.
if not workflow.overwrite_configfiles:

    configfile: workflow.current_basedir.join("config.yaml").get_path_or_uri(secret_free=True)


study, study_files = launched(config, workflow.configfiles, workflow.is_main_process)
launch = Launch(study, study_files, workflow)
wiring = Wiring(study, study_files, workflow)
layout = wiring.layout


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
        download_lists(study),


rule data:
    input:
        [layout.table(name) for name in DATA_TABLES],


rule train:
    input:
        wiring.training_records(),


rule tables:
    input:
        wiring.tables,
        layout.provenance,


rule report:
    input:
        layout.report,


rule length:
    input:
        layout.under(wiring.length_prefix).report,
