"""Tags, entities and access keys. The inline codes of XLIFF and TMX are read as tags."""

import html
import re
from collections.abc import Iterable
from html.entities import html5

from shortmt.text.placeholders.code import Code

_VALUE = r"""(?: "[^"]*" | '[^']*' | [^\s"'<>]+? (?= \s | /?> ) )"""
TAG = re.compile(
    rf"""< (?P<end>/?) (?P<name> [^\W_][\w:.-]* )
    (?P<attributes> (?: \s* (?<![\w-]) (?: [\w:@.-]+ \s*=\s* {_VALUE} | [\w-]+ (?=[\s/>])
                                        | %(?:\(\w+\)|\d\$)?s | \{{\w*\}} ) ){{0,30}}+ )
    \s* (?P<empty>/?) >""",
    re.VERBOSE,
)
ATTRIBUTE = re.compile(r"""([\w:@.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'<>]+))""")
BULLETIN_BOARD = re.compile(r"\[(/?)(b|i|u|url|color|size|quote|code|link)(=[^\[\]]*)?\]")
ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6}|[A-Za-z][A-Za-z0-9.]+);")
# Elements whose names are not also words, as those in `<input>` and `<none>` are.
ELEMENTS = re.compile(
    "[abipqsu]|br|hr|em|strong|span|div|li|[uod]l|h[1-6]|su[bp]|t[tdhr]|pre|kbd|img|wbr|qt|html|\\d+"
)
NEVER_CLOSED = {"br", "hr", "img", "wbr", "input"}
# Attributes that a translator rightly changes.
TRANSLATED = re.compile("title|alt|label|placeholder|value|summary|content|aria-.*|.*lang|dir")
LANGUAGE_IN_URL = re.compile(r"(?<=/)[a-z]{2}(?:[-_][A-Za-z]{2,4})?(?:/|\.(?=[\w-]+\.))")
# Elements that a language's typography may call for, as French does in `1<sup>er</sup>`.
TYPOGRAPHIC = re.compile("/?(?:sup|bdi|ruby|r[pt]|wbr)/?")

_LETTER = r"[^\W_\u2e80-\U0010ffff]"  # No key types a Chinese character.
ACCESS_KEY = re.compile(
    rf"""[(（] [&_] [A-Za-z0-9] [)）]                  # after Chinese, Japanese or Korean
    | (?: (?<![\w&=]) & | & (?![A-Z0-9]) ) (?= {_LETTER} ) (?! \w+= )  # not `R&D`
    | (?<![^\s(\"'-]) _ (?= {_LETTER} )""",
    re.VERBOSE,
)
KEY_IN_WORD = re.compile(r"(?<![\w./])([^\W\d_]+)_([^\W\d_]+)(?![\w(]|\.\w)")


def tag_code(text: str, at: int) -> Code | None:
    if text[at] == "[":
        found = BULLETIN_BOARD.match(text, at)
        if not found or f"[/{found[2]}]" not in text:
            return None
        return Code(*found.span(), "tag", found[1] + found[2], found[3] or "")
    found = TAG.match(text, at)
    if not found:
        return None
    name, attributes = found["name"], found["attributes"]
    is_known = ELEMENTS.fullmatch(name.lower()) and not attributes
    has_values = any(mark in attributes for mark in "=%{") and (
        "=" in attributes or ELEMENTS.fullmatch(name)
    )
    if not (found["end"] or found["empty"] or is_known or has_values or f"</{name}>" in text):
        return None
    fixed = sorted(
        f"{key}={LANGUAGE_IN_URL.sub('', ''.join(values))}"
        for key, *values in ATTRIBUTE.findall(attributes)
        if not TRANSLATED.fullmatch(key)
    )
    slash = "/" if found["empty"] or name in NEVER_CLOSED else ""
    return Code(*found.span(), "tag", found["end"] + name + slash, " ".join(fixed))


def entity_code(text: str, at: int) -> Code | None:
    found = ENTITY.match(text, at)
    if not found:
        return None
    if found[0][1] == "#" or found[0][1:] in html5:
        return Code(*found.span(), "escape", html.unescape(found[0]))
    return Code(*found.span(), "variable", found[0])  # Such as Mozilla's `&brandShortName;`.


def access_key(text: str) -> Code | None:
    """The mark of a label's access key, in a text whose other codes have been blanked."""
    marks = text.replace("&&", "").replace("& ", "")
    is_alone = {mark: marks.count(mark) == 1 for mark in "&_"}
    for found in ACCESS_KEY.finditer(text):
        mark = "&" if "&" in found[0] else "_"
        if len(found[0]) > 1 or is_alone[mark]:
            return Code(*found.span(), "access key", mark)
    # `E_xit` is a label, and `user_name` is not.
    inside = KEY_IN_WORD.search(text) if is_alone["_"] else None
    if inside and inside[1].istitle() and inside[2].islower():
        return Code(inside.end(1), inside.start(2), "access key", "_")
    return None


def is_nested(tags: Iterable[Code]) -> bool:
    """Whether each element ends after it starts, and inside the element that holds it."""
    opened: list[str] = []
    ended: set[str] = set()
    for tag in tags:
        # XLIFF's and TMX's paired codes may overlap, but the end must not come first.
        if tag.name in ("ept/", "ex/", "ec/"):
            ended.add(tag.form.partition("=")[2])
        elif tag.name in ("bpt/", "bx/", "sc/") and tag.form.partition("=")[2] in ended:
            return False
        elif tag.name.startswith("/"):
            if not opened or opened.pop() != tag.name[1:]:
                return False
        elif not tag.name.endswith("/"):
            opened.append(tag.name)
    return not opened
