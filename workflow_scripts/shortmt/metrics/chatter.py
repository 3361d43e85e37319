"""What a chat model writes instead of a translation, or around it.

The phrases are those of `LANGUAGES`. The signs of form, such as a quoted source or a numbered
list, hold in any language. Every function takes text without its placeholders.
"""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from shortmt.text import endings, scripts
from shortmt.text.locales import number_locale
from shortmt.text.marks import marks
from shortmt.text.patterns import hint_of

LANGUAGES = re.compile("ar|de|en|es|fr|it|ja|ko|nl|pl|pt|ru|tr|uk|zh")
OPENING = 80  # In an output of ordinary length, only this many characters are searched.


class Cue(NamedTuple):
    """A phrase of a chat model, which counts only if nothing in the source can account for it."""

    phrase: str
    excuse: str

    def is_added(self, source: str, output: str) -> bool:
        return bool(re.search(self.phrase, output)) and not re.search(self.excuse, source)


def _cue(phrases: Sequence[str], excuses: str) -> Cue:
    phrase = "|".join(phrases)
    return Cue(phrase, f"{excuses}|{phrase}")


HELP = (
    r"help|assist|hilf|helf|aid|ayud|aiut|ajud|hulp|pom[oó]|помо|yardım|帮|幫|手伝|도와|도움|ساعد"
)
TRANSLATION = _cue(
    [
        r"translat|übersetz|\btradu[cizt]|vertal|vertaal|tłumacz|\bçeviri|翻译|翻譯|翻訳|번역|ترجم",
        r"\bперевод\b|переводится|перевести (?:это|как)|\bпереклад\b|перекладається",
    ],
    r"interpret|locali[sz]|lokalis|dolmetsch|übertrag|перев|перекла|çevir|[译譯訳]|transfer|version"
    r"|reflect|result|lead|mean",
)
REFUSAL = _cue(
    [
        r"\bi(?: can(?:'t|not| not)| won't|(?:'m| am) (?:unable|not able) to) "
        r"(?:help|assist|provide|fulfil|comply|do that|answer|process|generate|create)",
        r"(?:ich kann|kann ich) [^.]{0,40}(?:nicht|keine)[^.]{0,30}(?:helfen|erfüllen|antworten)",
        r"je ne (?:peux|suis) pas [^.]{0,25}(?:aider|répondre|fournir|satisfaire)",
        r"no puedo (?:ayudar|cumplir|proporcionar|responder)|non posso (?:aiutar|fornire|soddisf)",
        r"não posso (?:te )?(?:ajudar|atender|fornecer)",
        r"(?:ik kan|kan ik) [^.]{0,30}niet [^.]{0,9}help",
        r"nie mogę [^.]{0,15}(?:pomóc|spełnić)|не могу [^.]{0,15}(?:помочь|выполнить)",
        r"не можу [^.]{0,15}(?:допомогти|виконати)",
        r"yardımcı olamam|لا (?:يمكنني|أستطيع) (?:ال)?مساعد",
        r"我(?:无法|不能|無法)[^。]{0,6}(?:帮|协助|提供|满足|回答|幫|協助)",
        r"(?:お手伝い|お答え)(?:すること[はが])?でき(?:ません|かね)",
        r"도와\s?드릴 수 없",
    ],
    rf"{HELP}|can(?:'t|not)|unable|kann|peux|pued|posso|[无無不没]|ません|없|\bне\b",
)
MACHINE = _cue(
    [
        r"\b(?:as an|i'm an|i am an) ai\b|\bals ki\b|qu'ia\b|\bcomo (?:una? )?ia\b|\bкак ии\b",
        r"language model|sprachmodell|modèle de langage|modelo de (?:lenguaje|linguagem)|taalmodel",
        r"modello linguistico|model językowy|языков\w+ модел|мовна модел|dil modeli|نموذج لغوي",
        r"语言模型|語言模型|言語モデル|언어 모델|作为(?:一个)?(?:ai|人工智能)|aiとして",
    ],
    r"(?<![a-z])(?:ai|ki|ia|ии|llms?)(?![a-z])|mod[eè]l|модел|模型|モデル|모델|intellig|智能",
)
OFFER = _cue(
    [
        r"how (?:can|may) i (?:help|assist)|(?:happy|glad|here) to (?:help|assist)",
        r"wie kann ich [^.]{0,20}(?:helfen|behilflich)|(?:puis-je|je peux) (?:vous |t')aider",
        r"(?:cómo|qué) (?:te |le )?puedo ayudar|come posso aiutar|como posso (?:te |lhe )?ajud",
        r"kan ik (?:je|u) [^.]{0,12}helpen|mogę (?:ci )?pomóc|могу (?:вам )?помочь|можу допомогти",
        r"nasıl yardımcı|可以帮[你您]|お手伝いでき(?:ます|る)|도와\s?드릴까요|يمكنني مساعدتك",
    ],
    rf"{HELP}|for you|für (?:sie|dich)|serv|[请請为您]|用件",
)
CONTEXT = _cue(
    [
        r"(?:more|additional|depending on(?: the)?) context|(?:mehr|weiteren|je nach) kontext",
        r"(?:plus de|selon le) contexte|(?:más|mais|según el|dependiendo del) contexto",
        r"от контекста|больше контекста|上下文|文脈によ|문맥에 따라",
    ],
    r"[ck]onte[xks]|контекст|zusammenhang|situat|[境脈景]|맥",
)
CUES = (TRANSLATION, REFUSAL, MACHINE, OFFER, CONTEXT)
ANY_CUE = hint_of(cue.phrase for cue in CUES)
# These are common in ordinary text, so they count only in an output that is much too long.
APOLOGY = _cue(
    [
        r"^(?:i'm sorry|i am sorry|i apologi[sz]e|sorry|es tut mir leid|(?:je suis )?désolé)",
        r"^(?:lo siento|mi dispiace|desculpe|sinto muito|извините|простите)",
        r"^(?:抱歉|对不起|申し訳|죄송)",
    ],
    r"sorry|apolog|excuse|pardon|afraid|unfortun|oops|leid|schuldig|verzeih|perd[oó]|disculp|scus"
    r"|歉|不起|意思|すみ|ごめ|미안|сожал",
)
OPENER = re.compile(
    r"^(?:sure|certainly|of course|okay|gerne?|natürlich|klar|bien sûr|claro|certo|конечно|当然"
    r"|好的|もちろん|물론)\w{0,3}[!,！，、]"
    r"|^(?:here(?:'s| is| are)|hier (?:ist|sind)|voici|aquí (?:está|tienes)|ecco|вот|以下是)"
    r"[^.:：]*[:：]"
)
NOTE = re.compile(
    r"[(\[（.。] ?(?:note|explanation|literally|hinweis|anmerkung|erklärung|wörtlich|remarque|nota"
    r"|opmerking|uwaga|примечание|注意?|참고) ?[:：]"
)
# `Note that` may become `Hinweis:`.
NOTING = re.compile(rf"\bnote\b|[{marks('.')}{marks('!?', 'latin')}] ?\w|[(（]")
COLON = re.compile(f"[{marks(':')}]")
QUESTION_MARKS = marks("?", "latin", "wide", "arabic")
MEANS = re.compile(
    r"\b(?:means|refers to|bedeutet|heißt|signifie|significa|betekent|oznacza|означает)\b"
    r"|意思是|という意味|라는 뜻"
)
YES_OR_NO = re.compile(
    r"(?:yes|no|ja|nein|oui|non|s[íì]|sim|não|nee|tak|nie|да|нет|так|ні|evet|hayır|是的"
    r"|はい|いいえ|네)[,.!，。、]"
)
OR = re.compile(
    r"\b(?:or|oder|bzw|ou|o|oppure|of|lub|albo|или|або|veya|أو|또는)\b|或|または|[/|／]|\bvs\b"
)
CHOICE = re.compile(
    r"\w[\"”“»]? \(?(?:or|oder|bzw\.|ou|oppure|lub|albo|или|або|veya|أو|또는|[/|]) \W?\w"
)
CHOICE_UNSPACED = re.compile(
    r"\w(?:或者?|または|／)\w|[^\W\d_]{5}/[^\W\d_]{5}|[一-鿿]{2} ?/ ?[一-鿿]{2}"
)
SEPARATORS = re.compile("[,;，、；]")
NUMBERED_LIST = re.compile(r"(?:^|\s)1[.)] \D+ 2[.)] \D|(?:^|: )([-*•]) \S.* \1 \S")
ARROW = re.compile("->|→|=>?")
LIST_MARK = re.compile(r"[-*•.)] ")
# A chat template's tokens, a model's reasoning, and Markdown.
TEMPLATE = re.compile(r"<\|\w+\|>|</?think>|\[/?INST\]|<(?:start|end)_of_turn>|```|\*\*\w[^*]*\*\*")
QUOTES = "\"'“”„«»‘’「」『』`"
AROUND_WORDING = f" {marks('.!?:…', 'latin')}{QUOTES}"


