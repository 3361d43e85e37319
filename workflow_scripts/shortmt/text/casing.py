"""Truecasing and recasing.

Only a segment's first letter is ever changed. sacremoses' own pass recases every word, which
cannot be undone: German `Sie` and `sie` would become one word.
"""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from functools import cache, lru_cache
from typing import Any


@cache
def _truecaser() -> Any:
    from sacremoses import MosesTruecaser

    return MosesTruecaser()


@lru_cache(1 << 18)
def _role(word: str) -> str:
    """Classify a token as sacremoses' truecaser does: `skipped`, `end`, `word` or `other`."""
    rules = _truecaser()
    if re.search(r"<\S[^>]*>", word) or word in rules.DELAYED_SENT_START:
        return "skipped"
    if word in rules.SENT_END:
        return "end"
    return "word" if rules.SKIP_LETTERS_REGEX.search(word) else "other"


def count_forms(segments: Iterable[Sequence[str]]) -> Counter[str]:
    """Count each cased form, except where a capital may be due to the start of a sentence.

    These are the forms to which sacremoses' `learn_truecase_weights` gives full weight.
    """
    forms = []
    for words in segments:
        at_start = True
        for word, role in zip(words, map(_role, words), strict=True):
            if role == "word" and (not at_start or word[0].islower()):
                forms.append(word)
            if role != "skipped":
                at_start = role == "end" and not at_start
    return Counter(forms)


def _lowered(word: str) -> str:
    return word[:1].lower() + word[1:]


def _raised(word: str) -> str:
    return word[:1].upper() + word[1:]


def usually_lower(forms: Counter[str]) -> set[str]:
    """The words that are more often written with a small first letter than with a capital."""
    return {
        form for form, count in forms.items() if form.islower() and count > forms[_raised(form)]
    }


def _first_word(words: Sequence[str]) -> int | None:
    if words and words[0].isalnum():
        return 0
    return next((i for i, word in enumerate(words) if any(map(str.isalnum, word))), None)


def first_word(words: Sequence[str]) -> str | None:
    """Return the first token with a letter or digit: the only one that truecasing can change."""
    return None if (first := _first_word(words)) is None else words[first]


def truecase(words: Sequence[str], lower: Container[str]) -> list[str]:
    cased = list(words)
    if (first := _first_word(cased)) is not None and _lowered(cased[first]) in lower:
        cased[first] = _lowered(cased[first])
    return cased


def recase(words: Sequence[str], source: str, source_has_case: bool) -> list[str]:
    """Give the first word a capital, unless the source begins with a small letter."""
    cased = list(words)
    if source_has_case and next(filter(str.isalnum, source), "").islower():
        return cased
    # Truecasing leaves a word such as `iPhone` alone, so recasing does too.
    if (first := _first_word(cased)) is not None and cased[first].islower():
        cased[first] = _raised(cased[first])
    return cased
