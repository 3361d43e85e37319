"""A figure or a LaTeX table can be asked for by its path."""

import shutil
import sys

import pytest

from helpers import run_warm
from shortmt.errors import UserError
from shortmt.study.figures import recipes
from shortmt.study.health.obstacles import check_targets
from shortmt.study.schema.load import validate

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


def test_a_figure_comes_before_the_other_runs_and_the_whole_study_reuses_it(copied):
    figure = copied.layout.figures / "en-de.wan-figure3.pdf"
    whole = figure.read_bytes()
    for folder in ("figures", "tables", "zh-en", "en-de/upsample"):
        shutil.rmtree(copied.layout.folder / folder)
    copied.layout.run("en-de", "baseline", 1).records("test").unlink()
    assert copied.would_run(f"{FIGURES}/{figure.name}") == {"score": 1, "figure": 1}
    copied.run_here(f"{FIGURES}/{figure.name}")
    assert figure.read_bytes() == whole and not copied.layout.table("summary").parent.exists()
    planned = copied.snakemake("-n")
    assert "en-de.upsample.seed1" in planned and "en-de.baseline.seed1" not in planned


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
    done = run_warm(command, copied.folder)
    assert done.returncode == 2 and "has been changed since shortmt wrote it" in done.stdout
    assert file.read_text() == "mine"


def test_a_figure_gets_the_analyses_of_whichever_point_becomes_the_baseline(finished):
    grid = {"name": "baseline", "grid": {"decoding.alpha": [0, 1]}}
    study = validate(
        finished.values | {"systems": [grid], "analyses": ["calibration"], "sweep": {}}
    )
    assert "analyses" in recipes(study)["en-de.wan-figure4.svg"].tables
