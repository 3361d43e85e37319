"""A figure or a LaTeX table can be asked for by its path."""

import sys

import pytest

from helpers import run
from shortmt.cli.figure_targets import check_targets
from shortmt.errors import UserError
from shortmt.study.figures import recipes
from shortmt.study.load import validate

FIGURES = "results/toy/figures"


def test_the_files_that_can_be_asked_for_are_those_that_the_report_writes(finished):
    possible = {name for name, one in recipes(validate(finished.values)).items() if not one.lacks}
    assert possible == {file.name for file in finished.layout.figures.glob("[!.]*")}


def test_a_deleted_file_comes_back_as_the_report_wrote_it(copied):
    names = ["en-de.ter-by-length.svg", "zh-en.calibration.svg", "en-de.short-texts.test.tex"]
    names += ["wan-table3.tex", "zh-en.wan-table1.tex", "wan-figure5.tex", "wan-figure5.pdf"]
    files = [copied.layout.figures / name for name in names]
    before = [file.read_bytes() for file in files]
    for file in files:
        file.unlink()
    targets = [f"{FIGURES}/{name}" for name in (*names[:-1], "zh-en.gaps.svg")]
    # The PDF comes with its LaTeX, and the figure that is still there is left alone.
    assert copied.would_run(*targets, "all") == {"figure": len(names), "page": 1, "all": 1}
    copied.run_here(*targets)
    assert [file.read_bytes() for file in files] == before
    assert not copied.would_run("all")


def test_a_figure_needs_only_its_own_tables(copied):
    copied.values["name"] = "new"
    planned = copied.would_run("results/new/figures/wan-table2.tex")
    assert planned["table"] == 1 and not {"train_neural", "page"} & set(planned)
    planned = copied.would_run("results/new/figures/en-de.ter-by-length.svg")
    assert planned["table"] == 1 and not {"calibrate", "uncertainty", "page"} & set(planned)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("figures/en-de.ter-by-lenght.svg", "Did you mean 'en-de.ter-by-length.svg'"),
        ("figures/en-de.sweep-beam.pdf", "needs the analysis `sweep`"),
        ("figures/wan-figure7.svg", "needs the system `tm`"),
        ("tables/sumary.tsv", "Did you mean 'summary.tsv'"),
    ],
)
def test_a_target_that_cannot_be_made_is_explained(finished, target, message):
    with pytest.raises(UserError, match=message):
        check_targets(validate(finished.values), [f"results/toy/{target}"])


def test_an_edited_figure_is_not_replaced(copied):
    (file := copied.layout.figures / "wan-figure5.pdf").write_text("mine")
    copied.command()
    command = [sys.executable, "-m", "shortmt", "run", "study.yaml", f"{FIGURES}/wan-figure5.tex"]
    done = run(command, copied.folder)
    assert done.returncode == 2 and "has been changed since shortmt wrote it" in done.stdout
    assert file.read_text() == "mine"


def test_a_figure_gets_the_analyses_of_whichever_point_becomes_the_baseline(finished):
    grid = {"name": "baseline", "grid": {"decoding.alpha": [0, 1]}}
    study = validate(
        finished.values | {"systems": [grid], "analyses": ["calibration"], "sweep": {}}
    )
    assert "analyses" in recipes(study)["en-de.wan-figure4.svg"].tables
