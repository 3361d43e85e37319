"""Checks dev and test for `collect`. The stage `adopt` takes in outputs made for them elsewhere."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice, zip_longest

from shortmt import facts
from shortmt.errors import UserError
from shortmt.evaluation.screening import Side, doubts, doubts_of_outputs
from shortmt.files import read_lines, write_lines
from shortmt.formats.columns import column
from shortmt.formats.corpora.files import local_checksums, located
from shortmt.formats.doubts import Doubt, Overruling
from shortmt.formats.prepared import DataFiles, can_be_scored, references_by_line
from shortmt.progress import warn
from shortmt.study.jobs import AdoptJob
from shortmt.study.place import Place
from shortmt.text.languages import codes_of, languages_of


def _sides(data: DataFiles, split: str) -> tuple[Side, list[Side]]:
    columns = list(zip_longest(*references_by_line(data, split), fillvalue=""))
    names = ["The reference", *(f"Reference {n}" for n in range(2, len(columns) + 1))]
    references = [Side(name, texts) for name, texts in zip(names, columns, strict=False)]
    return Side("The source", read_lines(data.raw(split, "src"))), references


def _report(pair: str, text: str) -> None:
    warn(f"{pair}: {text}")
    facts.warn(text)


def _settle(found: Iterable[Doubt], pair: str, split: str, overrule: Sequence[str]) -> None:
    overruling = Overruling(overrule, f"add `overrule: [{{}}]` to the pair {pair}")
    placed = (doubt._replace(message=f"In {split}: {doubt.message}") for doubt in found)
    for doubt in overruling.settle(placed):
        _report(pair, doubt.warning)


def check_split(data: DataFiles, pair: str, split: str, overrule: Sequence[str]) -> None:
    source, references = _sides(data, split)
    left_out = ~can_be_scored(source.texts, [one.texts for one in references])
    if left_out.any() and not any(references[0].texts):
        raise UserError(f"{pair}: every reference of {split} is empty. Check the file.")
    _settle(doubts(codes_of(pair), source, references), pair, split, overrule)
    if count := int(left_out.sum()):
        said = f"{count:,} of the {len(left_out):,} {split} segments have no reference."
        _report(pair, f"{said} They are translated, but left out of every score.")


def adopt(job: AdoptJob, place: Place) -> None:
    local_checksums(job.files)
    files = [located(file, {}) for file in job.files]
    languages = languages_of(job.pair)
    texts = (cell.text for file in files for cell in column(file, "hypothesis", languages))
    data, name = place.data(job), " + ".join(map(str, files))
    source, references = _sides(data, job.split)
    wanted = len(source.texts)
    lines = list(islice(texts, wanted))
    has_text = Counter(map(bool, texts))  # Surplus lines are counted, but not kept.
    if len(lines) < wanted or has_text[True]:
        count = len(lines) + has_text.total()
        raise UserError(
            f"{name} has {count:,} lines, but {job.split} has {wanted:,}. Translate "
            f"{data.raw(job.split, 'src')}, with one line out for each line in."
        )
    found = doubts_of_outputs(codes_of(job.pair), source, references, [Side(name, lines)])
    _settle(found, job.pair, job.split, job.overrule)
    write_lines(place.run(job).hypotheses(job.split), lines)
