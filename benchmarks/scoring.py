"""TER and `shortmt diagnose`, beside sacrebleu."""

import json
import random
import re
import resource
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import compress, islice
from pathlib import Path
from statistics import median
from typing import Any

import browser
import made_up_text
import numpy as np
import pandas as pd
import psutil
from timing import BIN, ROOT, SCALE, SHORTMT, Took, agree, compare, public_data, run, timed

from shortmt.files import iter_lines, read_lines, write_lines
from shortmt.metrics.ter import align_all

sys.path.append(str(ROOT / "tests"))
from oracle import sacrebleu_edits

LOCALES = "de fr es it pt nl sv da fi pl cs sk hu ro tr hr sl et lv lt".split()  # noqa: SIM905


def _counts(hypotheses: list[list[str]], references: list[list[str]]) -> list[tuple[int, ...]]:
    found = align_all(hypotheses, references, keep_case=True)
    return [(one.over, one.under, one.mistranslation, one.misorder) for one in found]


def _words(file: Path) -> list[list[str]]:
    return [line.split() for line in read_lines(file)]


def ter(scratch: Path) -> None:
    both = [_words(public_data("ted-sk-en") / f"ted.{name}.eng") for name in ("sys2", "ref")]
    first, _ = timed(lambda: _counts([["a"]], [["b"]]))
    ours, found = sorted(timed(lambda: _counts(*both)) for _ in range(5))[2]
    peer, wanted = timed(lambda: list(map(sacrebleu_edits, *both)))
    same = agree(found == wanted, f"the same four counts on all {len(found):,} segments")
    compare("ter", ours, peer, 100, f"{same}; loading the compiled code, once, took {first:.2g} s")


def ter_everywhere(scratch: Path) -> None:
    """Only agreement: every output in the public data, against each reference."""
    ted, wmt, seen = public_data("ted-sk-en"), public_data("wmt22"), {}
    files = [
        (ted / f"ted.sys{n}{k}.eng", ted / f"ted.ref{k}.eng") for n in "12" for k in ("", ".detok")
    ]
    files += [
        (hyp, ref) for hyp in wmt.glob("*.hyp.*") for ref in wmt.glob(f"{hyp.name[:5]}.ref.*")
    ]
    for hyp, ref in files:
        seen |= dict.fromkeys(zip(read_lines(hyp), read_lines(ref), strict=True))
    both = [[text.split() for text in side] for side in zip(*seen, strict=True)]
    same = _counts(*both) == list(map(sacrebleu_edits, *both))
    print("ter-everywhere:", agree(same, f"the same four counts on {len(seen):,} distinct pairs"))


