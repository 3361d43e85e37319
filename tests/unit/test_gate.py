"""`shortmt diagnose` as a gate: what it fails, what it refuses to judge, and what it prints."""

import json
import random

import pytest

import shortmt
from helpers import write
from shortmt.cli import main
from shortmt.evaluation import screening
from shortmt.evaluation.gate.decision import decide
from shortmt.evaluation.gate.lines import check_counted
from shortmt.evaluation.screening.shifts import find_shift

CHANCE = random.Random(1)
WORDS = ["".join(CHANCE.choices("aeioubdgklmnprst", k=CHANCE.randint(3, 9))) for _ in range(600)]
SENTENCES = [CHANCE.sample(range(300), CHANCE.randint(2, 9)) for _ in range(120)]
SOURCE = [" ".join(WORDS[n] for n in words) for words in SENTENCES]
REFERENCE = [" ".join(WORDS[300 + n] for n in words) for words in SENTENCES]
# Every third word is wrong, and in the other system every third of the rest.
OLD, NEW = (
    [" ".join(WORDS[300 + n - (n % 3 == wrong)] for n in words) for words in SENTENCES]
    for wrong in (1, 2)
)
LOOP = " ".join(["und so weiter"] * 40)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)

    def save(**named):
        for name, lines in named.items():
            write(tmp_path / name, lines)

    save(src=SOURCE, ref=REFERENCE, old=OLD, new=NEW)
    return save


@pytest.fixture
def gate(capsys):
    def run(options, pair="en-de"):
        words = f"diagnose --pair {pair} --source src --resamples 200 {options}".split()
        return main(words), "".join(capsys.readouterr())

    return run


def out_of_step(output, reference):
    source, model = screening.Side("source", SOURCE), reference and screening.Side("ref", reference)
    return list(screening.out_of_step(screening.Side("output", output), source, model))


def changed(lines, **by_number):
    return [by_number.get(f"at{number}", line) for number, line in enumerate(lines, 1)]


def without(lines, start, count):
    return [*lines[:start], *lines[start + count :], *[""] * count]


def padded(lines, start, count):
    return [*lines[:start], *[""] * count, *lines[start:-count]]


@pytest.mark.parametrize("count", [1, 3, 23])
@pytest.mark.parametrize("start", [0, 50])
@pytest.mark.parametrize(("shift", "sign"), [(without, 1), (padded, -1)])
@pytest.mark.parametrize("other", [REFERENCE, SOURCE])
def test_a_shift_is_found_with_its_size(count, start, shift, sign, other):
    # Names and numbers are what two languages share.
    lines, others = ([f"{line} {n}" for n, line in enumerate(some)] for some in (OLD, other))
    lines = [line if n % 3 else "" for n, line in enumerate(shift(lines, start, count))]
    found = find_shift(lines, others, other is REFERENCE)
    assert found.offset == sign * count and abs(found.first - start - count * (sign < 0)) <= 4


def test_lengths_alone_show_a_shift_between_languages():
    assert find_shift(without(OLD, 0, 9), SOURCE, False).offset == 9


def test_lines_in_another_order_are_out_of_step():
    (doubt,) = out_of_step(sorted(OLD), REFERENCE)
    assert "Put them in its order" in doubt.message


@pytest.mark.parametrize(
    "output",
    [
        OLD,
        [""] * 120,
        SOURCE,
        ["Fehler"] * 120,
        [line.split()[0] for line in OLD],
        [*OLD[:40], *[LOOP] * 40, *OLD[80:]],
    ],
)
def test_a_bad_system_is_not_taken_for_a_shifted_one(output):
    gaps = [*[""] * 30, *REFERENCE[30:]]
    for reference in (REFERENCE, gaps, None):
        assert not out_of_step(output, reference)


@pytest.mark.parametrize(
    ("name", "options", "named"),
    [
        ("old", "--reference ref --system old new --fail-on", "old seems"),
        ("new", "--reference ref --system old new --fail-on", "new seems"),
        ("src", "--reference ref --system old new --fail-on", "The reference seems"),
        ("new", "--system new --forbid placeholder", "new seems"),
    ],
)
def test_files_that_are_out_of_step_are_not_judged(files, gate, name, options, named):
    files(new=[line if n % 3 else "" for n, line in enumerate(NEW)])
    files(**{name: without({"old": OLD, "new": NEW, "src": SOURCE}[name], 0, 4)})
    status, said = gate(options)
    assert status == 2 and f"{named} out of step" in said and "Passed" not in said


