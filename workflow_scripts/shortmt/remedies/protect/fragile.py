"""Finds the text that must pass through a model unchanged, although it is no placeholder."""

from collections.abc import Iterable

import regex

from shortmt.backends.translator import Translator
from shortmt.backends.vocabulary import characters_of

LITERALS = (
    r"`+[^`\n]+`+",
    r"\b(?:[a-z]+://|www\.)[^\s<>\"]*[\w/]",
    r"\b[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
    r"(?<![\w/.])(?:~|\.\.?)?/[\w.-]+(?:/[\w.-]*\w)+/?",
    r"\b[A-Za-z\d]+(?:_[A-Za-z\d]+)+\b",
    r"(?<![\w-])--[a-z][\w-]+",
)


def fragile_pattern(
    texts: Iterable[str], model: Translator, literals: bool
) -> "regex.Pattern[str] | None":
    """Matches literals, and the characters of `texts` that the model cannot read or write back.

    A letter takes its whole word with it, since half a name cannot be translated.
    """
    characters, choices = characters_of(texts), list(LITERALS) * literals
    signs = [one for one in characters if not one.isalpha()]
    lost = {*model.lacking(characters, "source"), *model.lacking(signs, "target")}
    if letters := regex.escape("".join(sorted(filter(str.isalpha, lost)))):
        # The script keeps one unknown character from taking a whole Chinese sentence with it.
        word = r"[\p{Latin}\p{Greek}\p{Cyrillic}\p{M}]*"
        choices.append(rf"{word}(?:[{letters}]{word})+")
    if others := regex.escape("".join(sorted(one for one in lost if not one.isalpha()))):
        choices.append(f"[{others}]+")
    return regex.compile("|".join(choices)) if choices else None
