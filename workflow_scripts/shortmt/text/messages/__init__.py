"""The one parser of software messages: placeholders, plurals, markup and access keys.

Each function takes an optional `syntax`: a catalogue's format flags, joined by spaces, such as
`c-format few-numbers`. Without one, the syntax is recognised from the text.
"""

from shortmt.text.messages.code import Code, Kind
from shortmt.text.messages.compare import breaks, faults
from shortmt.text.messages.parse import codes, parts, plain, readings

__all__ = ["Code", "Kind", "breaks", "codes", "faults", "parts", "plain", "readings"]
