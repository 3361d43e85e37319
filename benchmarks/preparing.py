"""Preparation beside sacremoses and subword-nmt, its growth, and the memory search."""

import filecmp
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import made_up_text
import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from timing import BIN, SCALE, agree, compare, run, stage, timed

from shortmt.formats.prepared import SIDES
from shortmt.ragged import Numbering
from shortmt.remedies.memory.index import Index
from shortmt.study.layout import Layout
from shortmt.text.subwords import learn

CORES = 2
# sacremoses' own command holds the whole corpus in memory, and is slower than this.
MOSES = (
    "import sys, sacremoses; moses = sacremoses.MosesTokenizer(sys.argv[1])\n"
    "for line in sys.stdin: print(moses.tokenize(line, escape=False, return_str=True))"
)


def made_up_study(
    scratch: Path, pairs: int, held_out: int = 1000, **prepare: Any
) -> dict[str, Any]:
    sizes = {"train": pairs, "dev": held_out, "test": held_out}
    section = {
        split: {
            key: made_up_text.write(
                scratch / f"{split}.{side}", made_up_text.lines(size, language, seed)
            )
            for language, (key, side) in enumerate(zip(("source", "target"), SIDES, strict=True))
        }
        for seed, (split, size) in enumerate(sizes.items())
    }
    study = {
        "name": "s",
        "pairs": {"en-de": section | {"overrule": ["language"]}},
        "prepare": prepare,
    }
    stage(study, scratch, "fetch", pair="en-de")
    return study


def prepare(scratch: Path) -> None:
    """Without truecasing, which we do in a way of our own."""
    pairs = int(1e6 * SCALE)
    study = made_up_study(scratch, pairs, truecase=False, max_tokens=10_000)
    stage(study, scratch, "collect", pair="en-de")
    learn(Counter(aa=2), 1)  # Compiles, if nothing has yet.
    ours = stage(study, scratch, "prepare", CORES, pair="en-de")
    bpe = BIN / "subword-nmt"
    peer = run(
        f"""moses() {{ PYTHONUNBUFFERED= '{sys.executable}' -c '{MOSES}' $1 <train.$2 >words.$2; }}
        apply() {{ PYTHONUNBUFFERED= '{bpe}' apply-bpe -c codes -i words.$1 -o subwords.$1; }}
        moses en src & moses de tgt; wait $!
        cat words.src words.tgt >both
        '{bpe}' learn-bpe -s 32000 --num-workers {CORES} -i both -o codes
        apply src & apply tgt; wait $!""",
        scratch,
    )
    data = Layout(scratch).data("en-de")
    files = [(data.subwords("train", side), scratch / f"subwords.{side}") for side in SIDES]
    files.append((data.learned / "bpe.src", scratch / "codes"))
    same = agree(
        all(filecmp.cmp(*both, False) for both in files), f"the same bytes for {pairs:,} pairs"
    )
    peaks = f"{ours.megabytes:.0f} MB against {peer.megabytes:.0f}"
    compare("prepare", ours.seconds, peer.seconds, 1.7, f"{same}; {peaks}")


def _megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def prepare_growth(scratch: Path) -> None:
    learn(Counter(aa=2), 1)  # Compiles, if nothing has yet.
    for pairs in (int(200_000 * SCALE), int(2e6 * SCALE)):
        (folder := scratch / str(pairs)).mkdir()
        study = made_up_study(folder, pairs) | {"systems": ["baseline", "tm"]}
        steps = {"collect": {}, "prepare": {}, "binarize": {"view": "plain"}}
        steps["retrieve"] = {"view": "context-source", "split": "train"}
        for name, names in steps.items():
            before = _megabytes(folder)
            took = stage(study, folder, name, CORES, pair="en-de", **names)
            disk = _megabytes(folder) - before
            figures = f"{took.seconds:.1f} s, {took.megabytes:.0f} MB, {disk:.0f} MB of disk"
            print(f"{name}, {pairs:,} pairs: {figures}", flush=True)


def memory(scratch: Path) -> None:
    """RapidFuzz's time is in proportion to the queries, so it gets every twentieth."""
    entries = list(made_up_text.sentences(int(1e6 * SCALE), 1))
    queries = list(made_up_text.sentences(int(10_000 * SCALE), 1, seed=1))
    Index(entries[:2]).search(queries[:1])  # Compiles, if nothing has yet.
    building, index = timed(lambda: Index(entries, threads=CORES))
    searching, found = timed(lambda: index.search(queries))

    # As strings with a character for each word, which is the form that RapidFuzz is quickest on.
    numbers = Numbering()
    pool, some = (
        ["".join(chr(numbers[w]) for w in s) for s in part] for part in (entries, queries[::20])
    )
    peer, wanted, lengths = 0.0, [], np.array(list(map(len, pool)))
    for start in range(0, len(some), 100):
        block = some[start : start + 100]
        seconds, distances = timed(
            lambda b=block: cdist(b, pool, scorer=Levenshtein.distance, workers=CORES)
        )
        peer += seconds * len(queries) / len(some)
        for query, row in zip(block, distances, strict=True):
            longer = np.maximum(len(query), lengths)
            similarity = np.where(row > 0, (longer - row) / longer, 0)
            wanted.append(int(similarity.argmax()) if similarity.any() else -1)
    same = agree(found.index[::20].tolist() == wanted, f"the same matches on {len(wanted)} queries")
    compare(
        "memory",
        building + searching,
        peer,
        10,
        f"{same}; {building:.1f} s of ours builds the index",
    )

    seconds, tenth = timed(lambda: Index(entries[::10], threads=CORES).search(queries))
    recall = np.mean(np.nan_to_num(tenth.similarity) == np.nan_to_num(found.similarity))
    means = (f"{np.nanmean(one.similarity):.3f}" for one in (tenth, found))
    print(f"  a tenth of the memory: {seconds:.1f} s, as good a match for {recall:.1%},", end=" ")
    print("mean similarity {} against {}".format(*means))
