"""Agreement with people, held to scipy, scikit-learn, sacrebleu and cases worked on paper."""

import json

import numpy as np
import pandas as pd
import pytest
import sacrebleu
from scipy.stats import kendalltau
from sklearn.metrics import precision_score, roc_auc_score, roc_curve

from shortmt.cli import main
from shortmt.errors import UserError
from shortmt.evaluation.meta_evaluation import agreement
from shortmt.evaluation.meta_evaluation.agreement import Detection, Resamples, kendall_tau
from shortmt.evaluation.meta_evaluation.measures import measures_of
from shortmt.evaluation.meta_evaluation.run import meta_evaluate
from shortmt.formats.labels.read import read_labels
from shortmt.metrics.flags import FLAGS

QUICK = {"resamples": 100, "tokenized": True, "edges": [3]}


@pytest.mark.parametrize("levels", [2, 7, 1000])
def test_each_resample_has_the_figures_of_scipy_and_scikit_learn(levels):
    random = np.random.default_rng(levels)
    people = random.integers(0, 6, 150).astype(float)
    badness = np.floor(levels * (random.random(150) + people / 9) / 1.6)
    errors, correct = people > 3, people < 2
    weights = Resamples(random.multinomial(50, np.full(50, 1 / 50), 3).T * 1.0, np.arange(150) % 50)
    found = Detection(badness, correct, weights).figures(errors)
    for column, drawn in enumerate(weights.drawn[weights.sources].T.astype(int)):
        rows = np.repeat(np.arange(150), drawn)
        clear = rows[(errors | correct)[rows]]
        alarms, caught, _ = roc_curve(errors[clear], badness[clear], drop_intermediate=False)
        allowed = np.sort(badness[rows[correct[rows]]])[::-1][correct[rows].sum() // 10]
        expected = {
            "auc": roc_auc_score(errors[rows], badness[rows]),
            "auc_correct": roc_auc_score(errors[clear], badness[clear]),
            "recall_at_10": caught[alarms <= 0.1].max(),
            "precision_at_10": precision_score(
                errors[rows], badness[rows] > allowed, zero_division=np.nan
            ),
        }
        assert {name: found[name][column] for name in expected} == pytest.approx(
            expected, nan_ok=True
        )
        tau = kendalltau(badness[rows], people[rows]).statistic
        assert kendall_tau(badness, people, weights)[column] == pytest.approx(tau)


@pytest.fixture
def path(tmp_path):
    """People rank A, B, C, and TER ranks A, C, B. B adds two words, and C copies or errs."""
    rows = []
    for n in range(12):
        tail = " x y z" * (n >= 8)
        source, right = f"-one word{'s' * n}{tail}", f"ein wort{'e' * n}{tail}"
        outputs = {
            "A": (right, 90, "no", "no"),
            "B": (f"{right} zu viel" if n < 6 else right, 70, "yes" if n < 4 else "no", "no"),
            "C": (source if n < 2 else right, 20, "no", "yes" if n < 5 else "no"),
        }
        rows += [(name, source, right, *own) for name, own in outputs.items()]
    columns = ["system", "source", "reference", "output", "score", "addition", "severe"]
    pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "labels.csv", index=False)
    return tmp_path / "labels.csv"


def figures(found, bucket="[1,3]"):
    rows = found.agreement[found.agreement["bucket"] == bucket]
    return rows.set_index(["metric", "label", "statistic"])


def test_the_figures_are_those_worked_on_paper(path, monkeypatch):
    found = meta_evaluate(path, "en-de", **QUICK)
    expected = {
        ("ter", "score", "pairwise_accuracy"): [2 / 3, 3],
        ("copy", "severe", "recall"): [2 / 5, 5],
        ("any_flag", "severe", "precision"): [1, 2],
        ("any_over", "addition", "precision"): [4 / 6, 6],
        ("any_over", "addition", "edit_precision"): [8 / 12, 12],
        ("any_over", "errors", "false_alarms"): [2 / 15, 15],
        ("over_ratio", "addition", "auc"): [1 - 1 / 20, 4],
        ("over_ratio", "addition", "recall_at_10"): [0, 4],
    }
    short = figures(found)
    np.testing.assert_allclose(short.loc[list(expected), ["value", "cases"]], [*expected.values()])
    own = found.translations[found.translations["bucket"] == "[1,3]"]
    for metric, sign in (("ter", -1), ("chrf", 1)):
        tau = kendalltau(sign * own[metric], own["human_score"]).statistic
        assert short["value"][metric, "score", "kendall_tau"] == pytest.approx(tau)
    bleu = [sacrebleu.sentence_bleu(o, [r]).score for o, r in own[["output", "reference1"]].values]
    assert list(own["bleu"]) == pytest.approx(bleu)

    # Nothing is made up: no alarm gives no precision, and no error gives no AUC.
    assert short.loc["empty", "severe", "precision"][["value", "low", "high"]].isna().all()
    assert np.isnan(figures(found, "[4,inf)")["value"]["ter", "addition", "auc"])
    assert "omission" not in set(found.agreement["label"])
    # None of 5 caught has Clopper and Pearson's interval, where every resample gives 0.
    assert short["high"]["empty", "severe", "recall"] == pytest.approx(1 - 0.025 ** (1 / 5))

    monkeypatch.setattr(agreement, "WEIGHTS_AT_ONCE", 24 * 60)
    in_parts = meta_evaluate(path, "en-de", short_only=True, **QUICK)
    assert set(in_parts.agreement["bucket"]) == {"[1,3]"}
    pd.testing.assert_frame_equal(figures(in_parts), short)


