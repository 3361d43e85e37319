"""Takes a software message apart into lines that a system can translate, and puts it together.

Codes become stand-ins. The white space that a system would change is kept: layout, no-break
spaces, and that beside a code.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count, groupby
from typing import NamedTuple

import regex

from shortmt.remedies.omission import may_be_terse, omits_wording
from shortmt.text.cleaning import one_line
from shortmt.text.languages import UNSPACED
from shortmt.text.marks import marks
from shortmt.text.messages import NAME_OF_A_COUNT, parts
from shortmt.text.placeholders.code import Code

MODIFIER = r"(?:Ctrl|Alt|Shift|Cmd|Meta|Super)"
_SHORTCUT = rf"\t(?:(?:{MODIFIER}[+-]){{1,5}}\S+|F\d\d?)\Z"  # A menu's program reads this.
# The lookbehind keeps a long run of spaces from being searched again from each of them.
_LAYOUT = rf"(?<!\s)\s*(?:{_SHORTCUT}|[\n\r\t\v\f\x1c-\x1e\x85\u2028\u2029]\s*)"
LAYOUT = regex.compile(rf"({_LAYOUT}|\s\s+)")
# Inside a sentence, two spaces are a slip, and no reason to translate its halves apart.
LAYOUT_OF_PROSE = regex.compile(rf"({_LAYOUT}|(?!(?<=[\p{{Ll}},])  [\p{{Ll}}'\"“])\s\s+)")
NO_BREAK = "\xa0\u2007\u202f"
SPACE = regex.compile(rf"(?=[ {NO_BREAK}])(?<=(\w+|\S)).(?=(\w+|\S))")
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
    if not any(map(source.__contains__, NO_BREAK)):
        return output
    kinds = defaultdict[tuple[str, str], set[str]](set)
    for space in SPACE.finditer(source):
        for key in _neighbours(space):
            kinds[key].add(space[0])

    def restored(space: "regex.Match[str]") -> str:
        known = next((kinds[key] for key in _neighbours(space) if key in kinds), {" "})
        return min(known) if space[0] == " " else space[0]  # In doubt, the plain one is least.

    return str(SPACE.sub(restored, output))


Part = tuple[str, Code | None]
# The letter and first number of two kinds of stand-in that systems tend to copy.
STAND_INS = (("X", 1), ("", 101))
STYLES: tuple[tuple[str, int] | None, ...] = (None, *STAND_INS)  # None shows the codes as they are.
IN_PIECES = ("pieces", 0)  # Each stretch between two codes is translated alone.
KEPT = Code(0, 0, "variable", "kept")  # Marks text that is masked, although it is no code.
ARTICLE = re.compile(r"\b(?:an?|the) \Z", re.IGNORECASE)


class Broken(Exception):
    """An output cannot be made into a translation of its message."""


class Mask(NamedTuple):
    word: str
    codes: str
    before: Added | None
    after: Added | None
    is_positional: bool
    is_count: bool
    """Whether an output that joins it to the next word has taken it for a name."""
    has_argument: bool
    """Whether it is an option that must stay apart from the next word, as in `-f name`."""
    opens: bool
    closes: bool


def _is_positional(code: Code) -> bool:
    """Whether only its place says which value it takes."""
    own = code.kind in ("printf", "variable") and code.name in ("", "{}")
    return own or any(map(_is_positional, code.inner))


def _is_count(code: Code) -> bool:
    is_number = code.kind == "printf" and code.form.endswith(("d", "u", "f"))
    return is_number or (code.is_placeholder and bool(NAME_OF_A_COUNT.search(code.name)))


def _mask(word: str, text: str, codes: Sequence[Code], before: str, after: str) -> Mask:
    """The stand-in for a run of codes, which has the wording `before` and `after` it."""
    first, last = codes[0], codes[-1]
    closes = first.kind == "tag" and first.name.startswith("/")
    opens = last.kind == "tag" and "/" not in last.name
    has_tag = any(code.kind == "tag" for code in codes)
    left, right = (
        Added(beside, inside) if beside.isalnum() or (has_tag and beside.strip()) else None
        for beside, inside in ((before[-1:], closes), (after[:1], opens))
    )
    has_word = bool(re.match(r"\s[^\W\d]", after))
    # `X1 files` looks like a name, and comes back as `X1-Dateien`. With a number, that is meant.
    is_count = has_word and _is_count(last) and not word.isdigit()
    # After an article it is a name: `the -f option` is `die -f-Option`.
    has_argument = has_word and text.startswith("-") and not ARTICLE.search(before)
    is_positional = any(map(_is_positional, codes))
    return Mask(word, text, left, right, is_positional, is_count, has_argument, opens, closes)


def _text(some: Sequence[Part]) -> str:
    return "".join(piece for piece, _ in some)


def _is_edge(part: Part) -> bool:
    return part[0].isspace() or (part[1] is not None and part[1].kind == "tag")


class Line:
    """A stretch of a message, with no layout and no plural's syntax in it."""

    def __init__(self, some: Sequence[Part], style: tuple[str, int] | None) -> None:
        self.whole, self._masks = _text(some), list[Mask]()
        self.is_in_doubt = False  # Whether the last output may have lost words, or may be terse.
        if not any(c.isalpha() for piece, code in some if not code for c in piece):
            self.source = ""  # There is nothing to translate.
            return
        inner = [index for index, part in enumerate(some) if not _is_edge(part)]
        first, last = inner[0], inner[-1] + 1
        # Tags around the whole line are held back. Others may have to move with their words.
        if any(code and code.kind == "tag" for _, code in some[first:last]):
            first, last = 0, len(some)
        body = _text(some[first:last])
        self._shown = Counter(() if style else (piece for piece, code in some[first:last] if code))
        self._before = _text(some[:first]) + body[: len(body) - len(body.lstrip())]
        self._after = body[len(body.rstrip()) :] + _text(some[last:])
        self._wording = "".join(" " if code else piece for piece, code in some)
        given = "".join(self._masked(some[first:last], *style)) if style else body
        self.source = one_line(given).strip()

    def _masked(self, some: Sequence[Part], letter: str, start: int) -> Iterator[str]:
        words = (f"{letter}{n}" for n in count(start) if f"{letter}{n}" not in self.whole.upper())
        runs = [list(run) for _, run in groupby(some, lambda part: part[1] is None)]
        texts = ["", *map(_text, runs), ""]
        for run, before, text, after in zip(runs, texts, texts[1:], texts[2:], strict=False):
            codes = [code for _, code in run if code]
            if not codes:
                yield text
                continue
            self._masks.append(mask := _mask(next(words), text, codes, before, after))
            yield f"{' ' if mask.before else ''}{mask.word}{' ' if mask.after else ''}"

    def masked_like(self, source: "Line") -> str:
        """This translation of `source`, with the stand-in that `source` has for each code."""
        free, renamed = list(source._masks), {}
        for mask in self._masks:
            if not (same := next((one for one in free if one.codes == mask.codes), None)):
                raise Broken(f"{mask.codes} is added")
            free.remove(same)
            renamed[mask.word] = same.word
        if free:
            raise Broken(f"{free[0].codes} is lost")
        return re.sub(r"\w+", lambda word: renamed.get(word[0], word[0]), self.source)

    def _places(self, output: str) -> list[tuple[tuple[int, int], Mask]]:
        """Where each stand-in is in `output`, from left to right."""
        places = []
        for mask in self._masks:
            word = re.sub(r"(?<=\D)(?=\d)", " ?", mask.word)  # A tokeniser may have split it.
            found = list(re.finditer(rf"(?<![A-Za-z\d]){word}(?!\d)", output, re.IGNORECASE))
            if len(found) != 1:
                raise Broken(f"{mask.codes} is {'repeated' if found else 'lost'}")
            if mask.is_count and output.startswith("-", found[0].end()):
                raise Broken(f"{mask.codes} is taken for a name")
            places.append((found[0].span(), mask))
        positional = [span for span, mask in places if mask.is_positional]
        if positional != sorted(positional):
            raise Broken("its unnumbered placeholders change places")
        return sorted(places, key=lambda place: place[0])

    def _check_wording(self, gaps: Sequence[str], masks: Sequence[Mask]) -> None:
        """A code must not cost the words beside it, as when `from %s` comes back as `%s`."""
        wording = "\n".join(gaps)  # An output is one line, so a line break can mark each code.
        for piece, times in self._shown.items():
            if wording.count(piece) < times:
                raise Broken(f"{piece} is lost or changed")
        for piece in sorted(self._shown, key=len, reverse=True):
            wording = wording.replace(piece, "\n")
        self.is_in_doubt = bool(masks or self._shown) and omits_wording(self._wording, wording)
        if self.is_in_doubt and not may_be_terse(self._wording, wording.split("\n")):
            raise Broken("words are lost")
        for first, gap, second in zip(masks, gaps[1:], masks[1:], strict=False):
            if first.opens and second.closes and not gap.strip():
                raise Broken(f"the words after {first.codes} are lost")

    def restored(self, outputs: Mapping[str, str]) -> str:
        if not self.source:
            return self.whole
        if not (output := one_line(outputs[self.source]).strip()):
            raise Broken("the output is empty")
        output = with_no_break_spaces(output, self.source)
        places = self._places(output)
        masks = [mask for _, mask in places]
        edges = [0, *(edge for span, _ in places for edge in span), len(output)]
        gaps = [output[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        self._check_wording(gaps, masks)
        for index, mask in enumerate(masks, 1):
            if mask.has_argument and gaps[index].startswith("-"):
                gaps[index] = f" {gaps[index][1:]}"
        firsts, lasts = [None, *(m.after for m in masks)], [*(m.before for m in masks), None]
        gaps = list(map(without_added, gaps, firsts, lasts))
        codes = [*(mask.codes for mask in masks), self._after]
        return self._before + "".join(map(str.__add__, gaps, codes))


def _with_access_key(text: str, syntax: str, key: str, marked: str) -> str:
    """Mark the same letters if the translation has them, or the first of them, or else its own."""
    letter = marked[:1]
    if len(key) == 1:
        wording = "".join(
            " " * len(piece) if code else piece for piece, code in parts(text, syntax)
        )
        letters = [(at, c) for at, c in enumerate(wording) if c.isalnum() and c < "\u0530"]
        same = [at for at, c in letters if c.lower() == letter.lower()]
        same.sort(key=lambda at: wording[at - 1 : at].isalnum())  # A word's start comes first.
        if len(marked) > 2:  # It may be no key, as in `rock&roll` and `_config.yml`.
            same.sort(key=lambda at: not wording.lower().startswith(marked.lower(), at))
        for at in [*same, *(at for at, _ in letters)][:1]:
            return text[:at] + key + text[at:]
        key = f"({key}{letter.upper()})"  # Other scripts name a Latin key after the label.
    at = len(re.sub(rf"[\s.{marks(':…')}]*\Z", "", text))
    return text[:at] + key + text[at:]


def _with_kept(
    found: Sequence[Part], kept: "regex.Pattern[str]", written: Callable[[str], str]
) -> Iterator[Part]:
    for piece, code in found:
        at = 0
        for match in () if code else kept.finditer(piece):
            yield from [(piece[at : match.start()], None), (written(match[0]), KEPT)]
            at = match.end()
        yield piece[at:], code


class Message:
    """One way to give a message to a system. `style` is one of `STYLES`, or `IN_PIECES`.

    Wording that `kept` matches is masked like a code, and comes back as `written` gives it.
    """

    def __init__(
        self,
        source: str,
        syntax: str,
        style: tuple[str, int] | None,
        kept: "regex.Pattern[str] | None" = None,
        written: Callable[[str], str] = str,
    ) -> None:
        self._syntax, self._key = syntax, None
        self._pieces: list[Line | str] = []
        line: list[Part] = []
        found = parts(source, syntax)
        found = list(_with_kept(found, kept, written)) if kept else found
        # If two `%s` are given as they are, nothing shows that they changed places.
        if sum(_is_positional(code) for _, code in found if code) > 1:
            style = style or STYLES[1]
        for piece, code in found:
            if code and code.kind == "access key":
                self._key = piece, re.split(r"\W", source[code.end :], maxsplit=1)[0]
            elif code and (code.kind == "selector" or style == IN_PIECES):
                self._pieces += Line(line, style), piece
                line = []
            elif code:
                line.append((piece, code))
            else:
                for index, text in enumerate(split_at_layout(piece, source)):
                    if index % 2:
                        self._pieces += Line(line, style), text
                        line = []
                    elif text:
                        line.append((text, None))
        self._pieces.append(Line(line, style))

    @property
    def lines(self) -> list[Line]:
        """The lines that have something to translate."""
        return [one for one in self._pieces if isinstance(one, Line) and one.source]

    @property
    def sources(self) -> list[str]:
        return [one.source for one in self.lines]

    @property
    def is_in_doubt(self) -> bool:
        """Whether the last translation may have lost words, so that another try is worth it."""
        return any(one.is_in_doubt for one in self.lines)

    def translation(self, outputs: Mapping[str, str]) -> str:
        """Put the message together from the output for each of `sources`, or raise `Broken`."""
        text = "".join(p if isinstance(p, str) else p.restored(outputs) for p in self._pieces)
        return _with_access_key(text, self._syntax, *self._key) if self._key else text
