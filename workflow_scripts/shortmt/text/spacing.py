"""Makes a text fit for one line of a file, and keeps the white space that has a meaning."""

import unicodedata


def one_line(text: str) -> str:
    """Like `clean`, but tabs, no-break spaces and runs of spaces stay. Only line breaks go."""
    lines = text.replace("\ufeff", "").splitlines()
    return unicodedata.normalize("NFC", " ".join(filter(str.strip, lines)))
