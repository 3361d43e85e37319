"""What `snakemake --profile slurm` requests for `config.yaml` in its dry run, and benchmarks."""

import re
import sys
from collections import defaultdict

import pytest
import yaml

from helpers import ROOT, Workspace, run, toy_study, write
from shortmt.study.cluster import costs
from shortmt.study.cluster.attempts import benchmark_beside
from shortmt.study.cluster.costs import LOCAL
from shortmt.study.health.pending import STAGE_OF_RULE
from shortmt.study.schema.load import validate

pytestmark = pytest.mark.xdist_group("requests")

# A dry run prints the resources of a group's steps, and not those of the group. It would also add
# them up as for a group that runs on this machine.
SNAKEMAKE = """
from snakemake.cli import main
from snakemake.jobs import GroupJob
from snakemake.resources import GroupResources

def log_info(group, show=GroupJob.log_info):
    show(group)
    asked = GroupResources.basic_layered(group.toposorted, group.global_resources, run_local=False)
    print("\\nGROUP", group.groupid, asked["mem_mb"], asked["runtime"], asked.get("gpu", 0))

GroupJob.log_info = log_info
main()
"""
JOB = re.compile(r"^ *(local)?rule (\w+):\n((?: +\w+: .*\n)+)", re.MULTILINE)
DAY = 24 * 60
# For the larger pair: the least and the most that is sensible, in GB and in minutes.
STEPS = {
    "collect": ((4, 10), (60, 180)),
    "tokenize": ((2, 4), (20, 60)),
    "learn": ((8, 16), (30, 90)),
    "segment": ((2, 4), (10, 30)),
    "prepare": ((2.5, 5), (30, 90)),
    "retrieve": ((10, 20), (360, DAY)),
    "binarize": ((4, 10), (30, 90)),
    "train_neural": ((80, 140), (DAY, DAY)),
    "train_phrase_based": ((30, 40), (240, DAY)),
    "decode_neural": ((8.5, 11), (15, 60)),
    "decode_phrase_based": ((6, 12), (120, 600)),
    "search": ((8.5, 11), (10, 60)),
    "uncertainty": ((8.5, 11), (15, 60)),
    "remaining": ((8.5, 11), (15, 60)),
    "stopping": ((8.5, 11), (15, 60)),
    "score": ((1.5, 3), (6, 20)),
    "calibrate": ((1.5, 3), (6, 20)),
    "sweep": ((1.5, 3), (15, 60)),
    "table": ((9, 16), (15, 60)),
    "provenance": ((1.5, 3), (6, 20)),
    "page": ((3, 8), (10, 60)),
}


class Plan:
    def __init__(self, folder, *arguments):
        for language in ("zh", "en"):
            write(folder / f"data/cwmt.{language}", ["text"])
        command = [sys.executable, "-uc", SNAKEMAKE, *arguments, "-n", "--nocolor"]
        done = run(
            [*command, "--snakefile", ROOT / "Snakefile", "--profile", ROOT / "slurm"], folder
        )
        assert done.returncode == 0, done.stdout[-3000:]
        self.jobs = defaultdict(list)
        for _, rule, body in JOB.findall(done.stdout):
            facts = dict(line.strip().split(": ", 1) for line in body.splitlines())
            if "log" in facts and STAGE_OF_RULE.get(rule, rule) not in LOCAL:
                for key in ("wildcards", "resources"):
                    facts[key] = dict(re.findall(r"(\w+)=([^,]*)", facts.get(key, "")))
                self.jobs[rule].append(facts)
        groups = re.findall(r"^GROUP (\S+) (\d+) (\d+) (\d+)$", done.stdout, re.MULTILINE)
        self.groups = {name: tuple(map(int, asked)) for name, *asked in groups}

    def asked(self, rule, resource, **wildcards):
        jobs = [job for job in self.jobs[rule] if wildcards.items() <= job["wildcards"].items()]
        return [int(job["resources"][resource]) for job in jobs]


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return Plan(tmp_path_factory.mktemp("wmt"))


