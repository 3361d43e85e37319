"""Scores weights of the remedy `contrastive` on every second short text of the study `interface`.

shortmt run interface data
python benchmarks/contrastive_weight.py dev 0.1 0.3 0.5 0.7
"""

import argparse
from pathlib import Path

import pandas as pd

import shortmt
from shortmt.files import read_lines, write_lines
from shortmt.remedies.contrastive import Contrast

PAIR, SYSTEM = "en-de", "hf:google-t5/t5-small"
DATA, OUT = Path("results/interface/en-de/data"), Path("results/contrastive-weight")


def short_texts(split: str) -> list[list[str]]:
    words = pd.read_csv(DATA / f"{split}.segments.tsv", sep="\t")["words"]
    sides = (read_lines(DATA / "raw" / f"{split}.{side}") for side in ("src", "tgt"))
    return [list(pd.Series(lines)[words <= Contrast().longest])[::2] for lines in sides]


def outputs(split: str, sources: list[str], weight: float) -> list[str]:
    """As `translate` gives them, and so with `protect`. They are kept, since they take minutes."""
    if not (file := OUT / f"{split}.{weight}.txt").exists():
        remedies = {"contrastive": {"weight": weight}} if weight else {}
        write_lines(file, shortmt.translate(PAIR, SYSTEM, sources, remedies=remedies, threads=1))
    return read_lines(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", choices=["dev", "test"])
    parser.add_argument("weights", type=float, nargs="+")
    arguments = parser.parse_args()
    sources, references = short_texts(arguments.split)
    OUT.mkdir(exist_ok=True)
    systems = {f"w{w}": outputs(arguments.split, sources, w) for w in (0, *arguments.weights)}
    found = shortmt.diagnose(PAIR, pd.Series(sources), systems, pd.Series(references), write=False)
    wanted = "bucket == 'all' and metric in ('ter', 'chrf')"
    print(found.summary.query(wanted).to_string(), found.comparisons.query(wanted).to_string())
    print(found.segments.groupby("system")["flags"].agg(lambda flags: sum(flags != "")))


if __name__ == "__main__":
    main()
