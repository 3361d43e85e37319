"""The remedy `normalise`: presents a fragment in a form that the model translates well."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, ClassVar, Literal

import regex
from pydantic import Field

from shortmt.errors import UserError
from shortmt.remedies.base import Listed, Remedy, translated
from shortmt.remedies.masking import LAYOUT
from shortmt.remedies.mbr import agreements
from shortmt.remedies.omission import omits
from shortmt.sections import Count, Distinct, Section
from shortmt.systems.translator import Segment, Translator
from shortmt.text import casing, messages
from shortmt.text.endings import FINAL_MARK, split_ending, stem_of
from shortmt.text.languages import CARRIERS, NOUNS_IN_CAPITALS, Languages
from shortmt.text.marks import COLONS, STOPS, marks
from shortmt.text.tokens import source_length

Form = Literal["plain", "lower", "sentence", "item", "carrier"]
Forms = Annotated[tuple[Form, ...], Listed, Distinct]

QUOTED = regex.compile(r"[\"„“«»「](.+)[\"“”»«」]")
BULLET = regex.compile(r"\A[-–—•]\s*")
STAND_IN = regex.compile(r"\b\p{Lu}\d+\b")
ACCESS_KEY = regex.compile(r"[_&~](?=\p{L})|")
UNIT_OR_KEY = r"(?<=\d ?|[(\[+])\p{Lu}\p{Ll}{0,2}\b"  # As in `10 Mb`, `Size (Gb)` and `Ctrl+S`.
LETTER = r"(?<= )(?![AI] \p{L})\p{Lu}\b"  # As in `Column B`, but not the words A and I.
SYMBOL = regex.compile(f"{UNIT_OR_KEY}|{LETTER}")


def _is_sentence(segment: Segment, language: str) -> bool:
    stem, mark = split_ending(segment.text, segment.syntax, language)
    ends = mark.strip() in (".", STOPS.get(language, ".")) and bool(mark)
    return not casing.is_shouted(stem, segment.syntax) and (ends or stem[-1:] in marks("?!"))


def is_fragment(segment: Segment, languages: Languages, longest: int) -> bool:
    """Whether it is short, has words, and does not end as a sentence does."""
    wording = messages.plain(segment.text, segment.syntax)
    return (
        any(map(str.isalpha, wording))
        and source_length(wording, languages.source) <= longest
        and not _is_sentence(segment.saying(segment.text.strip()), languages.source)
    )


def _stem_in_lower_case(segment: Segment, language: str) -> str:
    """A capital inside a text that is not in title case marks a name, so it stays."""
    stem, syntax = split_ending(segment.text, segment.syntax, language)[0], segment.syntax
    if casing.is_title_cased(stem, syntax):
        stand_ins = {word.lower(): word for word in STAND_IN.findall(stem)}
        lower = casing.lower_case(stem, syntax, language)
        return casing.recased(lower, syntax, lambda word: stand_ins.get(word, word))
    return casing.with_initial(stem, language, capital=False)


def shown(segment: Segment, languages: Languages) -> str:
    """The text that the model is given for the segment's `form`."""
    if segment.form in (None, "plain"):
        return segment.text
    language, syntax = languages.source, segment.syntax
    stem = _stem_in_lower_case(segment, language)
    if segment.form == "lower":
        return stem
    stem = casing.with_initial(stem, language, capital=True)
    if segment.form == "item":
        return stem if BULLET.match(stem) else f"- {stem}"
    if segment.form == "carrier":
        return CARRIERS.get(language, "{}").replace("{}", stem)
    return stem + STOPS.get(language, ".") if stem_of(stem, syntax, language) == stem else stem


def _with_ending(output: str, segment: Segment, languages: Languages) -> str:
    source, syntax, language = segment.text, segment.syntax, languages.target
    mark = split_ending(source, syntax, languages.source)[1]
    if not mark and (FINAL_MARK.search(source) or source[-1:] in marks("?!")):
        return output  # The model saw the source's own ending.
    output = split_ending(regex.sub(rf"(?r)\s*[{marks('!')}]+\Z", "", output), syntax, language)[0]
    # A mark is written in the target's way only if the source writes it in its own usual way.
    if mark and regex.sub(r"\s", " ", mark) in (":", COLONS.get(languages.source)):
        return output + COLONS.get(language, ":").replace(" ", "\N{NO-BREAK SPACE}")
    is_stop = mark and mark in (".", STOPS.get(languages.source))
    return output + (STOPS.get(language, ".") if is_stop else mark)


def _with_case(output: str, segment: Segment, language: str) -> str:
    source, syntax = segment.text, segment.syntax
    if casing.is_shouted(source, syntax):
        return casing.capitals(output, syntax, language)
    # A word that was copied is most likely a name, and gets its capital back.
    names = {w.lower(): w for w in casing.WORD.findall(source)[1:] if len(w) > 3 and w.istitle()}
    names |= {symbol.lower(): symbol for symbol in SYMBOL.findall(source)}
    output = casing.recased(output, syntax, lambda word: names.get(word, word))
    first, key = ACCESS_KEY.sub("", source, 1)[:1], str(ACCESS_KEY.findall(output)[0])
    if first.isupper() or (first.islower() and language not in NOUNS_IN_CAPITALS):
        return key + casing.with_initial(output[len(key) :], language, capital=first.isupper())
    return output


