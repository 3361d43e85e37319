"""The one table of the marks that end a sentence or a clause."""

from shortmt.text.languages import PUNCTUATION

# For each script, the marks that do the work of `.`, `!`, `?`, `:`, `…` and `,`. The usual one is
# first. `wide` is that of Chinese and Japanese.
FINAL_MARKS = {
    "latin": {".": ".", "!": "!", "?": "?", ":": ":", "…": "…", ",": ",;"},
    "wide": {".": "。", "!": "！", "?": "？", ":": "：", ",": "，；"},
    "other wide": {".": "．｡", ",": "、"},
    "arabic": {".": "۔", "?": "؟", ",": "،؛"},
    "armenian": {".": "։", ":": "՝․"},
    "burmese": {".": "။", ",": "၊"},
    "ethiopic": {".": "።", "?": "፧", ":": "፦", ",": "፣፤"},
    "indic": {".": "।"},
    "khmer": {".": "។៕", ":": "៖"},
    "tibetan": {".": "།"},
    "rare": {".": "॥᠃᙮꓿᱾", "!": "‼", "…": "⋯‥"},
}
KINDS = {mark: kind for row in FINAL_MARKS.values() for kind, own in row.items() for mark in own}
"""The Latin mark that each mark stands for."""


def marks(kinds: str, *scripts: str) -> str:
    """The marks of `kinds`, such as `?!`, in `scripts`: by default the Latin and the wide ones.

    None of them needs escaping in a pattern's character class.
    """
    rows = (FINAL_MARKS[script] for script in scripts or ("latin", "wide"))
    return "".join(row.get(kind, "") for row in rows for kind in kinds)


# What a language writes, where that is not the Latin mark. Thai and Lao write no full stop.
STOPS = {code: marks(".", script)[0] for code, script in PUNCTUATION.items()} | {"th": "", "lo": ""}
COLONS = {
    code: marks(":", PUNCTUATION[code]) for code in ("zh", "ja", "km", "am", "ti", "bo", "dz")
}
COLONS["fr"] = " :"
ELLIPSES = {"zh": marks("…") * 2}