def _median(command: list[Any], times: int) -> Took:
    return sorted(run(command) for _ in range(times))[times // 2]


def _beside_sacrebleu(
    what: str, target: float, pair: str, files: list[list[Path]], out: Path
) -> None:
    """`files` are the source, the references and the systems."""
    (source,), references, systems = files
    command = [BIN / "shortmt", "diagnose", "--pair", pair, "--source", source]
    command += ["--reference", *references, "--system", *systems, "--out"]
    run([*command, out])  # Compiles, if nothing has yet.
    options = ["-m", "bleu", "chrf", "ter", "--paired-bs", "-f", "text", "-w", 6]
    # A machine's speed drifts, so ours runs both before the peer and after it.
    times = [run([*command, out / f"before{n}"]).seconds for n in range(3)]
    peer = run([BIN / "sacrebleu", *references, "-i", *systems, *options])
    times += [run([*command, out / f"after{n}"]).seconds for n in range(3)]
    scores = pd.read_csv(out / "quality.tsv", sep="\t").query("bucket == 'all'")
    printed = np.array(re.findall(r"(\d+\.\d{6}) \(\d", peer.output), float).reshape(-1, 3)
    gap = np.abs(scores[["bleu", "chrf"]].to_numpy() - printed[:, :2]).max()
    size = (
        f"{len(systems)} systems, {len(references)} reference(s), {len(read_lines(source)):,} lines"
    )
    compare(
        what,
        median(times),
        peer.seconds,
        target,
        agree(gap < 1e-6, f"the same BLEU and chrF for {size}"),
    )


def _en_de(folder: Path) -> list[list[Path]]:
    return [sorted(folder.glob(f"en-de.{kind}.*")) for kind in ("src", "ref", "hyp")]


def diagnose(scratch: Path) -> None:
    _beside_sacrebleu("diagnose", 20, "en-de", _en_de(public_data("wmt22")), scratch)
    print(f"--help: {_median([BIN / 'shortmt', '--help'], 5).seconds:.2f} s")


def _copy_lines(folder: Path, kept: list[bool]) -> list[list[Path]]:
    """Some lines of every En→De file of WMT22."""
    for file in public_data("wmt22").glob("en-de.*"):
        write_lines(folder / file.name, compress(read_lines(file), kept))
    return _en_de(folder)


def diagnose_short(scratch: Path) -> None:
    ted = public_data("ted-sk-en")
    files = [sorted(ted.glob(name)) for name in ("*.slk", "*.ref.detok.*", "*.sys?.detok.*")]
    _beside_sacrebleu("diagnose, TED", 12, "sk-en", files, scratch / "ted")
    sources = _words(public_data("wmt22") / "en-de.src.en")
    files = _copy_lines(scratch, [len(words) <= 15 for words in sources])
    _beside_sacrebleu(
        "diagnose, WMT22's sources of up to 15 words", 12, "en-de", files, scratch / "out"
    )


def diagnose_two_lines(scratch: Path) -> None:
    (source,), (reference, _), (system, *_) = _copy_lines(scratch, [True, True])
    command = [BIN / "shortmt", "diagnose", "--pair", "en-de", "--source", source]
    command += ["--reference", reference, "--system", system]
    theirs = [BIN / "sacrebleu", reference, "-i", system, "-m", "bleu", "chrf", "ter"]
    for what, more in (("", []), (", with the report", ["--out", scratch / "out"])):
        rounds = [(run([*command, *more]), run(theirs)) for _ in range(9)]
        ours, peer = (sorted(own)[4] for own in zip(*rounds, strict=True))
        wanted = [f"{score['score']:.1f}" for score in json.loads(peer.output)[:2]]
        chrf, bleu = re.findall(r"^all .*", ours.output, re.MULTILINE)[0].split()[-3:-1]
        ratio = ours.seconds / peer.seconds
        print(
            f"diagnose, two lines{what}: {ours.seconds:.2f} s against {peer.seconds:.3f} s, "
            f"{ratio:.1f} times as long (10 {'met' if ratio <= 10 else 'MISSED'})\n"
            f"  {agree([bleu, chrf] == wanted, 'the same BLEU and chrF')}"
        )


def _spoilt(line: str, chance: random.Random, strangers: list[str]) -> str:
    words = [chance.choice(strangers) if chance.random() < 0.3 else w for w in line.split()]
    cut = chance.randrange(len(words))
    return " ".join(
        words[:cut] + words[cut + 2 : cut + 5] + words[cut : cut + 2] + words[cut + 6 :]
    )


def _cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


@contextmanager
def _watching_memory() -> Iterator[list[float]]:
    """Megabytes of all child processes together, twice a second. A shared page counts once."""
    sizes, is_over = [], threading.Event()

    def watch() -> None:
        while not is_over.wait(0.5):
            with suppress(psutil.Error):
                children = psutil.Process().children(recursive=True)
                sizes.append(sum(child.memory_full_info().pss for child in children) / 2**20)

    threading.Thread(target=watch).start()
    try:
        yield sizes
    finally:
        is_over.set()


def _lines(size: int, language: int, short: bool) -> Iterator[str]:
    """Lines of 22 words on average or, if `short`, of 6."""
    for line in made_up_text.lines(size, language):
        words = line.split()
        yield " ".join(words[: 1 + len(words) // 4]) if short else line


def _diagnose_ten(scratch: Path, size: int, short: bool = False) -> tuple[float, float]:
    """Diagnose ten made-up systems, open the report, and give the seconds and the megabytes."""
    source, reference = (
        Path(made_up_text.write(scratch / name, _lines(size, language, short)))
        for language, name in enumerate(("source", "reference"), 1)
    )
    chance, strangers = random.Random(1), " ".join(islice(iter_lines(reference), 10_000)).split()
    command = [*SHORTMT, "diagnose", "--pair", "en-de", "--source", source, "--overrule=language"]
    command += ["--reference", reference, "--out", scratch / "out", "--system"]
    for name in (f"system{number}" for number in range(10)):
        texts = (_spoilt(line, chance, strangers) for line in iter_lines(reference))
        command.append(f"{name}={made_up_text.write(scratch / name, texts)}")
    before = _cpu_seconds()
    with _watching_memory() as sizes:
        took = run(command)
    megabytes = max([took.megabytes, *sizes])
    cpu, report = _cpu_seconds() - before, scratch / "out" / "report.html"
    print(
        f"diagnose, 10 systems of {size:,}{' short lines' * short}: {took.seconds:.0f} s "
        f"({cpu:.0f} s of CPU time), {megabytes:.0f} MB in all processes together",
        flush=True,
    )
    with browser.opened(report) as (_, seconds):
        print(f"  The report has {report.stat().st_size / 1e6:.0f} MB and opens in {seconds:.1f} s")
    return took.seconds, megabytes


def diagnose_growth(scratch: Path) -> None:
    for size in (25_000, 100_000):
        _diagnose_ten(scratch, int(size * SCALE))


def diagnose_million(scratch: Path) -> None:
    _diagnose_ten(scratch, int(100_000 * SCALE), short=True)
    seconds, megabytes = _diagnose_ten(scratch, int(1_000_000 * SCALE), short=True)
    print(f"  14 min and 868 MB {'met' if seconds <= 840 and megabytes <= 868 else 'MISSED'}")


def _write_catalogues(folder: Path, locales: Sequence[str], messages: int, is_spoilt: bool) -> None:
    """A PO file for each locale. A fifth of the messages have a placeholder."""
    chance, sources = random.Random(1), list(_lines(messages, 1, short=True))
    translations = list(_lines(messages * len(locales), 2, short=True))
    translations.sort(key=len)
    order = sorted(range(messages), key=lambda n: len(sources[n]))  # Lengths must go together.
    for place, locale in enumerate(locales):
        texts, entries = dict(zip(order, translations[place :: len(locales)], strict=True)), []
        for n, source in enumerate(sources):
            text = _spoilt(texts[n], chance, texts[0].split()) if is_spoilt else texts[n]
            quoted = (
                json.dumps(one + " %s" * (n % 5 == 0), ensure_ascii=False) for one in (source, text)
            )
            entries.append('msgctxt "{}"\nmsgid {}\nmsgstr {}\n'.format(n, *quoted))
        write_lines(folder / locale / "LC_MESSAGES" / "app.po", entries)


def diagnose_locales(scratch: Path) -> None:
    """A small project, and one with ten times the messages of a usual one."""
    for count, messages in ((3, 100), (len(LOCALES), int(5000 * SCALE))):
        people, machine = (scratch / f"{name}{count}" for name in ("people", "machine"))
        for folder in (people, machine):
            _write_catalogues(folder, LOCALES[:count], messages, folder == machine)
        command = [BIN / "shortmt", "diagnose", "--system", machine, "--overrule=language"]
        for what, more in (("flags alone", []), ("against references", ["--reference", people])):
            took = run([*command, *more, "--out", scratch / "out"])
            print(
                f"diagnose, {count} locales of {messages:,} messages, {what}: {took.seconds:.1f} s"
            )
