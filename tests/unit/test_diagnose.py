import io
import json
import random
import sys

import pandas as pd
import pytest

import shortmt
from helpers import toy_lines, write
from samples import SAMPLES
from shortmt.cli import main

CHANCE = random.Random(1)
SENTENCES = [CHANCE.sample(range(14), 3 if line % 2 else 12) for line in range(60)]
SOURCE, REFERENCE = toy_lines("en", SENTENCES), toy_lines("de", SENTENCES)
# One wrong word on every fifth line; and that with a word added to every short line.
GOOD = [
    line.replace(line.split()[0], "Falsch") if n % 5 == 0 else line
    for n, line in enumerate(REFERENCE)
]
WORDY = [f"{line} bitte" if n % 2 else line for n, line in enumerate(GOOD)]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, lines in {"src": SOURCE, "ref": REFERENCE, "good": GOOD, "wordy": WORDY}.items():
        write(tmp_path / name, lines)
    return lambda name, lines: write(tmp_path / name, lines)


def diagnose(systems=("good", "wordy"), references="ref", source="src", pair="en-de", **options):
    return shortmt.diagnose(pair, source, systems, references, resamples=100, **options)


def command(*options, pair="en-de"):
    usual = {"--pair": pair, "--source": "src", "--resamples": "100"}
    given = {option.partition("=")[0] for option in options}
    return main(["diagnose", *(f"{k}={v}" for k, v in usual.items() if k not in given), *options])


def row(table, **where):
    where = {"split": "test", "bucket": "[1,10]"} | where
    (found,) = table[(table[list(where)] == pd.Series(where)).all(axis=1)].to_dict("records")
    return found


def test_it_finds_how_much_worse_in_which_way_and_on_which_lines():
    found = diagnose({"mine": "wordy", "other": "good"})
    short = row(found.quality, system="mine")
    assert [short[key] for key in ("segments", "ref_tokens", "over", "mistranslation")] == [
        30,
        90,
        30,
        6,
    ]
    assert row(found.comparisons, metric="ter")["delta"] == pytest.approx(-100 / 3)
    assert found.segments.query("system == 'mine' and over > 0")["line"].tolist() == list(
        range(2, 61, 2)
    )
    said = " ".join(found.findings)
    assert "mine is worse than on the rest: chrF 85.0 against 98.3" in said
    assert "TER 40.0 against 1.7" in said and "more extra words (over-translation, +33.3)" in said
    assert "other is better than mine: chrF +6.7 (95% interval +5.7 to +7.7) and TER -33.3" in said
    assert not found.warnings


def test_the_command_prints_a_table_and_writes_its_files(capsys, tmp_path):
    assert (
        command(
            "--reference",
            "ref",
            "--system",
            "a=good",
            "b=wordy",
            "--out",
            "out",
            "--pdf",
            pair="en_US-de_DE",
        )
        == 0
    )
    assert capsys.readouterr().out.splitlines()[1].split()[:4] == ["[1,10]", "30", "a", "6.7"]
    segments = pd.read_csv("out/segments.tsv", sep="\t")
    assert len(segments) == 120 and {"bucket", "misorder", "ref_tokens", "flags"} < set(segments)
    assert set(pd.read_csv("out/quality.tsv", sep="\t")["pair"]) == {"en-de"}
    for name in (
        "comparisons.tsv",
        "report.html",
        "figures/en-de.changes.pdf",
        "figures/en-de.error-types.svg",
    ):
        assert (tmp_path / "out" / name).stat().st_size
    assert command("--reference", "ref", "--system", "good", "--out", "out") == 0
    assert {file.suffix for file in tmp_path.glob("out/figures/en-de.*")} == {".svg", ".tex"}


@pytest.mark.parametrize(
    "systems", [["a=good", "wordy"], ["a=good", "--system", "a=wordy"], ["a=[gw]o*"]]
)
def test_several_files_under_one_name_are_seeds(capsys, systems):
    assert command("--reference", "ref", "--json", "--system", *systems) == 0
    summary = row(pd.DataFrame(json.loads(capsys.readouterr().out)["summary"]), metric="over_ratio")
    assert (summary["seeds"], summary["mean"]) == (2, pytest.approx(100 / 6))


