"""Another package adds a back end, remedies, an analysis and a metric, in the real workflow."""

import os
import re
import shutil
import sys
from collections import Counter

import pandas as pd
import pytest
import yaml

import shortmt
from helpers import LEXICON, ROOT, Workspace, jobs_in, run, write
from shortmt.files import read_json, read_lines
from shortmt.study.receipts import FORMAT
from shortmt.systems.candidates import read_lists
from stored.archives import unpack

pytestmark = pytest.mark.xdist_group("plugin")  # One process runs the study, once.

EXAMPLE = ROOT / "tests" / "plugin"
SYSTEMS = [
    "baseline",
    {"name": "words", "glossary": "glossary.txt"},
    {"name": "cased", "glossary": "glossary.txt", "capitals": True},
    {"name": "long", "longest": True},
    {"name": "tuned", "finetune": True, "first_words": 40},
]


@pytest.fixture(scope="module", autouse=True)
def installed(tmp_path_factory):
    """Only for the processes that these tests start, so that no other test sees the plug-in."""
    folder = tmp_path_factory.mktemp("plugin")
    source, target = shutil.copytree(EXAMPLE, folder / "source"), folder / "site"
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--target", target]
    done = run([sys.executable, "-m", "pip", "install", *options, source], folder)
    assert done.returncode == 0, done.stdout
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(target), prepend=os.pathsep)
        yield target


def stored_study(folder):
    unpack(f"format-{FORMAT}", folder)
    return Workspace(folder, yaml.safe_load((folder / "study.yaml").read_text()))


@pytest.fixture(scope="module")
def study(installed, tmp_path_factory):
    space = stored_study(tmp_path_factory.mktemp("extended"))
    entries = zip(LEXICON["en"].split(), LEXICON["de"].split(), strict=True)
    write(space.folder / "glossary.txt", map(" ".join, entries))
    space.values |= {"systems": SYSTEMS, "analyses": ["repeats", "calibration"]}
    space.values["scoring"] = {"metrics": ["exact_match"]}
    space.ran = jobs_in(space.snakemake())
    return space


def outputs(study, system):
    return read_lines(study.layout.run("en-de", system, 1).hypotheses("test"))


def test_installing_it_makes_no_stored_result_stale(tmp_path, monkeypatch):
    space = stored_study(tmp_path)
    with_it = space.would_run()
    monkeypatch.setenv("PYTHONPATH", os.environ["PYTHONPATH"].partition(os.pathsep)[2])
    assert with_it == space.would_run()


def test_results_made_beside_it_are_up_to_date_without_it(tmp_path, monkeypatch):
    space = stored_study(tmp_path)
    space.snakemake("--forcerun", "provenance")
    monkeypatch.setenv("PYTHONPATH", os.environ["PYTHONPATH"].partition(os.pathsep)[2])
    assert not space.would_run()


def test_its_missing_file_stops_only_a_job_that_has_to_run(study, tmp_path):
    space = study.copy(tmp_path / "copy")
    (space.folder / "glossary.txt").unlink()
    assert not space.would_run()
    done = run(space.command("--forcerun", "translate"), space.folder)
    assert done.returncode == 2 and "There is no file glossary.txt" in done.stdout
    assert outputs(space, "words") == outputs(study, "words")


def test_its_back_end_translates_between_its_remedys_hooks(study):
    references = read_lines(study.folder / "en-de.test.de")
    assert outputs(study, "cased") == references
    # Alone, the glossary does not know the first word, which has a capital.
    sources = read_lines(study.folder / "en-de.test.en")
    for output, source, reference in zip(outputs(study, "words"), sources, references, strict=True):
        assert output.split() == source.split()[:1] + reference.split()[1:]
    done = study.shortmt("translate", "--system", "cased", "--input", "en-de.test.en")
    assert done.stdout.splitlines()[-len(references) :] == references


def test_its_remedy_chooses_from_the_baselines_n_best_list(study):
    lists = read_lists(study.layout.run("en-de", "baseline", 1).pool("test")).values()
    longest = [max((one.text for one in some), key=len) for some in lists]
    assert outputs(study, "long") == longest != outputs(study, "baseline")


def test_its_remedy_changes_the_data_and_the_training(study):
    from shortmt.systems.fairseq import checkpoints

    assert study.ran["train_neural"] == 2 and study.training("tuned")["train_pairs"] == 300 + 40
    runs = (
        study.layout.run("en-de", system, 1) for system in ("baseline", "tuned", "tuned-control")
    )
    criteria = [checkpoints.load(one.model)["cfg"]["criterion"] for one in runs]
    assert [one["label_smoothing"] for one in criteria] == [0.1, 0, 0.1]
    assert study.training("tuned-control")["train_pairs"] == 300


def test_its_metric_has_buckets_comparisons_and_a_column(study):
    where = "metric == 'exact_match' and split == 'test' and bucket == 'all'"
    means = study.table("summary").query(where).set_index("system")["mean"]
    assert means[["words", "cased"]].tolist() == [0, 100]
    changes = study.table("comparisons").query(where).set_index("system")["delta"]
    assert changes["cased"] == pytest.approx(100 - means["baseline"])
    assert "exact_match" in study.shortmt("show").stdout


