"""A figure or a table plans only the runs that it shows, and is the same as in the whole report."""

import re
import shutil
import sys
from collections import Counter

import pytest
import yaml

from helpers import ROOT, Workspace, jobs_in, run_warm
from made_up import MadeUp
from shortmt.report.drawing import save, styled
from shortmt.report.figures import Painter
from shortmt.study.figures import LATEX, PAPERS, FigureJob, recipes
from shortmt.study.jobs import Names
from shortmt.study.layout import LENGTH, Layout
from shortmt.study.papers.results import Results
from shortmt.study.plan import TableJob, plan
from shortmt.study.reporting.page import drawings, exhibit, latex_of, typeset
from shortmt.study.schema.load import validate
from shortmt.study.tables.build import TABLES
from shortmt.tsv import read_table, write_table

PAPER = validate(yaml.safe_load((ROOT / "config.yaml").read_text()))
NEURAL = "baseline upsample upsample-tokens tm tm-pair tm-train"
BOTH = "en-de zh-en"


def inputs(study, layout, target):
    prefix = LENGTH if target.startswith(LENGTH) else ""
    name = target.removeprefix(prefix)
    if name.endswith(".tsv"):
        return TableJob.of(study, Names(prefix=prefix, table=name[:-4])).inputs(layout)
    return FigureJob.of(study, Names(prefix=prefix, figure=name)).inputs(layout)


@pytest.mark.parametrize(
    ("target", "runs", "pairs", "systems", "results"),
    [
        ("en-de.wan-table1.tex", 10, "en-de", "baseline upsample", "test.hyp test.records"),
        ("wan-table2.tex", 0, BOTH, "", ""),
        ("wan-table3.tex", 20, BOTH, "baseline upsample", "dev.records test.records"),
        ("wan-table4.tex", 20, BOTH, "baseline tm", "dev.records test.records"),
        ("zh-en.wan-figure1.pdf", 10, "zh-en", "baseline pbsmt", "dev.records"),
        ("en-de.wan-figure2.pdf", 5, "en-de", "baseline", "test.sweep"),
        ("en-de.wan-figure3.pdf", 5, "en-de", "baseline", "test.records"),
        ("zh-en.wan-figure4.pdf", 10, "zh-en", "baseline upsample", "dev.calibration dev.records"),
        ("wan-figure5.pdf", 20, BOTH, "baseline upsample", "test.records"),
        ("en-de.wan-figure6.pdf", 10, "en-de", "baseline tm", "dev.uncertainty"),
        ("wan-figure7.pdf", 20, BOTH, "baseline tm", "test.records"),
        ("length/shi-table1.tex", 1, "en-fr", "lstm", "probe test.probe"),
        ("length/shi-table2.tex", 1, "en-fr", "lstm", "probe test.probe"),
        ("length/en-fr.toy-cells.pdf", 0, "", "", ""),
        ("length/en-fr.toy-steps.pdf", 0, "", "", ""),
        (
            "length/en-fr.trajectory-lstm-1.pdf",
            1,
            "en-fr",
            "lstm",
            "probe test.probe test.records trajectories",
        ),
        ("zh-en.ter-by-length.svg", 35, "zh-en", f"{NEURAL} pbsmt", "test.records"),
        ("zh-en.short-texts.test-paper.tex", 35, "zh-en", f"{NEURAL} pbsmt", "test.records"),
        ("en-de.stopping.svg", 30, "en-de", NEURAL, "test.stopping"),
        ("en-de.corpus.tex", 0, "en-de", "", ""),
        ("sampling.tsv", 60, BOTH, NEURAL, ""),
        ("memory.tsv", 0, BOTH, "", ""),
        ("power.tsv", 70, BOTH, f"{NEURAL} pbsmt", "test.records"),
        ("review.tsv", 70, BOTH, f"{NEURAL} pbsmt", "test.hyp test.records"),
        (
            "claims.tsv",
            50,
            BOTH,
            "baseline upsample upsample-tokens tm pbsmt",
            "dev.calibration dev.sweep dev.uncertainty test.records test.sweep",
        ),
        ("length/toy.tsv", 0, "", "", ""),
    ],
)
def test_what_the_papers_study_plans_for_one_target(target, runs, pairs, systems, results):
    files = inputs(PAPER, Layout.of("wmt"), target)
    of_runs = [file for file in files if file.parent.name.startswith("seed")]
    assert len({file.parent for file in of_runs}) == runs
    assert {file.parts[2] for file in files} - {"toy"} == set(pairs.split())
    assert {file.parts[3] for file in of_runs} == set(systems.split())
    assert {file.stem for file in of_runs} - {"training"} == set(results.split())


