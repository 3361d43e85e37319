"""Reads a test set of WMT's metrics task, in the folder layout of mt-metrics-eval."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from shortmt.errors import UserError, suggest
from shortmt.formats.labels.mqm import SEVERITIES, Error, cleaned_span, figures, plain, spans
from shortmt.formats.labels.table import number_in
from shortmt.formats.labels.tidy import HUMAN, Rating, chosen_pair, chosen_references
from shortmt.formats.roles import OUTSIDE
from shortmt.formats.streams import Input
from shortmt.formats.text import raw_lines
from shortmt.text.cleaning import clean

T = TypeVar("T")
SCORES, SPANS = ".seg.score", ".seg.rating"
PREFERRED = ("mqm", "esa")
Marked = list[tuple[str, str, bool, int, int]]


def _between(folder: Path, start: str, end: str) -> dict[str, Path]:
    """The files of `folder` that start and end so, by the rest of their names."""
    names = (path.name for path in sorted(folder.glob("[!.]*")))
    fitting = (name for name in names if name.startswith(start) and name.endswith(end))
    return {name[len(start) : -len(end)]: folder / name for name in fitting}


def _marked(cell: str, place: str) -> Marked | None:
    if cell.strip() == "None":
        return None
    try:
        return [
            (
                plain(error.get("category") or ""),
                plain(error.get("severity") or ""),
                bool(error.get("is_source_error")),
                int(error.get("start") or 0),
                int(error.get("end") or 0),
            )
            for error in json.loads(cell)["errors"]
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise UserError(f"{place} is not a rating. Get the file as it was published.") from None


def _errors(marked: Marked, source: str, output: str) -> list[Error]:
    found = []
    for category, severity, in_source, start, end in marked:
        span = [cleaned_span(source if in_source else output, start, end)]
        # ESA's raters may leave a span undecided.
        known = severity if severity in SEVERITIES else "neutral"
        found.append(Error(category, known, *((span, []) if in_source else ([], span))))
    return found


class MetricsTask:
    """One language pair of a test set. `shown_as` names `folder` in messages."""

    def __init__(self, folder: Path, shown_as: str, pair: str | None, encoding: str | None) -> None:
        self.folder, self.shown_as, self.encoding = folder, shown_as, encoding
        found = [
            one.parent for up in ("", "*/", "*/*/") for one in folder.glob(f"{up}human-scores")
        ]
        if len(found) != 1:
            names = ", ".join(sorted(one.name for one in found))
            raise UserError(
                f"{shown_as} holds several test sets: {names}. Give the folder of one."
                if found
                else f"{shown_as} has no folder `human-scores`. Give a test set of "
                "mt-metrics-eval, or a table, or for rating sheets add --key."
            )
        self.root = found[0]
        rated = _between(self.root / "human-scores", "", SCORES)
        pairs = (name.partition(".")[0] for name in rated)
        self.pair = chosen_pair(pair, pairs, shown_as, "human scores")
        self.sources = list(raw_lines(self._input(self.root / "sources" / f"{self.pair}.txt")))

    def _input(self, path: Path) -> Input:
        name = f"{self.shown_as}/{path.relative_to(self.folder)}"
        return Input(path, encoding=self.encoding, shown_as=name)

    def _check_length(self, what: object, lines: int) -> None:
        if lines != len(self.sources):
            raise UserError(
                f"{what} has {lines} lines, and the source has {len(self.sources)}. Get the "
                "files as they were published."
            )

    def _lines(self, path: Path) -> list[str]:
        lines = list(raw_lines(self._input(path)))
        self._check_length(self._input(path), len(lines))
        return lines

    def _by_system(self, path: Path, read: Callable[[str, str], T]) -> dict[str, list[T]]:
        """Read a file in which each line has a system's name and its value for the next segment."""
        file = self._input(path)
        found: dict[str, list[T]] = {}
        for number, line in enumerate(raw_lines(file), 1):
            if line.strip():
                cells = line.strip().split("\t") if "\t" in line else line.split(maxsplit=1)
                if len(cells) < 2:
                    raise UserError(f"{file}, line {number}: write a system, a tab and its value.")
                found.setdefault(cells[0], []).append(read(cells[1], f"{file}, line {number}"))
        for system, values in found.items():
            self._check_length(f"{file}: {system}", len(values))
        return found

    def _scores(self, path: Path) -> dict[str, list[float | None]]:
        return self._by_system(path, lambda cell, place: number_in(cell, place, "score"))

    def _protocol(self, wanted: str | None) -> str:
        known = list(_between(self.root / "human-scores", f"{self.pair}.", SCORES))
        if wanted and wanted not in known:
            raise UserError(f"{self.shown_as} has no scores '{wanted}'. {suggest(wanted, known)}")
        best = [one for one in (wanted, *PREFERRED) if one and one in known]
        if not best and len(known) > 1:
            raise UserError(
                f"{self.shown_as} has several kinds of human score. Choose --protocol from "
                f"{', '.join(known)}."
            )
        return (best or known)[0]

    def _spans(self, protocol: str) -> list[dict[str, list[Marked | None]]]:
        files = _between(self.root / "human-scores", f"{self.pair}.", SPANS)
        own = {name: path for name, path in files.items() if name.split(".")[0] == protocol}
        # The merged file repeats the ratings of the single raters' files.
        merged = own.get(f"{protocol}.merged")
        return [self._by_system(path, _marked) for path in ([merged] if merged else own.values())]

    def _documents(self) -> list[str]:
        path = self.root / "documents" / f"{self.pair}.docs"
        return list(map(clean, self._lines(path))) if path.exists() else [""] * len(self.sources)

    def ratings(self, references: Sequence[str], protocol: str | None) -> Iterator[Rating]:
        protocol = self._protocol(protocol)
        scores = self._scores(self.root / "human-scores" / f"{self.pair}.{protocol}{SCORES}")
        raters, documents = self._spans(protocol), self._documents()
        every = (some for rater in raters for own in rater.values() for some in own if some)
        has_categories = any(category for some in every for category, *_ in some)
        human = _between(self.root / "references", f"{self.pair}.", ".txt")
        used = chosen_references(references, list(human), self.shown_as)
        gold = {name: list(map(clean, self._lines(human[name]))) for name in used}
        tools = {
            OUTSIDE + name: self._scores(path)
            for name, path in _between(self.root / "metric-scores" / self.pair, "", SCORES).items()
        }
        for system, own in scores.items():
            if all(score is None for score in own):
                continue
            path = self.root / "system-outputs" / self.pair / f"{system}.txt"
            outputs = self._lines(path if path.exists() else human.get(system, path))
            for row, score in enumerate(own):
                if score is None:
                    continue
                texts = self.sources[row], outputs[row]
                given = {"score": score} | {
                    tool: value
                    for tool, values in tools.items()
                    if system in values and (value := values[system][row]) is not None
                }
                others = (lines[row] for name, lines in gold.items() if name != system)
                shown = tuple(filter(None, others))
                marked = [one[system][row] for one in raters if system in one]
                rated = [_errors(one, *texts) for one in marked if one is not None]
                for errors in rated or [[]]:
                    yield Rating(
                        system,
                        row,
                        documents[row],
                        clean(texts[0]),
                        clean(texts[1]),
                        (figures(errors, has_categories) if rated else {}) | given,
                        shown,
                        *spans(errors),
                        is_human=system in human or bool(HUMAN.fullmatch(system)),
                    )
