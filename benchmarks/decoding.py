"""Decoding and the sweep, beside fairseq-generate, with a small Transformer on Multi30k."""

import shutil
from itertools import product
from pathlib import Path
from typing import Any

import yaml
from sacrebleu import corpus_chrf
from timing import LARGEST_LOSS, ROOT, SCALE, SHORTMT, agree, bundled, compare, fairseq, run, stage

from shortmt.analyses.sweep import Sweep
from shortmt.files import read_lines, write_lines
from shortmt.study.layout import Layout
from shortmt.systems import candidates

SHORT = 8  # Subwords. That leaves about 200 lines, which take fairseq long enough.
# fairseq's limit follows the longest line of a batch, so only a fixed one is the same for both.
LIMIT = 2 * SHORT + 20
RUN: dict[str, Any] = {"pair": "en-de", "system": "baseline", "seed": 1}


def study_of_one() -> Any:
    """Multi30k, with settings of its own, so that timings stay comparable as that study changes."""
    study = bundled("multi30k") | {"name": "bench", "systems": ["baseline"], "analyses": []}
    study["model"]["dropout"] = 0.1
    study["training"] = {"updates": 1200, "tokens_per_update": 2048, "batch_tokens": 1024}
    study["training"] |= {"learning_rate": 0.005, "warmup": 200, "checkpoint_every": 200}
    return study


def trained(scratch: Path) -> Layout:
    """A copy of the study's folder. Its model is trained first if need be, in about ten minutes."""
    model = Layout.of("bench").run(**RUN).model
    if not (ROOT / model).exists():
        write_lines(scratch / "study.yaml", [yaml.safe_dump(study_of_one())])
        run([*SHORTMT, "run", scratch / "study.yaml", model], ROOT)
    shutil.copytree(ROOT / model.parents[2], scratch / "en-de")
    return Layout(scratch)


def _for_fairseq(layout: Layout, rows: list[int], ratio: int = 2, extra: int = 20) -> list[Any]:
    """fairseq-generate's command for some lines of test. Binarising them is not timed."""
    data, folder = layout.data("en-de"), layout.folder / "peer"
    lines = read_lines(data.subwords("test", "src"))
    write_lines(folder / "text.src", (lines[row] for row in rows))
    languages, known = ["-s", "src", "-t", "tgt"], data.binary("plain") / "dict.src.txt"
    options = [
        "--only-source",
        "--testpref",
        folder / "text",
        "--srcdict",
        known,
        "--destdir",
        folder,
    ]
    run([*fairseq("preprocess"), *languages, *options])
    shutil.copy(data.binary("plain") / "dict.tgt.txt", folder)
    options = [
        "--path",
        layout.run(**RUN).model,
        "--max-len-a",
        ratio,
        "--max-len-b",
        extra,
        "--cpu",
    ]
    return [*fairseq("generate"), folder, *languages, *options, "--num-workers", 0]


def _generated(output: str) -> list[list[str]]:
    rows = [line.split("\t") for line in output.splitlines() if line.startswith("H-")]
    return [text.split() for _, _, text in sorted(rows, key=lambda row: int(row[0][2:]))]


def _share(ours: list[list[str]], theirs: list[list[str]]) -> float:
    return 100 * sum(a == b for a, b in zip(ours, theirs, strict=True)) / len(ours)


def decode(scratch: Path) -> None:
    layout, study = trained(scratch), study_of_one()
    files, references = layout.run(**RUN), read_lines(layout.data("en-de").raw("test", "tgt"))
    shutil.rmtree(files.converted, ignore_errors=True)
    stage(study, scratch, "decode", **RUN, split="dev")  # Converts the model, as training does.
    command = _for_fairseq(layout, list(range(len(references))))
    command += ["--beam", 4, "--lenpen", 0.6, "--max-tokens", 1500]

    def ours(precision: str) -> tuple[float, float]:
        own = study | {"decoding": {"precision": precision}}
        seconds = stage(own, scratch, "decode", **RUN, split="test").seconds
        return seconds, corpus_chrf(read_lines(files.hypotheses("test")), [references]).score

    rounds = [(ours("auto"), run(command), ours("full")) for _ in range(5)]
    (seconds, chrf), peer, (in_full, wanted) = (sorted(one)[2] for one in zip(*rounds, strict=True))
    chosen = candidates.read_chosen(files.tokens("test"))
    share = _share([one.subwords for one in chosen], _generated(peer.output))
    said = agree(chrf >= wanted - LARGEST_LOSS, f"chrF {chrf:.2f}, against {wanted:.2f}")
    same = agree(share >= 99.5, f"the peer's output on {share:.2f}% of {len(chosen):,} lines")
    said += f" in full precision, which takes {in_full:.3g} s and gives {same}"
    compare("decode", seconds, peer.seconds, 4, said)


def sweep(scratch: Path) -> None:
    layout, study, grid = trained(scratch), study_of_one(), Sweep()
    if SCALE < 1:
        grid = Sweep(beams=[4, 100], alphas=[-1, 0.6])
    study["sweep"] = grid.model_dump()
    study["buckets"] = {"edges": [SHORT]}
    # In full precision, so that each cell can be held to fairseq's output.
    study["decoding"] = {"max_length_ratio": 0, "max_length_extra": LIMIT, "precision": "full"}
    stage(study, scratch, "decode", **RUN, split="dev")  # Converts the model, as training does.
    ours = stage(study, scratch, "search-all", **RUN, split="test").seconds
    lists = {b: candidates.read_lists(layout.run(**RUN).candidates("test", b)) for b in grid.beams}
    stage(study, scratch, "sweep", **RUN, split="test")  # Compiles, if nothing has yet.
    scoring = stage(study, scratch, "sweep", **RUN, split="test").seconds
    lines, peer, shares = list(lists[grid.beams[0]]), 0.0, {}
    command = _for_fairseq(layout, [line - 1 for line in lines], 0, LIMIT)
    for beam, alpha in product(grid.beams, grid.alphas):
        took = run([*command, "--beam", beam, f"--lenpen={alpha}", "--max-tokens", 6000 // beam])
        ranked = [candidates.best(lists[beam][n], alpha, "fairseq").subwords for n in lines]
        peer, shares[beam, alpha] = peer + took.seconds, _share(ranked, _generated(took.output))
    worst = min(shares.values())
    said = f"equal on {worst:.2f}% of {len(lines)} lines in the worst of {len(shares)} cells"
    compare("sweep", ours + scoring, peer, 20, f"{said}; {scoring:.1f} s of ours ranks and scores")
    agree(worst >= 99.5, f"99.5% in every cell, but not in {min(shares, key=shares.__getitem__)}")
