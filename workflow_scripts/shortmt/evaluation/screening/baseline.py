"""Finds a baseline that is broken, so that any system would pass a gate against it.

It needs no list of what tools and servers write. Translations of one source are about as varied
as each other, and use the same signs.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, compress

import numpy as np

from shortmt.evaluation.screening import Side
from shortmt.evaluation.screening.languages import other_language
from shortmt.evaluation.screening.shifts import are_unrelated
from shortmt.formats.doubts import Doubt
from shortmt.statistics.counts import Mask
from shortmt.statistics.texts import RunTexts, ScoredTexts
from shortmt.text.countable import UNSPACED_RUN
from shortmt.text.languages import tag_of

# For each flag, what it says of the baseline, and the share of lines beyond which that is no slip.
FAILURES = {
    "empty": ("is empty", 0.1),
    "garbled": ("has unknown characters", 0.25),
    "copy": ("copies the source", 1 / 3),
}
FEWEST_FAILURES = 3
LONGEST_NAME, MOST_KEPT = 2, 0.8  # In words, and as a share of lines.
RUN = re.compile(r"[a-z\d]+")
FEWEST_LINES = 6
RARE = 0.1  # A sign is lost if it is on fewer lines than this share of the others'.
# Each part of a line, and the share of lines beyond which one text there is no accident.
# Many of a catalogue's messages may start with one translator's word for `cannot`.
PARTS: dict[str, tuple[Callable[[str], str], float]] = {
    "is": (str.strip, 0.1),
    "starts with": (lambda text: text.split()[0], 0.8),
    "ends with": (lambda text: text.split()[-1], 0.8),
}
# Each sign, and the share of lines beyond which the language cannot do without it.
SIGNS = {
    "spaces between words": (re.compile(r"\w\s\w"), 0.25),
    "letters beyond ASCII": (re.compile(r"[^\W\d\0-\x7f]"), 0.1),
}


def _form(text: str) -> str:
    """Line numbers, times and requests' ids differ, but are all one fault."""
    return RUN.sub(lambda run: run[0] if run[0].isalpha() else "0", text.casefold())


def _commonest(texts: Iterable[str]) -> tuple[str, int]:
    return Counter(map(_form, texts)).most_common(1)[0]


def oddities(
    texts: Sequence[str], sources: Sequence[str], others: Sequence[Sequence[str]]
) -> Iterator[str]:
    """Say what sets `texts` apart from every one of `others`, which translate `sources` too."""
    # A source that is asked for many times, or with many numbers, counts once.
    lines = {_form(row[0]): row for row in zip(sources, texts, *others, strict=True)}
    rows = [row for row in lines.values() if all(map(str.strip, row[:2])) and any(row[2:])]
    if not rows:
        return
    asked, own, *theirs = ([t for t in some if t.strip()] for some in zip(*rows, strict=True))
    for said, (part, share) in PARTS.items():
        form, count = _commonest(map(part, own))
        # Sources or translations that are as uniform explain it, whatever their own word is.
        if count >= max(FEWEST_LINES, share * len(own)) and all(
            _commonest(map(part, some))[1] < count / 2 for some in (asked, *filter(None, theirs))
        ):
            example = next(part(text) for text in own if _form(part(text)) == form)
            yield f"{said} `{example[:60]}` or the like on {count:,} of {len(own):,} lines"
    for said, (sign, share) in SIGNS.items():
        # Spaces are a matter of taste in a script that needs none.
        ours, *counts = (
            sum(bool(sign.search(UNSPACED_RUN.sub("·é·", text))) for text in some)
            for some in (own, *theirs)
        )
        if min(counts) >= max(FEWEST_LINES, share * len(own)) and ours < RARE * min(counts):
            yield f"lacks the {said} that other translations have on {min(counts):,} lines"


def _may_be_kept(scored: ScoredTexts) -> Mask:
    """The lines that may be names or loanwords: they are that short, and no system changes them."""
    copies = [scored.raised(run)["copy"].to_numpy() for run in scored.runs]
    return np.asarray(np.all(copies, axis=0) & (scored.lengths <= LONGEST_NAME))


def _faults(scored: ScoredTexts, run: RunTexts, rows: Mask) -> Iterator[str]:
    raised, test_set = scored.raised(run), scored.test_set
    # With a reference, the flag already knows what is rightly kept. No language keeps nearly all.
    if not test_set.references and raised["copy"][rows].mean() < MOST_KEPT:
        raised["copy"] &= ~_may_be_kept(scored)
    raised = raised[rows]
    for flag, (said, most) in FAILURES.items():
        if (count := int(raised[flag].sum())) >= FEWEST_FAILURES and count > most * len(raised):
            yield f"{said} on {count:,} of {len(raised):,} lines that are tested"
    if other := other_language(Side(run.system, run.texts).sample, scored.codes.target):
        yield f"seems to be in {tag_of(other).display_name()}"
    others = test_set.references or [one.texts for one in scored.runs if one.system != run.system]
    for chosen in (rows, np.ones_like(rows)):  # Short lines may be too few to show a fault.
        texts, sources, *theirs = (
            Side("", list(compress(some, chosen))).sample
            for some in (run.texts, test_set.sources, *others)
        )
        yield from oddities(texts, sources, theirs)
    if are_unrelated(run.texts, test_set.sources):
        yield "does not seem to translate the source, as the lengths of their lines are unrelated"


def of_baseline(scored: ScoredTexts, rows: Mask) -> Iterator[Doubt]:
    """`rows` are the lines on which the systems are compared."""
    name = scored.pair.baseline.name
    faults = (_faults(scored, run, rows) for run in scored.runs if run.system == name)
    if fault := next(chain.from_iterable(faults), None):
        yield Doubt(
            "baseline",
            f"The baseline, {name}, {fault}, so a bad system could pass. Put a working system's "
            "output first.",
        )
