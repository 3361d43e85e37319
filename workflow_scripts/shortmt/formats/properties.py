"""Reads Java's resource bundles, the `.properties` files."""

from collections.abc import Iterator

from shortmt.errors import UserError
from shortmt.formats.rows import Row, message
from shortmt.formats.streams import Input
from shortmt.formats.text import raw_lines


def read(file: Input) -> Iterator[Row]:
    import javaproperties  # It is slow to import.

    line = 1
    try:
        for part in javaproperties.parse("".join(raw_lines(file))):
            if isinstance(part, javaproperties.KeyValue):
                yield message(line, part.key, part.value)
            line += part.source.count("\n")
    except javaproperties.InvalidUEscapeError as error:
        raise UserError(
            f"{file}, line {line}: {error.escape} is not a valid escape. Write four hexadecimal "
            "digits after \\u, or double the backslash."
        ) from None
