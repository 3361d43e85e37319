"""What is built, and what is left alone."""

import json
import os
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
import yaml

from helpers import ROOT, Workspace, jobs_in, run, run_warm, toy_study, write
from shortmt.cli.workflow.launch import LAUNCHED, launched
from shortmt.study.jobs import ScoreJob

RUN = "results/toy/en-de/baseline/seed1"


def test_asking_for_one_file_builds_just_that(tmp_path):
    space = Workspace(tmp_path, toy_study(tmp_path, ("en-de", "zh-en"), seeds=[1, 2]))
    stages = ["fetch", "collect", "prepare", "binarize", "train_neural", "decode_neural"]
    assert space.would_run(f"{RUN}/test.hyp.txt") == dict.fromkeys(stages, 1)
    assert "train_neural" not in space.would_run("data")


def test_adding_a_seed_trains_only_that_seed(copied):
    said = copied.snakemake("train", "-n", "--config", "seeds=[1,2]")
    assert jobs_in(said) == {"train_neural": 4, "train": 1} and "seed=1" not in said


@pytest.mark.parametrize(
    ("change", "rebuilt", "kept"),
    [
        ({"decoding": {"beam": 2}}, "decode_neural", {"train_neural", "prepare"}),
        ({"scoring": {"case_sensitive": True}}, "score", {"train_neural", "decode_neural"}),
        ({"statistics": {"resamples": 300}}, "table", {"train_neural", "score"}),
        (
            {"resources": {"model_threads": 2}, "mirror": "."},
            None,
            {"fetch", "train_neural", "table"},
        ),
    ],
    ids=["beam", "scoring", "statistics", "resources"],
)
def test_a_change_reruns_only_what_it_shapes(copied, change, rebuilt, kept):
    copied.values |= change
    jobs = copied.would_run()
    assert not kept & jobs.keys() and (rebuilt in jobs if rebuilt else not jobs)


def test_a_release_that_corrects_a_metric_rebuilds_its_tables_and_trains_nothing(copied, tmp_path):
    release = tmp_path / "release"
    for name in ("rules", "profiles", "envs", "workflow_scripts"):
        shutil.copytree(ROOT / name, release / name)
    shutil.copy(ROOT / "Snakefile", release)

    def would_run_after(file, old, new):
        text = (release / file).read_text()
        assert old in text
        (release / file).write_text(text.replace(old, new))
        command = [
            word.replace(str(ROOT / "Snakefile"), str(release / "Snakefile"))
            for word in copied.command("-n")
        ]
        said = run(command, copied.folder, PYTHONPATH=str(release / "workflow_scripts"))
        assert said.returncode == 0, said.stdout
        return said.stdout

    assert not jobs_in(would_run_after("rules/train.smk", '.options}"', '.options}  # A comment."'))
    old = f"class ScoreJob(SplitJob):\n    version = {ScoreJob.version}"
    said = would_run_after("workflow_scripts/shortmt/study/jobs.py", old, f"{old}0")
    assert set(jobs_in(said)) == {"score", "table", "provenance", "page", "all"}
    assert set(re.findall(r"table=(\w+)", said)) == {
        "quality",
        "summary",
        "comparisons",
        "gaps",
        "power",
        "phrases",
        "word_accuracy",
        "review",
        "claims",
        "advice",
    }


@pytest.mark.parametrize("option", ["--dag", "--rulegraph", "--lint"])
def test_snakemakes_views_of_the_workflow(finished, option):
    said = finished.snakemake(option, "--quiet", "host")
    assert "good condition" in said if option == "--lint" else 'label = "train_neural' in said


def test_snakemakes_report_holds_ours(copied):
    copied.snakemake("--report", "made.zip")
    with zipfile.ZipFile(copied.folder / "made.zip") as made:
        assert {"quality.tsv", "report.html"} <= {Path(name).name for name in made.namelist()}


def test_an_analysis_that_is_off_can_be_asked_for(copied):
    assert set(copied.would_run("results/toy/tables/sweep.tsv")) == {"search", "sweep", "table"}
    assert copied.would_run(f"{RUN}/sweep/test.beam41.jsonl") == {"search_one": 1}


@pytest.mark.parametrize("profile", [[], ["--profile", "slurm"]], ids=["local", "slurm"])
def test_the_full_study_is_planned_with_no_data_and_no_cluster(profile):
    said = run_warm([sys.executable, "-m", "snakemake", "-n", *profile], ROOT)
    jobs = jobs_in(said.stdout)
    assert said.returncode == 0, said.stdout[-3000:]
    assert "there is no file data/cwmt.zh. The CWMT corpus needs a sign-up" in said.stdout[-1500:]
    runs = 2 * 6 * 5
    assert (jobs["train_neural"], jobs["calibrate"], jobs["uncertainty"]) == (runs,) * 3
    assert (jobs["search"], jobs["train_phrase_based"], jobs["retrieve"]) == (runs * 2, 10, 18)
    submitted = said.stdout.count("Group job") + len(re.findall("^rule ", said.stdout, re.M))
    assert 200 < submitted < 300 if profile else "Group job" not in said.stdout


