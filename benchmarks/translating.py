"""`shortmt translate` with t5-small, beside the lines of CTranslate2 that a user would write."""

import random
import sys
from pathlib import Path
from statistics import median

from sacrebleu import corpus_chrf
from timing import BIN, CORES, LARGEST_LOSS, ROOT, SCALE, agree, bundled, compare, run, stage

from shortmt.files import read_lines, write_lines
from shortmt.study.layout import Layout

MODEL = "google-t5/t5-small"
LONGEST = 10  # In words.
# CTranslate2's guide to T5, with the batches and workers that its performance tips advise.
PEER = f"""
import sys, ctranslate2, transformers
folder, source, output = sys.argv[1:]
translator = ctranslate2.Translator(folder, inter_threads={CORES}, intra_threads=1)
tokenizer = transformers.AutoTokenizer.from_pretrained("{MODEL}")
texts = ["translate English to German: " + line.strip() for line in open(source, encoding="utf-8")]
tokens = [tokenizer.convert_ids_to_tokens(tokenizer.encode(text)) for text in texts]
with open(output, "w", encoding="utf-8") as out:
    for result in translator.translate_batch(tokens, beam_size=4, max_batch_size=32):
        print(tokenizer.decode(tokenizer.convert_tokens_to_ids(result.hypotheses[0])), file=out)
"""


def short_strings() -> list[tuple[str, str]]:
    """Distinct messages and titles of the study `interface`, with their translations.

    LibreOffice's are left out, since decoding was tuned on them. The download is kept.
    """
    study, layout = bundled("interface"), Layout(ROOT / "results" / "bench-strings")
    pair, data = study["pairs"]["en-de"], layout.data("en-de")
    pair["train"] = [one for one in pair["train"] if "libreoffice" not in one]
    for name in () if data.collected.exists() else ("fetch", "collect"):
        stage(study, layout.folder, name, pair="en-de")
    found = dict(
        zip(*(read_lines(data.raw("train", side)) for side in ("src", "tgt")), strict=True)
    )
    short = [both for both in found.items() if len(both[0].split()) <= LONGEST]
    return random.Random(1).sample(short, len(short))


def _translate(scratch: Path, count: int, repeats: int) -> None:
    sources, references = zip(*short_strings()[:count], strict=True)
    source, first, converted = scratch / "source.txt", scratch / "first.txt", scratch / "converted"
    write_lines(source, sources)
    write_lines(first, sources[:1])
    command = [BIN / "shortmt", "translate", "--pair", "en-de", "--system", f"hf:{MODEL}"]
    command += ["--no-cache", "--input"]
    # Each side converts the model once, which is not timed.
    run([BIN / "ct2-transformers-converter", "--model", MODEL, "--output_dir", converted])
    run([*command, first])
    commands = {
        "ours": [*command, source, "--output", scratch / "ours"],
        "peer": [sys.executable, "-c", PEER, converted, source, scratch / "peer"],
        "full": [*command, source, "--output", scratch / "full", "--precision", "full"],
    }
    # `translate` exits with 1 if it leaves a line empty. Such a line counts against its chrF.
    times = [
        [run(one, allowed=(0, 1)).seconds for one in commands.values()] for _ in range(repeats)
    ]
    ours, peer, full = map(median, zip(*times, strict=True))
    chrf = {name: corpus_chrf(read_lines(scratch / name), [references]).score for name in commands}
    said = f"chrF {chrf['ours']:.2f}, against the peer's {chrf['peer']:.2f}; "
    said += f"--precision full gives {chrf['full']:.2f} in {full:.3g} s"
    compare(f"translate, {len(sources):,} strings", ours, peer, 2, said)
    if len(sources) >= 1000:  # In fewer, chance moves chrF by more than that.
        agree(chrf["ours"] >= max(chrf["full"], chrf["peer"]) - LARGEST_LOSS, "as good a chrF")


def translate(scratch: Path) -> None:
    _translate(scratch, 400, repeats=5)


def translate_many(scratch: Path) -> None:
    _translate(scratch, int(10_000 * SCALE), repeats=1)
