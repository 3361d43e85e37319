"""How often the input checks refuse sound files, and how often they catch a planted fault.

python benchmarks/screening.py DATA /usr/share/locale [--half develop|test] [--show]

DATA has the folders wmt22, ted-sk-en, ntrex, multi30k, wmt-formats, mqm-ted, mqm-wmt23 and
hallucinations, with the files as they were published.
"""

import argparse
import random
import re
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import shortmt
from shortmt.evaluation.screening import Side, doubts
from shortmt.evaluation.screening.baseline import oddities
from shortmt.formats.columns import column, names_in
from shortmt.formats.locale_folders import locale_of
from shortmt.formats.pairing import aligned
from shortmt.formats.roles import labelled
from shortmt.formats.streams import Input
from shortmt.text.languages import Languages, languages_of, without_varieties

SIZES = (20, 100, 500)
SAMPLES = 5
BASELINE = "Each output, as a baseline that is compared with the reference"
CATALOGUES_IN_A_LOCALE = 8


class Case(NamedTuple):
    name: str
    languages: Languages
    source: list[str]
    references: list[list[str]]
    outputs: list[list[str]]

    def rows(self, rows):
        def some(texts):
            return [texts[row] for row in rows]

        cut = ([some(texts) for texts in files] for files in (self.references, self.outputs))
        return Case(self.name, self.languages, some(self.source), *cut)

    def doubt(self):
        sides = (
            [Side(f"{role} {n}", texts) for n, texts in enumerate(files, 1)]
            for role, files in (("reference", self.references), ("output", self.outputs))
        )
        return next(doubts(self.languages, Side("source", self.source), *sides), None)


def of_files(pair, source, references, outputs=()):
    languages = languages_of(pair)

    def read(file, role):
        file = file if isinstance(file, Input) else Input(file)
        return [cell.text for cell in column(file, role, languages)]

    gold = [read(file, "reference") for file in references]
    given = [read(file, "hypothesis") for file in outputs]
    return Case(f"{source.name} {pair}", languages, read(source, "source"), gold, given)


def of_labels(path, pair):
    table = shortmt.read_labels(path, pair).table
    table = table[~table["is_human"] & table["references"].map(bool)]
    systems = [own for _, own in table.groupby("system")]
    same = [own for own in systems if list(own["source"]) == list(systems[0]["source"])]
    gold = [texts[0] for texts in same[0]["references"]]
    outputs = [list(own["output"]) for own in same]
    return Case(f"{path.name} {pair}", languages_of(pair), list(same[0]["source"]), [gold], outputs)


def test_sets(data):
    for pair in ("en-de", "zh-en"):
        files = [sorted(data.glob(f"wmt22/{pair}.{kind}.*")) for kind in ("src", "ref", "hyp")]
        yield of_files(pair, files[0][0], *files[1:])
    ted = data / "ted-sk-en"
    for form in ("", ".detok"):
        gold, *outputs = (ted / f"ted.{name}{form}.eng" for name in ("ref", "sys1", "sys2"))
        yield of_files("sk-en", ted / "ted.orig.slk", [gold], outputs)
    for target, name in {"de": "deu", "fr": "fra", "zh": "zho-CN"}.items():
        files = (data / f"ntrex/newstest2019-{one}.txt" for one in ("src.eng", f"ref.{name}"))
        yield of_files(f"en-{target}", next(files), list(files))
    for source in sorted(data.glob("multi30k/*.en.gz")):
        for target in ("de", "fr"):
            gold = source.with_name(source.name.replace(".en.", f".{target}."))
            yield of_files(f"en-{target}", source, [gold])
    (xml,), languages = data.glob("wmt-formats/*.xml"), languages_of("de-fr")
    names = labelled(names_in(Input(xml), languages), "hypothesis", languages)
    yield of_files("de-fr", xml, [xml], [Input(xml, column=name) for name in names])
    yield of_labels(data / "hallucinations/annotated_half.csv", "de-en")
    for pair in ("en-de", "zh-en"):
        yield of_labels(data / f"mqm-ted/mqm_ted_{pair.replace('-', '')}.tsv.xz", pair)
    for pair in ("en-de", "he-en"):
        yield of_labels(data / "mqm-wmt23/wmt23.tar.xz", pair)


def catalogues(root):
    """Up to eight programs' catalogues of each locale. The lists of ISO names are no prose."""
    for folder in sorted(root.iterdir()):
        files = [one for one in sorted(folder.glob("*/*.mo")) if not one.name.startswith("iso")]
        random.Random(folder.name).shuffle(files)
        if not (locale := locale_of(folder.name)):
            continue
        for path in files[:CATALOGUES_IN_A_LOCALE]:
            codes = Languages("en", locale)
            file = Input(path, languages=codes, every_form=True)
            try:
                rows = list(aligned([(file, "source"), (file, "reference")], codes))
            except shortmt.UserError:  # It is empty, or says that it is in another language.
                continue
            if rows:
                source, gold = ([cell.text for cell in cells] for cells in zip(*rows, strict=True))
                yield Case(f"{folder.name}/{path.name}", codes, source, [gold], [])


