"""Reads an MQM table as WMT publishes it: a row for each error, with `<v>…</v>` around its span.

A rater's errors give a score and counts by kind. The weights are those of Freitag et al. (2021),
which WMT has used since.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from shortmt.errors import UserError
from shortmt.formats.labels.tidy import HUMAN, Rating, Row, Span, chosen_references
from shortmt.progress import warn
from shortmt.text.cleaning import clean

MARK = re.compile("</?v>")
ATTENTION_CHECK = "hotw test"  # The rater was shown a planted error, which is not the system's.
Segment = tuple[str, ...]


SEVERITIES = {"critical": 5, "major": 5, "minor": 1, "trivial": 0.1, "neutral": 0, "no error": 0}
NON_TRANSLATION, MINOR_PUNCTUATION = 25, 0.1
# These categories are no fault of the translation.
BLAMELESS = re.compile("source (issue|error)|reinterpretation|no error")
CATEGORIES = {
    "addition": re.compile("addition"),
    "omission": re.compile("omission"),
    "mistranslation": re.compile("mistranslation"),
    "hallucination": re.compile("hallucination|non translation"),
    "wrong_language": re.compile("untranslated|source language fragment|wrong language"),
}


class Error(NamedTuple):
    category: str
    severity: str
    in_source: Sequence[Span] = ()
    in_output: Sequence[Span] = ()


def plain(name: str) -> str:
    """A category or severity without the case and punctuation that vary from year to year."""
    return " ".join(re.sub("[-_!]", " ", name.lower()).split())


def weight(error: Error) -> float:
    if BLAMELESS.search(error.category):
        return 0
    if "non translation" in error.category:
        return NON_TRANSLATION
    if error.severity == "minor" and error.category.endswith("punctuation"):
        return MINOR_PUNCTUATION
    return SEVERITIES[error.severity]


def figures(errors: Sequence[Error], has_categories: bool = True) -> dict[str, float]:
    """One rater's score and counts. ESA's errors have severities but no categories."""
    real = [error for error in errors if weight(error)]
    found = {
        "score": 0.0 - sum(map(weight, real)),
        "errors": len(real),
        "severe": sum(weight(error) >= SEVERITIES["major"] for error in real),
    }
    for kind, pattern in CATEGORIES.items() if has_categories else ():
        found[kind] = sum(bool(pattern.search(error.category)) for error in real)
    return found


def spans(errors: Sequence[Error]) -> tuple[list[Span], list[Span]]:
    """Where words were added to the output, and where words of the source were omitted."""
    real = [error for error in errors if weight(error)]
    return (
        [span for error in real if "addition" in error.category for span in error.in_output],
        [span for error in real if "omission" in error.category for span in error.in_source],
    )


def cleaned_span(text: str, start: int, end: int) -> Span:
    """Where a span of `text` lies in `clean(text)`."""
    first = len(clean(text[:start] + "x")) - 1
    return first, max(first, len(clean(text[:end])))


def _unmarked(marked: str) -> tuple[str, list[Span]]:
    pieces = MARK.split(marked)
    text, found, start = "".join(pieces), [], 0
    for index, piece in enumerate(pieces):
        if index % 2:
            found.append(cleaned_span(text, start, start + len(piece)))
        start += len(piece)
    return clean(text), found


def _error(place: str, row: dict[str, str], *marked: list[Span]) -> Error:
    category, severity = plain(row["category"]), plain(row["severity"])
    if not severity and category == "no error":
        severity = "no error"
    if severity not in SEVERITIES:
        raise UserError(
            f"{place}: the severity is {clean(row['severity'])!r}. Write Major, Minor, Critical, "
            "Neutral or No-error."
        )
    return Error(category, severity, *marked)


def ratings(rows: Iterable[Row], references: Sequence[str], file: object) -> Iterator[Rating]:
    texts: dict[tuple[str, Segment], tuple[str, str]] = {}
    marked: dict[tuple[str, Segment, str], list[Error]] = {}
    unrated = []
    for place, row in rows:
        if plain(row["severity"]) == ATTENTION_CHECK:
            continue
        if not (row["severity"] + row["category"]).strip():
            unrated.append(place)
            continue
        (source, in_source), (output, in_output) = map(_unmarked, (row["source"], row["output"]))
        system = clean(row.get("system", "system"))
        # The number within the document tells segments apart where the global number is constant.
        ids = [clean(row.get(name, "")) for name in ("document", "segment", "doc_id", "docsegid")]
        segment = (*ids, "" if ids[1] else source)
        known = texts.setdefault((system, segment), (source, output))
        if known != (source, output):
            in_source, in_output = [], []
            if "".join(known).replace(" ", "") != (source + output).replace(" ", ""):
                raise UserError(
                    f"{place}: the texts differ from those of this system and segment in an "
                    "earlier row. Make them the same, or give the row a segment of its own."
                )
        errors = marked.setdefault((system, segment, clean(row.get("rater", ""))), [])
        errors.append(_error(place, row, in_source, in_output))
    if unrated:
        warn(
            f"{unrated[0]}: a row with no category or severity counts as unrated. Write No-error "
            f"for a correct translation. Rows like this: {len(unrated)}."
        )
    systems = sorted({system for system, _ in texts})
    human = [system for system in systems if HUMAN.fullmatch(system)]
    used = chosen_references(references, systems, file) if references else human
    has_categories = any(
        error.category not in ("", "no error") for errors in marked.values() for error in errors
    )
    for (system, segment, _), errors in marked.items():
        own = [
            texts[name, segment][1] for name in used if name != system and (name, segment) in texts
        ]
        yield Rating(
            system,
            segment,
            segment[0],
            *texts[system, segment],
            figures(errors, has_categories),
            tuple(filter(None, own)),
            *spans(errors),
            is_human=system in human or system in used,
        )