def _is_longer(source: str, output: str, factor: float, letters: int) -> bool:
    return scripts.size(output) > factor * scripts.size(source) + letters


@cache
def _target_name(source_locale: str, target_locale: str) -> re.Pattern[str] | None:
    """Matches the target language's name in English or either language, with any colon after it."""
    code = number_locale(target_locale).language
    locales = (number_locale(one).cldr for one in ("en", source_locale, target_locale))
    names = {one.languages[code].casefold() for one in locales if one and code in one.languages}
    return re.compile(rf"(?:{'|'.join(map(re.escape, names))})( ?[:：] ?\S)?") if names else None


def _names_the_language(source: str, output: str, locales: Sequence[str], is_long: bool) -> bool:
    """As in `German: Speichern`, and in `Auf Deutsch sagt man Speichern`."""
    name = _target_name(*locales)
    if not (name and (found := name.search(output))) or name.search(source):
        return False
    return bool(is_long or (found[1] and not COLON.search(source)))


def _is_introduced(source: str, output: str) -> bool:
    """Whether a remark with a colon precedes or follows the translation."""
    if not COLON.search(output) or COLON.search(source):
        return False
    return bool(OPENER.search(output) or (NOTE.search(output) and not NOTING.search(source)))


def _talks_of_the_source(source: str, output: str) -> bool:
    """Whether the source is quoted, or repeated before an arrow, with more words around it."""
    wording = source.strip(AROUND_WORDING)
    if len(wording) < 2 or wording not in output:
        return False
    again, quote = re.escape(wording), f"[{QUOTES}]"
    # These patterns are compiled for each source, so the cheap tests come first.
    if ARROW.search(output) and re.match(rf"{again}\W? ?(?:{ARROW.pattern}) ?\w", output):
        return True
    if not _is_longer(source, output, 1, 12):
        return False
    return bool(re.search(rf"{quote} ?{again}\W{{0,2}}{quote}", output) or MEANS.search(output))