def test_decoding_asks_for_nine_gigabytes_and_training_for_a_day(plan):
    assert {round(mb / 1000) for mb in plan.asked("decode_neural", "mem_mb", pair="en-de")} == {9}
    assert set(plan.asked("train_neural", "runtime")) == {DAY}


def test_every_rule_asks_for_a_sensible_amount(plan):
    assert plan.jobs.keys() == STEPS.keys()
    for rule, (gigabytes, minutes) in STEPS.items():
        assert gigabytes[0] <= max(plan.asked(rule, "mem_mb")) / 1000 <= gigabytes[1], rule
        assert minutes[0] <= max(plan.asked(rule, "runtime")) <= minutes[1], rule


def test_every_job_asks_for_what_the_cost_model_gives(plan, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = validate(yaml.safe_load((ROOT / "config.yaml").read_text()))
    for rule, jobs in plan.jobs.items():
        stage = STAGE_OF_RULE.get(rule, rule)
        for job in jobs:
            expected = costs.cost(study, stage, job["wildcards"])
            request = costs.request(expected, stage, 1, int(job["resources"].get("gpu", 0)))
            assert request == {key: int(job["resources"][key]) for key in request}, job["log"]


def test_a_group_asks_for_its_largest_steps_memory_and_all_its_steps_time(plan):
    run = {"pair": "zh-en", "system": "baseline", "seed": "1"}
    rules = ("decode_neural", "search", "uncertainty", "remaining", "stopping")
    memory, minutes = (
        [amount for rule in rules for amount in plan.asked(rule, resource, **run)]
        for resource in ("mem_mb", "runtime")
    )
    assert plan.groups["gpu.zh-en.baseline.seed1"] == (max(memory), sum(minutes), 1)
    for name, (memory, minutes, gpus) in plan.groups.items():
        assert memory <= 40_000 and minutes <= DAY and gpus == name.startswith("gpu."), name


def test_searching_the_training_set_for_dev_is_billed_for_that_set(plan):
    (in_document,), (in_training,) = (
        plan.asked("retrieve", "mem_mb", pair="zh-en", split="dev", view=view)
        for view in ("context-source", "context-train")
    )
    # Its lines' offsets and numbers take a measured 20 MB for each million pairs.
    assert in_training > 1.5 * (1000 + 20 * 20.6) > in_document


def test_every_job_that_goes_to_slurm_has_a_benchmark_of_its_own(plan):
    jobs = [job for own in plan.jobs.values() for job in own]
    assert len({job.get("benchmark") for job in jobs} - {None}) == len(jobs)
    assert all(job["benchmark"] == job["log"][:-3] + "benchmark.tsv" for job in jobs)


def test_a_missing_benchmark_reruns_nothing_and_is_not_waited_for(tmp_path):
    space = Workspace(tmp_path, toy_study(tmp_path))
    target = space.layout.data("en-de").collected.relative_to(tmp_path)
    space.snakemake(target)
    benchmark_beside(space.layout.log("collect/en-de")).unlink()
    assert not space.would_run(target)
    space.snakemake(target, "--touch", "--forceall")


@pytest.mark.parametrize("eight", ["gpu=8", "gres='gpu:a100-80gb:8'"])
def test_requests_follow_the_gpus_that_the_profile_gives(plan, tmp_path, eight):
    target = "results/wmt/en-de/baseline/seed1/test.hyp.txt"
    given = (f"train_neural:{eight}", "decode_neural:gpu=0")
    other = Plan(tmp_path, target, "--set-resources", *given)
    on_four = plan.asked("train_neural", "mem_mb", pair="en-de", system="baseline")[0]
    assert other.asked("train_neural", "mem_mb") == [pytest.approx(2 * on_four, abs=2)]
    on_a_gpu = plan.asked("decode_neural", "runtime", pair="en-de")[0]
    assert other.asked("decode_neural", "runtime")[0] > 5 * on_a_gpu
