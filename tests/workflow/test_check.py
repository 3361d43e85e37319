"""`check` and `translate` with a live system, which is a made-up cipher with planted faults."""

import codecs
import json
import random
import re
import shlex
import sys
from pathlib import Path

import pytest
from scipy.stats import binomtest

import shortmt
from helpers import write
from shortmt.cli import main
from shortmt.evaluation.checking.variants import VARIANTS
from shortmt.text import messages
from shortmt.tsv import read_table

CHANCE = random.Random(1)
WORDS = ["".join(CHANCE.choices("aeioubdgklmnprst", k=6)) for _ in range(80)]
STRINGS = [f"{WORDS[n].title()} {WORDS[40 + n]}" for n in range(40)]
CATALOGUE = """\
msgid ""
msgstr "Content-Type: text/plain; charset=UTF-8\\nLanguage: de\\nPlural-Forms: nplurals=2; plural=n != 1;\\n"

msgid "Open the door"
msgstr "Tür öffnen"

#, python-format
msgid "%(n)d new file"
msgid_plural "%(n)d new files"
msgstr[0] ""
msgstr[1] ""

msgctxt "again"
msgid "Open the door"
msgstr ""
"""  # noqa: E501


def sound(texts):
    return [
        "".join(part if code else codecs.encode(part, "rot13") for part, code in messages.parts(t))
        for t in texts
    ]


def shy(texts):
    """Says nothing if it is shouted at."""
    return ["" if text.isupper() else said for text, said in zip(texts, sound(texts), strict=True)]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHORTMT_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    write(tmp_path / "strings.txt", STRINGS)
    (tmp_path / "de.po").write_text(CATALOGUE, encoding="utf-8")


SOUND, SHY = (f"python:{__file__}:{name}" for name in ("sound", "shy"))
CIPHER = "import codecs, sys; sys.stdout.write(codecs.encode(sys.stdin.read(), 'rot13'))"
COMMAND = f"command:{shlex.join([sys.executable, '-S', '-c', CIPHER])}"


@pytest.fixture
def run(capsys):
    def run(*words, options=""):
        status = main([*words, "--pair", "en-de", *options.split()])
        return status, *capsys.readouterr()

    return run


def figure(found, metric, variant="all", bucket="all"):
    rows = found.summary.query("metric == @metric and variant == @variant and bucket == @bucket")
    return rows.iloc[0]


def test_a_sound_system_is_consistent_on_every_variant_of_the_bundled_strings():
    found = shortmt.check("en-de", sound, resamples=100)
    varied = found.segments[found.segments["variant"] != "original"]
    assert set(found.segments["variant"]) == set(VARIANTS)
    assert (varied["consistent"] == 1).all()
    assert found.review.empty
    assert found.what_to_try() == {}


def test_a_planted_fault_shows_in_its_variant_alone():
    found = shortmt.check("en-de", shy, STRINGS, resamples=100)
    overall = found.summary[found.summary["bucket"] == "all"].set_index(["metric", "variant"])[
        "mean"
    ]
    others = dict.fromkeys(["title", "lower", "stop", "colon", "ellipsis", "space", "sentence"], 0)
    expected = others | {"original": 0, "capitals": 100, "all": pytest.approx(100 / 9)}
    assert overall["failure_rate"].to_dict() == expected
    assert overall["failure_change"]["capitals"] == 100
    assert overall["consistency"]["all"] == pytest.approx(100 * 7 / 8)
    assert set(found.review["variant"]) == {"capitals"}
    assert set(found.review["reason"]) == {"empty, inconsistent"}
    assert list(found.what_to_try()) == ["inconsistent", "empty"]
    assert any("more often" in text and "in capitals (+100.0)" in text for text in found.findings)
    assert (
        found.systems[found.segments["system"][0]]["usage"]["translated"] == 360 + 40
    )  # Blanks twice.


def test_intervals_resample_strings_and_not_their_variants():
    def fails_on_ten(texts):
        failing = (any(word in text.lower() for word in WORDS[:10]) for text in texts)
        return ["" if fails else said for fails, said in zip(failing, sound(texts), strict=True)]

    found = shortmt.check("en-de", fails_on_ten, STRINGS)
    exact = binomtest(10, 40).proportion_ci()  # 90 of 360 would give 20.6 to 29.8.
    for metric in ("failure_rate", "empty_rate"):
        row = figure(found, metric)
        assert (row["mean"], row["strings"], row["segments"]) == (25, 40, 360)
        assert (row["low"], row["high"]) == pytest.approx(
            (100 * exact.low, 100 * exact.high), abs=2.5
        )
    alone = figure(shortmt.check("en-de", shy, STRINGS[:1], resamples=100), "failure_rate")
    assert alone[["low", "high"]].isna().all()


