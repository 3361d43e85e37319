"""Translates each message in one way after another, until its codes come back whole."""

from collections.abc import Sequence
from contextlib import suppress

from shortmt.backends.translator import Segment, Translator
from shortmt.messages import faults
from shortmt.progress import warn
from shortmt.remedies.protect.fragile import fragile_pattern
from shortmt.remedies.protect.initials import with_lost_initials
from shortmt.remedies.protect.masking import IN_PIECES, STAND_INS, Broken, Message


def translations(segments: Sequence[Segment], inner: Translator, literals: bool) -> list[str]:
    """An output is sound, or it is empty."""
    fragile = fragile_pattern((one.text for one in segments), inner, literals)
    done, outputs = dict[Segment, str](), dict[Segment, str]()
    left = list(dict.fromkeys(segments))
    for style in (*STAND_INS, IN_PIECES):
        messages = {one: Message(one.text, one.syntax, style, fragile) for one in left}
        lines = {one: list(map(one.saying, its.sources)) for one, its in messages.items()}
        new = list({line: None for some in lines.values() for line in some if line not in outputs})
        outputs |= zip(new, inner.translations(new), strict=True)
        for one, message in messages.items():
            with suppress(Broken):
                text = message.translation({line.text: outputs[line] for line in lines[one]})
                if not faults(one.text, text, one.syntax):
                    done[one] = text
        # A spare candidate is not worth a second try.
        left = [one for one in left if one not in done and not one.is_spare]
    # An empty answer is the system's own failure, and has been reported as such.
    if left := [one for one in left if all(map(outputs.get, lines[one]))]:
        warn(
            f"`protect` got no sound translation of {len(left):,} string(s), and leaves them "
            f"empty. The first is {left[0].text[:80]!r}."
        )
    done = with_lost_initials(done, inner)
    return [done.get(one, "") for one in segments]