def test_rules_that_run_a_model_inherit_the_keys_that_they_are_not_given(tmp_path):
    space = Workspace(tmp_path, toy_study(tmp_path, analyses=["sweep", "uncertainty", "stopping"]))
    profile = yaml.safe_load((ROOT / "slurm" / "config.yaml").read_text())
    profile["set-resources"] |= {"search": {"runtime": "7h"}, "stopping": {"gpu": 0}}
    write(tmp_path / "site" / "config.yaml", [yaml.safe_dump(profile)])
    said = space.snakemake("-n", "--profile", "site")
    asked = dict(re.findall(r"rule (\w+):\n(?:.*\n)*? +resources: (.*)", said))
    on_gpus = {rule for rule, resources in asked.items() if re.search(r"\bgpu=[1-9]", resources)}
    assert on_gpus == {"train_neural", "decode_neural", "search", "uncertainty"}
    assert "runtime=420" in asked["search"]


def test_a_study_inherits_nothing_from_the_full_one(tmp_path):
    (tmp_path / "config.yaml").write_text((ROOT / "config.yaml").read_text())
    jobs = Workspace(tmp_path, toy_study(tmp_path)).would_run()
    assert jobs["train_neural"] == 1 and "search" not in jobs


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": [1]}, "Did you mean 'seeds'?"),
        ({"pairs": {"en-de": {"corpus": {"file": "gone.tsv"}}}}, "there is no file gone.tsv"),
        (
            {"pairs": {"en-de": {"corpus": {"file": {"path": "x", "obtain": "Sign up."}}}}},
            "Sign up.",
        ),
    ],
    ids=["key", "file", "obtain"],
)
def test_a_mistake_stops_the_workflow_before_any_job(tmp_path, change, message):
    said = run(Workspace(tmp_path, toy_study(tmp_path) | change).command(), tmp_path)
    assert said.returncode == 2 and message in said.stdout and "study.yaml, line" in said.stdout
    assert "Traceback" not in said.stdout and not (tmp_path / "results").exists()


def test_a_mistake_in_the_data_ends_a_run_with_one_plain_message(tmp_path):
    study = toy_study(tmp_path)
    study["pairs"]["en-de"]["dev"]["target"] = study["pairs"]["en-de"]["test"]["target"]
    (tmp_path / "s.yaml").write_text(yaml.safe_dump(study))
    said = run_warm([sys.executable, "-m", "shortmt", "run", "s.yaml"], tmp_path)
    assert said.returncode == 2 and "has 60" in said.stdout.splitlines()[-1]
    assert "Error" not in said.stdout


def test_a_cluster_job_gets_the_study_as_it_was_launched(tmp_path, monkeypatch):
    monkeypatch.setenv(LAUNCHED, json.dumps({}))
    study = toy_study(tmp_path)
    launched(study, [], is_main=True)
    assert launched(study | {"seeds": [7]}, [], is_main=False)[0].seeds == [1]


def test_planning_and_help_load_no_model_library():
    code = (
        "import sys, shortmt.cli.workflow.launch, shortmt.evaluation.diagnosis.run;"
        "import shortmt.study.stages.report;"
        "print(sorted({'torch', 'fairseq', 'thot'} & sys.modules.keys()))"
    )
    assert run([sys.executable, "-c", code], ROOT).stdout == "[]\n"


def test_a_table_follows_a_preparation_that_another_target_reran(tmp_path):
    space = Workspace(tmp_path, toy_study(tmp_path, buckets={"unit": "subwords"}))
    space.snakemake("results/toy/tables/corpus.tsv")
    space.values["prepare"]["merges"] = 5
    space.snakemake("results/toy/en-de/data/prepared.json")
    assert space.would_run("results/toy/tables/corpus.tsv") == {"table": 1}

    # A corpus file that is replaced by an older one is a change too.
    file = Path(space.values["pairs"]["en-de"]["test"]["target"])
    file.write_text(file.read_text().replace("Hund", "Haus"))
    os.utime(file, (0, 0))
    assert "collect" in space.would_run("results/toy/tables/corpus.tsv")


def test_braces_in_a_files_name_are_no_wildcard(tmp_path):
    space = Workspace(tmp_path, toy_study(tmp_path / "a {b} [c]"))
    assert space.would_run("data")["collect"] == 1


def test_off_a_cluster_gpu_jobs_are_limited_to_one(tmp_path):
    lister = Path(write(tmp_path / "bin/nvidia-smi", ["#!/bin/sh", "echo 'GPU 0: stand-in'"]))
    lister.chmod(0o755)
    command = Workspace(tmp_path, toy_study(tmp_path)).command(
        "results/toy/en-de/data/downloads.json"
    )
    said = run(
        command, tmp_path, PATH=f"{lister.parent}:{os.environ['PATH']}", CUDA_VISIBLE_DEVICES="0"
    )
    assert said.returncode == 0 and re.search(r"Provided resources: gpu_jobs=\D*1\b", said.stdout)
