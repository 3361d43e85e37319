"""The remedy `lookup`: exact matches from a translation memory, and terms from a glossary."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import starmap
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import regex
from pydantic import BeforeValidator, PrivateAttr

from shortmt.errors import UserError
from shortmt.formats.columns import check_language, warn_of_drafts
from shortmt.formats.plurals import Form
from shortmt.formats.prepared import SIDES, DataFiles
from shortmt.formats.registry import format_of, read_rows
from shortmt.formats.roles import matching, without_term
from shortmt.formats.rows import Identity, Row, context_of, identity_of
from shortmt.formats.streams import Input
from shortmt.formats.text import check_encoding
from shortmt.progress import log, warn
from shortmt.remedies.base import Remedy
from shortmt.remedies.masking import Broken, Message
from shortmt.remedies.protect import LITERALS
from shortmt.sections import Section
from shortmt.systems.translator import Segment, Translator
from shortmt.text import casing, messages
from shortmt.text.cleaning import clean
from shortmt.text.languages import Languages, codes_of
from shortmt.text.marks import marks
from shortmt.text.messages import check_size, faults

FILE_NAME = r"(?<![\w.-])[A-Za-z\d-]++(?:\.[A-Za-z][A-Za-z\d]+)+\b"
IN_A_WORD = r"[^\W\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
# Everyday English words that are also acronyms or names, so that only a capital tells them apart.
TWO_FACED = frozenset(
    """a ad all am an and apple are as at be bill but by can china do edge excel for go he her him
    his i if in is it its march mark may me my no not now numbers of office oh on or our pages
    polish so teams the to turkey up us we who will windows word you""".split()  # noqa: SIM905
)
SHORT = 3  # In other languages, any word of up to this many letters is taken for such a one.
AROUND_A_LABEL = " \0" + marks(".:…", "latin")
# The places in which a capital is the word's own, and not that of a sentence, a title or a shout.
AS_ACRONYM = r"(?<!\b\p{Lu}+[^\p{L}.!?]+)@(?![^\p{L}.!?]+\p{Lu}{2,}\b)"
AS_NAME = r"(?:(?<=(?:\b\p{Ll}\p{L}*|\d[.,]?),? )@(?! \p{Lu})|@(?= \d))"
STAND_INS = (("Y", 1), ("", 201))  # They differ from those of `protect`, which may come after.


class Unit(NamedTuple):
    """A translation unit: one entry of a memory or a glossary."""

    source: str
    target: str
    context: str = ""
    identity: Identity = Identity()


def _sides(file: Input, first: Row) -> tuple[str, str]:
    """The columns of the source and the target."""
    assert file.languages
    is_bare = "1" in first.cells  # There is no header.
    heads = {name: clean(text) if is_bare else name for name, text in first.cells.items()}
    named = {without_term(head): name for name, head in heads.items()}
    sources = matching(named, "source", file.languages)
    others = [name for name in named if name not in sources]
    targets = matching(others, "reference", file.languages)
    targets = targets or matching(others, "hypothesis", file.languages)
    if not is_bare and len(sources) == 1 == len(targets):
        return named[sources[0]], named[targets[0]]
    if is_bare and len(heads) == 2 and sources != [heads["2"]] and targets != [heads["1"]]:
        return "1", "2"
    raise UserError(
        f"`lookup` cannot tell the languages in {file}, whose first row is "
        f"{', '.join(heads.values())[:200]!r}. It needs two columns, or a header that names two "
        f"of them, such as `source` and `target`, or `{file.languages[0]}` and "
        f"`{file.languages[1]}`."
    )


def _of_forms(forms: list[tuple[Unit, Form]]) -> Iterator[Unit]:
    """Plural forms with one source, as Russian has. Each serves only its own numbers."""
    for entry, form in forms:
        if form.numbers:
            yield entry._replace(identity=entry.identity._replace(numbers=form.numbers))
    if len({entry.target for entry, _ in forms}) == 1:
        yield forms[0][0]


def _entries(file: Input) -> Iterator[Unit]:
    assert file.languages
    if (first := next(read_rows(file), None)) is None:
        return
    source, target = _sides(file, first)
    check_language(file, first, target, "reference", file.languages[1])
    forms, drafts = defaultdict[tuple[object, str], list[tuple[Unit, Form]]](list), 0
    for row in read_rows(file):
        original, translated = (row.cells.get(name, "").strip() for name in (source, target))
        for text in (original, translated):
            check_size(text, file, row.line)
        drafts += row.is_draft and bool(translated)
        about = context_of(row, source), identity_of(row, (source, target))
        entry = Unit(original, "" if row.is_draft else translated, *about)
        if row.form:
            forms[row.key, original].append((entry, row.form))
        else:
            yield entry
    for some in forms.values():
        yield from _of_forms(some)
    if drafts:
        warn_of_drafts(file, drafts)


def entries_in(paths: Iterable[Path], pair: str, encoding: str | None) -> Iterator[Unit]:
    """Read memories or glossaries, in any format that holds both languages."""
    for path in paths:
        if not path.expanduser().is_file():
            raise UserError(f"`lookup`: there is no file {path}. Check the path.")
        file = Input(path.expanduser(), languages=codes_of(pair), every_form=True, has_terms=True)
        if format_of(file) == "text":  # Such as Excel's Unicode Text, whose suffix is .txt.
            file = replace(file, format="tsv")
        every = _entries(replace(file, encoding=encoding))
        if not (found := [entry for entry in every if entry.source and entry.target]):
            raise UserError(
                f"`lookup`: {path} has no translated entry for {pair}, or none that is reviewed. "
                "Check the file."
            )
        yield from found


def _key(text: str) -> tuple[str, ...]:
    """Line breaks and tabs lay a message out, so they must match. Other white space need not."""
    pieces = re.split(r"([\n\t])", text.strip())
    pieces[::2] = map(clean, pieces[::2])
    return tuple(pieces)


def _is_same_message(entry: Unit, segment: Segment) -> bool:
    """Whether an entry with the segment's text also has its msgctxt and its plural form."""
    theirs, ours = entry.identity, segment.identity
    if ours is None:  # Plain text has no msgctxt, but may have been given one as its context.
        is_open = not theirs.msgctxt or theirs.is_description
        is_given = bool(entry.context) and entry.context == clean(segment.context)
        return not theirs.numbers and (is_open or is_given)
    is_same_form = {*ours.numbers} <= {*theirs.numbers} if ours.numbers else not theirs.numbers
    return is_same_form and clean(theirs.msgctxt) == clean(ours.msgctxt)