def test_standard_input_can_hold_every_column(capsys, monkeypatch):
    table = "".join(f"{s}\t{r}\t{h}\n" for s, r, h in zip(SOURCE, REFERENCE, WORDY, strict=True))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(table.encode())))
    assert command("--source=-::1", "--reference=-::2", "--system", "a=tsv:-::3", "--json") == 0
    assert row(pd.DataFrame(json.loads(capsys.readouterr().out)["quality"]))["over"] == 30


def test_one_xml_file_gives_its_source_references_and_systems(files):
    file = files("set.xml", [SAMPLES["a.xml"]])
    found = diagnose(file, file, file, labels=f"{file}::domain")
    assert found.quality["system"].unique().tolist() == ["first", "second"]
    assert row(found.quality, system="first", split="test:ui")["empty"] == 1


def test_without_a_reference_only_flags_are_counted(files, tmp_path):
    found = diagnose([files("broken", ["", SOURCE[1], *GOOD[2:]]), "good"], None)
    assert found.segments["flags"][:3].tolist() == ["empty", "copy", ""]
    assert row(found.quality, system="broken")["copy"] == 1 and found.quality["ter"].isna().all()
    assert "copy on 3.3%" in found.write(tmp_path / "out").read_text()


def test_an_empty_output_is_scored_and_an_empty_reference_is_left_out(files):
    found = diagnose(
        [files("a", ["", *REFERENCE[1:]])], files("b", [REFERENCE[0], "", *REFERENCE[2:]])
    )
    whole = row(found.quality, bucket="all")
    assert (whole["segments"], whole["under"], whole["over"]) == (59, 12, 0)
    assert "1 of 60 segments have no reference" in found.warnings[0]


def test_weights_count_as_repeated_lines(files):
    counts = [1 + line % 3 for line in range(60)]
    weighted = diagnose(["wordy"], weights=files("weights", counts)).quality
    for name, lines in {"src": SOURCE, "ref": REFERENCE, "wordy": WORDY}.items():
        files(name, [line for line, n in zip(lines, counts, strict=True) for _ in range(n)])
    columns = ["over", "ref_tokens", "ter", "chrf", "copy_rate"]
    pd.testing.assert_frame_equal(weighted[columns], diagnose(["wordy"]).quality[columns])


def test_labels_split_the_results_and_stay_text_in_a_spreadsheet(files, tmp_path):
    found = diagnose({"=A1": "good"}, labels=files("labels", ["=menu"] * 20 + ["chat"] * 40))
    assert [row(found.quality, split=f"test:{name}")["segments"] for name in ("=menu", "chat")] == [
        10,
        20,
    ]
    found.write(tmp_path)
    for table in tmp_path.glob("*.tsv"):
        assert not [cell for cell in table.read_text().split() if cell.startswith("=")], table


def test_another_tools_scores_are_joined_and_can_be_the_gate(files):
    comet = [f"out.txt\tSegment {n}\tscore: {0.5 + n % 2 * n / 200}" for n in range(60)]
    scores = {
        "good": files("a", ["0,5"] * 60),
        "wordy": files("b", [*comet, "out.txt\tscore: 0.6"]),
    }
    found = diagnose(scores={"comet": scores}, overrule=["direction"])  # It likes `wordy`.
    assert row(found.comparisons, metric="score_comet")["delta"] == pytest.approx(0.15)
    assert found.regressions(["comet"]).empty and len(found.regressions(["comet"], ["comet"])) == 1


def test_the_only_systems_scores_need_no_name(files, capsys):
    assert command("--system", "good", "--json", "--scores", "x", files("x", [0.25] * 60)) == 0
    summary = pd.DataFrame(json.loads(capsys.readouterr().out)["summary"])
    assert row(summary, metric="score_x")["mean"] == 0.25


def test_a_second_reference_that_is_out_of_step_with_the_first_is_refused(files):
    late = files("late", [*GOOD[:20], *GOOD[22:], *GOOD[:2]])  # The lengths still fit.
    with pytest.raises(shortmt.UserError, match="first reference"):
        diagnose(["good"], ["ref", late])


