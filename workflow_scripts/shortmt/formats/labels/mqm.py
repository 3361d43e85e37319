"""Reads an MQM table as WMT publishes it: a row for each error, with `<v>…</v>` around its span."""

import re
from collections.abc import Iterable, Iterator, Sequence

from shortmt.errors import UserError
from shortmt.formats.labels.errors import SEVERITIES, Error, cleaned_span, figures, plain, spans
from shortmt.formats.labels.table import Row
from shortmt.formats.labels.tidy import Rating, Span, chosen_references
from shortmt.formats.text import clean
from shortmt.progress import warn

MARK = re.compile("</?v>")
# Such as ref, refB, ref-A, ref.A, refA.en and Human-B.
HUMAN = re.compile(r"(?i:ref(erence)?|human)([-_. ]?[A-Za-z0-9]([-_.].*)?)?")
ATTENTION_CHECK = "hotw test"  # The rater was shown a planted error, which is not the system's.
Segment = tuple[str, ...]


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
