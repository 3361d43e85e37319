"""What will stop a launch: wrong targets, missing files, and text that is not fit to train on."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from shortmt.errors import UserError, suggest
from shortmt.files import read_json
from shortmt.study.figures import report_outputs, require_figure
from shortmt.study.health.pending import Pending
from shortmt.study.jobs import Names
from shortmt.study.layout import Layout
from shortmt.study.migration.format_1 import listed_figures
from shortmt.study.models.origin import TRAINING_STAGES
from shortmt.study.needs import TABLES
from shortmt.study.schema import load
from shortmt.study.schema.study import Study
from shortmt.study.stages.registry import STAGES, job_class
from shortmt.text.languages import codes_of

# WMT17 Zh→En sets the bounds. Against the paper's 20.6M pairs, the strictest usual cleaning leaves
# 14% fewer. No cleaning leaves 22% more, and a corpus without CWMT has at least 22% fewer.
TOLERANCE = 0.15
# Short texts such as "Cancel" recur by nature. Beyond this share, scores would measure recall.
MOST_OVERLAP = 0.5


def _overlap_fault(study: Study, pair: str, prepared: Path) -> str | None:
    if study.pairs[pair].disjoint is not None:
        return None
    found = read_json(prepared)
    for split, shared in found["overlaps"].items():
        if shared["train"] > MOST_OVERLAP * (total := found["segments"][split]):
            return (
                f"{pair}: {shared['train']:,} of the {total:,} {split} segments have a source that "
                f"is also in train, so no training of {pair} starts. Check the files. Then give "
                "the pair `disjoint: true` to drop those from train, or `false` to keep them."
            )
    return None


def _size_fault(study: Study, pair: str, prepared: Path) -> str | None:
    expected, found = study.pairs[pair].expected_pairs, read_json(prepared)["segments"]["train"]
    if expected is None or abs(found - expected) <= TOLERANCE * expected:
        return None
    cure = (
        "Check for a source that is listed twice, or drop repeated pairs with `clean`"
        if found > expected
        else f"Check that no source is missing or cut short, and see what {prepared} has dropped"
    )
    return (
        f"{pair} has {found:,} training pairs, but its `expected_pairs` is {expected:,}. That is "
        f"over {TOLERANCE:.0%} apart, so no training of {pair} starts. {cure}. If the text is "
        f"right, write `expected_pairs: {found}` or remove the key, which reruns nothing."
    )


def text_fault(study: Study, pair: str) -> str | None:
    """Say why the pair's prepared text is not to be trained on, or return None."""
    if not (prepared := Layout.of(study.name).data(pair).prepared).is_file():
        return None
    return _size_fault(study, pair, prepared) or _overlap_fault(study, pair, prepared)


def check_targets(study: Study, targets: Iterable[str]) -> None:
    """Refuse a figure or a table that the study cannot make, and a figure that a user has edited.

    Snakemake would name no alternative to the first, and would delete the second.
    """
    for target in map(Path, targets):
        for prefix, part in study.parts.items():
            layout = Layout.of(study.name).under(prefix)
            tables = [layout.table(name) for name in TABLES]
            if target.parent == layout.figures:
                recipe = require_figure(part, target)
                made = [target, *(layout.figures / name for name in recipe.shows(target.name))]
                of_format_1 = listed_figures(layout)
                report_outputs().check(*(p for p in made if p.exists() and p not in of_format_1))
            elif target.parent == tables[0].parent and target not in tables:
                hint = suggest(target.name, (table.name for table in tables))
                raise UserError(f"{target}: shortmt has no such table. {hint}")


def require_inputs(study: Study, files: Sequence[Path], jobs: Sequence[Pending]) -> None:
    """Refuse a missing file that a job reads, and a pair that a metric's model does not know.

    `files` are the study's own, for line numbers.
    """
    load.check_files(
        study, files, [job.run[0] for job in jobs if job.stage in ("collect", "adopt")]
    )
    for job in (job for job in jobs if job.stage in STAGES):
        for file in job_class(job.stage).of(study, Names(job.wildcards)).local_files():
            if not file.exists():
                raise UserError(
                    f"There is no file {file}, which `{job.stage}` reads. Restore it, or correct "
                    "the study."
                )
    pairs = (job.run[0] for job in jobs if job.stage == "score-neural")
    study.scoring.require_languages(code for pair in pairs for code in codes_of(pair))


def text_faults(study: Study, jobs: Sequence[Pending]) -> list[str]:
    """The faults of the pairs that are to be trained on text which is prepared already."""
    uncounted = {job.run[0] for job in jobs if job.stage == "prepare"}
    pairs = {job.run[0] for job in jobs if job.stage in TRAINING_STAGES} - uncounted
    return list(filter(None, (text_fault(study, pair) for pair in sorted(pairs))))


def obstacle_lines(study: Study, files: Sequence[Path], jobs: Sequence[Pending]) -> Iterator[str]:
    found = text_faults(study, jobs)
    try:
        require_inputs(study, files, jobs)
    except UserError as error:
        found.insert(0, str(error))
    if found:
        yield from ("", "Mend these before you run it:", *found)
