"""Finds the translation in what a chat model wrote, or finds that there is none."""

import re

from shortmt.metrics.flags import Context, talks
from shortmt.study.languages import Languages

FENCED = re.compile(r"(```+|~~~+)(?:[\w+-]*[ \t]*\n)?(.*?)\1", re.DOTALL)
# Opening and closing marks. 《》 are left out: a Chinese title has them by right.
WRAPPERS = ('""', "''", "“”", "„“", "„”", '„"', "””", "‘’", "‚‘", "«»", "»«", "「」", "『』")
QUOTATION_MARK = re.compile(r"""["“”„«»「」『』]|(?<!\w)['‘’‚]|['‘’‚](?!\w)""")
PARAGRAPH_BREAK = re.compile(r"(\n\s*\n)")


def _closes_early(quoted: str) -> bool:
    """As in `«a» or «b»`, whose first and last marks are no pair."""
    inner = QUOTATION_MARK.search(quoted[:-1], 1)
    if not inner or inner[0] != quoted[-1]:
        return False
    return quoted[0] != quoted[-1] or quoted[inner.start() - 1] not in f" {quoted[0]}"


def _unquoted(answer: str, source: str) -> str:
    """Marks around the whole answer are the model's own if the source's are all inside them."""
    quoted = answer.removesuffix(".")
    inside = quoted[1:-1].strip()
    marks = [len(QUOTATION_MARK.findall(text)) for text in (source, inside)]
    if not inside or quoted[0] + quoted[-1] not in WRAPPERS or marks[0] != marks[1]:
        return answer
    if _closes_early(quoted):
        return answer
    return inside + answer[len(quoted) :] if source.rstrip().endswith(".") else inside


def _unwrapped(answer: str, source: str) -> str:
    if (fenced := FENCED.fullmatch(answer)) and fenced[1] not in source:
        answer = fenced[2].strip()
    for mark in ("**", "`"):
        inside = answer.removeprefix(mark).removesuffix(mark)
        if answer == f"{mark}{inside}{mark}" and mark not in inside and mark not in source:
            answer = inside
    return _unquoted(answer, source)


def _without_remarks(answer: str, source: str, context: Context) -> str:
    """Remove a line that introduces the translation, and paragraphs that comment on it."""
    first, _, rest = answer.partition("\n")
    is_extra = answer.count("\n") > source.strip().count("\n")
    if is_extra and first.rstrip(" *\r").endswith((":", "：")) and talks(source, first, context):
        answer = rest.strip()
    parts = PARAGRAPH_BREAK.split(answer)  # Paragraphs and breaks take turns.
    count = len(PARAGRAPH_BREAK.split(source.strip()))
    own = "".join(parts[:count])
    return own if parts[count:] and talks(source, f"{own}. {parts[count + 1]}", context) else answer


def translation_in(answer: str, source: str, languages: Languages) -> str:
    """Empty if the model refused, or talked in a way that cannot be parted from a translation."""
    if not source.strip():
        return answer
    context = Context("", *languages)
    text = _unwrapped(answer, source)
    text = _unwrapped(_without_remarks(text, source, context), source)
    return "" if talks(source, text, context) else text
