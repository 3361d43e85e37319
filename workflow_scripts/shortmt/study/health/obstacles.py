"""What will stop the pending jobs: missing files, unknown languages, text not fit to train on."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from shortmt.errors import UserError
from shortmt.files import read_json
from shortmt.study.health.pending import Pending
from shortmt.study.jobs import Names
from shortmt.study.layout import Layout
from shortmt.study.models.origin import TRAINING_STAGES
from shortmt.study.schema import load
from shortmt.study.schema.study import Study
from shortmt.study.stages.registry import STAGES, job_class
from shortmt.text.languages import codes_of

# WMT17 Zh→En sets the bounds. Against the paper's 20.6M pairs, the strictest usual cleaning leaves
# 14% fewer. No cleaning leaves 22% more, and a corpus without CWMT has at least 22% fewer.
TOLERANCE = 0.15
# Short texts such as "Cancel" recur by nature. Beyond this share, scores would measure recall.
MOST_OVERLAP = 0.5


def overlap_fault(study: Study, layout: Layout, pair: str) -> str | None:
    prepared = layout.data(pair).prepared
    if study.pairs[pair].disjoint is not None or not prepared.is_file():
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


def text_fault(study: Study, layout: Layout, pair: str) -> str | None:
    """Say why the pair's prepared text is not to be trained on, or return None."""
    return size_fault(study, layout, pair) or overlap_fault(study, layout, pair)


def size_fault(study: Study, layout: Layout, pair: str) -> str | None:
    expected, prepared = study.pairs[pair].expected_pairs, layout.data(pair).prepared
    if expected is None or not prepared.is_file():
        return None
    found = read_json(prepared)["segments"]["train"]
    if abs(found - expected) <= TOLERANCE * expected:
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


def require_files(study: Study, files: Sequence[Path], jobs: Sequence[Pending]) -> None:
    """Refuse a missing file that a job reads. `files` are the study's own, for line numbers."""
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


def require_languages(study: Study, jobs: Sequence[Pending]) -> None:
    """Refuse a pair that a metric's model does not know, before anything is trained for it."""
    pairs = (job.run[0] for job in jobs if job.stage == "score-neural")
    study.scoring.require_languages(code for pair in pairs for code in codes_of(pair))


def text_faults(study: Study, jobs: Sequence[Pending]) -> list[str]:
    """The faults of the pairs that are to be trained on text which is prepared already."""
    uncounted = {job.run[0] for job in jobs if job.stage == "prepare"}
    pairs = {job.run[0] for job in jobs if job.stage in TRAINING_STAGES} - uncounted
    layout = Layout.of(study.name)
    return list(filter(None, (text_fault(study, layout, pair) for pair in sorted(pairs))))


def obstacle_lines(study: Study, files: Sequence[Path], jobs: Sequence[Pending]) -> Iterator[str]:
    found = text_faults(study, jobs)
    try:
        require_files(study, files, jobs)
        require_languages(study, jobs)
    except UserError as error:
        found.insert(0, str(error))
    if found:
        yield from ("", "Mend these before you run it:", *found)
