"""py3langid's language identifier, and which of its labels stand for a language."""

from functools import cache
from typing import Any

import langcodes

NO_LANGUAGE = "zxx"
SAME_LANGUAGE = 5  # CLDR's distance from Bokmål to Norwegian, or Filipino to Tagalog, is less.
# Short texts cannot tell the languages of a group apart.
KIN = [
    {"zh", "wuu", "yue"},
    {"ar", "ary", "arz"},
    {"he", "hbo"},
    {"en", "pcm"},
    {"bs", "hr", "sr"},
    {"id", "ms"},
    {"nb", "nn", "no"},
]


@cache
def identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@cache
def labels_of(language: str) -> frozenset[str]:
    """The identifier's labels that count as `language`. Empty if it does not know the language."""
    known = identifier().labels
    same = {one for one in known if langcodes.tag_distance(one, language or "zxx") < SAME_LANGUAGE}
    kin = (one for group in KIN if same and language in group for one in group if one in known)
    return frozenset(same.union(kin))
