"""Names the characters that a model's vocabulary lacks, which it would lose in silence."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Literal

from shortmt.text.languages import codes_of, script_of, tag_of

if TYPE_CHECKING:
    from babel import Locale

Side = Literal["source", "target"]
MOST_NAMED = 20
FEWEST_NAMES = 3  # A letter that is in fewer of CLDR's names may be a foreign one.


def characters_of(texts: Iterable[str]) -> list[str]:
    """The characters of `texts` other than white space, the commonest first."""
    counts = Counter(character for text in texts for character in text)
    return [character for character, _ in counts.most_common() if not character.isspace()]


def made_unknown(
    characters: Iterable[str], split: Iterable[Sequence[int]], unknown: int | None
) -> list[str]:
    """Those of the `characters` whose token ids, in `split`, hold that of the unknown token."""
    return [one for one, numbers in zip(characters, split, strict=True) if unknown in numbers]


def _locale(language: str) -> "Locale | None":
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(f"{tag_of(language).language}_{script_of(language)}")
    except (UnknownLocaleError, ValueError):
        return None


def some_names(language: str, count: int) -> list[str]:
    """Short texts in a language, or else in English: CLDR's longest names of currencies."""
    locale = _locale(language) or _locale("en")
    assert locale
    return sorted(locale.currencies.values(), key=len)[-count:]


@cache
def alphabet(language: str) -> list[str]:
    """A language's letters, small and capital, as far as CLDR's names in that language show them.

    Babel leaves out CLDR's own lists of letters. The result is empty for a language it lacks.
    """
    from babel import Locale

    if not (locale := _locale(language)):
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


def listed(characters: Sequence[str]) -> str:
    named = (c if c.isprintable() else f"U+{ord(c):04X}" for c in characters[:MOST_NAMED])
    more = len(characters) - MOST_NAMED
    return " ".join(named) + (f" and {more:,} more" if more > 0 else "")


class HasVocabulary(ABC):
    """What a system or a model knows of its vocabulary. By default, it knows of no gap."""

    pair: str
    name = ""
    """What its warnings of a gap call it. With no name, it gives none."""

    @abstractmethod
    def warn(self, message: str) -> None: ...

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        """Those of the `characters` that one side's vocabulary cannot spell."""
        return []

    def word_starts(self) -> list[str]:
        """The target vocabulary's subwords that begin a word, without any mark."""
        return []

    @cached_property
    def unwritable(self) -> list[str]:
        """The letters of the target language that the vocabulary lacks."""
        return self.lacking(alphabet(codes_of(self.pair).target), "target")

    def name_lost_characters(self, sources: Sequence[str]) -> None:
        if self.name and (lost := self.lacking(characters_of(sources), "source")):
            lacking = set(lost)
            hit = sum(not lacking.isdisjoint(source) for source in sources)
            self.warn(
                f"The vocabulary of {self.name} lacks these characters, which are in {hit:,} of "
                f"{len(sources):,} strings and will be lost: {listed(lost)}"
            )

    def name_unwritable_letters(self) -> None:
        """For outputs that are scored, since only a text for use gets those letters back."""
        if self.name and self.unwritable:
            self.warn(
                f"The vocabulary of {self.name} lacks these characters of the target language, so "
                f"its own outputs will lack them too: {listed(self.unwritable)}"
            )
