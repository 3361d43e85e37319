"""Arguments that several commands share, and lookups of the study and pair that they name."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.errors import UserError, suggest
from shortmt.installation import WORKFLOW

if TYPE_CHECKING:
    from shortmt.statistics.plans import PairPlan
    from shortmt.study.schema.study import Study

LENGTH_HELP = "for the target `length`, in place of the rest of the study"
STUDY_HELP = "a study file, or the name of a bundled study"


class _Once(argparse.Action):
    """Stores a value. Left to itself, argparse drops all but the last one in silence."""

    is_given = False

    def __call__(self, parser: Any, namespace: Any, value: Any, option: str | None = None) -> None:
        if self.is_given and value != getattr(namespace, self.dest):
            cure = "Put all the values after one." if self.nargs in ("+", "*") else "Keep one."
            raise argparse.ArgumentError(self, f"it is given twice, with different values. {cure}")
        self.is_given = True
        setattr(namespace, self.dest, value)


class Parser(argparse.ArgumentParser):
    """Parses one command line, in which only an option that collects values may be repeated."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _Once)

    def parse_args(  # type: ignore[override]
        self, args: Sequence[str] | None = None, namespace: argparse.Namespace | None = None
    ) -> argparse.Namespace:
        found, others = self.parse_known_args(args, namespace)
        if others and any("command:" in word for word in args or ()):
            # They may be the rest of the command, with its key, so they are not shown.
            self.error("some arguments are unrecognized. Put the whole SPEC in quotation marks.")
        if others:
            self.error(f"unrecognized arguments: {' '.join(others)}")
        return found


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def find_study(study: str) -> Path:
    bundled = {file.stem: file for file in sorted(WORKFLOW.glob("studies/*.yaml"))}
    bundled["wmt"] = WORKFLOW / "config.yaml"
    if Path(study).is_file():
        return Path(study)
    if study not in bundled:
        near = [*bundled, *map(str, Path(study).parent.glob("*.y*ml"))]
        raise UserError(f"'{study}' is neither a file nor a bundled study. {suggest(study, near)}")
    return bundled[study]


def open_study(study: str) -> "Study":
    from shortmt.study.layout import Layout
    from shortmt.study.receipts import check_format
    from shortmt.study.schema.load import load

    found = load(find_study(study))
    check_format(Layout.of(found.name))
    return found


def choose_pair(among: Iterable["PairPlan"], name: str | None) -> "PairPlan":
    """The pair that `--pair` names. The option may be left out if the study has only one."""
    pairs = {pair.name: pair for pair in among}
    if name is None and len(pairs) > 1:
        raise UserError(f"The study has several pairs. Choose --pair from {', '.join(pairs)}.")
    if name is not None and name not in pairs:
        raise UserError(f"--pair: the study has no '{name}'. {suggest(name, pairs)}")
    return pairs[name or next(iter(pairs))]
