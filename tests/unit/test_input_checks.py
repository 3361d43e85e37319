"""Input that is known to be bad gets no verdict, and a system that is only bad still does."""

import json
import re
import time
from pathlib import Path

import pandas as pd
import pytest

import shortmt
from helpers import write
from parallel_text import BAD, ENGLISH, FRENCH, GERMAN, GOOD, save, shifted
from shortmt.cli import main
from shortmt.evaluation.screening.languages import other_language
from shortmt.evaluation.screening.marks import misread_as

BOTH = "--reference ref --system old new"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path, src=ENGLISH, ref=GERMAN, old=GOOD, new=BAD)


@pytest.fixture
def run(capsys):
    def command(options, pair="en-de", **files):
        save(Path(), **files)
        given = f"--pair {pair} --source src" if pair else ""
        status = main(f"diagnose {given} --resamples 100 {options}".split())
        out, error = capsys.readouterr()
        return status, json.loads(out) if "--json" in options and out else out + error

    return command


def each(pattern, replacement, lines=GOOD):
    return [re.sub(pattern, replacement, line) for line in lines]


def misread(lines, page):
    return [line.encode().decode(page) for line in lines]


BPE = each(r"(\w{4})(\w)", r"\1@@ \2")
FAULTS = {
    "bpe": ("subwords", {"old": BPE}),
    "bpe everywhere": (
        "subwords",
        {
            name: each(r"(\w{4})(\w)", r"\1@@ \2", lines)
            for name, lines in {"src": ENGLISH, "ref": GERMAN, "old": GOOD, "new": BAD}.items()
        },
    ),
    "sentencepiece": ("subwords", {"ref": each(r"\b(?=\w)", "▁")}),
    "wordpiece": ("subwords", {"new": each(r"(\w{4})(\w)", r"\1 ##\2")}),
    "byte-level": ("subwords", {"old": each(" ", " Ġ")}),
    "tokenised": ("tokenization", {"old": each(r"\.", " .")}),
    "lower case": ("tokenization", {"ref": [line.lower() for line in GERMAN]}),
    "cp1252": ("encoding", {"old": misread(GOOD, "cp1252")}),
    "mac": ("encoding", {"ref": misread(GERMAN, "mac-roman")}),
    "lost letters": ("encoding", {"ref": each("[äöü]", "\ufffd")}),
    "shifted baseline": ("alignment", {"old": shifted(GOOD)}),
    "shifted reference": ("alignment", {"ref": shifted(GERMAN)}),
    "shifted source": ("alignment", {"src": shifted(ENGLISH)}),
    "sorted source": ("alignment", {"src": sorted(ENGLISH)}),
    "source for reference": ("swapped", {"src": GERMAN, "ref": ENGLISH}),
    "source for system": ("language", {"src": GOOD, "old": ENGLISH}),
    "another language's reference": ("language", {"ref": FRENCH}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_file_is_refused_and_nothing_is_written(run, fault):
    check, files = FAULTS[fault]
    status, said = run(f"{BOTH} --out out", **files)
    assert status == 2 and said.endswith(f"add --overrule {check}.\n") and not Path("out").exists()
    with pytest.raises(shortmt.UserError, match=f"--overrule {check}"):
        shortmt.diagnose("en-de", "src", ["old", "new"], "ref")


@pytest.mark.parametrize("options", [BOTH, "--system new"])
@pytest.mark.parametrize("pair", ["de-en", "en-fr", "en-nl", "es-de"])
def test_a_wrong_pair_is_refused(run, pair, options):
    status, said = run(options, pair)
    assert status == 2 and "--overrule language" in said


def test_an_overruled_check_is_recorded_and_the_others_still_hold(run):
    status, found = run(f"{BOTH} --overrule alignment --json --out out", old=shifted(GOOD))
    assert status == 0 and [one["check"] for one in found["overruled"]] == ["alignment"]
    assert "is overruled. old seems out of step" in Path("out/report.html").read_text()
    for table in ("summary", "comparisons"):
        notes = pd.read_csv(f"out/{table}.tsv", sep="\t")["note"]
        assert notes.str.contains("overruled: alignment").all()
    assert run(f"{BOTH} --overrule subwords language")[0] == 2
    assert "Did you mean 'alignment'" in run(f"{BOTH} --overrule aligned")[1]


def test_an_apostrophe_before_an_accent_is_no_wrong_encoding():
    assert misread_as(["C’était l’été.", "L’école d’Émile"]) is None


def test_a_very_long_word_is_checked_at_once():
    began = time.process_time()
    assert other_language([*ENGLISH, "a" * 90_000][::-1], "en") is None
    assert time.process_time() - began < 10


BROKEN = {
    "blank": [""] * 80,
    "half blank": [line * (n % 2) for n, line in enumerate(GOOD)],
    "copy": ENGLISH,
    "French": FRENCH,
    "constant": ["error"] * 80,
}


@pytest.mark.parametrize("kind", [*BROKEN, "near copy", "stray mark"])
def test_a_bad_system_is_diagnosed_and_fails_the_gate(run, kind):
    stray = [*BAD, *BAD, *BAD[:-1], "Ka@@ tze."]
    others = {"near copy": each(r"\.", "!", ENGLISH), "stray mark": stray}
    files = {"new": (BROKEN | others)[kind]}
    if kind == "stray mark":
        files |= {"src": ENGLISH * 3, "ref": GERMAN * 3, "old": GOOD * 3}
    assert run(f"{BOTH} --fail-on", **files)[0] == 1
    assert run("--reference ref --system new")[0] == 0


def test_a_copy_of_a_source_in_lower_case_is_diagnosed(run):
    queries = [line.lower() for line in ENGLISH]
    assert run("--reference ref --system new", src=queries, new=queries)[0] == 0


@pytest.mark.parametrize("kind", BROKEN)
def test_a_broken_baseline_passes_nothing(run, kind):
    options = f"{BOTH} --fail-on chrf --forbid placeholder --accepted ok --update-accepted"
    status, said = run(f"{options} --out out", old=BROKEN[kind])
    assert status == 2 and "baseline" in said
    assert not Path("out").exists() and not Path("ok").exists()


def test_the_gates_own_check_can_be_overruled(run):
    options = f"{BOTH} --fail-on --overrule baseline --json --out out"
    status, found = run(options, old=BROKEN["half blank"])
    assert status == 0 and [one["check"] for one in found["overruled"]] == ["baseline"]
    assert "is overruled. The baseline, old, is empty" in Path("out/report.html").read_text()


def test_a_score_that_is_upside_down_is_refused(run):
    options = f"{BOTH} --scores errors old=a new=b --fail-on errors"
    counts = {"a": [n % 2 for n in range(80)], "b": [2 + n % 3 for n in range(80)]}
    status, said = run(options, **counts)
    assert status == 2 and "Add --lower-is-better errors" in said
    assert run(f"{options} --lower-is-better errors")[0] == 1


def test_weights_that_rest_on_a_few_lines_cannot_pass_a_gate(run):
    weights = [1000 if n < 4 else 1 for n in range(80)]
    status, said = run(f"{BOTH} --weights weights --fail-on", weights=weights, new=GERMAN)
    assert status == 2 and "cannot judge" in said


def catalogue(path, texts, sources=ENGLISH):
    rows = enumerate(zip(sources, texts, strict=False))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write(Path(path), (f'msgctxt "{n}"\nmsgid "{a}"\nmsgstr "{b}"\n' for n, (a, b) in rows))


def folders(**locales):
    for root, texts in {"human": GERMAN, "old_mt": GOOD, "new_mt": GERMAN}.items():
        catalogue(f"{root}/de/app.po", texts)
        for locale, own in locales.items():
            catalogue(f"{root}/{locale}/app.po", own)
    return "--reference human --system old_mt new_mt"


def test_a_folders_check_is_overruled_for_one_locale(run):
    options = folders(it=FRENCH, nl=GERMAN)
    status, said = run(f"{options} --overrule it:language", None)
    assert status == 2 and "nl: The reference seems to be in German" in said
    status, found = run(f"{options} --overrule it:language nl:language --json", None)
    assert status == 0 and [one["locale"] for one in found["overruled"]] == ["it", "nl"]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("human/de/other.po", "de: No system has 1 of the reference's catalogues"),
        ("human/de_AT/app.po", "de_AT: No system has this locale"),
        ("new_mt/de_AT/app.po", "de_AT: No message has a reference"),
    ],
)
def test_a_gate_does_not_pass_over_what_it_could_not_read(run, path, message):
    options = f"{folders()} --forbid placeholder"
    catalogue(path, GERMAN)
    status, said = run(options, None)
    assert status == 2 and message in said
    assert run(f"{options} --overrule coverage", None)[0] == 0


