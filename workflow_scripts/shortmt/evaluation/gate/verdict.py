"""A gate's verdict, and its text, with flagged lines in the forms that editors and CI annotate."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from shortmt.formats.doubts import Doubt
from shortmt.report.plain_text import inert_line
from shortmt.statistics.intervals import LEVEL
from shortmt.tsv import records_of
from shortmt.wording import plural

LONGEST_TEXT, MOST_WARNINGS = 200, 20
# Sound translations raise these flags too, so their lines are listed last.
DOUBTFUL_FLAGS = ("copy", "number", "punctuation")


def _quoted(text: str) -> str:
    shown = json.dumps(text[:LONGEST_TEXT], ensure_ascii=False)
    return f"{shown}... ({len(text):,} characters)" if len(text) > LONGEST_TEXT else shown


def _percent_encoded(text: str, marks: str) -> str:
    return re.sub(f"[{marks}]", lambda mark: f"%{ord(mark[0]):02X}", text)


def _by_line(raised: pd.DataFrame) -> pd.DataFrame:
    """One row for each line, with all its flags."""
    keys = [column for column in raised if column != "flag"]
    return raised.groupby(keys, sort=False, as_index=False).agg({"flag": ", ".join})


def _annotations(lines: pd.DataFrame, level: str, github: bool) -> Iterator[str]:
    for row in lines.to_dict("records"):
        texts = f"{_quoted(row['source'])} -> {_quoted(row['output'])}"
        line = inert_line(f"{row['file']}:{row['line']}: {level}: {row['flag']}: {texts}")
        if github:  # Its log shows only the message, so that names the place too.
            file = _percent_encoded(inert_line(row["file"]), "%:,")
            place = f"file={file},line={row['line']},title=shortmt"
            line = f"::{level} {place}::{_percent_encoded(line, '%')}"
        yield line


def _count(lines: pd.DataFrame) -> str:
    return plural(len(lines), "line raises", "lines raise")


def _change(row: Any) -> str:
    locale = f"{row.locale}, " if hasattr(row, "locale") else ""
    return f"  {locale}{row.system}: {row.metric} {row.delta:+.3g} against {row.baseline}"


def _ruled_out(row: Any) -> str:
    if not row.detectable:
        return "This metric could not have shown a regression."
    if pd.isna(row.bound):
        return "Every segment changed by just that." if row.delta else "No segment's score changed."
    worst, way = (-row.bound, "fall") if row.better == "higher" else (row.bound, "rise")
    if worst <= 0:
        return f"That rules out any {way}."
    return f"That rules out a {way} of more than {worst:.3g}."


def _tests_text(tests: pd.DataFrame, gate_failed: bool) -> str:
    """The regressions or, if there are none, how large a regression each test rules out."""
    worse = tests[tests["regressed"]]
    if len(worse):
        lines = (
            f"{_change(row)} (corrected p = {row.p_corrected:.2g})" for row in worse.itertuples()
        )
        return "\n".join(["FAILED: short texts got worse.", *map(inert_line, lines)])
    text = "No regression is significant." if gate_failed else "Passed: no regression."
    each = tests.drop_duplicates("locale") if "locale" in tests else tests[:1]
    basis = f"On {int(each['segments'].sum()):,} short segments, with {LEVEL:.0%} confidence:"
    bounds = (inert_line(f"{_change(row)}. {_ruled_out(row)}") for row in tests.itertuples())
    return "\n".join([f"{text} {basis}", *bounds])


def _forbidden_text(lines: pd.DataFrame, gate_failed: bool, github: bool) -> str:
    if lines.empty:
        return f"{'No' if gate_failed else 'Passed: no'} line raises a forbidden flag."
    lines = _by_line(lines)
    cure = "Mend them, or accept them with --accepted FILE --update-accepted."
    head = f"FAILED: {_count(lines)} a forbidden flag."
    return "\n".join([head, *_annotations(lines, "error", github), cure])


def _newly_flagged_text(lines: pd.DataFrame, github: bool) -> str:
    if lines.empty:
        return ""
    lines = _by_line(lines.sort_values("flag", key=lambda f: f.isin(DOUBTFUL_FLAGS), kind="stable"))
    head = f"{_count(lines)} a flag where the baseline does not. --forbid fails on such lines."
    rest = len(lines) - MOST_WARNINGS
    more = [f"And {rest:,} more, which --json lists."] if rest > 0 else []
    return "\n".join([head, *_annotations(lines[:MOST_WARNINGS], "warning", github), *more])


@dataclass(frozen=True)
class GateResult:
    """What a gate found. A table is None if its check was not asked for.

    For a folder of locales, each table starts with the column `locale`.
    """

    tests: pd.DataFrame | None
    """The rows of `comparisons` that were tested, with `p_corrected`, `regressed`, `better`,
    `detectable`, and `bound`: the worst change that the confidence interval allows."""
    forbidden: pd.DataFrame | None
    """The lines that raise a forbidden flag: system, seed, file, line, flag, source and output."""
    newly_flagged: pd.DataFrame | None
    """The other lines that raise a flag where the baseline does not. They fail nothing."""
    not_judged: dict[str, str] = field(default_factory=dict)
    """The locales in which no regression could have been detected, each with the reason."""
    overruled: Sequence[Doubt] = ()
    """The gate's own doubts that were overruled."""

    @property
    def regressions(self) -> pd.DataFrame | None:
        return None if self.tests is None else self.tests[self.tests["regressed"]]

    @property
    def failed(self) -> bool:
        return any(rows is not None and len(rows) for rows in (self.regressions, self.forbidden))

    def as_json(self) -> dict[str, Any]:
        values: dict[str, Any] = {"failed": self.failed}
        for name in ("regressions", "tests", "forbidden", "newly_flagged"):
            if (rows := getattr(self, name)) is not None:
                values[name] = records_of(rows)
        return values | ({"not_judged": self.not_judged} if self.not_judged else {})

    def paragraphs(self, github: bool) -> Iterator[str]:
        """The verdict for a terminal. With `github`, flagged lines become its annotations."""
        if self.tests is not None and self.newly_flagged is not None:
            yield _tests_text(self.tests, self.failed)
            reasons = (f"Not judged, {locale}: {why}" for locale, why in self.not_judged.items())
            yield "\n".join(map(inert_line, reasons))
            yield _newly_flagged_text(self.newly_flagged, github)
        if self.forbidden is not None:
            yield _forbidden_text(self.forbidden, self.failed, github)
