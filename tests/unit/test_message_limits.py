"""Input past a limit, or in a format that would be spoilt, is refused at once."""

import io
import json
import resource
import subprocess
import sys
import time
from pathlib import Path

import pytest

import shortmt
from shortmt.cli import main
from shortmt.errors import UserError
from shortmt.text import messages

SYSTEM = ["--pair", "en-de", "--system", "python:builtins:list", "--no-cache"]
COMMANDS = {
    "translate": lambda file: ["translate", *SYSTEM, "--input", file],
    "memory": lambda file: ["translate", *SYSTEM, "--input", "ok.txt", "--memory", file],
    "check": lambda file: ["check", *SYSTEM, "--source", file],
    "diagnose": lambda file: ["diagnose", "--pair", "en-de", "--source", file, "--system", file],
}
DEEP = 20_000


def init(*files):
    return ["init", "--pair", "en-de", *files]


def xliff(source, groups=0):
    units = (
        f'<trans-unit id="1"><source>{source}</source></trans-unit>'
        '<trans-unit id="2"><source>Open</source><target>Auf</target></trans-unit>'
    )
    body = "<group>" * groups + units + "</group>" * groups
    return f'<xliff version="1.2"><file><body>{body}</body></file></xliff>'


def po(source):
    return f'msgid "{source}"\nmsgstr ""\n\nmsgid "Open"\nmsgstr "Auf"\n'


def nested(start, end, times=DEEP, inner="a"):
    return start * times + inner + end * times


CODES, SIZE, DEPTH = "1,000 placeholders", "100,000 characters", "100 levels"
BILINGUAL = {
    "codes.xlf": (xliff("".join(f'a<x id="{n}"/>' for n in range(20_000))), CODES),
    "codes.po": (po("%s" * 20_000), CODES),
    "large.po": (po("A short line.\\n" * 110_000), SIZE),
    "large.xlf": (xliff("A short line.\n" * 115_000), SIZE),
    "plurals.po": (po(nested("{n, plural, other {", "}}", 400)), "50 levels"),
    "groups.xlf": (xliff("a", DEEP), DEPTH),
    "inline.xlf": (xliff(nested('<g id="1">', "</g>", 900)), DEPTH),
}
OTHERS = {
    "codes.txt": ("<b/>" * 20_000, CODES),
    "fluent.txt": (nested("{ $n -> *[a] ", "}", 300), "50 levels"),
    "variants.txt": ("{ $n -> " + "[1] a " * 9000 + "*[other] b }", CODES),
    "a.tmx": (
        f"<tmx><tu><tuv lang='en'><seg>{nested('<hi>', '</hi>')}</seg></tuv></tu></tmx>",
        DEPTH,
    ),
    "strings.xml": (f"<resources><string>{nested('<b>', '</b>')}</string></resources>", DEPTH),
    "a.stringsdict": (f"<plist>{nested('<dict>', '</dict>')}</plist>", DEPTH),
    "a.arb": (nested('{"a":', "}", 300, '"a"'), DEPTH),
    "a.json": (nested('{\n"a":', "}", inner='"a"'), DEPTH),
    "a.jsonl": (nested('{"a":', "}", 300, '"a"'), DEPTH),
    "a.xcstrings": (nested("[", "]", inner="1"), DEPTH),
    "a.ftl": ("a = " + nested("{", "}", inner="$a"), "nested too deeply"),
    "a.properties": ("a = " + "{0}" * 20_000, CODES),
}
SUBTITLES = "1\r\n00:00:01,000 --> 00:00:02,500\r\nHello\r\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ok.txt").write_text("Open\n")


def refusal(words, capsys):
    assert main(words) == 2
    return capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "command"),
    [
        *((name, command) for name in BILINGUAL for command in COMMANDS),
        *((name, command) for name in OTHERS for command in ("check", "diagnose")),
        ("codes.txt", "translate"),
        *((name, "init") for name in ("codes.xlf", "groups.xlf", "inline.xlf", "a.tmx")),
    ],
)
def test_input_past_a_limit_is_refused(name, command, capsys):
    text, limit = (BILINGUAL | OTHERS)[name]
    Path(name).write_text(text)
    said = refusal((COMMANDS | {"init": init})[command](name), capsys)
    assert name in said and limit in said