def test_two_references_give_a_human_floor(files):
    found = diagnose(["good"], ["ref", "wordy"])
    assert row(found.human, system="reference 2 (human)", metric="ter")["mean"] == pytest.approx(40)
    assert "the second gets TER 40.0 on short texts, and the system gets 6.7" in found.findings[-1]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("good wordy --fail-on", 1),
        ("good wordy --fail-on chrf", 1),
        ("good wordy --fail-on under flags", 0),
        ("wordy good --fail-on ter chrf", 2),  # It adds one word to every line.
        ("wordy good --fail-on ter chrf --overrule baseline", 0),
        ("good wordy", 0),
        ("good blank --fail-on empty", 1),
        ("good --fail-on", 2),
        ("good wordy --fail-on tre", 2),
        ("good wordy --fail-on --edges 2", 2),
    ],
)
def test_the_gate(files, options, status):
    files("blank", [""] * 60)
    assert command("--reference", "ref", "--system", *options.split()) == status


def test_the_gate_is_corrected_for_the_number_of_comparisons(files):
    slight = files(
        "slight", [f"{line} bitte" if n % 12 == 1 else line for n, line in enumerate(GOOD)]
    )
    systems = {"base": "good", "slight": slight}
    assert len(diagnose(systems).regressions()) == 1
    assert diagnose(systems | {f"same{n}": "good" for n in range(6)}).regressions().empty


@pytest.mark.parametrize(
    ("output", "references", "source", "warning"),
    [
        ([GOOD[0], "Ka@@ tze", *GOOD[2:]], "ref", "src", "Undo BPE"),
        ([GOOD[0], "▁Ka tze", *GOOD[2:]], "ref", "src", "Undo SentencePiece"),
        (GOOD, "src", "ref", "seem swapped"),
        ([*GOOD[:20], *GOOD[21:], "Ende"], "ref", "src", "out of step from about line 21"),
        ([*GOOD[:20], "Mehr", *GOOD[20:-1]], None, "src", "a line that is extra"),
    ],
)
def test_a_slip_is_refused_by_name(files, output, references, source, warning):
    with pytest.raises(shortmt.UserError, match=warning):
        diagnose([files("out", output)], references, source)


def test_a_system_that_copies_is_not_taken_for_swapped_files():
    assert not diagnose(["src"]).warnings


def test_a_variety_or_a_romanised_language_raises_no_doubt(files):
    british = files("gb", [f"{line}s" for line in SOURCE])
    assert not diagnose(["src"], british, pair="en_US-en_GB").warnings
    assert not diagnose(["good"], pair="en-hi_Latn").warnings


def test_an_encoding_holds_for_every_file_without_a_byte_order_mark(files, tmp_path):
    files("src", ["Greetings"])
    (tmp_path / "old").write_bytes("Grüße\n".encode("cp1252"))
    (tmp_path / "marked").write_bytes("Grüße\n".encode("utf-8-sig"))
    assert row(diagnose(["old"], "marked", encoding="cp1252").quality)["chrf"] == 100
    with pytest.raises(shortmt.UserError, match=r"ref is valid UTF-8, but .* as cp1252"):
        diagnose(["old"], files("ref", ["Grüße"]), encoding="cp1252")
    with pytest.raises(shortmt.UserError, match=r"old, line 1: .*--encoding"):
        diagnose(["old"])


def test_chinese_is_bucketed_in_words(files):
    found = diagnose(["good"], source=files("zh", toy_lines("zh", SENTENCES)), pair="zh-de")
    assert row(found.quality)["segments"] == 30