def _commonest(entries: list[Unit]) -> str | None:
    """The earliest wins a tie, unless notes or ids show that the texts serve different ends."""
    ranked = Counter(one.target for one in entries).most_common()
    tied = {target for target, count in ranked if count == ranked[0][1]}
    uses = {(one.context, one.identity.key) for one in entries if one.target in tied}
    return None if len(tied) > 1 and len(uses) > 1 else ranked[0][0]


class ExactMatches:
    def __init__(self, entries: Iterable[Unit]) -> None:
        self._found: dict[tuple[str, ...], list[Unit]] = defaultdict(list)
        for entry in entries:
            self._found[_key(entry.source)].append(entry)

    def translation(self, segment: Segment) -> str | None:
        """The commonest translation of the same message that keeps the source's codes.

        Entries with the segment's own id come first, and then those with its own context.
        """
        text, context = segment.text, clean(segment.context)
        before, after = text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :]
        entries = [one for one in self._found.get(_key(text), []) if _is_same_message(one, segment)]
        targets = {one.target for one in entries}
        sound = {one for one in targets if not faults(text, before + one + after, segment.syntax)}
        entries = [one for one in entries if one.target in sound]
        key = segment.identity and segment.identity.key
        closest = (
            [one for one in entries if key and one.identity.key == key]
            or [one for one in entries if one.context == context]
            or entries
        )
        found = _commonest(closest) if closest else None
        return found and before + found + after


def folded(text: str) -> str:
    """As a search that ignores case sees it, for which Turkish İ and ı are forms of i."""
    return text.casefold().replace("ı", "i").replace("i\u0307", "i")


