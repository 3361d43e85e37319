"""Names the characters that a model's vocabulary lacks, which it would lose in silence."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from shortmt.text.languages import codes_of, script_of, tag_of

if TYPE_CHECKING:
    from shortmt.systems.translator import Translator

MOST_NAMED = 20
FEWEST_NAMES = 3  # A letter that is in fewer of CLDR's names may be a foreign one.


def characters_of(texts: Iterable[str]) -> list[str]:
    """The characters of `texts` other than white space, the commonest first."""
    counts = Counter(character for text in texts for character in text)
    return [character for character, _ in counts.most_common() if not character.isspace()]


def word_starts(symbols: Iterable[str]) -> list[str]:
    """The SentencePiece `symbols` that begin a word, without their mark."""
    return [one[1:] for one in symbols if one.startswith("▁")]


@cache
def alphabet(language: str) -> list[str]:
    """A language's letters, small and capital, as far as CLDR's names in that language show them.

    Babel leaves out CLDR's own lists of letters. The result is empty for a language it lacks.
    """
    from babel import Locale, UnknownLocaleError

    try:
        locale = Locale.parse(f"{tag_of(language).language}_{script_of(language)}")
    except (UnknownLocaleError, ValueError):
        return []
    counts: Counter[str] = Counter()
    is_latin = script_of(language) == "Latn"
    for kind in ("languages", "territories", "scripts", "currencies"):
        english = getattr(Locale("en"), kind)
        for key, name in getattr(locale, kind).items():
            # The ç of Curaçao is in the English name too, which shows it to be a foreign letter.
            abroad = english.get(key, "").lower()
            letters = {c for c in name.lower() if c.isalpha() and (is_latin or not c.isascii())}
            counts.update(c for c in letters if c.isascii() or c not in abroad)
    small = sorted((c for c in counts if counts[c] >= FEWEST_NAMES), key=lambda c: (-counts[c], c))
    both = (form for letter in small for form in (letter, letter.upper()) if len(form) == 1)
    return list(dict.fromkeys(both))


def unwritable(model: "Translator") -> list[str]:
    """The letters of the target language that the model's vocabulary lacks."""
    return model.lacking(alphabet(codes_of(model.pair).target), "target")


def listed(characters: Sequence[str]) -> str:
    named = (c if c.isprintable() else f"U+{ord(c):04X}" for c in characters[:MOST_NAMED])
    more = len(characters) - MOST_NAMED
    return " ".join(named) + (f" and {more:,} more" if more > 0 else "")


def warnings(
    model: str, sources: Sequence[str], lost: Sequence[str], unwritable: Sequence[str]
) -> Iterator[str]:
    """Describe the characters of `sources` that are `lost`, and those that cannot be written."""
    if lost:
        lacking = set(lost)
        hit = sum(not lacking.isdisjoint(source) for source in sources)
        yield (
            f"The vocabulary of {model} lacks these characters, which are in {hit:,} of "
            f"{len(sources):,} strings and will be lost: {listed(lost)}"
        )
    if unwritable:
        yield (
            f"The vocabulary of {model} lacks these characters of the target language, so its "
            f"own outputs will lack them too: {listed(unwritable)}"
        )
