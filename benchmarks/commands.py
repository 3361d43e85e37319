"""The commands and public functions that have no peer, as whole processes.

Each runs on a small input, which shows its start-up, and on ten times the usual one. The systems
only echo their input, so that the time is shortmt's own.
"""

import random
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import made_up_text
import openpyxl
import yaml
from timing import SCALE, SHORTMT, run

from shortmt.files import write_lines

Commands = Iterator[tuple[str, Sequence[Any]]]
PAIR = ["--pair", "en-de"]
ANY_LANGUAGE = ["--overrule", "language"]  # The words are made up.
ECHO = ["--system", "command:cat"]
# The forms of an interface's messages, of which about a quarter have a placeholder or markup.
FORMS = [*["{}"] * 8, "{}.", "{}:", "{}…", "&{}", "{} %s", "%(count)d {}", "{} {{name}}"]
FORMS += ["<b>{}</b>"]


def _strings(count: int, language: int = 0) -> list[str]:
    """Of about four words."""
    cut = (words[: 1 + len(words) // 6] for words in made_up_text.sentences(count, language))
    forms = random.Random(1).choices(FORMS, k=count)
    return [f.format(" ".join(words).capitalize()) for f, words in zip(forms, cut, strict=True)]


def _python(code: str) -> list[str]:
    return [sys.executable, "-c", f"import shortmt\n{code}"]


def _row(unit: str, small: int, large: int, commands: Callable[[Path, int], Commands]) -> Any:
    """`commands` makes an input of the given size in a folder, and yields what to time there."""

    def row(scratch: Path) -> None:
        sizes, took = (small, max(small, int(large * SCALE))), dict[str, list[str]]()
        for number, size in enumerate(sizes):
            (folder := scratch / str(number)).mkdir()
            for name, command in commands(folder, size):
                one = run(["env", f"SHORTMT_CACHE={folder / 'cache'}", *command], folder)
                took.setdefault(name, []).append(f"{one.seconds:.2f} s, {one.megabytes:,.0f} MB")
        print(f"{commands.__name__.strip('_')}: {sizes[0]:,} and {sizes[1]:,} {unit}")
        for name, figures in took.items():
            print(f"  {name}: {'; '.join(figures)}")

    return row


def _checking(folder: Path, size: int) -> Commands:
    write_lines(folder / "strings.txt", _strings(size))
    given = [*PAIR, *ECHO, "--source", "strings.txt", *ANY_LANGUAGE, "--no-cache"]
    yield "check", [*SHORTMT, "check", *given]
    yield "check --out", [*SHORTMT, "check", *given, "--out", "checked"]


def _filling(folder: Path, size: int) -> Commands:
    write_lines(folder / "in.txt", strings := _strings(size))
    header = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\nLanguage: de\\n"'
    numbered = list(enumerate(strings))
    entries = (f'\n#: app.py:{n}\nmsgctxt "{n}"\nmsgid "{text}"\nmsgstr ""' for n, text in numbered)
    write_lines(folder / "in.po", [header, *entries])
    units = (f'<trans-unit id="{n}"><source>{escape(t)}</source></trans-unit>' for n, t in numbered)
    start = '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">'
    start += '<file original="app" source-language="en" target-language="de"><body>'
    write_lines(folder / "in.xlf", [start, *units, "</body></file></xliff>"])
    for suffix in ("po", "xlf", "txt"):
        files = ["--input", f"in.{suffix}", "--output", f"out.{suffix}", "--no-cache"]
        yield f"translate in.{suffix}", [*SHORTMT, "translate", *PAIR, *ECHO, *files]
    texts = "open('in.txt', encoding='utf-8').read().splitlines()"
    calls = {
        "translate_file": "shortmt.translate_file('en-de', list, 'in.po', 'again.po')",
        "translate": f"shortmt.translate('en-de', list, {texts})",
        "open_system": f"shortmt.open_system(list, 'en-de').translate({texts})",
        "messages.faults": f"[shortmt.messages.faults(text, text[1:]) for text in {texts}]",
    }
    yield from ((f"shortmt.{name}", _python(code)) for name, code in calls.items())


def _labels(folder: Path, size: int) -> Commands:
    """Ten systems, each of which has lost another word."""
    chance, rows = random.Random(1), ["source\toutput\treference\tsystem\tscore\tomission"]
    sides = (made_up_text.sentences(size // 10, language) for language in (0, 1))
    for source, target in zip(*sides, strict=True):
        for system in range(10):
            output = [word for word in target if chance.random() > 0.1] or target
            lost = len(target) - len(output)
            texts = map(" ".join, (source, output, target))
            rows.append("\t".join([*texts, f"s{system}", f"{chance.gauss(-lost):.1f}", f"{lost}"]))
    write_lines(folder / "labels.tsv", rows)
    yield "shortmt.read_labels", _python("shortmt.read_labels('labels.tsv', 'en-de')")
    given = ["labels.tsv", *PAIR, *ANY_LANGUAGE, "--out", "agreement"]
    yield "meta-evaluate", [*SHORTMT, "meta-evaluate", *given]


def _corpus(folder: Path, size: int) -> Commands:
    for language, code in enumerate(("en", "de")):
        made_up_text.write(folder / f"train.{code}", made_up_text.lines(size, language))
    yield "init", [*SHORTMT, "init", *PAIR]


def _planning(folder: Path, size: int) -> Commands:
    """The papers' study, before its first job."""
    seeds = ["--config", f"seeds={list(range(1, size + 1))}"]
    yield "--help", [*SHORTMT, "--help"]
    yield "settings", [*SHORTMT, "settings"]
    yield "the dry run", [*SHORTMT, "run", "wmt", "--", "--dry-run", *seeds]
    yield "status", [*SHORTMT, "status", "wmt", *seeds]
    # Its status is 2 on a machine that is too small for that study.
    doctor = shlex.join([*SHORTMT, "doctor", "wmt", "--local", "--offline", *seeds])
    yield "doctor", ["sh", "-c", f"{doctor} || test $? = 2"]


def _study(folder: Path, size: int, systems: list[Any]) -> None:
    pair: dict[str, Any] = {"overrule": ["language"], "disjoint": False}
    for split, count in (("dev", 20), ("test", size)):
        for language, side in enumerate(("source", "target")):
            write_lines(folder / f"{split}.{side}", _strings(count, language))
            pair.setdefault(split, {})[side] = f"{split}.{side}"
    study = {"name": "s", "seeds": [1], "analyses": [], "systems": systems}
    (folder / "s.yaml").write_text(yaml.safe_dump(study | {"pairs": {"en-de": pair}}))


def _results(folder: Path, size: int) -> Commands:
    lower = {"name": "lower", "system": "command:tr A-Z a-z"}
    _study(folder, size, [{"name": "baseline", "system": "command:cat"}, "protect", lower])
    yield "run", [*SHORTMT, "run", "s.yaml"]
    yield "run, with nothing to do", [*SHORTMT, "run", "s.yaml"]
    for command in ("status", "show", "clean", "fetch"):
        yield command, [*SHORTMT, command, "s.yaml"]
    yield "power", [*SHORTMT, "power", "s.yaml", "--difference", 1]
    sheets = ["--out", "sheets", "--segments", size // 20]
    yield "rating-sheets", [*SHORTMT, "rating-sheets", "s.yaml", *sheets]
    chance = random.Random(1)
    for file in (folder / "sheets").glob("*.xlsx"):
        header, *rows = (book := openpyxl.load_workbook(file)).active.iter_rows()
        for row in rows:
            row[[cell.value for cell in header].index("score")].value = chance.randint(1, 4)
        book.save(file)
    yield "ratings", [*SHORTMT, "ratings", "sheets", "--key", "sheets.key.tsv"]


def exporting(scratch: Path) -> None:
    """An export's size is its model's, so this has only one."""
    _study(scratch, 40, [{"name": "baseline", "pretrained": {"en-de": "google-t5/t5-small"}}])
    run([*SHORTMT, "run", "s.yaml"], scratch)
    print("exporting: t5-small")
    for name, command in (
        ("export", [*SHORTMT, "export", "s.yaml", "--out", "exported"]),
        ("shortmt.load, and a string", _python("shortmt.load('exported').translate(['Open'])")),
    ):
        one = run(command, scratch)
        print(f"  {name}: {one.seconds:.2f} s, {one.megabytes:,.0f} MB")


ROWS = {
    "check": _row("strings", 20, 10_000, _checking),
    "fill": _row("messages", 20, 50_000, _filling),
    "labels": _row("rated translations", 200, 50_000, _labels),
    "init": _row("pairs", 2000, 1_000_000, _corpus),
    "planning": _row("seeds", 1, 50, _planning),
    "results": _row("test segments", 200, 20_000, _results),
    "export": exporting,
}