@pytest.mark.parametrize(("systems", "status"), [("cased words", 1), ("words cased", 0)])
def test_the_gate_knows_which_way_its_metric_is_better(study, tmp_path, systems, status):
    given = [
        f"{name}={study.layout.run('en-de', name, 1).hypotheses('test')}"
        for name in systems.split()
    ]
    words = "diagnose --pair en-de --source en-de.test.en --reference en-de.test.de"
    gate = ["--metric", "exact_match", "--fail-on", "exact_match", "--out", tmp_path]
    command = [sys.executable, "-m", "shortmt", *words.split(), *gate, "--system", *given]
    assert run(command, study.folder).returncode == status
    scores = pd.read_csv(tmp_path / "segments.tsv", sep="\t").groupby("system")["exact_match"]
    assert scores.mean().to_dict() == {"cased": 100, "words": 0}


def test_its_analysis_has_a_table_a_figure_and_a_claim(study):
    rows = study.table("repeats").query("bucket == 'all'").set_index("system")
    counts = (Counter(text.lower().split()) for text in outputs(study, "long"))
    repeated = sum(n > 1 for own in counts for n in own.values())
    assert repeated and rows.loc["long", "mean"] == pytest.approx(repeated / 30)
    assert rows.loc["cased", "mean"] == 0 and len(rows) == len(SYSTEMS) + 1  # And a control.
    assert (study.layout.figures / "en-de.repeats.svg").exists()
    assert study.table("claims").set_index("claim").loc["short-repeats", "verdict"] != "not-run"


def test_an_analysis_that_a_back_end_cannot_serve_is_skipped_with_the_reason(study):
    assert set(study.table("calibration")["system"]) == {"baseline", "tuned", "tuned-control"}
    reason = "the back end `glossary` offers no token probabilities"
    assert read_json(study.layout.provenance)["skipped"]["words"] == {"calibration": reason}
    assert reason in study.layout.report.read_text()


@pytest.mark.parametrize("changed", ["file", "settings"])
def test_a_change_to_its_file_or_its_settings_reruns_just_their_jobs(study, tmp_path, changed):
    space = study.copy(tmp_path / "copy")
    if changed == "file":
        write(space.folder / "glossary.txt", ["cat Kater"])
    else:
        space.values["repeats"] = {"times": 3}
    own = {"translate": 4, "score": 4, "repeats": 2} if changed == "file" else {"repeats": 6}
    jobs, summing = space.would_run(), {"table", "provenance", "page", "all"}
    assert {rule: jobs[rule] for rule in jobs.keys() - summing} == own


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"longest": True}, "`systems[0].longest`: the back end `glossary` offers no n-best lists"),
        ({"first_words": 1}, "the back end `glossary` trains nothing"),
        ({"capital": True}, "Did you mean 'capitals'?"),
    ],
)
def test_a_system_that_cannot_work_is_refused(tmp_path, keys, message):
    space = stored_study(tmp_path)
    space.values["systems"] = [{"name": "s", "glossary": "glossary.txt", **keys}]
    done = space.shortmt("show")
    assert done.returncode == 2 and message in done.stdout


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (
            "[shortmt.metrics]\nter = shortmt_example.exact_match:ExactMatch",
            "'ter' is defined twice",
        ),
        (
            "[shortmt.remedies]\nagain = shortmt_example.longest:Longest",
            "'longest' is defined twice",
        ),
        ("[shortmt.analyses]\nlost = nowhere:Lost", "The plug-in nowhere:Lost cannot be loaded"),
    ],
)
def test_a_faulty_plugin_is_named(tmp_path, entry, message):
    write(tmp_path / "faulty-1.dist-info" / "entry_points.txt", [entry])
    write(tmp_path / "faulty-1.dist-info" / "METADATA", ["Name: faulty", "Version: 1"])
    words = ["diagnose", "--pair", "en-de", "--source", "a", "--system", "b"]
    command = ["settings"] if "metrics" not in entry else words
    done = run([sys.executable, "-m", "shortmt", *command], tmp_path)
    assert done.returncode == 2 and message in done.stdout


def test_the_manual_shows_the_example_as_it_is_and_lists_the_whole_api():
    page = (ROOT / "docs" / "developing.md").read_text()
    shown = re.findall(r"```py\n(.*?)```", page, re.DOTALL)
    assert len(shown) == 4 and set(shown) <= {f.read_text() for f in EXAMPLE.glob("*/*.py")}
    cells = re.findall(r"(?m)^\| (`.*?) \|", page.partition("## Plug-ins")[0])
    listed = re.findall(r"\w+", " ".join(cells))
    assert sorted(listed) == sorted(shortmt.__all__)
    assert all(getattr(shortmt, name) for name in listed)


def test_its_back_end_is_exported_with_the_file_that_it_reads(study, tmp_path):
    done = study.shortmt("export", "cased", "--out", tmp_path / "out")
    assert done.returncode == 0, done.stdout
    (copy,) = (tmp_path / "out").rglob("glossary.txt")
    assert copy.read_bytes() == (study.folder / "glossary.txt").read_bytes()
    card = (tmp_path / "out" / "README.md").read_text()
    assert "the plug-in back end `glossary`" in card and "30 of the first 30" in card