def test_systems_are_compared_on_the_segments_rated_for_both(path):
    labels = read_labels(path)
    table = labels.table
    # Even segments are easy for the tool and for people. C was rated only on those.
    easy = table["segment"] % 2 == 0
    table["score_tool"] = table["score"] + 1000 * easy
    kept = labels.where((table["system"] != "C") | easy)
    found = figures(meta_evaluate(kept, "en-de", short_only=True, **QUICK))
    assert found["value"]["score_tool", "score", "pairwise_accuracy"] == 1


def test_copies_of_a_system_do_not_narrow_the_intervals(path):
    labels = read_labels(path, "en-de")
    copies = pd.concat([labels.table, labels.table.assign(system=labels.table["system"] + "2")])
    once, twice = (
        figures(meta_evaluate(one, short_only=True, **QUICK)).loc["chrf", "score", "kendall_tau"]
        for one in (labels, type(labels)(copies.reset_index(drop=True), "en-de"))
    )
    assert once["low"] < once["value"] < once["high"]
    assert list(twice[["low", "high"]]) == pytest.approx(list(once[["low", "high"]]))


def test_an_encoders_probabilities_and_flags_are_measured():
    columns = dict.fromkeys(FLAGS, 0) | {"segments": 1, "empty": [1, 0, 0]}
    counts = pd.DataFrame(columns | {"omission": [0.2, 0.9, 0.1], "omission_flag": [0, 1, 0]})
    found = {one.name: one for one in measures_of(counts, ())[0]}
    assert (found["omission"].sign, list(found["omission"].values)) == (-1, [0.2, 0.9, 0.1])
    assert found["omission_flag"].is_flag
    assert list(found["any_flag"].values) == [1, 1, 0]
    assert list(found["any_surface_flag"].values) == [1, 0, 0]


def test_the_command_writes_texts_that_another_tool_can_score(path, capsys):
    out, scores = path.parent / "out", path.parent / "tool.tsv"
    command = ["meta-evaluate", str(path), "--pair", "en-de", "--resamples", "100", "--tokenized"]
    assert main([*command, "--out", str(out)]) == 0
    assert "Addition: in 4 of 36 translations" in capsys.readouterr().out
    page = (out / "agreement.html").read_text()
    assert "Addition: in 4 of 36 translations" in page
    assert "\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\"" in page
    assert "nan" not in (out / "agreement.tsv").read_text().lower().split("\t")
    written = pd.read_csv(out / "translations.tsv", sep="\t")
    assert written["source"][0] == "'-one word"
    written.assign(tool=written["ter"])[::-1].to_csv(scores, sep="\t", index=False)
    outside = ["--scores", "tool", str(scores), "--lower-is-better", "tool"]
    assert main([*command, *outside, "--short-only", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["agreement"]
    taus = {row["metric"]: row["value"] for row in rows if row["statistic"] == "kendall_tau"}
    assert taus["score_tool"] == taus["ter"] > 0
    assert taus["empty"] is None


def test_a_name_from_the_labels_commands_no_terminal_or_ci_runner(path, capsys):
    labels = pd.read_csv(path).replace({"system": {"B": "##[error]\x1b[2J"}})
    labels.assign(output=labels["output"].str.replace("ein", "e@@ in")).to_csv(path, index=False)
    command = ["meta-evaluate", str(path), "--pair", "en-de", "--resamples", "100", "--tokenized"]
    assert main([*command, "--overrule", "subwords", "--json"]) == 0
    out, err = capsys.readouterr()
    assert "The output of ##[error]" in " ".join(json.loads(out)["warnings"])
    assert "[error]" in err and "##" not in out + err and "\x1b" not in err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pair": None}, "Give a --pair"),
        ({"edges": [1], "short_only": True}, "No source has up to 1 words"),
        ({"lower_is_better": ["x"]}, "there is no tool 'x'"),
        ({"semantic": "big"}, "semantic: Input should be 'labse' or 'small'"),
    ],
)
def test_a_mistake_is_named(path, options, message):
    with pytest.raises(UserError, match=message):
        meta_evaluate(path, **{"pair": "en-de"} | QUICK | options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"lp": "en-fr"}, "no labels for en-de"),
        ({"system": "ref-A"}, "hold no machine translation"),
        ({"source": "a " * 2001}, "segment 1 of A is over the limit of 2,000 tokens"),
    ],
    ids=["pair", "human", "long"],
)
def test_labels_that_cannot_be_judged_are_refused(path, change, message):
    pd.read_csv(path).assign(**change).to_csv(path, index=False)
    with pytest.raises(UserError, match=message):
        meta_evaluate(path, "en-de", **QUICK)


def test_labels_that_were_read_for_another_pair_are_refused(path):
    with pytest.raises(UserError, match="are for en-de, not en-fr"):
        meta_evaluate(read_labels(path, "en-de"), "en-fr", **QUICK)


@pytest.mark.parametrize(
    ("column", "message"), [("other", "has no column `tool`"), ("tool", "is among the labels")]
)
def test_a_tools_scores_must_be_for_the_labels_texts(path, column, message):
    (scores := path.with_name("tool.csv")).write_text(f"source,output,{column}\na,b,1\n")
    with pytest.raises(UserError, match=message):
        meta_evaluate(path, "en-de", scores={"tool": scores}, **QUICK)


def test_a_tool_that_scored_only_people_is_not_judged(path):
    labels = pd.read_csv(path).replace({"system": {"A": "ref-A"}})
    labels["score_tool"] = labels["score"].where(labels["system"] == "ref-A")
    labels.to_csv(path, index=False)
    found = meta_evaluate(path, "en-de", short_only=True, **QUICK)
    assert set(found.translations["system"]) == {"B", "C"}
    assert "tool has no score for these translations, so it is not judged." in found.warnings
