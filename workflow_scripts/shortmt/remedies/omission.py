"""Tells when an output has lost words, so that no remedy prefers it to a whole one."""

from collections import Counter
from collections.abc import Sequence

import regex

from shortmt.systems.translator import Segment
from shortmt.text import messages, scripts

# English words that a translation may lack although it keeps the rest, as of `%s's` and `2 x 3`.
DISPENSABLE = frozenset(["a", "an", "the", "s", "x"])
# Between two values a space can say these, as in a date at a time, or where there is no copula.
LINKS = frozenset(["at", "on", "is", "are"])
# The words beside these cannot imply them, as `version` implies `number`.
DECISIVE = frozenset(["from", "to", "not", "no", "or", "without", "before", "after", "until"])
SYMBOL = regex.compile(r"[\p{S}#%&§〜]")
JOINER = regex.compile(r"[\p{Pd}/／,，、:：(（・]")  # These say something only between two values.
WORDS_IN_A_SIGN = 2  # As in `1/2` for `1 out of 2`, and `1–2` for `from 1 to 2`.
SLACK = 10  # Letters added to both lengths, since the ratio of two short texts says little.
SHORTEST = 0.4


def _words(wording: str) -> Counter[str]:
    """Numbers and stand-ins are left out."""
    return Counter(w for w in scripts.words(wording.casefold()) if not any(map(str.isdigit, w)))


def _is_too_short(theirs: Counter[str], ours: Counter[str]) -> bool:
    wanted, given = (scripts.size("".join(words.elements())) + SLACK for words in (theirs, ours))
    return given < SHORTEST * wanted


def omits_wording(source: str, output: str) -> bool:
    """Whether `output` is `source` with words struck out, or far too short. Neither has codes."""
    theirs, ours = _words(source), _words(output)
    is_struck_out = ours < theirs and not DISPENSABLE.issuperset(theirs - ours)
    return is_struck_out or _is_too_short(theirs, ours)


def may_be_terse(source: str, gaps: Sequence[str]) -> bool:
    """Whether an output that omits wording can still be right, as `%d/%d` is for `%d of %d`.

    `gaps` is the output's wording before, between and after its codes.
    """
    output, between = " ".join(gaps), gaps[1:-1]
    theirs, ours = _words(source), _words(output)
    signs = Counter(SYMBOL.findall(output) + JOINER.findall("".join(between))) - Counter(source)
    free = DISPENSABLE | LINKS if between else DISPENSABLE
    lost = [word for word in (theirs - ours).elements() if word not in free]
    implied = min(ours.total(), sum(word not in DECISIVE for word in lost))
    is_said = len(lost) <= implied + WORDS_IN_A_SIGN * signs.total()
    return is_said and not _is_too_short(theirs, ours)


def omits(segment: Segment, output: str) -> bool:
    return omits_wording(*(messages.plain(text, segment.syntax) for text in (segment.text, output)))
