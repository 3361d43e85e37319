"""The remedy `protect`: hides what a model would damage behind stand-ins, and puts it back."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any, ClassVar

import regex

from shortmt.progress import warn
from shortmt.remedies.base import Remedy, translated
from shortmt.remedies.masking import IN_PIECES, MODIFIER, STAND_INS, Broken, Message
from shortmt.sections import Section
from shortmt.systems.translator import Segment, Translator
from shortmt.systems.vocabulary import alphabet, characters_of
from shortmt.text import casing
from shortmt.text.cleaning import one_line
from shortmt.text.languages import UNSPACED, codes_of
from shortmt.text.messages import faults

# Some scripts put no space between a literal and the next word, which must not become part of it.
_OTHERS = rf"{UNSPACED}\p{{Hangul}}"
_W = rf"[^\W{_OTHERS}]"
LITERALS = (
    r"(?<!`)`++[^`\n]++(?<!\s)`+",  # Not what lies between the backticks of `a' and `b'.
    rf"(?<!{_W})(?:[a-z]+://|www\.)[^\s<>\"，。、；：！？（）{_OTHERS}]*(?:{_W}|/)",
    rf"(?<!{_W}|[.+-])(?:{_W}|[.+-])+@(?:{_W}|-)+(?:\.(?:{_W}|-)+)+",
    rf"(?<!{_W}|[/.])(?:~|\.\.?)?/(?:{_W}|[.-])+(?:/(?:{_W}|[.-])*{_W})+/?",
    rf"(?<!{_W})[A-Za-z\d]+(?:_[A-Za-z\d]+)+(?!{_W})",
    rf"(?<!{_W}|-)--[a-z](?:{_W}|-)+",
    r"(?<![^\s(\['\"])-[A-Za-z](?![\w-])",
    rf"(?<!{_W})(?:{MODIFIER}\+)+(?:{_W}+|\S)",
)


def fragile_pattern(
    texts: Iterable[str], model: Translator, literals: bool
) -> regex.Pattern[str] | None:
    """Matches literals, and the characters of `texts` that the model cannot read or write back.

    A letter takes its whole word with it, since half a name cannot be translated.
    """
    characters, choices = characters_of(map(one_line, texts)), list(LITERALS if literals else ())
    signs = [one for one in characters if not one.isalpha()]
    lost = {*model.lacking(characters, "source"), *model.lacking(signs, "target")}
    if letters := regex.escape("".join(sorted(filter(str.isalpha, lost)))):
        # The script keeps one unknown character from taking a whole Chinese sentence with it.
        word = r"[\p{Latin}\p{Greek}\p{Cyrillic}\p{M}]*"
        choices.append(rf"{word}(?:[{letters}]{word})+")
    if others := regex.escape("".join(sorted(one for one in lost if not one.isalpha()))):
        # A stand-in for the apostrophe of `don’t` would break the word.
        choices.append(rf"(?!(?<=\p{{L}})['’]\p{{L}})[{others}]+")
    return regex.compile("|".join(choices)) if choices else None


def _starts_with_piece(word: str, pieces: set[str], shortest: int) -> bool:
    return any(word[:end] in pieces for end in range(shortest, len(word) + 1))


def _mended(word: str, capitals: list[str], pieces: set[str], source: str) -> str:
    """The vocabulary must know no start of the word, but a long start with the lost letter."""
    small = word.lower()
    if small not in source and not _starts_with_piece(small, pieces, 3):
        for capital in capitals:
            if _starts_with_piece(capital.lower() + small, pieces, 5):
                return capital + (word if word.isupper() else word[0].lower() + word[1:])
    return word


def with_lost_initials(outputs: dict[Segment, str], model: Translator) -> dict[Segment, str]:
    """Put back a capital that a model cannot write: t5-small has no Ä, and writes `nderungen`.

    This needs only the vocabulary, whereas the search `Respelled` asks the model itself.
    """
    letters = alphabet(codes_of(model.pair).target)
    if not (capitals := model.lacking(list(filter(str.isupper, letters)), "target")):
        return outputs
    pieces = {piece.lower() for piece in model.word_starts()}
    mend = partial(_mended, capitals=capitals, pieces=pieces)
    return {
        one: casing.recased(text, one.syntax, partial(mend, source=one.text.lower()))
        for one, text in outputs.items()
    }


class Protecting(Section):
    """The remedy `protect`."""

    literals: bool = True
    """Also protect addresses, paths, identifiers, a command's options and text in backticks."""


class Protect(Remedy):
    version = 2
    keeps_order = True
    systems: ClassVar[dict[str, dict[str, Any]]] = {"protect": {"protect": True}}

    protect: bool = False
    """Mask placeholders, markup and characters that the model lacks, and put them back."""
    settings: Protecting = Protecting()
    """The remedy `protect`."""

    def translations(self, segments: Sequence[Segment], inner: Translator) -> list[str]:
        """Try one way after another until the codes come back whole, or else give no text."""
        fragile = fragile_pattern((one.text for one in segments), inner, self.settings.literals)
        done, outputs = dict[Segment, str](), dict[Segment, str]()
        terse = dict[Segment, str]()  # Answers that may have lost words, and may be right.
        left = list(dict.fromkeys(segments))
        for style in (*STAND_INS, None, IN_PIECES):
            if style == IN_PIECES:  # Pieces are worse than a whole answer that is only in doubt.
                done = terse | done
                left = pieced = [one for one in left if one not in done]
            messages = {one: Message(one.text, one.syntax, style, fragile) for one in left}
            lines = {one: list(map(one.saying, its.sources)) for one, its in messages.items()}
            outputs |= translated([t for t in chain(*lines.values()) if t not in outputs], inner)
            for one, message in messages.items():
                with suppress(Broken):
                    text = message.translation({line.text: outputs[line] for line in lines[one]})
                    # A copy loses nothing, but is no better than what is at hand or still to come.
                    is_idle = text == one.text and (one in terse or not style)
                    if not is_idle and not faults(one.text, text, one.syntax):
                        (terse if message.is_in_doubt else done).setdefault(one, text)
            # A spare candidate is not worth a second try.
            left = [one for one in left if one not in done and not one.is_spare]
        if pieced := [one for one in pieced if one in done]:
            warn(
                f"`protect` got no sound translation of {len(pieced):,} string(s) as a whole, and "
                "has translated their pieces in the source's order. The first is "
                f"{pieced[0].text[:80]!r}."
            )
        # An empty answer is the system's own failure, and has been reported as such.
        if left := [one for one in left if all(map(outputs.get, lines[one]))]:
            warn(
                f"`protect` got no sound translation of {len(left):,} string(s), and leaves them "
                f"empty. The first is {left[0].text[:80]!r}."
            )
        done = with_lost_initials(done, inner)
        return [done.get(one, "") for one in segments]

    def presented(
        self, pairs: Iterable[tuple[str, str]], model: Translator
    ) -> Iterator[tuple[str, str]]:
        """A pair whose sides differ in their codes comes back empty: it would teach losing them."""
        pairs = list(pairs)
        fragile = fragile_pattern((source for source, _ in pairs), model, self.settings.literals)
        for pair in pairs:
            theirs, ours = (Message(text, "", STAND_INS[0], fragile).lines for text in pair)
            masked = "", ""
            with suppress(Broken):
                if len(theirs) == len(ours) == 1:
                    masked = theirs[0].source, ours[0].masked_like(theirs[0])
            yield masked
