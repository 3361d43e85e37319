"""The checks that refuse doubtful input, and the user's say over a false alarm."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from shortmt.errors import UserError, suggest

OfTexts = Literal["subwords", "tokenization", "encoding", "language", "swapped", "alignment"]
OfGate = Literal["baseline", "coverage", "direction"]
CHECKS: tuple[str, ...] = (*get_args(OfTexts), *get_args(OfGate))


class Doubt(NamedTuple):
    check: OfTexts | OfGate
    message: str
    """What seems wrong, where, and how to mend it."""
    locale: str = ""

    def __str__(self) -> str:
        return f"{self.locale}: {self.message}" if self.locale else self.message

    @property
    def name(self) -> str:
        return f"{self.locale}:{self.check}" if self.locale else self.check

    @property
    def warning(self) -> str:
        return f"The check `{self.check}` is overruled. {self}"


class Overruling:
    """`names` are checks, each alone or for one locale, as in `pt_BR:language`."""

    def __init__(self, names: Iterable[str] = (), how: str = "add --overrule {}") -> None:
        self.names = frozenset([names] if isinstance(names, str) else names)
        self._how = how
        for name in self.names:
            if (check := name.rpartition(":")[2]) not in CHECKS:
                raise UserError(
                    f"--overrule: there is no check '{check}'. {suggest(check, CHECKS)}"
                )

    def settle(self, doubts: Iterable[Doubt]) -> list[Doubt]:
        """Refuse at the first doubt that is not overruled. Return the others, to be recorded."""
        overruled = []
        for doubt in doubts:
            if self.names.isdisjoint([doubt.check, doubt.name]):
                raise UserError(f"{doubt} To go on all the same, {self._how.format(doubt.name)}.")
            overruled.append(doubt)
        return overruled