def test_the_system_gets_the_surrounding_space():
    def picky(texts):
        return ["Leer" if text != text.strip() else "Voll" for text in texts]

    found = shortmt.check("en-de", picky, ["Open"], variants=["space"], resamples=100)
    assert found.segments[["source", "output"]].to_numpy().tolist() == [
        ["Open", "Voll"],
        [" Open ", "Leer"],
    ]


@pytest.mark.parametrize("source", ["de.po", "locale"])
def test_a_catalogue_gives_each_source_once_translated_or_not(source):
    Path("locale/de/LC_MESSAGES").mkdir(parents=True)
    Path("locale/de/LC_MESSAGES/app.po").write_text(CATALOGUE, encoding="utf-8")
    rows = shortmt.check("en-de", sound, source, variants=[], resamples=100).segments
    assert list(rows["source"]) == ["Open the door", "%(n)d new file", "%(n)d new files"]
    assert rows["file"][0].endswith(".po")


@pytest.mark.parametrize("pair", ["en-de", "en-fr"])
def test_a_folder_of_one_language_catalogues_gives_its_source_languages_strings(pair):
    Path("app").mkdir()
    Path("app/en.json").write_text('{"open": "Open", "more": {"close": "Close"}}')
    Path("app/de.json").write_text('{"open": "Offen"}')
    rows = shortmt.check(pair, sound, "app", variants=[], resamples=100).segments
    assert list(rows["source"]) == ["Open", "Close"]


def test_the_command_writes_its_tables_and_page_and_reuses_its_answers(run):
    # The command enciphers a placeholder's name too, and so is inconsistent when that changes.
    write(Path("strings.txt"), [*STRINGS[:3], "=<script>alert(1)</script> now {name}"])
    words = "check", "--system", f"mine={COMMAND}", "--source", "strings.txt", "--out", "out"
    status, text, _ = run(*words, options="--resamples 100 --revision 1")
    assert status == 0
    assert all(part in text for part in ("capitals", "What to try", "strings.txt:4", "Report: out"))
    rows, page = read_table(Path("out/segments.tsv")), Path("out/report.html").read_text()
    assert len(rows) == len(rows[["string", "variant"]].drop_duplicates()) > 30
    assert "\t=<" not in Path("out/segments.tsv").read_text()
    assert "<script>alert" not in page
    assert all(part in page for part in ("The worst strings", "By variant", "<dt>inconsistent"))
    again = json.loads(run(*words, options="--resamples 100 --revision 1 --json")[1])
    assert again["systems"]["mine"]["usage"]["calls"] == 0
    assert again["systems"]["mine"]["usage"]["cache_hits"] == len(rows)


def test_forbid_names_the_place_and_takes_accepted_lines(run):
    words = "check", "--system", SHY, "--source", "strings.txt", "--forbid", "empty"
    few = "--variants capitals --resamples 100"
    status, text, _ = run(*words, options=few)
    assert status == 1
    assert f'strings.txt:2: error: empty: "{STRINGS[1].upper()}" -> ""' in text
    assert run(*words, options=f"{few} --accepted ok.jsonl --update-accepted")[0] == 0
    assert run(*words, options=f"{few} --accepted ok.jsonl")[0] == 0
    assert run(*words, options="--variants stop --resamples 100")[0] == 0


@pytest.mark.parametrize(("old", "new", "regressed"), [(SOUND, SHY, 2), (SHY, SOUND, 0)])
def test_fail_on_compares_with_the_first_system(run, old, new, regressed):
    systems = "--system", f"old={old}", "--system", f"new={new}"
    options = "--source strings.txt --variants capitals stop --resamples 100 --json --fail-on"
    if old == SHY:  # It is blank on a third of the texts.
        assert run("check", *systems, options=options)[0] == 2
        options += " --overrule baseline"
    status, text, _ = run("check", *systems, options=options)
    found = json.loads(text)
    assert (status, len(found["regressions"])) == (bool(regressed), regressed)
    deltas = {row["metric"]: abs(row["delta"]) for row in found["tests"]}
    assert deltas == pytest.approx({"failure_rate": 100 / 3, "consistency": 50})


def test_fail_on_refuses_what_it_could_not_fail():
    def mute(texts):
        return ["<unk>"] * len(texts)

    found = shortmt.check(
        "en-de", {"a": sound, "b": mute}, STRINGS, variants=["stop"], resamples=100
    )
    assert list(found.gate(["failure", "consistency"]).regressions["metric"]) == ["failure_rate"]
    for systems, strings in (
        ({"a": sound, "b": shy}, STRINGS[:3]),
        ({"a": mute, "b": mute}, STRINGS),
    ):
        found = shortmt.check("en-de", systems, strings, variants=["capitals"], resamples=100)
        with pytest.raises(shortmt.UserError, match="cannot judge"):
            found.gate(["failure"])


