"""The remedy `context`: translates a title along with its body, and keeps only the title."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import regex

from shortmt.formats.prepared import DataFiles
from shortmt.progress import warn_once
from shortmt.remedies.base import Remedy, translated
from shortmt.remedies.omission import omits
from shortmt.sections import Count, Section
from shortmt.systems.translator import Segment, Translator
from shortmt.text import messages, scripts
from shortmt.text.cleaning import clean
from shortmt.text.endings import stem_of
from shortmt.text.languages import Languages
from shortmt.text.marks import STOPS, marks
from shortmt.text.tokens import source_length

SPACED = marks(".?!…", "latin") + marks(".", "armenian", "arabic", "indic")
END = regex.compile(rf"[{SPACED}](?=\s)|[{marks('.?!', 'wide')}]")
LENGTHS = (0.5, 2)  # A cut that leaves a title outside these ratios to its source is a wrong one.


def _first_sentence(text: str, language: str) -> tuple[str, str]:
    """The text up to the first mark that ends a sentence, and not an abbreviation, and the rest."""
    for end in END.finditer(text):
        head = text[: end.end()]
        is_final = end[0] != "." or (stem_of(head, "", language) and not head[-2:-1].isdigit())
        if is_final or regex.search(r"\w\d\.\Z", head):  # As in `Python3.`, which is no ordinal.
            return head, text[end.end() :].strip()
    return text, ""


def _stop_for(text: str, language: str) -> str:
    return "" if END.search(f"{text[-1:]} ") else STOPS.get(language, ".")


def joined(segment: Segment, languages: Languages, longest: int, words: int) -> str | None:
    """The title as a first sentence, and then its context.

    None if it has no context, is long, or could not be told from its context afterwards.
    """
    text, language = segment.text, languages.source
    if (
        not (text and segment.context)
        or text[-1] in marks(":")
        or text != text.strip()
        or source_length(text, language) > longest
    ):
        return None
    first = _first_sentence(clean(messages.plain(segment.context)), language)[0]
    context = " ".join(first.split()[:words])[: 20 * words]
    title = text + _stop_for(text, language)
    whole = f"{title} {context}"
    return whole if context and _first_sentence(whole, language) == (title, context) else None


def title_of(output: str, segment: Segment, languages: Languages) -> str:
    """The output's first sentence, or an empty text if that does not look like the title's."""
    title, rest = _first_sentence(output, languages.target)
    ratio = (scripts.size(title) + 5) / (scripts.size(segment.text) + 5)
    # With a third sentence, the first may end inside the title, as at an unknown abbreviation.
    is_one_of_two = rest and not _first_sentence(rest, languages.target)[1]
    if not is_one_of_two or not LENGTHS[0] <= ratio <= LENGTHS[1] or omits(segment, title):
        return ""
    return title[:-1] if _stop_for(segment.text, languages.source) else title


class InContextSettings(Section):
    """The remedy `context`."""

    longest: Count = 10
    """The most words in a text that is given its context. Longer texts are translated alone."""
    words: Count = 30
    """The context is cut to its first sentence, and to this many words."""


class InContext(Remedy):
    version = 2
    reads_contexts = True
    systems: ClassVar[dict[str, dict[str, Any]]] = {"context": {"in_context": True}}

    in_context: bool = False
    """Translate a title along with its body, or a string with its comment, and keep only it."""
    settings: InContextSettings = InContextSettings()
    """The remedy `context`."""

    def needed_files(self, data: DataFiles, has_training_text: bool) -> list[Path]:
        return [data.collected]  # It has the checksums of the contexts.

    def translations(self, segments: Sequence[Segment], inner: Translator) -> list[str]:
        how = inner.languages, self.settings.longest, self.settings.words
        whole = {
            one: one._replace(text=text, stays_whole=True)
            for one in segments
            if (text := joined(one, *how))
        }
        if not any(one.context for one in segments):
            warn_once("`context` changes nothing for strings that have no body or comment.")
        outputs = zip(whole, inner.translations(list(whole.values())), strict=True)
        found = {one: title_of(output, one, inner.languages) for one, output in outputs}
        found |= translated([one for one in segments if not found.get(one)], inner)
        return [found[one] for one in segments]
