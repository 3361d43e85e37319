"""`comet` and `cometkiwi` against COMET's own `predict`, on tiny models with random weights."""

import hashlib
import http.server
import json
import os
import shutil
import subprocess
import threading
from contextlib import closing
from pathlib import Path
from statistics import fmean

import pytest

from helpers import ROOT
from shortmt import UserError, diagnose
from shortmt.metrics.comet_process import PYTHON_VARIABLE, CometProcess, comet_process
from shortmt.metrics.registry import METRICS, Scoring
from shortmt.metrics.scorer import Scorer
from shortmt.text.languages import Languages

pytestmark = [
    pytest.mark.xdist_group("comet"),
    pytest.mark.skipif(
        not os.environ.get(PYTHON_VARIABLE),
        reason=f"{PYTHON_VARIABLE} is not set: see tests/comet_environment.sh",
    ),
]

WORDS = ["Open", "the", "file", "now", "größer", "Save", "all", "quickly", "No", "Fenster", "zu"]


def phrases(step):
    """More than COMET gets at once, of mixed lengths."""
    return [" ".join(WORDS[(n + k * step) % 11] for k in range(1 + n % 7)) for n in range(71)]


SOURCES, OUTPUTS, FIRST, SECOND = map(phrases, (2, 3, 4, 5))
SEGMENTS = [
    *zip(SOURCES, OUTPUTS, FIRST, strict=True),
    *zip(SOURCES, OUTPUTS, SECOND, strict=True),
    *zip(SOURCES, FIRST, FIRST, strict=True),
    ("Save", "", "zu"),
    ("Save", "zu", ""),
    ("", "", ""),
    ("Save", "zu " * 50 + "zu", "zu"),
]


class Hub(http.server.BaseHTTPRequestHandler):
    """Serves the tiny models as `tiny/NAME`, with the headers of the Hugging Face Hub."""

    def do_GET(self):
        _, owner, model, _, _, *path = self.path.split("/")
        file = Path(self.server.folder, model, *path)
        refusals = {"gated": (403, "GatedRepo"), "nobody": (401, "RepoNotFound"), "down": (418, "")}
        status, code = refusals.get(owner, (200, "") if file.exists() else (404, "EntryNotFound"))
        body = file.read_bytes() if status == 200 else b""
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", "1" * 40)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The folder of the tiny models. COMET's process starts here, and sees only our own Hub."""
    folder = tmp_path_factory.mktemp("comet")
    samples = [dict(zip(("src", "mt", "ref"), texts, strict=True)) for texts in SEGMENTS]
    (folder / "segments.json").write_text(json.dumps(samples))
    with (
        http.server.HTTPServer(("127.0.0.1", 0), Hub) as hub,
        pytest.MonkeyPatch.context() as patch,
    ):
        hub.folder = folder
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        patch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        patch.setenv("HF_HOME", str(folder / "home"))
        patch.setenv("no_proxy", "127.0.0.1")
        for name in ("HF_HUB_OFFLINE", "HF_HUB_CACHE", "HF_TOKEN"):
            patch.delenv(name, raising=False)
        build = [os.environ[PYTHON_VARIABLE], "-I", ROOT / "tests" / "tiny_comet.py", folder]
        subprocess.run(build, check=True)
        patch.setenv("SLURM_NTASKS", "2")  # Lightning would refuse to run in such a job.
        process = comet_process()
        yield folder
        process.close()
        hub.shutdown()


@pytest.fixture(scope="module")
def expected(models):
    scores = json.loads((models / "scores.json").read_text())
    return {name: dict(zip(SEGMENTS, own, strict=True)) for name, own in scores.items()}


