"""Signs that a model wrote from its training data, and not from the source.

Only blatant cases show without a model. Every function takes text without its placeholders.
"""

import re

from shortmt.text import scripts
from shortmt.text.marks import marks
from shortmt.text.patterns import hint_of

# Europarl marks a speaker's language, and notes what happens in the chamber.
LANGUAGE_TAG = re.compile(
    r"(?:^|[-–.] )\((BG|CS|DA|DE|EL|EN|ES|ET|FI|FR|GA|HU|IT|LT|LV|MT|NL|PL|PT|RO|SK|SL|SV)\)"
)
# What parliaments' minutes and subtitles repeat most, each with what could account for it.
STOCK_PHRASES = [
    (re.compile(phrase), re.compile(excuse))
    for phrase, excuse in (
        (
            r"\b(?:herr|frau|mr\.?|madam|monsieur le|madame la|señora?|signora?|senhora?) "
            r"(?:pr[äeé]sident|kommissar|commissioner)|mijnheer de voorzitter",
            r"pr[äeé][sz][iy]d|[ck]om+is|chair|speaker|\bsir\b|madam|vorsitz|voorzit|talman|formand"
            r"|puhemies|elnök|przewodn|p[rř]edsed|pre[sș]edin|başkan|[^\0-\u024f\u2000-\u206f]",
        ),
        (r"[(\[](?:beifall|applaus|applaudissements|aplausos)", r"[(\[（]|ap+lau|beifall|clap|掌"),
        (
            r"amara\.org|opensubtitles|(?:subtitles|subtitled|synced) by|untertitel (?:von|im auf)"
            r"|sous-titres (?:par|réalisés)|subtítulos (?:por|realizados)",
            r"amara|tit[eluroy]|tít|caption|sync|титр|字幕|자막",
        ),
    )
]
ANY_STOCK_PHRASE = hint_of(phrase.pattern for phrase, _ in STOCK_PHRASES)
WEB_ADDRESS = re.compile(r"https?://|www\.|@(?<=\w@)\w+\.\w")
YEAR = re.compile(r"[12](?<![\d.,].)(?:(?<=1)[5-9]|(?<=2)[0-2])\d\d(?<!00)(?![\d%]|[.,]\d)")
# A year may be spelt out, and Chinese writes one with its own numerals.
NUMERAL = re.compile(
    r"\d|[〇零一二三四五六七八九十千]|teen|twenty|thousand|hundert|tausend|\bmil|year|jahr"
)
# An hour or a unit that is left over from a number which the source never had, as in `00 Uhr`.
BARE_ZEROS = re.compile(r"00\b(?<![\d:.,h] 00)(?<![\d:.,h]00)")
STRAY_START = re.compile(r"[.,;:] ")
SENTENCE_END = re.compile(
    rf"[^\W\d_]{{4}} ?[{marks('.!?', 'latin')}] [A-ZÀ-ÞА-Я]|[{marks('.!?', 'wide')}]\w"
)
BREAK = re.compile(r"[^\w\s'’-]\W*\w| [-–] ")


def _has_stock_phrase(source: str, output: str) -> bool:
    if "(" in output and (tag := LANGUAGE_TAG.search(output)) and tag[1] not in source:
        return True
    output = output.casefold()
    return bool(ANY_STOCK_PHRASE.search(output)) and any(
        phrase.search(output) and not own.search(source.casefold()) for phrase, own in STOCK_PHRASES
    )


def _has_new_fact(source: str, output: str) -> bool:
    if WEB_ADDRESS.search(output) and not re.search(r"@|://|www|\w\.\w\w", source):
        return True
    has_number = YEAR.search(output) or BARE_ZEROS.search(output)
    return bool(has_number) and not NUMERAL.search(source.casefold())


def _has_more_to_say(source: str, output: str) -> bool:
    """Whether a source without a word got several, or one short phrase got several sentences."""
    if not any(map(str.isalnum, source)):
        return len(output.split()) > 2 and sum(map(str.isalpha, output)) > 9
    size = scripts.size(source)
    is_longer = size <= 60 and scripts.size(output) > 1.3 * size + 5
    return is_longer and not BREAK.search(source) and bool(SENTENCE_END.search(output))


def is_unrelated(source: str, output: str) -> bool:
    """A placeholder must have been replaced by a number, since it may stand for one."""
    starts_midway = STRAY_START.match(output) and source[:1].isalnum()
    return (
        bool(starts_midway)
        or _has_stock_phrase(source, output)
        or _has_new_fact(source, output)
        or _has_more_to_say(source, output)
    )
