"""Gathers other candidates for each flagged output, and chooses one."""

from collections.abc import Iterator, Sequence
from itertools import islice

from shortmt.progress import log
from shortmt.remedies.guard import Guarding
from shortmt.remedies.guard.judging import Judge
from shortmt.remedies.normalise.forms import in_forms
from shortmt.remedies.omission import omits
from shortmt.systems.translator import Ranked, Sampled, Segment, Translator

# A candidate with one of these faults is still of some use, and one with any other is not.
MILD = frozenset(["copy", "punctuation"])


def _searches(one: Segment, settings: Guarding) -> Iterator[Segment]:
    yield from (one._replace(search=Ranked(settings.beam, rank)) for rank in range(settings.beam))
    yield from (one._replace(search=Sampled(number)) for number in range(settings.samples))


def _candidates(
    flagged: Sequence[Segment], inner: Translator, settings: Guarding
) -> dict[Segment, list[str]]:
    formed = {one: [one._replace(form=form) for form in settings.forms] for one in flagged}
    searched = {one: list(_searches(one, settings)) * inner.searches for one in flagged}
    outputs = in_forms([variant for some in formed.values() for variant in some], inner)
    asked = [variant for some in searched.values() for variant in some]
    outputs |= zip(asked, inner.translations(asked), strict=True)
    # Striking out words is the easiest way to be rid of a flag, so such a candidate is void.
    whole = {variant: "" if omits(variant, text) else text for variant, text in outputs.items()}
    return {one: [whole[v] for v in (*formed[one], *searched[one])] for one in flagged}


def _harm(flags: set[str]) -> tuple[bool, int, int]:
    return "empty" in flags, len(flags - MILD), len(flags)


def _is_right_to_copy(outputs: Sequence[str], flags: Sequence[set[str]], forms: int) -> bool:
    """A text that the model copies in every form is taken for a name."""
    return all(
        "copy" in own or not text
        for text, own in islice(zip(outputs, flags, strict=True), forms + 1)
    )


def translations(segments: Sequence[Segment], inner: Translator, settings: Guarding) -> list[str]:
    """An output is replaced only by a candidate whose flags are fewer or milder."""
    judge, distinct = Judge(settings, inner.pair), list(dict.fromkeys(segments))
    outputs = dict(zip(distinct, inner.translations(distinct), strict=True))
    raised = judge.flags(list(outputs.items()))
    flagged = [one for one, flags in zip(distinct, raised, strict=True) if flags]
    if not flagged:
        return [outputs[one] for one in segments]
    lists = {
        one: [outputs[one], *some] for one, some in _candidates(flagged, inner, settings).items()
    }
    judged = iter(judge.flags([(one, text) for one, texts in lists.items() for text in texts]))
    better = []
    for one, texts in lists.items():
        flags = list(islice(judged, len(texts)))
        harms = [
            _harm(own | ({"empty"} if not text else set()))
            for text, own in zip(texts, flags, strict=True)
        ]
        if flags[0] == {"copy"} and _is_right_to_copy(texts, flags, len(settings.forms)):
            continue
        if min(harms) < harms[0]:
            better.append(
                (one, [t for t, harm in zip(texts, harms, strict=True) if harm == min(harms)])
            )
    for (one, texts), scores in zip(better, judge.meanings(better), strict=True):
        outputs[one] = texts[scores.index(max(scores))]
    log.info(f"`guard` replaced {len(better):,} of {len(flagged):,} flagged outputs")
    return [outputs[one] for one in segments]
