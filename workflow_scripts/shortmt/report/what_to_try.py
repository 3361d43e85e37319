"""What to try against each kind of failure. The page, the terminal and JSON all read this table."""

from collections.abc import Collection, Iterable, Iterator, Mapping

import pandas as pd

from shortmt.report.names import EDITS
from shortmt.report.plain_text import wrapped

# Each names only what shortmt has, or what can be done by hand.
WHAT_TO_TRY = {
    "empty": "Try `guard`. Or set a minimum output length, or a narrower beam.",
    "invented": "Do not send a blank source to the system: copy it.",
    "repetition": "Try `guard`. Or set your decoder's repetition penalty.",
    "runaway": "Try `guard`. Or limit the output's length by the source's (in a study, "
    "`decoding.max_length_extra`), or train on more short pairs (`finetune`, `fragments`).",
    "copy": "Check the language codes, and try `normalise` and `guard`. List the names that are "
    "right as they are with `--accepted`.",
    "number": "Try `guard`. Check that the number was not just written in another way.",
    "placeholder": "Try `protect`, which masks placeholders and never gives a broken one.",
    "unrelated": "Try `guard`, and write abbreviations out. If you train the "
    "model, remove misaligned short pairs from its data.",
    "garbled": "Try `protect`, or choose a model that has the characters. `\ufffd` can also mean a "
    "wrong encoding, or an answer that was cut off.",
    "punctuation": "Try `normalise`, which restores the source's final mark. Where translators "
    "differ on purpose, a reference silences this flag.",
    "chatter": "Ask in the prompt for one translation and nothing else, show a few short examples, "
    "and set the text apart from the instruction. Or use a model that is trained to translate.",
    "hallucination": "Try `guard` with an `encoder` and this flag. In a study, "
    "train on more short pairs (`finetune`, `fragments`).",
    "addition": "Read the marked words. If the source does not support them, train on more short "
    "pairs (`finetune`, `fragments`), or tell a chat model to add nothing.",
    "omission": "Read the marked words. If they are lost, translate one sentence at a time. In a "
    "study, try `length-reward`.",
    "wrong_language": "Check the target language's code or prompt, and that the model knows it.",
    "over": "Lower the length penalty. In a study, try `length-reward`, `finetune` or `upsample`.",
    "under": "Raise the length penalty, or use a narrower beam. In a study, try `length-reward`.",
    "mistranslation": "Try `lookup` with a glossary, `context` or, in a study, `finetune`. A "
    "second reference shows how many are only paraphrases.",
    "misorder": "Read some first, since another word order is often right. In a study, try "
    "`mbr: ter`.",
    "inconsistent": "Try `normalise`, which brings every source into one form. In a study, train "
    "with `case`.",
}
NO_TRAINING = ("protect", "normalise", "guard", "lookup", "context", "contrastive")
HOW = "A remedy that needs no training is given to `translate` or `check` as --remedy NAME."
LIMITS = (
    "A study's `length-reward`, `mbr` and `finetune` need a model that it trains or lists under "
    "`pretrained`."
)


def advice_on(kinds: Iterable[str]) -> dict[str, str]:
    """What to try against each of `kinds`, in their order."""
    return {kind: WHAT_TO_TRY[kind] for kind in kinds if kind in WHAT_TO_TRY}


def to_try(summary: pd.DataFrame, also: Collection[str] = ()) -> dict[str, str]:
    """What to try against the failures that any system has on the test set, and against `also`.

    Flags come first and then TER's edits, each with the most frequent first.
    """
    rates = summary[summary["split"] == "test"].groupby("metric", sort=False)["mean"]
    means = rates.mean()[rates.max() > 0].sort_values(ascending=False, kind="stable")
    kinds = [
        metric.removesuffix(suffix)
        for suffix in ("_rate", "_ratio")
        for metric in means.index
        if metric.endswith(suffix)
    ]
    return advice_on([*also, *kinds])


def named(found: Mapping[str, str]) -> dict[str, str]:
    """The same, with TER's edits under the names that readers see."""
    return {f"{EDITS[kind]} words" if kind in EDITS else kind: text for kind, text in found.items()}


def limits(found: Mapping[str, str]) -> str:
    """How to get the remedies that `found` names, if it names any."""
    said = " ".join(found.values())
    notes = {HOW: any(f"`{name}`" in said for name in NO_TRAINING), LIMITS: "a study" in said}
    return " ".join(note for note, applies in notes.items() if applies)


def to_try_text(found: Mapping[str, str]) -> Iterator[str]:
    if found:
        yield "What to try:"
    width = max(map(len, named(found)), default=0)
    for kind, text in named(found).items():
        yield wrapped(text, f"  {kind:<{width}}  ")
    if limits(found):
        yield wrapped(limits(found), "  ")