@pytest.fixture(autouse=True)
def asked(models, monkeypatch, tmp_path):
    """The requests that COMET's process gets, in a run that starts with an empty cache."""
    requests, ask = [], CometProcess.ask
    monkeypatch.setenv("SHORTMT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("shortmt.metrics.comet._models", {})
    monkeypatch.setattr(
        CometProcess, "ask", lambda self, *request: requests.append(request) or ask(self, *request)
    )
    return requests


def scorer(metric, model, sources=SOURCES, references=(FIRST,)):
    scoring = Scoring(metrics=[metric], **{f"{metric}_model": str(model)})
    return Scorer(sources, references, Languages("", "de"), scoring)


def scores(metric, model, sources=SOURCES, outputs=OUTPUTS, references=(FIRST,)):
    return scorer(metric, model, sources, references).records([outputs])[0][metric].tolist()


def close_to(known, *columns):
    return pytest.approx([known[one] for one in zip(*columns, strict=True)], abs=1e-5)


@pytest.mark.parametrize("metric", ["comet", "cometkiwi"])
def test_the_scores_are_those_of_comet_itself(models, expected, metric):
    found = scores(metric, models / metric)
    assert found == close_to(expected[metric], SOURCES, OUTPUTS, FIRST)
    assert len({round(score, 4) for score in found}) > 50  # So a wrong order would show.


def test_cometkiwi_needs_no_reference(models, expected):
    found = scores("cometkiwi", models / "cometkiwi" / "checkpoints" / "model.ckpt", references=())
    assert found == close_to(expected["cometkiwi"], SOURCES, OUTPUTS, FIRST)


def test_several_references_give_the_mean_of_those_that_are_not_empty(models, expected):
    known = expected["comet"]
    lines = zip(SOURCES, OUTPUTS, FIRST, SECOND, strict=True)
    means = [(known[s, o, a] + known[s, o, b]) / 2 for s, o, a, b in lines]
    found = scores("comet", models / "comet", references=(FIRST, [" "] * len(FIRST), SECOND))
    assert found == pytest.approx(means, abs=1e-5)


def test_an_empty_output_scores_at_most_0(models, expected):
    lines = (["Save", "Save", ""], [" ", "zu", ""], [["zu", "", ""]])
    known = expected["comet"]
    assert known["Save", "", "zu"] > 0.1
    right = [0, known["Save", "zu", ""], known["", "", ""]]
    assert scores("comet", models / "comet", *lines) == pytest.approx(right, abs=1e-5)
    below = expected["negative"]["Save", "", "zu"]
    assert scores("comet", models / "negative", *lines)[0] == pytest.approx(below, abs=1e-5)


def test_an_output_that_runs_past_what_comet_reads_scores_at_most_0(models, expected):
    source, output, reference = line = SEGMENTS[-1]
    assert expected["comet"][line] > 0.1
    assert scores("comet", models / "comet", [source], [output], [[reference]]) == [0]


# A letter is a subword, and so is a text's start. CometKiwi reads both texts as one.
@pytest.mark.parametrize(("metric", "most"), [("comet", 123), ("cometkiwi", 61)])
def test_a_text_is_read_to_its_end_or_refused(models, metric, most):
    def of(output):
        source = "s" * len(output)
        return scores(metric, models / metric, [source], [output], [[source]])

    assert of("a" * most) != of("a" * (most - 1) + "b")
    with pytest.raises(UserError, match=r"would read only the start of .* 'sss.*Split it"):
        of("a" * (most + 1))


def test_a_segment_is_scored_once_and_the_model_is_loaded_once(models, asked, monkeypatch):
    monkeypatch.setattr("shortmt.metrics.scorer.TEXTS_AT_ONCE", 90)
    twice = scorer("comet", models / "comet", SOURCES * 2, [FIRST * 2])
    first, _ = twice.records([OUTPUTS * 2, OUTPUTS * 2])
    sent = [one for task, *more in asked if task == "predict" for one in more[1]]
    assert sorted(sent) == sorted(set(zip(SOURCES, OUTPUTS, FIRST, strict=True)))
    assert [task for task, *_ in asked].count("load") == 1

    asked.clear()
    monkeypatch.setattr("shortmt.metrics.comet._models", {})  # As in a later run.
    assert scores("comet", models / "comet") * 2 == first["comet"].tolist()
    assert not asked


def test_a_replaced_checkpoint_is_not_answered_from_the_cache(models, expected, tmp_path):
    for name in ("comet", "negative"):
        shutil.copytree(models / name, tmp_path / "mine", dirs_exist_ok=True)
        found = scores("comet", tmp_path / "mine")
        assert found == close_to(expected[name], SOURCES, OUTPUTS, FIRST)


def test_a_model_comes_from_the_hub_and_is_named_in_the_signature(models, expected):
    from_hub = scorer("comet", "tiny/comet")
    assert from_hub.signatures()["comet"] == "model:tiny/comet|precision:fp32|refs:mean|empty:0"
    (records,) = from_hub.records([OUTPUTS])
    assert records["comet"].tolist() == close_to(expected["comet"], SOURCES, OUTPUTS, FIRST)
    digest = hashlib.sha256((models / "comet/checkpoints/model.ckpt").read_bytes()).hexdigest()
    assert from_hub.signatures()["comet"] == (
        f"model:tiny/comet|sha256:{digest[:12]}|unbabel-comet:2.2.7"
        "|precision:fp32|refs:mean|empty:0"
    )


def test_fetching_downloads_the_checkpoint_and_the_tokeniser(models, asked, monkeypatch):
    settings = models / "remote" / "hparams.yaml"
    shutil.copytree(models / "comet", settings.parent)
    settings.write_text("pretrained_model: tiny/encoder")
    metric, scoring = METRICS["comet"](), Scoring(comet_model="tiny/remote")
    metric.fetch(scoring)
    fetched = {file.name for file in (models / "home").glob("hub/*/snapshots/*/**/*")}
    assert {"model.ckpt", "tokenizer.json", "config.json"} <= fetched
    assert "load" not in [task for task, *_ in asked]
    assert metric.local_files(scoring) == []

    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with closing(CometProcess(comet_process().python)) as offline:
        assert Path(offline.ask("download", "tiny/remote")).is_file()

    scoring = Scoring(comet_model=str(settings.parent))
    assert metric.local_files(scoring) == [settings.parent / "checkpoints/model.ckpt", settings]
    settings.write_text("pretrained_model: nobody/encoder")
    with pytest.raises(UserError, match=r"The tokeniser of .* could not be fetched"):
        metric.fetch(scoring)


@pytest.mark.parametrize(
    ("metric", "model", "message"),
    [
        ("cometkiwi", "gated/kiwi", "licence must be accepted.*co/gated/kiwi.*HF_TOKEN"),
        ("comet", "nobody/comet", "no such path, and the Hugging Face Hub shows no such model"),
        ("comet", "down/comet", "could not be downloaded"),
        ("comet", "tiny/encoder", "lacks hparams.yaml"),
        ("comet", "tiny/incomplete", "lacks 1 of its model's weights, such as estimator.ff.0.w"),
        ("comet", "tiny/cometkiwi", "reads no reference. Use it for `cometkiwi`"),
        ("cometkiwi", "tiny/comet", "needs a reference. Use it for `comet`"),
        ("comet", "./absent", "absent is missing"),
        ("comet", "checkpoints/absent.ckpt", "absent.ckpt is missing"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused(metric, model, message):
    with pytest.raises(UserError, match=message):
        scores(metric, model)


def test_a_checkpoint_that_was_cut_short_is_refused(models, tmp_path):
    shutil.copytree(models / "comet", tmp_path / "cut")
    os.truncate(tmp_path / "cut" / "checkpoints" / "model.ckpt", 1000)
    with pytest.raises(UserError, match="Check that the checkpoint is whole"):
        scores("comet", tmp_path / "cut")


def test_diagnose_reports_comet_beside_outside_scores_of_that_name(models, expected, tmp_path):
    def file(name, lines):
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")
        return tmp_path / name

    found = diagnose(
        "en-de",
        file("source", SOURCES),
        {"old": file("old", OUTPUTS), "new": file("new", FIRST)},
        file("reference", FIRST),
        metrics=["comet"],
        comet_model=str(models / "comet"),
        scores={"comet": {"old": file("a", [1] * 71), "new": file("b", [3] * 71)}},
        resamples=100,
    )
    old, new = (
        fmean(expected["comet"][one] for one in zip(SOURCES, outputs, FIRST, strict=True))
        for outputs in (OUTPUTS, FIRST)
    )
    deltas = found.comparisons.query("bucket == 'all'").set_index("metric")["delta"]
    assert deltas["comet"] == pytest.approx(new - old, abs=1e-5)
    assert deltas["score_comet"] == pytest.approx(2)
