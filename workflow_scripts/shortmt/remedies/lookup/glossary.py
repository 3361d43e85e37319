"""Holds a system to a glossary: a term that it translates otherwise is masked, and filled in."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import regex

from shortmt import messages
from shortmt.backends.translator import Segment, Translator
from shortmt.formats.text import clean
from shortmt.messages import casing
from shortmt.progress import warn
from shortmt.remedies.protect.fragile import LITERALS
from shortmt.remedies.protect.masking import Broken, Message
from shortmt.study.languages import Languages

STAND_INS = (("Y", 1), ("", 201))  # They differ from those of `protect`, which may come after.
FILE_NAME = r"\b[A-Za-z\d-]+(?:\.[A-Za-z][A-Za-z\d]+)+\b"
IN_A_WORD = r"[^\W\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"


def _folded(text: str) -> str:
    """As a search that ignores case sees it, for which Turkish İ and ı are forms of i."""
    return text.casefold().replace("ı", "i").replace("i\u0307", "i")


def _pattern_of(terms: Iterable[str]) -> "regex.Pattern[str]":
    """Matches whole words in any case, and the longest term where several begin.

    A word in an address, a path or a file's name is no term.
    """
    whole = rf"(?<!{IN_A_WORD}(?={IN_A_WORD}))\L<terms>(?!(?<={IN_A_WORD}){IN_A_WORD})"
    passed = f"(?:{'|'.join((*LITERALS, FILE_NAME))})(*SKIP)(*FAIL)"
    return regex.compile(f"{passed}|{whole}", regex.IGNORECASE | regex.FULLCASE, terms=list(terms))


class Glossary:
    def __init__(self, pairs: Iterable[tuple[str, str]], languages: Languages) -> None:
        self._language, self._terms, terms = languages.target, dict[str, str](), []
        for term, translation in pairs:
            terms.append(clean(term))
            self._terms.setdefault(_folded(terms[-1]), clean(translation))
        self._pattern = _pattern_of(terms)

    def _translation(self, term: str) -> str:
        return self._terms[_folded(term)]

    def _missing(self, segment: Segment, output: str) -> set[str]:
        """The segment's terms whose translations are not in `output`, even as part of a word."""
        used = self._pattern.findall(messages.plain(segment.text, segment.syntax, " \0 "))
        wording = _folded(messages.plain(output, segment.syntax))
        return {term for term in used if _folded(self._translation(term)) not in wording}

    def _message(self, one: Segment, terms: set[str], style: tuple[str, int]) -> Message:
        return Message(one.text, one.syntax, style, _pattern_of(terms), self._translation)

    def translations(self, segments: Sequence[Segment], inner: Translator) -> list[str]:
        outputs = dict(zip(segments, inner.translations(segments), strict=True))
        left = {
            one: t for one in segments if self._terms and (t := self._missing(one, outputs[one]))
        }
        for style in STAND_INS:
            masked = {one: self._message(one, terms, style) for one, terms in left.items()}
            lines = [one.saying(text) for one, its in masked.items() for text in its.sources]
            found = dict(zip(lines, inner.translations(lines), strict=True))
            for one, its in masked.items():
                with suppress(Broken):
                    text = its.translation({t: found[one.saying(t)] for t in its.sources})
                    if one.text[:1].isupper():
                        text = casing.with_initial(text, self._language, capital=True)
                    outputs[one] = text
                    del left[one]
        if left:
            warn(
                f"`lookup` could not put the glossary's terms into {len(left):,} translation(s), "
                f"first that of {next(iter(left)).text[:80]!r}."
            )
        return [outputs[one] for one in segments]
