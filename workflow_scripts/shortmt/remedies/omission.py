"""Tells when an output has lost words, so that no remedy prefers it to a whole one."""

from collections import Counter

from shortmt import messages
from shortmt.backends.translator import Segment
from shortmt.metrics import scripts

# English words that a translation may lack although it keeps the rest, as of `%s's` and `2 x 3`.
DISPENSABLE = frozenset(["a", "an", "the", "s", "x"])
SLACK = 10  # Letters added to both lengths, since the ratio of two short texts says little.
SHORTEST = 0.4


def _words(wording: str) -> Counter[str]:
    """Numbers and stand-ins are left out."""
    return Counter(w for w in scripts.words(wording.casefold()) if not any(map(str.isdigit, w)))


def omits_wording(source: str, output: str) -> bool:
    """Whether `output` is `source` with words struck out, or far too short. Neither has codes."""
    theirs, ours = _words(source), _words(output)
    wanted, given = (scripts.size("".join(words.elements())) + SLACK for words in (theirs, ours))
    is_struck_out = ours < theirs and not DISPENSABLE.issuperset(theirs - ours)
    return is_struck_out or given < SHORTEST * wanted


def omits(segment: Segment, output: str) -> bool:
    return omits_wording(*(messages.plain(text, segment.syntax) for text in (segment.text, output)))