@lru_cache(1024)
def _as_whole_words(choices: tuple[str, ...]) -> regex.Pattern[str]:
    """A word in an address, a path or a file's name is no term."""
    passed = f"(?i:{'|'.join((*LITERALS, FILE_NAME))})(*SKIP)(*FAIL)"
    start, end = f"(?<!{IN_A_WORD}(?={IN_A_WORD}))", f"(?!(?<={IN_A_WORD}){IN_A_WORD})"
    return regex.compile(f"{passed}|{start}(?:{'|'.join(choices)}){end}")


class Terms:
    """Finds a glossary's terms in a text. A capital in a term counts: `IT` is not "it"."""

    def __init__(self, pairs: Iterable[tuple[str, str]], language: str) -> None:
        self._language = language
        self.translations: dict[str, list[str]] = defaultdict(list)
        self._alike: dict[str, set[str]] = defaultdict(set)
        for written, translation in pairs:
            self.translations[term := clean(written)].append(clean(translation))
            self._alike[folded(term)].add(term)
        flags = regex.IGNORECASE | regex.FULLCASE
        self._in_any_case = regex.compile(r"\L<terms>", flags, terms=list(self.translations))

    def _is_two_faced(self, word: str) -> bool:
        is_listed = word.lower() in TWO_FACED if self._language == "en" else len(word) <= SHORT
        return word != word.lower() and (is_listed or word.lower() in self.translations)

    def _spelling(self, term: str) -> str:
        """Matches each word in any case or, if it has a capital, as it is or all in capitals."""
        words = term.split(" ")
        if len(words) > 1 and term == term.capitalize() and not self._is_two_faced(words[0]):
            # A phrase in a list starts with a capital, like a sentence.
            words[0] = words[0].lower()
        elif term == term.lower() and len(self._alike[folded(term)]) > 1:
            return str(regex.escape(term))  # Its other cases are another term's.
        return r"[^\S\n]+".join(
            f"(?fi:{regex.escape(word)})"
            if word == word.lower()
            else f"(?:{regex.escape(word)}|{regex.escape(word.upper())})"
            for word in words
        )

    def _in_its_place(self, term: str, text: str) -> str:
        if not self._is_two_faced(term) or folded(text.strip(AROUND_A_LABEL)) == folded(term):
            return self._spelling(term)
        return (AS_ACRONYM if term.isupper() else AS_NAME).replace("@", regex.escape(term))

    def pattern(self, terms: Iterable[str], text: str) -> regex.Pattern[str]:
        """Matches `terms` where `text` uses them, and the longest where several begin."""
        in_order = sorted(terms, key=lambda term: (-len(term), term))
        return _as_whole_words(tuple(self._in_its_place(term, text) for term in in_order))

    def term_of(self, found: str) -> str:
        """The term that a pattern has matched."""
        alike = sorted(self._alike[folded(clean(found))], key=lambda term: (term != found, term))
        return next((t for t in alike if regex.fullmatch(self._spelling(t), found)), alike[0])

    def used_in(self, text: str) -> set[str]:
        longest = self._in_any_case.findall(clean(text), overlapped=True)
        starts = {one[:end] for one in longest for end in range(1, len(one) + 1)}
        possible = {term for one in starts for term in self._alike.get(folded(one), ())}
        found = self.pattern(possible, text).findall(text) if possible else ()
        return set(map(self.term_of, found))


def _wording(segment: Segment) -> str:
    """The text of every branch, with a mark for each placeholder."""
    return "\n".join(messages.readings(segment.text, segment.syntax, " \0 "))


