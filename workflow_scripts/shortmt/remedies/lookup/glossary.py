"""Holds a system to a glossary: a term that it translates otherwise is masked, and filled in."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from shortmt.progress import warn
from shortmt.remedies.lookup.terms import Terms, folded
from shortmt.remedies.protect.masking import Broken, Message
from shortmt.systems.translator import Segment, Translator
from shortmt.text import casing, messages
from shortmt.text.languages import Languages

STAND_INS = (("Y", 1), ("", 201))  # They differ from those of `protect`, which may come after.


def _wording(segment: Segment) -> str:
    """The text of every branch, with a mark for each placeholder."""
    return "\n".join(messages.readings(segment.text, segment.syntax, " \0 "))


class Glossary:
    def __init__(self, pairs: Iterable[tuple[str, str]], languages: Languages) -> None:
        self._language, self._terms = languages.target, Terms(pairs, languages.source)

    def _missing(self, segment: Segment, output: str) -> set[str]:
        """The segment's terms that have no translation in `output`, even as part of a word."""
        wording = folded("\n".join(messages.readings(output, segment.syntax)))
        return {
            term
            for term in self._terms.used_in(_wording(segment))
            if not any(folded(one) in wording for one in self._terms.translations[term])
        }

    def _message(self, one: Segment, terms: set[str], style: tuple[str, int]) -> Message:
        def written(found: str) -> str:
            text = self._terms.translations[self._terms.term_of(found)][0]
            is_shouted = casing.is_shouted(one.text, one.syntax)
            return casing.capitals(text, "", self._language) if is_shouted else text

        pattern = self._terms.pattern(terms, _wording(one))
        return Message(one.text, one.syntax, style, pattern, written)

    def translations(self, segments: Sequence[Segment], inner: Translator) -> list[str]:
        outputs = dict(zip(segments, inner.translations(segments), strict=True))
        answered = (one for one in segments if self._terms.translations and outputs[one])
        left = {one: terms for one in answered if (terms := self._missing(one, outputs[one]))}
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
                f"`lookup` leaves {len(left):,} translation(s) empty, first that of "
                f"{next(iter(left)).text[:80]!r}, because the system lost the glossary's term on "
                "every try. Add the whole text to a memory."
            )
        return ["" if one in left else outputs[one] for one in segments]