@pytest.mark.parametrize(
    ("pair", "text", "tokenized", "refusal"),
    [
        ("ja-de", "ファイルを保存してください", False, None),
        ("th-de", "กรุณาบันทึกไฟล์ของคุณ", False, None),
        ("en-de", "请保存这个文件", False, "language is given as 'en'"),
        ("zh-de", "请保存这个文件", True, "Leave out --tokenized"),
        ("th-de", "กรุณาบันทึกไฟล์ของคุณ", True, "Split it into words"),
        ("ja-de", "ファイル を 保存 して ください", True, None),
        ("th-de", "กรุณา บันทึก ไฟล์ ของ คุณ", True, None),
    ],
)
def test_text_without_spaces_is_never_one_long_word(files, pair, text, tokenized, refusal):
    arguments = {
        "source": files("src", [text] * 60),
        "pair": pair,
        "tokenized": tokenized,
        "edges": [4],
    }
    if refusal:
        with pytest.raises(shortmt.UserError, match=refusal):
            diagnose(["good"], **arguments)
    else:
        assert row(diagnose(["good"], **arguments).quality, bucket="[5,inf)")["segments"] == 60


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (GOOD[:-1], "--system bad", "src has 60, bad has 59"),
        (
            ["a", "w " * 20_001, *GOOD[2:]],
            "--system bad",
            "bad, line 2: this output is over the limit of 20,000",
        ),
        (["a", "w," * 10_001, *GOOD[2:]], "--system bad", "bad, line 2"),
        ([], "--system a=godo", "Did you mean 'good'"),
        ([], "--system good --source bad", "bad has 0"),
        ([], "--system good --pair english", "'en-de'"),
        ([], "--system good --edges 9 3", "edges must rise"),
        ([], "--system good --encoding klingon", "not an encoding"),
        ([], "--system good --out ref", "is a file"),
        (["1", "-2"] * 30, "--system good --weights bad", "bad, line 2: the weight -2 is negative"),
        (["1,000"] * 60, "--system good --weights bad", "could be 1000 or 1.000"),
        (["12.500"] * 60, "--system good --weights bad", "could be 12500 or 12.5"),
        (["0"] * 60, "--system good --weights bad", "every weight is 0"),
        (["1"] * 60, "--system good --scores ter bad", "Call it 'my-ter'"),
        ([], "--system good --encoding base64", "not an encoding"),
        ([], "--system good --out ref/inside", "Not a directory"),
        (
            ['{"source": "a", "target": "b", "mine": "c"}'],
            "--source bad --reference bad --system bad",
            "same text",
        ),
        (["nan"] * 60, "--system good --scores x good=bad", "not a number"),
        (
            ["1"] * 60,
            "--system good wordy --scores x good=bad",
            "'wordy' has 1 output file(s) and 0",
        ),
        ([], "--system good --reference ref::0", "columns are numbered from 1"),
        ([], "--system bad --source bad", "bad holds no text"),
        ([""] * 60, "--system good --source bad", "bad: every source is empty"),
        (["1"] * 60, "--system good --scores x god=bad", "no system 'god'. Did you mean 'good'"),
        (["1"] * 60, "--system good --scores x/y bad", "with letters and digits"),
    ],
    ids=range(24),
)
def test_a_mistake_exits_with_2_and_one_message(files, capsys, lines, options, message):
    files("bad", lines)
    assert command(*options.split()) == 2
    (said,) = capsys.readouterr().err.splitlines()
    assert message in said


def test_no_score_depends_on_the_scale_of_the_weights(files):
    files("out", [" ".join(line.split()[::-1]) for line in REFERENCE])  # BLEU has to smooth.
    plain = diagnose(["out"]).summary["mean"]
    for scale in (0.001, 1000):
        weighted = diagnose(["out"], weights=files("weights", [scale] * 60)).summary["mean"]
        pd.testing.assert_series_equal(weighted, plain)


def test_too_few_short_lines_are_not_said_to_pass(files, capsys):
    for name, lines in {"src": SOURCE[:6], "ref": REFERENCE[:6], "blank": [""] * 6}.items():
        files(name, lines)
    assert command("--reference", "ref", "--system", "ref", "blank", "--fail-on") == 2
    assert "cannot judge 3 short" in capsys.readouterr().err
    assert "too few" in " ".join(diagnose(["ref", "blank"]).findings[2:])


def test_the_human_floor_leaves_out_lines_that_were_not_translated(files):
    found = diagnose(["good"], ["ref", files("half", [*REFERENCE[:30], *[""] * 30])])
    assert row(found.human, system="reference 2 (human)", metric="ter")["mean"] == 0


def test_the_gate_passes_two_outputs_that_are_the_same():
    found = diagnose({"a": "good", "b": "good"})
    assert found.regressions(["ter", "chrf", "flags"]).empty
    with pytest.raises(shortmt.UserError, match="would pass in bleu"):  # It is 0 on three words.
        found.regressions(["ter", "bleu"])


def test_each_output_keeps_its_file_and_line(files):
    files("out.csv", ["hypothesis", *GOOD])
    (run,) = diagnose(["out.csv"]).scored.runs
    assert run.places[:2] == [("out.csv", 2), ("out.csv", 3)]


def test_an_unknown_encoder_is_refused(capsys):
    assert command("--system", "good", "--semantic", "large") == 2
    assert "'labse' or 'small'" in capsys.readouterr().err