class Glossary:
    """Holds a system to its terms: one that is translated otherwise is masked, and filled in."""

    def __init__(self, pairs: Iterable[tuple[str, str]], languages: Languages) -> None:
        self._language, self._terms = languages.target, Terms(pairs, languages.source)

    def _missing(self, segment: Segment, output: str) -> set[str]:
        """The segment's terms that have no translation in `output`, even as part of a word."""
        wording = folded("\n".join(messages.readings(output, segment.syntax)))
        return {
            term
            for term in self._terms.used_in(_wording(segment))
            if not any(folded(one) in wording for one in self._terms.translations[term])
        }

    def _message(self, one: Segment, terms: set[str], style: tuple[str, int]) -> Message:
        def written(found: str) -> str:
            text = self._terms.translations[self._terms.term_of(found)][0]
            is_shouted = casing.is_shouted(one.text, one.syntax)
            return casing.capitals(text, "", self._language) if is_shouted else text

        pattern = self._terms.pattern(terms, _wording(one))
        return Message(one.text, one.syntax, style, pattern, written)

    def translations(self, segments: Sequence[Segment], inner: Translator) -> list[str]:
        outputs = dict(zip(segments, inner.translations(segments), strict=True))
        answered = (one for one in segments if self._terms.translations and outputs[one])
        left = {one: terms for one in answered if (terms := self._missing(one, outputs[one]))}
        for style in STAND_INS:
            masked = {one: self._message(one, terms, style) for one, terms in left.items()}
            lines = [one.saying(text) for one, its in masked.items() for text in its.sources]
            found = dict(zip(lines, inner.translations(lines), strict=True))
            for one, its in masked.items():
                with suppress(Broken):
                    text = its.translation({t: found[one.saying(t)] for t in its.sources})
                    if one.text[:1].isupper():
                        text = casing.with_initial(text, self._language, capital=True)
                    outputs[one] = text
                    del left[one]
        if left:
            warn(
                f"`lookup` leaves {len(left):,} translation(s) empty, first that of "
                f"{next(iter(left)).text[:80]!r}, because the system lost the glossary's term on "
                "every try. Add the whole text to a memory."
            )
        return ["" if one in left else outputs[one] for one in segments]


Files = Annotated[
    tuple[Path, ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str | Path) else given),
]


class Looking(Section):
    """The remedy `lookup`."""

    memory: Files = ()
    """Files with both languages, such as TMX, PO or TSV. By default, the study's training pairs."""
    glossary: Files = ()
    """Files with a term and its translation in each row."""
    training: bool = True
    """Whether the study's training pairs are the memory where no `memory` is given."""
    encoding: str | None = None
    """The encoding of those files, if it is not UTF-8. A byte-order mark overrides it."""


class Lookup(Remedy):
    systems: ClassVar[dict[str, dict[str, Any]]] = {"lookup": {"lookup": True}}

    lookup: bool = False
    """Take exact matches from a translation memory, and hold the model to a glossary's terms."""
    settings: Looking = Looking()
    """The remedy `lookup`."""
    _matches: ExactMatches = PrivateAttr()
    _glossary: Glossary = PrivateAttr()

    @property
    def _reads_training_pairs(self) -> bool:
        return self.settings.training and not self.settings.memory

    def local_files(self) -> list[Path]:
        return [file.expanduser() for file in (*self.settings.memory, *self.settings.glossary)]

    def needed_files(self, data: DataFiles, has_training_text: bool) -> list[Path]:
        reads = self._reads_training_pairs and has_training_text
        return [data.raw("train", side) for side in SIDES] if reads else []

    def prepare(self, inner: Translator) -> None:
        training = inner.training_pairs() if self._reads_training_pairs else None
        if training is None and not self.local_files():
            raise UserError(
                "`lookup` has nothing to look in. Give it a `memory` or a `glossary`: on the "
                "command line, --memory FILE or --glossary FILE."
            )
        check_encoding(self.settings.encoding)
        how = inner.pair, self.settings.encoding
        entries = starmap(Unit, training) if training else entries_in(self.settings.memory, *how)
        self._matches = ExactMatches(entries)
        terms = (one[:2] for one in entries_in(self.settings.glossary, *how))
        self._glossary = Glossary(terms, inner.languages)

    def amending(self, stored: Self) -> Self:
        """The user's files come before the stored ones, and so win a tie."""
        ours, theirs = self.settings, stored.settings
        memory, glossary = ours.memory + theirs.memory, ours.glossary + theirs.glossary
        return super().amending(stored).with_settings(memory=memory, glossary=glossary)

    def stored(self, segment: Segment) -> str | None:
        return self._matches.translation(segment)

    def translations(self, segments: Sequence[Segment], inner: Translator) -> list[str]:
        found = {one: text for one in segments if (text := self.stored(one))}
        rest = [one for one in dict.fromkeys(segments) if one not in found]
        if found:
            log.info(f"`lookup` found {len(found):,} of {len(found) + len(rest):,} strings")
        found |= zip(rest, self._glossary.translations(rest, inner), strict=True)
        return [found[one] for one in segments]
