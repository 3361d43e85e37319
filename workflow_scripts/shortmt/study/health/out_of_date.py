"""The warning that a command gives when the results that it reads no longer fit the study."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from shortmt.study.layout import LENGTH, Layout
from shortmt.study.migration import format_1
from shortmt.study.schema.study import Study
from shortmt.study.staleness import Staleness

MOST_CAUSES = 3


def _causes(study: Study, files: Sequence[Path], prefix: str) -> list[str]:
    staleness = Staleness(Layout.of(study.name))
    causes = staleness.behind(study, files)
    if unknown := [file for file in files if not staleness.receipts.of_output(file)]:
        changes = format_1.changes(study, staleness, prefix, unknown)
        causes += [f"nothing says what {unknown[0]} was made with"] if changes is None else changes
    return causes


def out_of_date(
    study: Study, given_as: str, files: Sequence[Path], pair: str | None = None
) -> str | None:
    """A warning if `files` are stale, else None. `given_as` is the command's STUDY argument."""
    apart = pair in study.length.pairs
    if not (
        causes := _causes(study, [file for file in files if file.exists()], LENGTH if apart else "")
    ):
        return None
    if len(causes) > MOST_CAUSES:
        causes[MOST_CAUSES:] = [f"and {len(causes) - MOST_CAUSES} more"]
    command = shlex.join(["shortmt", "run", given_as, *(["length"] if apart else [])])
    return (
        f"These results are out of date ({'; '.join(causes)}). `{command}` brings them up to date."
    )
