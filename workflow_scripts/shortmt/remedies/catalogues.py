"""Gets translations of a catalogue's messages that keep their codes, asking again if need be."""

from shortmt.formats.filling import Catalogue, Wanted
from shortmt.formats.streams import Input
from shortmt.progress import log
from shortmt.remedies.masking import STYLES, Broken, Message
from shortmt.remedies.wrapping import remedies_around
from shortmt.systems.translator import Segment, Translator
from shortmt.text.countable import check_length
from shortmt.text.messages import faults


def sound_translations(
    catalogue: Catalogue, translator: Translator, file: Input
) -> tuple[dict[Wanted, str], dict[Wanted, str]]:
    """Return the sound translations, and for each other text what was wrong with the last try."""
    wanted = catalogue.wanted
    done, reasons, outputs = dict[Wanted, str](), dict[Wanted, str](), dict[Segment, str]()
    whole = {
        one: Segment(one.source, one.comment, one.syntax, identity=one.identity) for one in wanted
    }
    for one, segment in whole.items():
        stored = (remedy.stored(segment) for remedy in remedies_around(translator))
        if (text := next(filter(None, stored), None)) and not catalogue.unwritable(text):
            done[one] = text
    if done:
        log.info(f"Found {len(done):,} texts in the translation memory")
    for style in STYLES:
        messages = {
            one: Message(one.source, one.syntax, style) for one in wanted if one not in done
        }
        # A line is only part of a message, so its format flags may not hold for it.
        # Without its id, a line that several messages share is translated once.
        lines = {
            one: [
                Segment(t, one.comment, identity=one.identity._replace(key="")) for t in its.sources
            ]
            for one, its in messages.items()
        }
        places = {line: one.line for one, some in lines.items() for line in some}
        new = [line for line in places if line not in outputs]
        for line in new:
            check_length(line.text, translator.languages.source, file, places[line])
        if new:
            again = " again, with stand-ins for their codes" if style else ""
            log.info(f"Translating {len(new):,} texts{again}")
            outputs |= zip(new, translator.translations(new), strict=True)
        for one, message in messages.items():
            try:
                text = message.translation({line.text: outputs[line] for line in lines[one]})
                if wrong := faults(one.source, text, one.syntax) or catalogue.unwritable(text):
                    raise Broken(wrong if isinstance(wrong, str) else wrong[0])
                done[one] = text
            except Broken as broken:
                reasons[one] = str(broken)
    return done, reasons
