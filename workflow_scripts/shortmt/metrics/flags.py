"""Failures that show without a reference. Each flag looks at a source and its translation."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from shortmt.metrics.base import Batch, Metric
from shortmt.metrics.chatter import chats, has_template, speaks
from shortmt.metrics.numbers import loses_a_number
from shortmt.metrics.sums import Statistic, mean_of
from shortmt.metrics.unrelated import is_unrelated
from shortmt.text import messages, scripts
from shortmt.text.cleaning import visible
from shortmt.text.endings import changes_the_ending
from shortmt.text.languages import fits
from shortmt.text.locales import shared_names
from shortmt.text.tokens import IN_A_BATCH

ADDRESS = re.compile(r"(?:https?://|www\.)\S+|(?<!\S)\S[^\s@]*+@\S+\.\w+")
IN_WORD_LOOP = re.compile(r"([^\W\d_]{2,12}?)\1{4,}|([^\W\d_])\2{11,}")
DIGIT = re.compile(r"\d")
SIGN_FIRST = re.compile(r"%\d+(?![\d$])")  # A percentage in Turkish, or an argument in Qt.
# What Marian, fairseq, BERT, SentencePiece and a byte-level decoder write for an unknown piece.
UNKNOWN_PIECE = re.compile(r"<unk>|<UNK>|&lt;unk&gt;|\[UNK\]|@@unknown@@|<0x[0-9A-F]{2}>|⁇|\ufffd")
A_VALUE = "xxxx"  # What a placeholder adds to a length.


class Context(NamedTuple):
    """What is known of a pair of texts. Every flag works without it, but less exactly."""

    syntax: str = ""
    """The catalogue's format flags, such as `c-format`."""
    source_locale: str = ""
    target_locale: str = ""
    references: tuple[str, ...] = ()


UNKNOWN = Context()


def _words_of(wording: str) -> list[str]:
    """Leave out URLs and email addresses, which a translation should copy unchanged."""
    if "@" in wording or "://" in wording or "www." in wording:
        wording = ADDRESS.sub(" ", wording)
    return scripts.words(visible(wording).casefold())


@lru_cache(16)  # Several flags need the same text's words.
def _words(text: str, syntax: str) -> list[list[str]]:
    """The words of each branch of a plural, the default first. Most texts have one branch."""
    return list(map(_words_of, messages.readings(text, syntax)))


@lru_cache(16)
def _is_blank(text: str) -> bool:
    return not (text[:1].isalnum() or visible(text).strip())


def empty(source: str, output: str, context: Context = UNKNOWN) -> bool:
    return _is_blank(output) and not _is_blank(source)


def invented(source: str, output: str, context: Context = UNKNOWN) -> bool:
    return _is_blank(source) and not _is_blank(output)


def _repeats_needed(phrase: list[str]) -> int:
    """How often a phrase must follow itself. A letter of kana or Thai is less than a word."""
    words = sum(1 / 3 if scripts.UNSPACED_SOUND.match(word) else 1 for word in phrase)
    return 1 if words >= 6 else 2 if words > 0.9 else 5