def test_fail_on_refuses_a_metric_that_it_cannot_judge_beside_one_that_it_can():
    def nearly_copy(texts):
        return [sound([text])[0] if text.startswith(STRINGS[0]) else text for text in texts]

    systems = {"a": nearly_copy, "b": list}
    found = shortmt.check(
        "en-de", systems, STRINGS, variants=["stop"], resamples=100, overrule=["baseline"]
    )
    assert not found.gate(["consistency"]).failed
    with pytest.raises(shortmt.UserError, match="no other tool's scores"):
        found.gate(["consistency"], lower_is_better=["consistency"])
    with pytest.raises(shortmt.UserError, match=r"would pass in failure_rate .* name the others"):
        found.gate(["failure", "consistency"])


@pytest.mark.parametrize(
    ("systems", "sample", "said"),
    [
        ({}, None, "no system to check"),
        ({"": sound}, None, "printable name"),
        (sound, 0, "least 1"),
    ],
)
def test_a_mistake_from_python_is_named(systems, sample, said):
    with pytest.raises(shortmt.UserError, match=said):
        shortmt.check("en-de", systems, STRINGS, sample=sample)


def test_by_default_a_variant_that_cannot_be_made_is_left_out():
    found = shortmt.check("fi-de", sound, STRINGS[:3], resamples=100)
    assert any("`sentence` is left out" in text for text in found.warnings)


def test_a_variant_that_is_asked_for_and_cannot_be_made_is_refused():
    with pytest.raises(shortmt.UserError, match="no sentence in 'fi'"):
        shortmt.check("fi-de", sound, STRINGS, variants=["sentence"])


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--pair de-en", "bundled strings are in English"),
        ("--variants capital", "capitals"),
        ("--fail-on", "second --system"),
        ("--fail-on ter", "no metric 'ter'"),
        ("--forbid hallucination", "--semantic"),
        ("--source nothing.txt", "no file"),
        ("--out strings.txt", "is a file"),
        ("--out taken", "no record of writing it"),
        ("--model big", "--model"),
        ("--source res", "every source is empty"),
        ("--source taken", "holds no catalogue"),
    ],
)
def test_a_mistake_is_found_before_the_system_is_called(capsys, options, said):
    Path("taken").mkdir()
    write(Path("taken/segments.tsv"), ["mine"])
    write(Path("res/values/colours.xml"), ["<resources><color>#fff</color></resources>"])
    pair = [] if "--pair" in options else ["--pair", "en-de"]
    words = ["check", *pair, "--system", "command:touch called", *options.split()]
    assert main(words) == 2
    assert said in capsys.readouterr().err
    assert not Path("called").exists()


def test_translate_gives_a_line_for_each_line_and_counts_its_calls(run):
    write(Path("in.txt"), ["Open", "", "Close", "Open"])
    status, _, log = run(
        "translate", "--system", COMMAND, options="--input in.txt --output out.txt"
    )
    assert (status, Path("out.txt").read_text()) == (0, "Bcra\n\nPybfr\nBcra\n")
    assert "2 strings translated in 1 call" in log


def test_translate_is_a_function_of_texts_or_files():
    found = shortmt.translate("en-de", sound, ["Open", ""])
    assert (found, found.usage["translated"]) == (["Bcra", ""], 1)
    done = shortmt.translate_file("en-de", sound, "de.po", "new.po")
    filled = Path("new.po").read_text(encoding="utf-8")
    assert re.findall(r'msgstr\S* "(.*)"', filled)[1:] == [
        "Tür öffnen",
        "%(n)d arj svyr",
        "%(n)d arj svyrf",
        "Bcra gur qbbe",
    ]
    assert done.notes[-1].startswith("Filled 2 ")
    shortmt.translate_file("en-de", lambda texts: ["a\nb"] * len(texts), "strings.txt", "out.txt")
    assert Path("out.txt").read_text() == "a b\n" * len(STRINGS)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "Give a STUDY"),
        (["strings.txt", "--system", COMMAND], "--input"),
        (["--system", "baseline"], "names no kind of system"),
        (["--system", COMMAND, "--seed", "2"], "--seed"),
        (["--system", COMMAND, "--input", "de.po", "--output", "de.po"], "the input itself"),
    ],
)
def test_translate_says_what_is_wrong(run, words, said):
    status, _, error = run("translate", *words)
    assert status == 2
    assert said in error
