"""TER and `shortmt diagnose`, beside sacrebleu."""

import random
import re
import resource
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import browser
import made_up_text
import numpy as np
import pandas as pd
from timing import BIN, ROOT, SCALE, SHORTMT, agree, compare, public_data, run, timed

from shortmt.files import iter_lines, read_lines
from shortmt.metrics.ter import align_all

sys.path.append(str(ROOT / "tests"))
from oracle import sacrebleu_edits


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


def diagnose(scratch: Path) -> None:
    wmt = public_data("wmt22")
    systems, references = sorted(wmt.glob("en-de.hyp.*")), sorted(wmt.glob("en-de.ref.*"))
    command = [*SHORTMT, "diagnose", "--pair", "en-de", "--source", wmt / "en-de.src.en"]
    command += ["--reference", *references, "--out", scratch, "--system"]
    command += [f"{file.name.split('.')[2]}={file}" for file in systems]
    run(command)  # Compiles, if nothing has yet.
    ours = run(command)
    options = ["-m", "bleu", "chrf", "ter", "--paired-bs", "-f", "text", "-w", 6]
    peer = run([BIN / "sacrebleu", *references, "-i", *systems, *options])
    scores = pd.read_csv(scratch / "quality.tsv", sep="\t").query("bucket == 'all'")
    printed = np.array(re.findall(r"(\d+\.\d{6}) \(\d", peer.output), float).reshape(-1, 3)
    gap = np.abs(scores[["bleu", "chrf"]].to_numpy() - printed[:, :2]).max()
    same = agree(gap < 1e-6, f"the same BLEU and chrF for {len(systems)} systems, 2 references")
    compare("diagnose", ours.seconds, peer.seconds, 20, same)
    print(f"--help: {sorted(run([BIN / 'shortmt', '--help']).seconds for _ in range(5))[2]:.2f} s")


def _spoilt(line: str, chance: random.Random, strangers: list[str]) -> str:
    words = [chance.choice(strangers) if chance.random() < 0.3 else w for w in line.split()]
    cut = chance.randrange(len(words))
    return " ".join(
        words[:cut] + words[cut + 2 : cut + 5] + words[cut : cut + 2] + words[cut + 6 :]
    )


def _cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _lines(size: int, language: int, short: bool) -> Iterator[str]:
    """Lines of 22 words on average or, if `short`, of 6."""
    for line in made_up_text.lines(size, language):
        words = line.split()
        yield " ".join(words[: 1 + len(words) // 4]) if short else line


def _diagnose_ten(scratch: Path, size: int, short: bool = False) -> float:
    """Diagnose ten made-up systems, open the report, and give the peak memory in megabytes."""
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
    took = run(command)
    cpu, report = _cpu_seconds() - before, scratch / "out" / "report.html"
    print(
        f"diagnose, 10 systems of {size:,}{' short lines' * short}: {took.seconds:.0f} s "
        f"({cpu:.0f} s of CPU time), {took.megabytes:.0f} MB",
        flush=True,
    )
    with browser.opened(report) as (_, seconds):
        print(f"  The report has {report.stat().st_size / 1e6:.0f} MB and opens in {seconds:.1f} s")
    return took.megabytes


def diagnose_growth(scratch: Path) -> None:
    for size in (25_000, 100_000):
        _diagnose_ten(scratch, int(size * SCALE))


def diagnose_million(scratch: Path) -> None:
    _diagnose_ten(scratch, int(100_000 * SCALE), short=True)
    megabytes = _diagnose_ten(scratch, int(1_000_000 * SCALE), short=True)
    print(f"  2,000 MB {'met' if megabytes <= 2000 else 'MISSED'}")
