"""Translates each message in one way after another, until its codes come back whole."""

from collections.abc import Sequence
from contextlib import suppress

from shortmt.progress import warn
from shortmt.remedies.protect.fragile import fragile_pattern
from shortmt.remedies.protect.initials import with_lost_initials
from shortmt.remedies.protect.masking import IN_PIECES, STAND_INS, Broken, Message
from shortmt.systems.translator import Segment, Translator
from shortmt.text.messages import faults


def translations(segments: Sequence[Segment], inner: Translator, literals: bool) -> list[str]:
    """An output is sound, or it is empty."""
    fragile = fragile_pattern((one.text for one in segments), inner, literals)
    done, outputs = dict[Segment, str](), dict[Segment, str]()
    terse = dict[Segment, str]()  # Answers that may have lost words, and may be right.
    left = list(dict.fromkeys(segments))
    for style in (*STAND_INS, None, IN_PIECES):
        if style == IN_PIECES:  # Pieces are worse than a whole answer that is only in doubt.
            done = terse | done
            left = pieced = [one for one in left if one not in done]
        messages = {one: Message(one.text, one.syntax, style, fragile) for one in left}
        lines = {one: list(map(one.saying, its.sources)) for one, its in messages.items()}
        new = list({line: None for some in lines.values() for line in some if line not in outputs})
        outputs |= zip(new, inner.translations(new), strict=True)
        for one, message in messages.items():
            with suppress(Broken):
                text = message.translation({line.text: outputs[line] for line in lines[one]})
                # A copy loses nothing, but is no better than what is at hand or still to come.
                is_idle = text == one.text and (one in terse or not style)
                if not is_idle and not faults(one.text, text, one.syntax):
                    (terse if message.is_in_doubt else done).setdefault(one, text)
        # A spare candidate is not worth a second try.
        left = [one for one in left if one not in done and not one.is_spare]
    if pieced := [one for one in pieced if one in done]:
        warn(
            f"`protect` got no sound translation of {len(pieced):,} string(s) as a whole, and has "
            f"translated their pieces in the source's order. The first is {pieced[0].text[:80]!r}."
        )
    # An empty answer is the system's own failure, and has been reported as such.
    if left := [one for one in left if all(map(outputs.get, lines[one]))]:
        warn(
            f"`protect` got no sound translation of {len(left):,} string(s), and leaves them "
            f"empty. The first is {left[0].text[:80]!r}."
        )
    done = with_lost_initials(done, inner)
    return [done.get(one, "") for one in segments]