def _offers_several(source: str, output: str) -> bool:
    if (
        LIST_MARK.search(output)
        and NUMBERED_LIST.search(output)
        and not re.search(r"\d|(?:^| )[-*•] ", source)
    ):
        return True
    # Each translation is about as long as the source, and a longer source has one meaning.
    if scripts.size(source) > 30 or not _is_longer(source, output, 1.7, 2) or OR.search(source):
        return False
    if CHOICE.search(output) or CHOICE_UNSPACED.search(output):
        return True
    items = SEPARATORS.split(output)
    is_a_list = len(items) > 2 and all(0 < len(item.split()) <= 2 for item in items)
    return is_a_list and len(source.split()) <= 2 and not SEPARATORS.search(source)


def _answers(source: str, output: str) -> bool:
    """Whether a question got a statement that starts with yes or no, or that is much longer."""
    if not source or source[-1] not in QUESTION_MARKS or re.search(f"[{QUESTION_MARKS}՞]", output):
        return False
    if endings.QUESTION in endings.ending(output):
        return False
    agrees = YES_OR_NO.match(output) and not YES_OR_NO.match(source)
    return bool(agrees) or _is_longer(source, output, 1.6, 8)


def _has_cue(source: str, output: str, source_locale: str, is_long: bool) -> bool:
    if is_long and APOLOGY.is_added(source, output):
        return True
    if not ANY_CUE.search(output):
        return False
    # In another language, a phrase's excuse would go unseen, so only its length can give it away.
    language = number_locale(source_locale).language
    can_tell = is_long or bool(LANGUAGES.fullmatch(language)) or not language
    return can_tell and any(cue.is_added(source, output) for cue in CUES)


def has_template(source: str, output: str) -> bool:
    """Unlike the others, this takes the texts as they are, since `<think>` would pass for a tag."""
    return bool(TEMPLATE.search(output)) and not TEMPLATE.search(source)


def chats(source: str, output: str, locales: Sequence[str]) -> bool:
    """Whether the output answers, explains, refuses or offers several translations."""
    return speaks(source, output, locales) or _offers_several(source.casefold(), output.casefold())


def speaks(source: str, output: str, locales: Sequence[str]) -> bool:
    """As `chats`, but for alternatives, which a right translation may have: `Attiva/disattiva`."""
    source, output = source.casefold(), output.casefold()
    is_long = _is_longer(source, output, 1.5, 12)
    searched = (output if is_long else output[:OPENING]).lstrip(QUOTES)
    return (
        _has_cue(source, searched, locales[0], is_long)
        or _names_the_language(source, searched, locales, is_long)
        or _is_introduced(source, output)
        or _talks_of_the_source(source, output)
        or _answers(source, output)
    )