def test_without_a_reference_the_baseline_shows_a_short_shift(files, gate):
    files(new=[*OLD[:50], *without(OLD[50:60], 0, 1), *OLD[60:]])
    status, said = gate("--system old new --forbid placeholder")
    assert status == 2 and "fit the baseline 1 further down" in said
    assert gate("--system old new --forbid placeholder --assume-aligned")[0] == 0


@pytest.mark.parametrize("count", [3, 6])
def test_blank_output_never_passes_however_few_the_lines(files, count):
    for start in (0, 20):
        some = slice(start, start + count)
        files(src=SOURCE[some], ref=REFERENCE[some], old=OLD[some], new=[""] * count)
        found = shortmt.diagnose("en-de", "src", ["old", "new"], "ref", resamples=200)
        for metric in ("ter", "chrf"):
            try:
                assert len(found.regressions([metric])) == 1 and count > 5
            except shortmt.UserError as error:
                assert f"cannot judge {count} short" in str(error)


def test_a_baseline_that_nothing_could_be_worse_than_is_refused(files, gate):
    files(old=[""] * 120)
    status, said = gate("--reference ref --system old new --fail-on ter chrf")
    assert status == 2 and "even if it failed on every one" in said


def test_a_pass_says_what_it_rules_out(gate):
    options = "--reference ref --system old new --fail-on ter chrf"
    status, said = gate(options)
    result = json.loads(gate(f"{options} --json")[1])
    tests = {row["metric"]: row for row in result["tests"]}
    assert status == 0 and not result["failed"] and result["regressions"] == []
    ter, chrf = tests["ter"], tests["chrf"]
    assert ter["bound"] == ter["high"] > 0 > chrf["low"] == chrf["bound"]
    assert f"rules out a rise of more than {ter['high']:.3g}." in said
    assert f"rules out a fall of more than {-chrf['low']:.3g}." in said


def test_a_few_loops_are_named_by_a_pass_and_fail_when_forbidden(files, gate):
    files(old=changed(OLD, at9=LOOP), new=changed(OLD, at3=LOOP, at9=LOOP, at70=LOOP))
    status, said = gate("--reference ref --system old new --fail-on")
    assert status == 0 and "2 lines raise a flag where the baseline does not" in said
    assert f'new:70: warning: repetition, runaway: "{SOURCE[69]}" -> "und so' in said
    assert "new:9:" not in said
    status, said = gate("--reference ref --system old new --fail-on --forbid repetition")
    assert status == 1 and "Passed" not in said and "new:3: warning: repetition" not in said
    assert all(f"{place}: error: repetition" in said for place in ("old:9", "new:3", "new:70"))


def test_forbid_needs_one_system_and_covers_long_lines(files, gate):
    long = " ".join(WORDS[:30])
    files(src=["Open %s", f"{long} %d"], new=["%s öffnen", " ".join(WORDS[30:60])])
    status, said = gate("--system mine=new --forbid placeholder --json")
    (row,) = json.loads(said)["forbidden"]
    assert status == 1
    assert [row[key] for key in ("system", "file", "line", "flag")] == [
        "mine",
        "new",
        2,
        "placeholder",
    ]
    assert gate("--system new --forbid empty repetition")[0] == 0
    assert gate("--system new --forbid flags")[0] == 1