def in_pieces(texts, joint):
    return [re.sub(r"(\w{6})(?=\w\w)", joint, text) for text in texts]


def faults(case, chance):
    """Yield each kind of fault that can be planted in the case, with the faulty case."""
    source, (gold, *_), outputs = case.source, case.references, case.outputs[:1]
    case = case._replace(references=[gold], outputs=outputs)
    own = (outputs or [gold])[0]

    def with_own(texts):
        return case._replace(**{"outputs" if outputs else "references": [texts]})

    def shifted(texts):
        return [*texts[: len(texts) // 4], *texts[len(texts) // 4 + 1 :], ""]

    if (pieces := in_pieces(own, r"\1@@ ")) != own:
        yield "BPE marks", with_own(pieces)
        yield "WordPiece marks", with_own(in_pieces(own, r"\1 ##"))
    if sum(not text.isascii() for text in own) > 2:
        yield "Read as cp1252", with_own([t.encode().decode("cp1252", "replace") for t in own])
    if not outputs:
        third = [source[n] if n % 3 == 0 else text for n, text in enumerate(gold)]
        yield "A third of the reference copied", case._replace(references=[third])
    split = [re.sub(r"(?<=\w)([.,])", r" \1", text) for text in own]
    if outputs and split != own and not any(text.endswith(" .") for text in own):
        yield "Output tokenised", with_own(split)
    if outputs:
        yield "Output shifted by a line", with_own(shifted(own))
        yield "Source and output swapped", case._replace(source=own, outputs=[source])
    yield "Reference shifted by a line", case._replace(references=[shifted(gold)])
    yield "Source shifted by a line", case._replace(source=shifted(source))
    yield "Source shuffled", case._replace(source=chance.sample(source, len(source)))
    if not case.languages.target.startswith(case.languages.source):
        yield "Source and reference swapped", case._replace(source=gold, references=[source])
        yield "Pair reversed", case._replace(languages=Languages(*case.languages[::-1]))
    own = without_varieties(case.languages)
    wrong = chance.choice([code for code in ("de", "es", "fr", "it", "nl") if code not in own])
    yield "Wrong target language", case._replace(languages=case.languages._replace(target=wrong))


def measure(cases, samples, show):
    """Count what is tried and what is refused, by kind and size. A size of 0 is the whole file."""
    tried, refused = Counter(), Counter()
    for case in cases:
        chance, parts = random.Random(case.name), [(0, case)]
        for size in (size for size in SIZES if size < len(case.source)):
            starts = (chance.randrange(len(case.source) - size) for _ in range(samples))
            parts += [(size, case.rows(range(start, start + size))) for start in starts]
        for size, part in parts:
            kinds = [("Sound, with a reference", part)]
            bare = part._replace(references=[], outputs=part.outputs or part.references)
            kinds += [("Sound, without one", bare)]
            if size:
                kinds += faults(part, chance)
            for output in part.outputs:
                tried[BASELINE, size] += 1
                refused[BASELINE, size] += any(oddities(output, part.source, part.references))
            for kind, one in kinds:
                tried[kind, size] += 1
                refused[kind, size] += (doubt := one.doubt()) is not None
                if show and doubt and kind.startswith("Sound"):
                    print("#", case.name, size, len(one.source), doubt.check, doubt, flush=True)
    return tried, refused


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("locales", type=Path, help="a folder of gettext's locales")
    parser.add_argument("--half", choices=("develop", "test"), help="by a hash of each set's name")
    parser.add_argument("--show", action="store_true", help="print each refusal of a sound file")
    parser.add_argument("--only", choices=("Test sets", "Catalogues"))
    options = parser.parse_args()
    groups = {
        "Test sets": (test_sets(options.data), SAMPLES),
        "Catalogues": (catalogues(options.locales), 1),
    }
    for title in [options.only] if options.only else groups:
        cases, samples = groups[title]
        if options.half:
            cases = (
                c for c in cases if zlib.crc32(c.name.encode()) % 2 == (options.half == "test")
            )
        tried, refused = measure(cases, samples, options.show)
        print(f"| {title}", *(f"{size} lines" for size in SIZES), "whole |", sep=" | ")
        for kind in dict.fromkeys(kind for kind, _ in tried):
            keys = [(kind, size) for size in (*SIZES, 0)]
            cells = (f"{refused[key]} of {tried[key]}" if tried[key] else "" for key in keys)
            print(f"| {kind} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
