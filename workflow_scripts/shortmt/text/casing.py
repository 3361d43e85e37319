"""Letter case: truecasing for a model, and changing the case of a message.

Truecasing changes only a segment's first letter. sacremoses' own pass recases every word, which
cannot be undone: German `Sie` and `sie` would become one word. In a message, what case gives a
meaning is spared: codes, addresses and acronyms.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

import regex

from shortmt.text import messages
from shortmt.text.languages import DOTTED_I

WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*(?:['’][\p{L}\p{M}]+)*")
# An address, a path, a file's name, an identifier or a command's option.
LITERAL = regex.compile(r"\w[_@\\]\w|\w\.\w\w|://|^\W*[/_]\w|/\S+/|^--?\p{L}|`")
TONOS = "\u0301"


@cache
def _truecaser() -> Any:
    from shortmt.text.moses_library import MosesTruecaser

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


def _upper(word: str, language: str) -> str:
    word = word.replace("i", "İ") if language in DOTTED_I else word
    if language == "el":  # Greek drops its accents in capitals.
        word = unicodedata.normalize("NFC", unicodedata.normalize("NFD", word).replace(TONOS, ""))
    return word.upper()


def _lower(word: str, language: str) -> str:
    return (word.replace("I", "ı").replace("İ", "i") if language in DOTTED_I else word).lower()


def _with_capital(text: str, language: str) -> str:
    return ("İ" if text[0] == "i" and language in DOTTED_I else text[0].title()) + text[1:]


def folded(text: str, language: str) -> str:
    """A form that is the same however `text` is cased."""
    return _upper(text, language).casefold()


def recased(text: str, syntax: str, change: Callable[[str], str]) -> str:
    """Apply `change` to each word. An access key does not split its word."""
    found = messages.parts(text, syntax)
    key = next((code for _, code in found if code and code.kind == "access key"), None)
    if key and key.end - key.start == 1:
        plain = text[: key.start] + text[key.end :]
        new = recased(plain, syntax, change)
        if len(new) != len(plain):
            return text
        return new[: key.start] + text[key.start] + new[key.start :]

    def chunk(match: "regex.Match[str]") -> str:
        word: str = match[0]
        return word if LITERAL.search(word) else str(WORD.sub(lambda w: change(w[0]), word))

    return "".join(piece if code else regex.sub(r"\S+", chunk, piece) for piece, code in found)


def capitals(text: str, syntax: str, language: str) -> str:
    return recased(text, syntax, lambda word: _upper(word, language))


def is_shouted(text: str, syntax: str) -> bool:
    """Whether it is in capitals as a whole. One such word may be an acronym."""
    wording = messages.plain(text, syntax)
    return wording.isupper() and len(wording.split()) > 1


def _in_lower_case(word: str, language: str, shouted: bool) -> str:
    is_pronoun = language == "en" and regex.fullmatch(r"I(['’]\w+)?", word)
    has_inner_capital = any(map(str.isupper, word[1:]))  # As in `US` and `iPhone`.
    return word if is_pronoun or (has_inner_capital and not shouted) else _lower(word, language)


def lower_case(text: str, syntax: str, language: str) -> str:
    shouted = is_shouted(text, syntax)
    return recased(text, syntax, lambda word: _in_lower_case(word, language, shouted))


def title_case(text: str, syntax: str, language: str) -> str:
    shouted = is_shouted(text, syntax)

    def titled(word: str) -> str:
        word = _in_lower_case(word, language, shouted)
        return _with_capital(word, language) if word.islower() else word

    return recased(text, syntax, titled)


def is_title_cased(text: str, syntax: str) -> bool:
    """Whether it has several words, and none of four letters or more is in lower case."""
    words = WORD.findall(messages.plain(text, syntax))
    return len(words) > 1 and not any(len(word) > 3 and word.islower() for word in words)


def with_initial(text: str, language: str, capital: bool) -> str:
    """Change the case of the first letter, if the text starts with an ordinary word."""
    first = WORD.match(text)
    if not first or LITERAL.search(text.split()[0]) or any(map(str.isupper, first[0][1:])):
        return text
    if capital:
        return _with_capital(text, language)
    is_stand_in = any(map(str.isdigit, first[0]))
    return text if is_stand_in else _in_lower_case(first[0], language, False) + text[first.end() :]