def restored(output: str, segment: Segment, languages: Languages) -> str:
    """The output in the source's form. It is empty if the form has cost it some or all words."""
    if segment.form in (None, "plain"):
        return output
    if segment.form == "carrier":
        output = found[1].strip() if (found := QUOTED.search(output)) else ""
    elif segment.form == "item" and not BULLET.match(segment.text):
        output = BULLET.sub("", output)
    if not output or omits(segment, output):
        return ""
    return _with_case(_with_ending(output, segment, languages), segment, languages.target)


def _to_present(one: Segment) -> Segment:
    """A text with columns or several lines has no one case or ending, so it stays plain."""
    if one.form == "plain" or LAYOUT.search(one.text.strip()):
        return one._replace(form="plain")
    return one.saying(one.text.strip())


def in_forms(segments: Iterable[Segment], inner: Translator) -> dict[Segment, str]:
    """Translate each segment in its `form`. Forms that give the same text are translated once."""
    bare = {one: _to_present(one) for one in segments}
    given = {
        one: one._replace(text=shown(one, inner.languages), form="plain") for one in bare.values()
    }
    outputs, found = translated(given.values(), inner), {}
    for one, its in bare.items():
        text = restored(outputs[given[its]], its, inner.languages)
        found[one] = text and one.text.replace(its.text, text, 1)  # With the source's white space.
    return found


def most_agreed(segment: Segment, outputs: Sequence[str], languages: Languages) -> str:
    """The earliest wins a tie. A copy of the source wins only if most outputs are copies."""
    from shortmt.metrics.flags import Context, copy

    outputs = [text for text in outputs if text]
    no_copies = [text for text in outputs if not copy(segment.text, text, Context(segment.syntax))]
    if 2 * len(no_copies) >= len(outputs):
        outputs = no_copies
    if len(set(outputs)) < 2:
        return next(iter(outputs), "")
    scores = agreements(outputs, languages.target)
    return outputs[scores.index(max(scores))]


class Normalising(Section):
    """The remedy `normalise`."""

    forms: Forms = Field(default=("lower",), min_length=1)
    """Of `plain`, `lower`, `sentence`, `item` and `carrier`. With several, the outputs vote."""
    longest: Count = 10
    """The most words in a fragment. Longer texts are left as they are."""


class Normalise(Remedy):
    version = 2
    systems: ClassVar[dict[str, dict[str, Any]]] = {"normalise": {"normalise": True}}

    normalise: bool = False
    """Change a fragment's case and final mark for the model, and restore them in the output."""
    settings: Normalising = Normalising()
    """The remedy `normalise`."""

    def prepare(self, inner: Translator) -> None:
        if "carrier" in self.settings.forms and inner.languages.source not in CARRIERS:
            raise UserError(
                f"`normalise` has no carrier sentence in '{inner.languages.source}'. Remove "
                "`carrier` from its `forms`."
            )

    def translations(self, segments: Sequence[Segment], inner: Translator) -> list[str]:
        def forms(one: Segment) -> Sequence[str]:
            if one.form or not is_fragment(one, inner.languages, self.settings.longest):
                return [one.form or "plain"]
            return self.settings.forms[:1] if one.is_spare else self.settings.forms

        asked = [[one._replace(form=form) for form in forms(one)] for one in segments]
        outputs = in_forms([one for some in asked for one in some], inner)
        # A form may cost words, and a carrier sentence may come back with no quotation in it.
        lost = [some[0]._replace(form="plain") for some in asked if not any(map(outputs.get, some))]
        outputs |= in_forms([one for one in lost if one not in outputs], inner)
        return [
            most_agreed(one, [outputs[form] for form in some], inner.languages)
            or outputs.get(one._replace(form="plain"), "")
            for one, some in zip(segments, asked, strict=True)
        ]

    def presented(
        self, pairs: Iterable[tuple[str, str]], model: Translator
    ) -> Iterator[tuple[str, str]]:
        """The target loses what `restored` puts back: its final mark, and an unwritable capital."""
        languages, form, longest = model.languages, self.settings.forms[0], self.settings.longest
        pairs, language = list(pairs), languages.target
        unwritable = model.lacking(sorted({target[0] for _, target in pairs if target}), "target")
        for source, target in pairs:
            segment = Segment(source, form=form)
            if form != "plain" and is_fragment(segment, languages, longest):
                if split_ending(source, "", languages.source)[1]:
                    target = split_ending(target, "", language)[0]
                if target[:1] in unwritable and source[:1].isupper():
                    target = casing.with_initial(target, language, capital=False)
                if form == "carrier":
                    target = CARRIERS.get(language, '"{}"').replace("{}", target)
                source = shown(segment, languages)
            yield source, target
