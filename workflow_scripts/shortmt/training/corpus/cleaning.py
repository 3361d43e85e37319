"""Drops the training pairs that a pair's `clean` names. Dev and test pass unread."""

from collections import Counter
from collections.abc import Iterable, Iterator

import regex

from shortmt.errors import UserError
from shortmt.text.hashes import fingerprint
from shortmt.text.languages import languages_of
from shortmt.training.corpus.holdout import Row
from shortmt.training.corpus.settings import SCRIPTS, Clean


class _Scripts:
    """Tells by their letters whether a pair's two sides are in their languages."""

    def __init__(self, pair: str) -> None:
        sides = [set(SCRIPTS.get(code, "").split()) for code in languages_of(pair)]
        self._needed = [self._any_of(own) for own in sides]
        self._foreign = [self._any_of(theirs - own) for own, theirs in (sides, sides[::-1])]

    @staticmethod
    def _any_of(scripts: set[str]) -> regex.Pattern[str] | None:
        classes = "".join(rf"\p{{{name}}}" for name in sorted(scripts))
        return regex.compile(f"[{classes}]") if scripts else None

    def fit(self, *texts: str) -> bool:
        return not any(
            (needed and not needed.search(text)) or (foreign and foreign.search(text))
            for text, needed, foreign in zip(texts, self._needed, self._foreign, strict=True)
        )


def cleaned(
    rows: Iterable[tuple[str, Row]], clean: Clean, pair: str, dropped: Counter[str]
) -> Iterator[tuple[str, Row]]:
    """Keep the first of each repeated pair. An empty side is left for `prepare` to count."""
    scripts, seen, misfits, kept = _Scripts(pair), set[bytes](), 0, 0
    for split, (part, segment) in rows:
        if split == "train" and segment.source and segment.target:
            if clean.wrong_script and not scripts.fit(segment.source, segment.target):
                dropped["wrong-script"] += 1
                misfits += 1
                continue
            if clean.duplicates:
                if (key := fingerprint(f"{segment.source}\t{segment.target}")) in seen:
                    dropped["duplicate-pair"] += 1
                    continue
                seen.add(key)
            kept += 1
        yield split, (part, segment)
    if misfits and not kept:
        raise UserError(
            f"{pair}: `clean.wrong_script` drops all {misfits:,} training pairs. Check that "
            "`source` and `target` are not swapped."
        )