def test_accepted_lines_survive_a_new_order_but_not_a_new_output(files, gate, tmp_path):
    files(src=["Status", "Open", "Name"], new=["Status", "Öffnen", "Name"])
    options = "--system new --forbid copy --accepted ok.jsonl"
    assert gate(options)[0] == 2
    status, said = gate(f"{options} --update-accepted")
    assert status == 0 and "Added 2" in said
    files(src=["Name", "Status", "Open"], new=["Name", "Status", "Öffnen"])
    assert gate(options)[0] == 0
    assert gate(options, "en-fr")[0] == 1
    files(new=["NAME", "Status", "Open"])
    status, said = gate(options)
    assert status == 1 and "new:1: error" in said and "new:3: error" in said and "new:2" not in said

    # As Notepad saves it, with a note and with an entry for every language.
    own = '{"flag": "copy", "source": "Open", "output": "Open", "why": "a brand"}'
    (tmp_path / "ok.jsonl").write_bytes(f"\ufeff{own}\r\n\r\n".encode())
    assert "Added 2" in gate(f"{options} --update-accepted")[1]
    assert (tmp_path / "ok.jsonl").read_text().startswith(own)


def test_a_file_that_is_no_list_of_accepted_lines_is_left_alone(gate, tmp_path):
    status, said = gate("--system new --forbid copy --accepted ref --update-accepted")
    assert status == 2 and "ref, line 1" in said
    assert (tmp_path / "ref").read_text().splitlines() == REFERENCE


@pytest.mark.parametrize("github", [False, True])
def test_users_text_cannot_become_a_command(files, gate, monkeypatch, github):
    monkeypatch.setenv("GITHUB_ACTIONS", str(github).lower())
    files(src=["Open %s"], **{"a,b": ["::stop-commands::x %0A ###[error]x \x1b[2J ##vso[task.x]"]})
    status, said = gate("--system mine=a,b --forbid placeholder")
    (line,) = [line for line in said.splitlines() if "a,b:1:" in line]
    assert [one for one in said.splitlines() if one.lstrip().startswith("::")] == [line] * github
    assert status == 1 and "##" not in said and "\x1b" not in said
    start = "::error file=a%2Cb,line=1,title=shortmt::" * github
    assert line.startswith(f'{start}a,b:1: error: placeholder: "Open {"%25" if github else "%"}s"')
    assert ("%250A" in line) == github


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--forbid placeholders", "Did you mean 'placeholder'"),
        ("--forbid omission", "only counted with --semantic"),
        ("--fail-on hallucination", "only counted with --semantic"),
        ("--accepted ref", "only applies to --forbid"),
        ("--forbid copy --update-accepted", "needs --forbid FLAG and --accepted FILE"),
    ],
)
def test_a_wrong_option_is_named(gate, options, message):
    status, said = gate(f"--system old new {options}")
    assert status == 2 and message in said


def test_a_flag_that_semantic_left_out_is_not_blamed_on_the_option():
    with pytest.raises(shortmt.UserError, match="cannot be counted in this pair"):
        check_counted("--forbid", ["wrong_language"], ["empty", "omission"])


def test_locales_are_corrected_together_and_a_small_one_is_named(files):
    def compared():
        found = shortmt.diagnose("en-de", "src", ["old", "new"], "ref", resamples=200)
        return found.compared()[""]

    files(new=[f"{line} bitte" if n % 24 == 0 else line for n, line in enumerate(OLD)])
    slight = compared()
    files(src=SOURCE[:3], ref=REFERENCE[:3], old=OLD[:3], new=[""] * 3)
    small = compared()
    assert decide({"de": slight}, ["ter"]).failed
    locales = dict.fromkeys(["de", "de_AT", "de_CH", "de_LU", "de_BE"], slight) | {"de_LI": small}
    result = decide(locales, ["ter"], ["empty"])
    assert result.regressions.empty and list(result.not_judged) == ["de_LI"]
    assert result.tests["p_corrected"].tolist() == pytest.approx(5 * result.tests["p"])
    assert result.forbidden["locale"].tolist() == ["de_LI"] * 3
    with pytest.raises(shortmt.UserError, match="No locale can be judged"):
        decide({"de_LI": small}, ["ter"])


def test_the_gate_from_python(files):
    files(new=changed(NEW, at5=""))
    found = shortmt.diagnose("en-de", "src", ["old", "new"], "ref", resamples=200)
    result = found.gate(["ter"], ["empty"])
    assert result.failed and result.regressions.empty
    assert result.forbidden[["file", "line", "source"]].to_numpy().tolist() == [
        ["new", 5, SOURCE[4]]
    ]
