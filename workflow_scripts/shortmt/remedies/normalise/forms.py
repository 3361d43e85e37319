"""The forms in which a fragment can be given to a model, and the way back to the source's form."""

from collections.abc import Iterable, Iterator, Sequence

import regex

from shortmt.remedies.omission import omits
from shortmt.remedies.protect.spaces import LAYOUT
from shortmt.systems.translator import Segment, Translator
from shortmt.text import casing, messages
from shortmt.text.endings import COLONS, FINAL_MARK, STOPS, split_ending, stem_of
from shortmt.text.languages import CARRIERS, Languages, languages_of
from shortmt.text.words import source_length

QUOTED = regex.compile(r"[\"„“«»「](.+)[\"“”»«」]")
BULLET = regex.compile(r"\A[-–—•]\s*")
STAND_IN = regex.compile(r"\b\p{Lu}\d+\b")
ACCESS_KEY = regex.compile(r"[_&~](?=\p{L})|")
UNIT_OR_KEY = r"(?<=\d ?|[(\[+])\p{Lu}\p{Ll}{0,2}\b"  # As in `10 Mb`, `Size (Gb)` and `Ctrl+S`.
LETTER = r"(?<= )(?![AI] \p{L})\p{Lu}\b"  # As in `Column B`, but not the words A and I.
SYMBOL = regex.compile(f"{UNIT_OR_KEY}|{LETTER}")
NOUNS_IN_CAPITALS = ("de", "lb")


def _is_sentence(segment: Segment, language: str) -> bool:
    stem, mark = split_ending(segment.text, segment.syntax, language)
    ends = mark.strip() in (".", STOPS.get(language, ".")) and bool(mark)
    return not casing.is_shouted(stem, segment.syntax) and (ends or stem[-1:] in "?!？！")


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
    return stem + STOPS.get(language, ".") * (stem_of(stem, syntax, language) == stem)


def _with_ending(output: str, segment: Segment, languages: Languages) -> str:
    source, syntax, language = segment.text, segment.syntax, languages.target
    mark = split_ending(source, syntax, languages.source)[1]
    if not mark and (FINAL_MARK.search(source) or source[-1:] in "?!？！"):
        return output  # The model saw the source's own ending.
    output = split_ending(regex.sub(r"(?r)\s*[!！]+\Z", "", output), syntax, language)[0]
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


def in_forms(segments: Sequence[Segment], inner: Translator) -> dict[Segment, str]:
    """Translate each segment in its `form`. Forms that give the same text are translated once."""
    bare = {one: _to_present(one) for one in segments}
    given = {
        one: one._replace(text=shown(one, inner.languages), form="plain") for one in bare.values()
    }
    distinct = list(dict.fromkeys(given.values()))
    outputs, found = dict(zip(distinct, inner.translations(distinct), strict=True)), {}
    for one, its in bare.items():
        text = restored(outputs[given[its]], its, inner.languages)
        found[one] = text and one.text.replace(its.text, text, 1)  # With the source's white space.
    return found


def presented_pairs(
    pairs: Iterable[tuple[str, str]], model: Translator, form: str, longest: int
) -> Iterator[tuple[str, str]]:
    """The target loses what `restored` puts back: the final mark, and a capital the model lacks."""
    languages = languages_of(model.pair)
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