def test_a_locale_that_is_too_small_to_judge_is_not_passed(run):
    options = f"{folders(fr=FRENCH[:3])} --fail-on"
    catalogue("new_mt/fr/app.po", ["Non."] * 3)
    status, said = run(options, None)
    assert status == 2 and "--overrule fr:coverage" in said


def test_a_forbidden_empty_is_found_in_a_catalogue_that_a_locale_lacks(run):
    for name in ("en/a", "en/b", "de/a"):
        Path(f"app/{name}").parent.mkdir(parents=True, exist_ok=True)
        write(Path(f"app/{name}.json"), [json.dumps({"key": f"Text {name}"})])
    status, said = run("--system app --forbid empty", None)
    assert status == 1 and "Text en/b" in said


def test_a_source_of_another_name_is_not_taken_for_an_untranslated_catalogue(run):
    for name, text in {"app/de/texts": "Öffnen", "original/en/app": "Open"}.items():
        Path(name).parent.mkdir(parents=True)
        write(Path(f"{name}.json"), [json.dumps({"key": text})])
    assert run("--system app --source original/en/app.json --forbid empty", None)[0] == 0


def test_one_regions_locale_is_not_read_for_anothers(run):
    catalogue("app/pt/app.po", ["Sim."])
    status, said = run("--system app --pair en-pt-BR", None)
    assert status == 2 and "has no locale 'pt_BR'" in said


