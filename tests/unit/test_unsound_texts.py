"""A broken baseline passes nothing, a bad reference is not scored, and sound labels are let be."""

import re
import time

import pandas as pd
import pytest
from sacrebleu.metrics import CHRF, TER

import shortmt
from helpers import write
from parallel_text import BAD, ENGLISH, FRENCH, GERMAN, GOOD
from shortmt.evaluation.screening.baseline import oddities
from shortmt.evaluation.screening.languages import untranslated
from shortmt.evaluation.screening.marks import stand_in
from shortmt.text.cleaning import unless_filler


def diagnose(references=GERMAN, sources=ENGLISH, overrule=(), **systems):
    systems = systems or {"new": BAD}
    return shortmt.diagnose("en-de", sources, systems, references, resamples=100, overrule=overrule)


def every(step, others, texts=GERMAN):
    return [others[n] if n % step == 0 else text for n, text in enumerate(texts)]


def in_ascii(texts, errors):
    return [text.encode("ascii", errors).decode() for text in texts]


FORCED = ("replace", "backslashreplace", "xmlcharrefreplace")
BROKEN = {
    "special tokens": [f"<pad> {text}</s>" for text in GOOD],
    "tag": [f"deu_Latn {text}" for text in GOOD],
    "line numbers": [f"{n}: {text}" for n, text in enumerate(GOOD)],
    "suffix": [f"{text} [EOS]" for text in GOOD],
    "outage": every(6, [f"Error 503 in request {n}" for n in range(80)], GOOD),
    "no spaces": [text.replace(" ", "") for text in GOOD],
    **{errors: in_ascii(GOOD, errors) for errors in (*FORCED, "ignore")},
}


@pytest.mark.parametrize("kind", BROKEN)
def test_a_baseline_with_a_fault_all_through_passes_nothing(kind):
    with pytest.raises(shortmt.UserError, match=r"--overrule (baseline|subwords)"):
        diagnose(old=BROKEN[kind], new=GOOD).gate(["ter"])


@pytest.mark.parametrize("kind", ["tag", "no spaces", "replace"])
def test_without_a_reference_the_other_system_shows_the_fault(kind):
    with pytest.raises(shortmt.UserError, match="--overrule baseline"):
        diagnose(None, old=BROKEN[kind], new=GOOD).gate(["empty"])


@pytest.mark.parametrize("kind", ["tag", "outage", "no spaces", "replace"])
def test_the_same_fault_in_the_new_system_fails_the_gate(kind):
    assert diagnose(old=GOOD, new=BROKEN[kind]).gate(["ter"]).failed


def test_what_the_source_or_a_translator_repeats_is_no_fault():
    steps = [f"Schritt {n}" for n in range(30)]
    assert not list(oddities(steps, [f"Step {n}" for n in range(30)], [steps]))
    assert not list(oddities(["Abbruch"] * 30, ["Cancel"] * 30, [["Abbrechen"] * 30]))
    failing = [f"Cannot {text}" for text in ENGLISH]
    ours, theirs = ([f"{word} {text}" for text in GERMAN] for word in ("Unmöglich:", "Fehler:"))
    assert not list(oddities(ours, failing, [theirs]))
    tight, spaced = ([f"{chr(0x4E00 + n)}{gap}Word" for n in range(30)] for gap in ("", " "))
    assert not list(oddities(tight, ENGLISH[:30], [spaced]))


KEPT = ["OK", "Status", "Name", "Server", "Download", "Browser", "Filter", "Link", "Version"]
LABELS = dict(zip(KEPT, KEPT, strict=True)) | {
    "Cancel": "Abbrechen",
    "Login": "Anmelden",
    "Account": "Konto",
    "Settings": "Einstellungen",
    "Upload": "Hochladen",
    "Save": "Speichern",
    "Help": "Hilfe",
    "Home": "Startseite",
}


def test_loanwords_do_not_make_a_baseline_a_copy():
    english, german = list(LABELS), list(LABELS.values())
    assert not diagnose(None, english, old=german, new=german).gate(["flags"]).failed
    assert not diagnose(german, english, old=german, new=german).gate(["ter"]).failed
    for new in (english, german):
        with pytest.raises(shortmt.UserError, match="copies the source"):
            diagnose(None, english, old=english, new=new).gate(["empty"])


REFERENCES = {
    "copies": ("language", every(3, ENGLISH)),
    "French end": ("language", [*GERMAN[:50], *FRENCH[50:]]),
    "French throughout": ("language", every(3, FRENCH)),
    **{errors: ("encoding", in_ascii(GERMAN, errors)) for errors in FORCED},
}