def test_snakemake_plans_no_more_than_that(tmp_path):
    targets = [f"results/wmt/figures/en-de.wan-figure{number}.pdf" for number in (2, 3)]
    command = [sys.executable, "-m", "snakemake", "-n", "--snakefile", ROOT / "Snakefile", *targets]
    said = run_warm(command, tmp_path).stdout
    heavy = dict.fromkeys(("train_neural", "decode_neural", "score", "search", "sweep"), 5)
    assert jobs_in(said) >= Counter(heavy | {"figure": 2}), said
    assert {rule: n for rule, n in jobs_in(said).items() if rule in (*heavy, "table")} == heavy
    assert set(re.findall(r"results/wmt/(\w+-\w+/[\w-]+)", said)) == {
        "en-de/data",
        "en-de/baseline",
    }


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """Made-up runs, and the tables of all of them, with nothing left out."""

    def plant(what, system="", **where):
        return -0.1 * (what == "over" and system in ("upsample.temperature-5", "finetune"))

    space = MadeUp(
        tmp_path_factory.mktemp("whole"),
        plant,
        systems=[
            "baseline",
            "pbsmt",
            {"name": "reranked", "grid": {"mbr": ["chrf", "ter"]}},
            {"name": "upsample", "grid": {"temperature": [2, 5]}},
            "tm",
            "finetune",
        ],
        seeds=[1, 2],
        analyses=["sweep", "calibration", "uncertainty"],
        section={"combined": {"test-paper": ["dev", "test"]}},
        statistics={"resamples": 100},
    )
    space.built("grid")
    study, tables = validate(space.values), {}
    results = Results(
        space.layout, plan(study, study.analyses), study.buckets, study.statistics, {}
    )
    names = "corpus summary comparisons gaps analyses calibration sampling claims power"
    for name in names.split():
        write_table(space.layout.table(name), TABLES[name].frame([results.evidence("en-de")]))
        tables[name] = read_table(space.layout.table(name))
    results.tables = tables
    return space, results


def alone(whole, target, folder):
    """A study's folder with only the target's declared inputs, and the prepared corpus."""
    space = Workspace(folder, whole.values)
    shutil.copytree(whole.layout.data("en-de").folder, space.layout.data("en-de").folder)
    for file in inputs(validate(whole.values), whole.layout, target):
        copy = folder / file.relative_to(whole.folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    return space


@pytest.mark.parametrize(
    "name",
    [
        *(f"en-de.wan-figure{number}.svg" for number in (1, 2, 3, 4, 6)),
        *(f"wan-table{number}.tex" for number in (2, 3, 4)),
        "en-de.wan-table1.tex",
        "wan-figure5.svg",
        "en-de.uncertainty-change.svg",
        "en-de.calibration.svg",
        "en-de.changes.svg",
        "en-de.gaps.svg",
        "en-de.short-texts.test.tex",
    ],
)
def test_a_figure_alone_is_the_whole_reports(whole, name, tmp_path):
    space, results = whole
    recipe, expected = recipes(validate(space.values))[name], tmp_path / name
    with styled():
        if recipe.maker == PAPERS:
            made = exhibit(results, recipe)
        elif recipe.maker == LATEX:
            made = dict(typeset(results.tables, results.short))[recipe.name]
        else:
            painter = Painter(results.evidence("en-de"), results.tables)
            made = next(one for one in drawings(painter) if one.name == recipe.name)
        if name.endswith(".svg"):
            save(made.figure, expected, "svg")
        else:
            expected.write_text(f"{made if recipe.maker == LATEX else latex_of(made, recipe)}\n")
    part = alone(space, name, tmp_path)
    assert part.stage("figure", figure=name) == 0
    assert (part.layout.figures / name).read_text() == expected.read_text()
    assert not part.layout.table("summary").parent.exists()


@pytest.mark.parametrize("name", ["claims", "analyses", "sampling", "calibration", "power"])
def test_a_table_from_the_runs_that_it_plans_is_that_from_all_runs(whole, name, tmp_path):
    space, _ = whole
    part = alone(space, f"{name}.tsv", tmp_path)
    assert part.stage("table", table=name) == 0
    assert part.layout.table(name).read_text() == space.layout.table(name).read_text()


def test_a_figure_waits_for_no_grid_that_it_does_not_show(whole):
    space, _ = whole
    files = inputs(validate(space.values), space.layout, "wan-table3.tex")
    systems = {file.parts[-3] for file in files if file.parent.name.startswith("seed")}
    assert systems == {"baseline", "upsample.temperature-2", "upsample.temperature-5"}
