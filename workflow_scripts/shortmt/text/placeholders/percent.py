"""The codes that start with a percent sign: printf's, Qt's and strftime's."""

import re
from functools import lru_cache

from shortmt.text.placeholders.code import Code, Syntax

PRINTF = re.compile(
    r"""% (?: (?P<position>[1-9]\d{0,3})\$ | \( (?P<name>[^()%]*) \) | < (?P<ruby>(?!PRI)\w+) > )?
    (?P<flags> [-+#0\ ',]{0,5} ) (?P<width> \*(?:\d+\$)? | \d* )
    (?P<precision> \. (?: \*(?:\d+\$)? | \d* ) )?
    (?: (?P<length> hh | ll | I64 | I32 | [hlLqjzt] )? (?P<type> [diouxXeEfFgGaAcCsSp@] )
      | (?P<other> [rbvqtTjm] ) | < (?P<macro> PRI\w+ ) > )""",
    re.VERBOSE | re.ASCII,
)
QT = re.compile(r"%L?(n(?![a-z]{2})|[0-9]{1,2}(?![0-9]))")
FIRST_OF_QT = re.compile(r"%L?1(?![0-9])")
STRFTIME = re.compile(r"%[-_0^EO]?[aAbBcCdDeFGHIjklmMpPrRSTuUVwWxXyYzZ]")
# Only fields that printf lacks show that a text is a date's format.
IS_STRFTIME = re.compile(
    r"(?<![0-9])%-?[YyHIMB](?![A-Za-z0-9])|%[bm]\W{1,2}%-?[de]|%-?[de]\W+%[bm]"
)
URL_BEFORE = re.compile(r"(?:://|www\.)[^\s\"'<>]*$")
URL_ESCAPE = re.compile("%[0-9A-Fa-f]{2}")
NUMBER_BEFORE = re.compile(r"\d\s?$")
# Conversions that take the same type of argument.
SAME_TYPE = str.maketrans("ioxXeEFgGaAr", "duuufffffffs")


@lru_cache(16)  # Each percent sign of a text asks again.
def _holds(pattern: re.Pattern[str], text: str) -> bool:
    return bool(pattern.search(text))


def _is_surely_printf(found: re.Match[str]) -> bool:
    """Tell a directive from the percent sign of prose, as in `100%sicher` or `5 % des`."""
    if " " in found["flags"]:
        return False
    if found["position"] or found["name"] or found["ruby"] or found["macro"]:
        return True
    before = found.string[max(found.start() - 2, 0) : found.start()]
    after = found.string[found.end() : found.end() + 2]
    if not {*found["flags"]}.isdisjoint("',") and found["type"] not in ("d", "f"):
        return False
    if re.match("[a-zà-ÿı]{2}", after):
        is_common = found["type"] in ("s", "d", "@") and not (found["flags"] or found["width"])
        return is_common and not NUMBER_BEFORE.search(before)
    if found["other"] or found["type"] in "aAcCeEFGop":
        return not (after[:1].isalnum() or before[-1:].isdigit() or found[0][1] in "123456789")
    return not before[-1:].isdigit() or found["type"] in "sd@"


def _printf(found: re.Match[str], syntax: Syntax) -> Code:
    letter = found["type"] or found["other"] or found["macro"]
    if letter == "m":  # The C library's error message, which takes no argument.
        return Code(*found.span(), "variable", "%m")
    if letter == "a" and (found["name"] or "python" in syntax.formats):
        letter = "s"
    form = (found["length"] or "") + (letter if found["macro"] else letter.translate(SAME_TYPE))
    precision = found["precision"] or ""
    if form.endswith("f") or "*" in precision:
        form = precision + form
    name = found["position"] or found["name"] or found["ruby"] or ""
    return Code(*found.span(), "printf", name, f"*{form}" if "*" in found["width"] else form)


def _is_qt(found: re.Match[str]) -> bool:
    """Turkish and Basque write fifty percent as `%50`."""
    has_first = _holds(FIRST_OF_QT, found.string)
    if found.string[found.start() - 1 : found.start()].isdigit() and not has_first:
        return False
    if re.match(r"[.,]\d", found.string[found.end() : found.end() + 2]):
        return False
    return len(found[1]) == 1 or has_first


def percent_code(text: str, at: int, syntax: Syntax) -> Code | None:
    """The code that starts with the percent sign at `at`, if any does."""
    families = syntax.families
    if "printf" in families and text.startswith("%%", at):
        # Turkish puts a percent sign before Qt's `%1` too.
        is_sign = "qt" in families and re.match(r"%%L?\d(?![\d$])", text[at : at + 5])
        return None if is_sign else Code(at, at + 2, "escape", "%")
    is_escape = URL_ESCAPE.match(text, at) and URL_BEFORE.search(text, max(at - 500, 0), at)
    if is_escape and not syntax.formats:
        return None
    if "date" in families and (field := STRFTIME.match(text, at)) and _holds(IS_STRFTIME, text):
        return Code(*field.span(), "date", field[0])
    found = PRINTF.match(text, at) if "printf" in families else None
    if found and found["position"] and syntax.formats == {"python"}:
        return None  # Python has no positions.
    if found and (syntax.formats or _is_surely_printf(found)):
        return _printf(found, syntax)
    found = QT.match(text, at) if "qt" in families else None
    if found and (syntax.formats or _is_qt(found)):
        return Code(*found.span(), "variable", f"%{found[1]}")
    if "java-printf" in syntax.formats and text.startswith("%n", at):
        return Code(at, at + 2, "escape", " ")
    return None
