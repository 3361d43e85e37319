"""Systems with their own settings, and a grid, in a study that really runs."""

import json
from contextlib import chdir

import pytest

from helpers import write
from shortmt.cli import main
from shortmt.files import read_lines
from shortmt.tsv import read_table

pytestmark = pytest.mark.xdist_group("grid")

CUT = {"max_length_ratio": 0, "max_length_extra": 2}
GRID = {"name": "limit", "decoding": {"max_length_ratio": 0}}
GRID["grid"] = {"decoding.max_length_extra": [1, 20]}
BAD, GOOD = (f"limit.max_length_extra-{value}" for value in (1, 20))


@pytest.fixture(scope="module")
def space(finished, tmp_path_factory):
    space = finished.copy(tmp_path_factory.mktemp("grid") / "copy", only="en-de")
    cut = {"name": "cut", "length_reward": "length", "decoding": CUT, "candidates": {"beam": 2}}
    space.values |= {"systems": ["baseline", GRID, cut], "analyses": []}
    assert "train_neural" not in space.would_run()
    space.run_here()
    return space


def outputs(space, system):
    return read_lines(space.layout.run("en-de", system, 1).hypotheses("test"))


def test_each_system_decodes_with_its_own_settings(space):
    def longest(system):
        return max(len(line.split()) for line in outputs(space, system))

    assert longest(BAD) <= 1 and longest("cut") <= 2 < longest("baseline")
    assert outputs(space, GOOD) == outputs(space, "baseline")


def test_the_chosen_point_stands_for_its_grid_everywhere(space, tmp_path):
    assert space.table("grid").set_index("system")["chosen"].to_dict() == {BAD: 0, GOOD: 1}
    for file in space.layout.table("grid").parent.glob("*.tsv"):
        assert file.stem == "grid" or "max_length_extra-" not in file.read_text(), file
    assert set(space.table("summary")["system"]) == {"baseline", "limit", "cut"}
    assert "The grid of limit" in space.layout.report.read_text()
    stated = json.loads(space.layout.provenance.read_text())["study"]["systems"]
    assert stated[2]["point"]["values"] == {"decoding.max_length_extra": 20}
    sources, output = space.layout.data("en-de").raw("test", "src"), tmp_path / "out.txt"
    with chdir(space.folder):
        words = ["--system", "limit", "--input", str(sources), "--output", str(output)]
        assert main(["translate", "study.yaml", *words, "--threads", "1"]) == 0
    assert read_lines(output) == outputs(space, GOOD)


def test_other_test_references_cannot_change_the_choice(space, tmp_path):
    copy = space.copy(tmp_path / "copy")
    references = copy.layout.data("en-de").raw("test", "tgt")
    write(references, outputs(space, BAD))
    for system in (BAD, GOOD):
        assert copy.stage("score", pair="en-de", system=system, seed=1, split="test") == 0
    errors = [copy.layout.run("en-de", one, 1).records("test") for one in (BAD, GOOD)]
    assert read_table(errors[0])["over"].sum() == 0 < read_table(errors[1])["over"].sum()
    assert copy.stage("table", table="grid") == 0
    assert copy.layout.table("grid").read_text() == space.layout.table("grid").read_text()


def test_own_fragments_memory_and_model_get_jobs_of_their_own(space, tmp_path):
    copy = space.copy(tmp_path / "copy")
    copy.values["systems"] += [
        "fragments",
        {"name": "many", "fragments": {"share": 1}},
        {"name": "tm", "grid": {"memory.floor": [0, 0.5], "decoding.beam": [1, 2]}},
    ]
    jobs = copy.would_run()
    assert (jobs["fragments"], jobs["retrieve"], jobs["train_neural"]) == (2, 2 * 3, 4)
