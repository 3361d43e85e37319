"""Recognises formats that shortmt cannot read, and would spoil if it took their lines for text."""

import re
from typing import NamedTuple

from shortmt.errors import UserError


class Kind(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    mark: str
    """A regular expression that matches the start of such a file."""
    cure: str


TIME = r"\d+:\d\d(?::\d\d)?[,.]\d+"
COMMENTS = r"(?:\s*+(?:[#;!]|//)[^\n]*+|\s*+/\*.*?\*/)*+\s*+"
SETTING = r"[\w.-]++[ \t]*+=[^\n]*+"
QUOTED = r'"(?:[^"\\\n]++|\\.)*+"'
CONVERT = "Convert it to PO or XLIFF"

NEVER_TEXT = (
    Kind(
        "subtitles",
        (".srt", ".vtt", ".ass", ".ssa", ".sbv", ".ttml", ".dfxp", ".smi", ".scc", ".lrc"),
        rf"\s*+(?:WEBVTT\b|\[Script Info\]|<SAMI>|\{{\d+\}}\{{\d+\}}"
        rf"|(?:\d+\s+)?{TIME}(?: *--> *|,){TIME})",
        "Convert it to PO, as the Translate Toolkit's sub2po does",
    ),
    Kind(
        "an unsupported kind of catalogue",
        (".yml", ".yaml", ".ini", ".toml", ".php", ".rc", ".js", ".resx", ".resw"),
        r"\s*+<\?php",
        CONVERT,
    ),
    Kind("a formatted document", (".pdf", ".rtf"), r"%PDF-|\{\\rtf", "Save it as text"),
)
# Their lines can be scored, but a file of the translated lines would no longer work.
STRUCTURED = (
    Kind(
        "a document with markup",
        (".html", ".htm", ".xhtml", ".md", ".mdx", ".markdown", ".rst", ".adoc", ".tex"),
        r"\s*+(?:<!doctype\s|<html[\s>]|\\documentclass)|---\n[\w-]+:|(?:.*\n)?```"
        r"|\s*+<([\w:]+)[^<>\n]*+>\n\s*+<.*</\1>\s*\Z",
        CONVERT,
    ),
    Kind(
        "a catalogue that translate cannot fill",
        (".ts",),
        rf"{COMMENTS}(?:{QUOTED}\s*+=\s*+{QUOTED};"  # Apple's strings.
        rf"|(?:\[[\w. -]+\]{COMMENTS}{SETTING}|{SETTING}{COMMENTS}{SETTING})"  # INI, Java, Fluent.
        rf"|(?:---\s+)?[\w-]+:\n +[\w-]+:\s"  # YAML.
        rf'|\[\s*+(?:\{{\s*+"|{QUOTED}\s*+[,\]]))',  # A list in JSON.
        CONVERT,
    ),
)


def refuse(kinds: tuple[Kind, ...], file: object, suffix: str, start: str) -> None:
    start = re.sub(r"\r\n?", "\n", start)
    for kind in kinds:
        if suffix in kind.suffixes or re.match(kind.mark, start, re.DOTALL | re.IGNORECASE):
            raise UserError(
                f"{file} looks like {kind.name}, in which not every line is text. {kind.cure} "
                "or, if it is plain text, say so: `--format text` in translate, and elsewhere "
                "text:FILE or `format: text`."
            )