def test_the_refusal_is_quick_under_a_cap_on_memory():
    commands = [COMMANDS["translate"](name) for name in BILINGUAL]
    for name, (text, _) in BILINGUAL.items():
        Path(name).write_text(text)
    program = (
        "import json, sys, time; from shortmt.cli import main\n"
        "for words in json.load(sys.stdin):\n"
        "    start = time.process_time(); print(main(words), time.process_time() - start)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program],
        input=json.dumps(commands),
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9)),
    )
    results = [line.split() for line in done.stdout.splitlines()]
    assert [code for code, _ in results] == ["2"] * len(commands), done.stderr
    assert max(float(seconds) for _, seconds in results[1:]) < 2  # The first also imports.


@pytest.mark.parametrize("text", ["%s" * 20_000, "word " * 320_000], ids=["codes", "size"])
def test_python_has_the_same_limits(text):
    with pytest.raises(UserError, match="String 2: this segment is over the limit"):
        shortmt.translate("en-de", list, ["Open", text])


def test_a_message_at_the_limits_is_translated(capsys):
    source = "".join(f'a <x id="{n}"/>\n' for n in range(1000)).strip()
    Path("a.xlf").write_text(xliff(source, groups=94))
    assert main([*COMMANDS["translate"]("a.xlf"), "--remedy", "none"]) == 0
    assert capsys.readouterr().out.count(source) == 2


def test_an_output_that_runs_away_is_a_fault_and_is_not_parsed():
    start = time.process_time()
    for output in (nested("{n, plural, other {", "}}", 400), "<b>" * 20_000):
        assert "over the limit" in messages.faults("{n, plural, other {#}}", output)[0]
    assert time.process_time() - start < 1


def test_fluents_functions_may_not_be_nested_without_end():
    output = "{ $n -> *[a] { " + nested("F(", ")", 400, "$n") + " } }"
    assert messages.faults("{ $n -> *[a] b }", output) == ["its functions are nested too deeply"]


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(18))


@pytest.mark.parametrize(
    ("text", "limit"),
    [(f"a: {nested('[', ']')}", DEPTH), ("a: &a [*a]", DEPTH), (ALIASES, "20,000 keys")],
    ids=["deep", "endless", "aliases"],
)
def test_a_study_file_past_a_limit_is_refused(text, limit, capsys):
    Path("s.yaml").write_text(text)
    assert limit in refusal(["status", "s.yaml"], capsys)


@pytest.mark.parametrize("command", COMMANDS)
def test_subtitles_are_never_read_as_lines(command, capsys):
    Path("a.srt").write_text(SUBTITLES)
    assert "Convert it to PO" in refusal(COMMANDS[command]("a.srt"), capsys)


def test_nor_are_they_taken_for_a_corpus(capsys):
    for name in ("a.en", "a.de"):
        Path(name).write_text(SUBTITLES)
    assert "looks like subtitles" in refusal(init("a.en", "a.de"), capsys)


def piped(text, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{SUBTITLES}",
        "WEBVTT\n\n00:01.000 --> 00:02.000\nHello\n",
        "[Script Info]\nTitle: A film\n",
        "0:00:01.000,0:00:02.000\nHello\n",
        "{10}{50}Hello\n",
        "<!DOCTYPE html>\n<p>Hello</p>\n",
        "<menu>\n  <item>Open</item>\n</menu>\n",
        "Run this:\n\n```sh\nmake all\n```\n",
        "en:\n  open: Open\n",
        '/* A button */\n"open" = "Open";\n',
        "# Buttons\nopen = Open\nsave = Save\n",
        "<?php\nreturn [];\n",
        '[\n  "Open",\n  "Save"\n]\n',
        "key\tsource\nopen\tOpen\n",
    ],
)
def test_structure_is_recognised_on_standard_input(text, monkeypatch, capsys):
    piped(text, monkeypatch)
    assert "--format text" in refusal(["translate", *SYSTEM], capsys)
    piped(text, monkeypatch)
    assert main(["translate", *SYSTEM, "--format", "text", "--remedy", "none"]) == 0


@pytest.mark.parametrize(
    "text", ["1\n12:30 is late\n", "<b>Open</b>\n<b>Save</b>\n", "Note:\nx = 1\n", "[Music]\nHi\n"]
)
def test_plain_text_is_not_mistaken_for_it(text, monkeypatch, capsys):
    piped(text, monkeypatch)
    assert main(["translate", *SYSTEM, "--remedy", "none"]) == 0
    assert capsys.readouterr().out == text


def test_a_workbook_with_text_on_two_sheets_is_refused(capsys):
    import openpyxl

    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("More")):
        sheet.append(["en", "de"])
        sheet.append(["Open", "Auf"])
    book.save("a.xlsx")
    assert "several sheets" in refusal(COMMANDS["memory"]("a.xlsx"), capsys)
