"""chrF and length of a system's translations of texts of several sentences, whole and by sentence.

python benchmarks/sentences.py SOURCE REFERENCE [--join 4] [--texts 100] [--system SPEC]
"""

import argparse
from pathlib import Path

from sacrebleu import corpus_chrf

import shortmt
from shortmt.text.languages import languages_of
from shortmt.text.sentences import sentence_ends


def texts_in(file, join):
    lines = file.read_text(encoding="utf-8").splitlines()
    return [" ".join(lines[start : start + join]) for start in range(0, len(lines), join)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("reference", type=Path)
    parser.add_argument("--join", type=int, default=1, help="the lines that make one text")
    parser.add_argument("--texts", type=int, default=100, help="how many, from the start")
    parser.add_argument("--pair", default="en-de")
    parser.add_argument("--system", default="hf:google-t5/t5-small")
    given = parser.parse_args()
    language = languages_of(given.pair).source
    both = zip(*(texts_in(f, given.join) for f in (given.source, given.reference)), strict=True)
    pairs = [pair for pair in both if any(sentence_ends(pair[0], language))][: given.texts]
    sources, references = map(list, zip(*pairs, strict=True))
    words = sum(len(text.split()) for text in sources) / len(sources)
    print(f"{len(sources)} texts of {words:.0f} words")
    system = shortmt.open_system(given.system, given.pair, threads=1)
    whole = [one.text for one in system.answers(sources)]
    for name, outputs in (("whole", whole), ("by sentence", system.translate(sources))):
        length = sum(map(len, outputs)) / sum(map(len, references))
        chrf = corpus_chrf(outputs, [references]).score
        print(f"{name}: chrF {chrf:.1f}, length {length:.2f}, {outputs.count('')} left empty")


if __name__ == "__main__":
    main()
