"""Finds the text that must pass through a model unchanged, although it is no placeholder."""

from collections.abc import Iterable

import regex

from shortmt.remedies.protect.spaces import MODIFIER
from shortmt.systems.translator import Translator
from shortmt.systems.vocabulary import characters_of
from shortmt.text.cleaning import one_line
from shortmt.text.scripts import UNSPACED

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
) -> "regex.Pattern[str] | None":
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
