"""Variables in braces, and those of template languages."""

import re

from shortmt.text.placeholders.code import DOUBLED_BRACES, Code, Syntax

TEMPLATE = re.compile(
    r"""
      \{\{\{ [^{}]+ \}\}\} | \{\{ [^{}]+ \}\}                # i18next, Mustache, Angular
    | \{% [^{}%]+ %\} | <%[=-]? [^<>%]+ %>                   # Jinja, ERB
    | \$t\( [^()]+ \)                                        # i18next's references
    | [$%\#] \{ [^{}\s]+ \} | \$\{ [^{}]+ \}                 # shell, JavaScript, Ruby
    | %\#@ \w+ @ | \\\( [\w.]+ \)                            # Apple's plurals, Swift
    | % [A-Za-z_]\w{2,} % (?![A-Za-z0-9%(])                  # Symfony, Windows
    | \$ [A-Za-z_]\w* \$ | (?<![A-Za-z0-9]) \$ [A-Za-z_]\w+  # browser extensions, shell
    | \#[A-Z][A-Z_]+\# | __[A-Z][A-Z0-9_]*__
    """,
    re.VERBOSE | re.ASCII,
)
# Python's and .NET's `{0:N2}`, and ICU's and Java's `{0, number, integer}`.
BRACE = re.compile(
    r"""\{ (?P<pad>\ *) (?P<name> (?: \w [\w.-]* (?: \[ [^\[\]{}]+ \] [\w.]* )* )? ) (?P<after>\ *)
    (?: , \ * (?P<type> [^\W\d]+ ) \ * (?: , (?P<style> [^{}]+ ) )?
      | (?: , \ * -?\d+ )? (?: ![rsa] )? (?P<spec> : (?!\ \w\w) (?: [^{}] | \{\w*\} )* )? ) \}""",
    re.VERBOSE,
)
FLUENT = re.compile(
    r"""\{ \s* (?: " (?P<literal> (?: [^"\\] | \\. )* ) "
      | (?P<function> [A-Z][A-Z0-9_-]* ) \( \s* (?P<argument> \$[\w-]+ )? [^{}]* \)
      | (?P<name> \$[\w.-]+ | -[^\W\d][\w.-]* ) (?: \s* \( [^{}]* \) )? ) \s* \}""",
    re.VERBOSE,
)
# A translator rightly changes the pattern of a date.
DATE_PATTERN = re.compile("%[A-Za-z]|yy|MM|dd|HH|hh|mm")
ICU_TYPES = {"number", "date", "time", "spellout", "ordinal", "duration", "choice", "list"}
DATE_STYLES = {"short", "medium", "long", "full"}


def template_code(text: str, at: int) -> Code | None:
    found = TEMPLATE.match(text, at)
    return found and Code(*found.span(), "variable", found[0].replace(" ", ""))


def _fluent(found: re.Match[str]) -> Code:
    if found["literal"] is not None:
        return Code(*found.span(), "escape", found["literal"])
    name = found["name"] or found["argument"] or found["function"]
    # Fluent formats a number or a date by itself, so a translator may add or drop these two.
    function = "" if found["function"] in (None, "NUMBER", "DATETIME") else found["function"]
    return Code(*found.span(), "variable", f"{{{name}}}", function)


def _form(found: re.Match[str]) -> str:
    kind, style, spec = found["type"], (found["style"] or "").strip(), found["spec"] or ""
    if not kind:
        return "" if DATE_PATTERN.search(spec) else spec
    is_word = style.isalpha() and style not in DATE_STYLES and not DATE_PATTERN.search(style)
    return f"{kind},{style}" if is_word and style != "integer" else kind.removeprefix("number")


def brace_code(text: str, at: int, syntax: Syntax, spaces_allowed: bool) -> Code | None:
    """The code that starts with the brace at `at`, if any does."""
    if syntax.formats & DOUBLED_BRACES and text.startswith(("{{", "}}"), at):
        return Code(at, at + 2, "escape", text[at])
    if "fluent" in syntax.families and (found := FLUENT.match(text, at)):
        return _fluent(found)
    found = BRACE.match(text, at) if "brace" in syntax.families else None
    if not found or (found["type"] and not found["name"]):
        return None
    if found["type"] and not (syntax.formats or spaces_allowed or found["type"] in ICU_TYPES):
        return None  # A set in prose, such as `{red, green}`.
    # To Python, `{ name }` is another field than `{name}`.
    padded = (found["pad"] or found["after"]) and not (spaces_allowed or found["type"])
    name = f"{{ {found['name']} }}" if padded else f"{{{found['name']}}}"
    return Code(*found.span(), "variable", name, _form(found))