def _periods(words: list[str]) -> set[int]:
    """The lengths that a repeated phrase could have: those after which two words come again."""
    pairs = list(pairwise(words))
    if len(set(pairs)) == len(pairs):
        return set()
    longest, found = min(len(words) // 2, 40), set[int]()
    places: dict[tuple[str, str], list[int]] = {}
    for at, pair in enumerate(pairs):
        if earlier := places.setdefault(pair, []):
            found.update(at - one for one in earlier[-longest:] if at - one <= longest)
        earlier.append(at)
    return found


@lru_cache(1 << 14)
def _loops_inside(word: str) -> bool:
    """Such a loop repeats eight letters at least."""
    return len(word) - len(set(word)) >= 8 and bool(IN_WORD_LOOP.search(word))


def _loops(words: list[str]) -> bool:
    """Whether a phrase occurs three times in a row, or twice if it has six words or more."""
    for period in _periods(words) if len(set(words)) < len(words) - 1 else ():
        run = 0
        for end, (word, later) in enumerate(zip(words, words[period:], strict=False), 1):
            run = run + 1 if word == later else 0
            if run >= period and run >= period * _repeats_needed(words[end - period : end]):
                return True
    return any(_loops_inside(word) for word in words if len(word) > 8)


def repetition(source: str, output: str, context: Context = UNKNOWN) -> bool:
    syntax = context.syntax
    return any(map(_loops, _words(output, syntax))) and not any(map(_loops, _words(source, syntax)))


@lru_cache(16)
def _size(text: str, syntax: str) -> float:
    return max(map(scripts.size, messages.readings(text, syntax, A_VALUE)))


def runaway(source: str, output: str, context: Context = UNKNOWN) -> bool:
    is_long = _size(output, context.syntax) > 2 * _size(source, context.syntax) + 15
    return is_long and not _is_blank(source)


def _has_the_same_words(source: str, output: str, context: Context) -> bool:
    return _words(source, context.syntax)[0] == _words(output, context.syntax)[0]


def copy(source: str, output: str, context: Context = UNKNOWN) -> bool:
    """Whether the output has the source's words, although no reference has them."""
    if not _has_the_same_words(source, output, context):
        return False
    words = _words(source, context.syntax)[0]
    locales = context.source_locale, context.target_locale
    if all(locales) and fits(*locales) and not context.references:
        return False  # British English rightly copies most of American English.
    has_wording = any(
        not DIGIT.search(word) and (len(word) > 1 or not word.isascii()) for word in words
    )
    if not has_wording or any(words == _words(t, context.syntax)[0] for t in context.references):
        return False
    if context.references or not all(locales):
        return True
    # Without a reference, CLDR can vouch for `April` or `Esperanto`.
    return " ".join(words) not in shared_names(*locales)


def number(source: str, output: str, context: Context = UNKNOWN) -> bool:
    if not DIGIT.search(source) or _is_blank(output):
        return False
    output = SIGN_FIRST.sub(lambda found: found[0] if found[0] in source else found[0][1:], output)
    wanted, given = (messages.plain(text, context.syntax, " … ") for text in (source, output))
    if "plural" in context.syntax and given.count("…") > wanted.count("…"):
        given = given.replace("…", "1")  # `1 file` may become `%d файл`.
    return loses_a_number(wanted, given, context.source_locale, context.target_locale)


def placeholder(source: str, output: str, context: Context = UNKNOWN) -> bool:
    """Whether the output loses, changes or adds a placeholder, or breaks the message's syntax."""
    if _is_blank(source) or _is_blank(output):
        return False
    return messages.breaks(source, output, context.syntax)


@lru_cache(16)
def _wording(text: str, syntax: str) -> str:
    return visible(messages.plain(text, syntax, "0")).strip()


def _only_the_output(
    shows: Callable[[str, str], bool], source: str, output: str, context: Context
) -> bool:
    """Whether the output shows a sign of failure that no reference shows too."""
    if _is_blank(source) or _is_blank(output):
        return False
    wording = _wording(source, context.syntax)
    return shows(wording, _wording(output, context.syntax)) and not any(
        shows(wording, _wording(text, context.syntax)) for text in context.references
    )


def unrelated(source: str, output: str, context: Context = UNKNOWN) -> bool:
    """Whether the output has text that plainly does not come from the source."""
    return _only_the_output(is_unrelated, source, output, context)


def garbled(source: str, output: str, context: Context = UNKNOWN) -> bool:
    """Whether the output has a sign that stands for a character which the model cannot write."""
    signs = UNKNOWN_PIECE.findall(output)
    return bool(signs) and any(sign not in source for sign in signs)


def punctuation(source: str, output: str, context: Context = UNKNOWN) -> bool:
    locales = context.source_locale, context.target_locale
    return changes_the_ending(source, output, context.syntax, locales, context.references)


def _is_chat(sign: Callable[..., bool], source: str, output: str, context: Context) -> bool:
    shows = partial(sign, locales=(context.source_locale, context.target_locale))
    return has_template(source, output) or _only_the_output(shows, source, output, context)


def chatter(source: str, output: str, context: Context = UNKNOWN) -> bool:
    """Whether the output answers, explains, refuses, or offers several translations."""
    return _is_chat(chats, source, output, context)


def talks(source: str, output: str, context: Context = UNKNOWN) -> bool:
    """The part of `chatter` that is sure enough to discard a chat model's answer."""
    return _is_chat(speaks, source, output, context)


FLAGS: dict[str, Callable[..., bool]] = {
    flag.__name__: flag
    for flag in (
        *(empty, invented, repetition, runaway, copy, number, placeholder),
        *(unrelated, garbled, punctuation, chatter),
    )
}


def flags_of(source: str, output: str, context: Context = UNKNOWN) -> dict[str, int]:
    raised = _flags(source, output, context[:3], context.references)
    return dict(zip(FLAGS, map(int, raised), strict=True))


# What must hold, whatever the references, for each flag to be raised. As a rule that is the flag
# itself, since a reference can only excuse an output.
_SIGNS = FLAGS | {"copy": _has_the_same_words}
_context = lru_cache(16)(Context)


@lru_cache(IN_A_BATCH)  # A diagnosis scores each output again, against the first reference alone.
def _signs(source: str, output: str, known: tuple[str, str, str]) -> tuple[bool, ...]:
    context = _context(*known)
    return tuple([sign(source, output, context) for sign in _SIGNS.values()])


def _flags(
    source: str, output: str, known: tuple[str, str, str], references: Sequence[str]
) -> Sequence[bool]:
    """`known` is the context without its references."""
    shown = _signs(source, output, known)
    if True not in shown:
        return shown
    both, context = zip(shown, FLAGS.values(), strict=True), Context(*known, tuple(references))
    return [is_shown and flag(source, output, context) for is_shown, flag in both]


class Flags(Metric):
    """The percentage of segments that raise each flag."""

    better = "lower"
    always = True
    needs_reference = False
    counts = tuple(FLAGS)

    def count(self, batch: Batch) -> Mapping[str, Any]:
        known = {syntax: (syntax, *batch.locales) for syntax in set(batch.syntaxes)}
        columns = batch.sources, batch.outputs, map(known.__getitem__, batch.syntaxes)
        found = chain.from_iterable(map(_flags, *columns, batch.references))
        raised = np.frombuffer(bytes(found), np.uint8).astype(np.int64)
        return dict(zip(FLAGS, raised.reshape(-1, len(FLAGS)).T, strict=True))

    def statistics(self) -> dict[str, Statistic]:
        return {f"{flag}_rate": mean_of(flag, 100) for flag in FLAGS}
