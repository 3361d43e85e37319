"""Keeps the white space that a system would change: layout, no-break spaces, and that by a code."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import regex

from shortmt.text.scripts import UNSPACED

MODIFIER = r"(?:Ctrl|Alt|Shift|Cmd|Meta|Super)"
_SHORTCUT = rf"\t(?:(?:{MODIFIER}[+-]){{1,5}}\S+|F\d\d?)\Z"  # A menu's program reads this.
# The lookbehind keeps a long run of spaces from being searched again from each of them.
_LAYOUT = rf"(?<!\s)\s*(?:{_SHORTCUT}|[\n\r\t\v\f\x1c-\x1e\x85\u2028\u2029]\s*)"
LAYOUT = regex.compile(rf"({_LAYOUT}|\s\s+)")
# Inside a sentence, two spaces are a slip, and no reason to translate its halves apart.
LAYOUT_OF_PROSE = regex.compile(rf"({_LAYOUT}|(?!(?<=[\p{{Ll}},])  [\p{{Ll}}'\"“])\s\s+)")
SPACE = regex.compile(r"(?=[ \xa0\u2007\u202f])(?<=(\w+|\S)).(?=(\w+|\S))")
# Korean joins a particle to a placeholder, so there too a missing space says nothing.
IN_A_WORD = regex.compile(rf"[^\W_{UNSPACED}\p{{Hangul}}]")
CLINGS_BEFORE = regex.compile(rf"[\p{{Ps}}¿¡“‘{UNSPACED}，。：]")
CLINGS_AFTER = regex.compile(rf"[\p{{Pe}}.,;:!?…”’{UNSPACED}，。：、]")


def split_at_layout(wording: str, message: str) -> list[str]:
    """Stretches of `wording`, which is part of `message`, and the layout between them, in turns."""
    return list((LAYOUT_OF_PROSE if message[:1].isupper() else LAYOUT).split(wording))


class Added(NamedTuple):
    """A space that was put beside a stand-in, to make it a word of its own."""

    beside: str
    """The character that the code touches in the source."""
    is_inside: bool
    """Whether it is inside an element, as after `<b>`."""

    def goes(self, now_beside: str, clings: "regex.Pattern[str]") -> bool:
        """It stays if the system has moved a word there, as `</b>.` becomes `</b> ein.`."""
        is_tight = self.is_inside or IN_A_WORD.match(self.beside)
        return bool(is_tight or now_beside == self.beside or clings.match(now_beside))


def without_added(gap: str, first: Added | None, last: Added | None) -> str:
    """The output between two stand-ins, without the spaces that were added at its ends."""
    if first:
        rest = gap.lstrip(" ")
        gap = rest if rest == gap or first.goes(rest[:1], CLINGS_AFTER) else f" {rest}"
    if last:
        rest = gap.rstrip(" ")
        gap = rest if rest == gap or last.goes(rest[-1:], CLINGS_BEFORE) else f"{rest} "
    return gap


def _neighbours(space: "regex.Match[str]") -> Iterator[tuple[str, str]]:
    """What a space is known by: the words on both sides, or else a number on one."""
    left, right = space[1].casefold(), space[2].casefold()
    yield left, right
    if left[-1].isdigit() and right[0].isalpha():
        yield left, ""
    elif right[-1].isdigit() and not left[-1].isdigit():
        yield "", right


def with_no_break_spaces(output: str, source: str) -> str:
    """Most models read one as a plain space. It is put back between its words, or by its number."""
    kinds = defaultdict[tuple[str, str], set[str]](set)
    for space in SPACE.finditer(source):
        for key in _neighbours(space):
            kinds[key].add(space[0])

    def restored(space: "regex.Match[str]") -> str:
        known = next((kinds[key] for key in _neighbours(space) if key in kinds), {" "})
        return min(known) if space[0] == " " else space[0]  # In doubt, the plain one is least.

    return str(SPACE.sub(restored, output))