def live(texts):
    """A system that knows the test set."""
    known = dict(zip(ENGLISH, texts, strict=True))
    return lambda sources: [known[source] for source in sources]


@pytest.mark.parametrize(
    ("check", "pair", "texts"),
    [("language", "de-en", GOOD), ("language", "en-de", FRENCH), ("subwords", "en-de", BPE)],
    ids=["source", "output", "subwords"],
)
def test_check_refuses_what_no_flag_would_show(check, pair, texts):
    with pytest.raises(shortmt.UserError, match=f"--overrule {check}"):
        shortmt.check(pair, live(texts), ENGLISH, variants=[], out="out")
    assert not Path("out").exists()
    found = shortmt.check(pair, live(texts), ENGLISH, variants=[], resamples=100, overrule=[check])
    assert found.as_json()["overruled"][0]["check"] == check


def test_check_passes_nothing_against_a_baseline_that_is_half_blank():
    systems = {"old": live(BROKEN["half blank"]), "new": live(GOOD)}
    found = shortmt.check("en-de", systems, ENGLISH, variants=[], resamples=100)
    with pytest.raises(shortmt.UserError, match="--overrule baseline"):
        found.gate(["failure"])


def rated(output=GOOD, reference=GERMAN, **more):
    columns = {"source": ENGLISH, "output": output, "reference": reference, **more}
    table = pd.DataFrame(columns | {"score": [n % 5 for n in range(80)]})
    table.to_csv("labels.tsv", sep="\t", index=False)
    return "labels.tsv"


@pytest.mark.parametrize(
    ("check", "pair", "texts"),
    [
        ("language", "de-en", {}),
        ("alignment", "en-de", {"reference": shifted(GERMAN)}),
        ("subwords", "en-de", {"output": BPE}),
    ],
)
def test_meta_evaluate_checks_the_texts_of_its_labels(check, pair, texts):
    with pytest.raises(shortmt.UserError, match=f"--overrule {check}"):
        shortmt.meta_evaluate(rated(**texts), pair, resamples=100, out="out")
    assert not Path("out").exists()
    found = shortmt.meta_evaluate("labels.tsv", pair, resamples=100, overrule=[check])
    assert {one["check"] for one in found.as_json()["overruled"]} == {check}


def test_a_shifted_output_that_people_rated_is_only_a_bad_one():
    assert not shortmt.meta_evaluate(rated(shifted(GOOD)), "en-de", resamples=100).warnings


def test_every_metric_is_judged_on_the_translations_that_a_tool_scored():
    labels = rated(segment=range(80), score_tool=[*range(50), *[""] * 30])
    found = shortmt.meta_evaluate(labels, "en-de", resamples=100).agreement
    taus = found[(found["bucket"] == "all") & (found["statistic"] == "kendall_tau")]
    assert set(taus["translations"]) == {50}


def test_the_labels_of_another_run_are_refused():
    other = [text if n % 2 else BAD[n] for n, text in enumerate(GOOD)]
    labels = rated(other, segment=range(80), system="old")
    with pytest.raises(shortmt.UserError, match="the labels are another run's"):
        shortmt.diagnose("en-de", "src", "old", "ref", human=labels, resamples=100)


def test_errors_that_were_marked_in_another_text_are_refused():
    rows = [f"a\t1\tOpen\t{text}\tMistranslation\tMajor" for text in ("Auf", "Zu")]
    write(Path("mqm.tsv"), ["system\tseg_id\tsource\ttarget\tcategory\tseverity", *rows])
    with pytest.raises(shortmt.UserError, match="the texts differ"):
        shortmt.read_labels("mqm.tsv", "en-de")