@pytest.mark.parametrize("kind", REFERENCES)
def test_a_reference_that_is_bad_in_large_part_is_refused(kind):
    check, texts = REFERENCES[kind]
    with pytest.raises(shortmt.UserError, match=f"^The reference .* --overrule {check}"):
        diagnose(texts)


def test_names_code_and_addresses_may_be_copied():
    names = [f"New York City Hall {n}" for n in range(9)]
    code = [f"%s --from=a{n} /usr/bin/env -v" for n in range(9)]
    assert not untranslated([*names, *code], [*names, *code])
    links = [f"See a.org/page?id={n} or type \\xfc" for n in range(9)]
    assert stand_in(links, links) is None


@pytest.mark.parametrize("filler", ["N/A", "#N/A", "#REF!", "nan", "-", "\u200b"])
def test_a_filler_is_no_reference(filler):
    found, blank = (diagnose(every(2, [text] * 80)) for text in (filler, ""))
    assert found.without_reference == 40
    pd.testing.assert_frame_equal(found.summary, blank.summary)


@pytest.mark.parametrize(
    ("source", "reference"),
    [("N/A", "N/A"), ("Not applicable", "N/A"), ("k. A.", "N/A"), ("Keine", "None"), ("-", "-")],
)
def test_a_filler_may_translate_a_source_that_says_the_same(source, reference):
    assert unless_filler(reference, source) == reference


def test_meta_evaluate_leaves_out_fillers_too(tmp_path):
    references = every(4, ["#N/A"] * 80)
    columns = {"source": ENGLISH, "output": GOOD, "reference": references, "score": range(80)}
    columns["segment"] = range(80)
    pd.DataFrame(columns).to_csv(labels := tmp_path / "labels.tsv", sep="\t", index=False)
    said = shortmt.meta_evaluate(labels, "en-de", resamples=100).warnings
    assert any("20 of 80 translations have no reference" in one for one in said)


def test_a_gate_does_not_pass_on_a_minority_of_the_short_texts():
    few = every(4, GERMAN, [""] * 80)
    new = every(4, GOOD, BAD)
    with pytest.raises(shortmt.UserError, match=r"have no reference.*--overrule coverage"):
        diagnose(few, old=GOOD, new=new).gate(["ter"])
    assert not diagnose(few, overrule=["coverage"], old=GOOD, new=new).gate(["ter"]).failed
    assert diagnose(few, old=GOOD, new=BAD).gate(["ter"]).failed


def test_an_output_that_loops_is_scored_exactly_and_fails_the_gate():
    looping = ["die Datei " * 1500 + "zu.", *GOOD[1:]]
    found = diagnose(old=GOOD, new=looping)
    assert found.gate(forbid=["repetition"]).forbidden["line"].tolist() == [1]
    whole = found.quality.query("system == 'new' and bucket == 'all'").iloc[0]
    assert whole["chrf"] == pytest.approx(CHRF().corpus_score(looping, [GERMAN]).score)
    split = ([re.sub(r"\.", " .", text) for text in some] for some in (looping, GERMAN))
    assert whole["ter"] == pytest.approx(TER().corpus_score(next(split), list(split)).score)


def test_the_longest_loop_takes_bounded_time_and_a_longer_one_names_its_cure():
    began = time.process_time()
    assert diagnose(new=["die Tür " * 10_000, *GOOD[1:]]).gate(forbid=["runaway"]).failed
    assert time.process_time() - began < 60
    with pytest.raises(shortmt.UserError, match="If the system ran on, cut the line"):
        diagnose(new=["die Tür " * 10_001, *GOOD[1:]])
    with pytest.raises(shortmt.UserError, match="Leave out --pyter"):
        shortmt.diagnose("en-de", ENGLISH, {"a": ["Tür " * 2001, *GOOD[1:]]}, GERMAN, pyter=True)


def test_a_reference_of_drafts_is_refused_with_its_own_cure(tmp_path):
    entries = zip(ENGLISH, GERMAN, strict=True)
    lines = (
        f'#, fuzzy\nmsgctxt "{n}"\nmsgid "{a}"\nmsgstr "{b}"\n' for n, (a, b) in enumerate(entries)
    )
    write(drafts := tmp_path / "de.po", lines)
    with pytest.raises(shortmt.UserError, match=r"marked as a draft\. Approve"):
        diagnose(drafts, drafts)
