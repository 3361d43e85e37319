"""Translates raw text with one of a study's systems: its dev and test sets, or a user's text."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from shortmt.files import read_lines, write_lines
from shortmt.formats.prepared import read_contexts
from shortmt.progress import log, warn_once
from shortmt.remedies.base import Remedy
from shortmt.remedies.registry import REMEDIES
from shortmt.remedies.wrapping import as_lines
from shortmt.study.jobs import Names, TranslateJob
from shortmt.study.layout import Layout
from shortmt.study.place import Place
from shortmt.study.schema.study import Study
from shortmt.study.stages.stage import JobFiles
from shortmt.systems.base import Task
from shortmt.systems.translator import Answer, Segment, Translator, Wrapper, split_searches
from shortmt.translation import OpenSystem


def needed_files(study: Study, layout: Layout, pair: str, system: str, seed: int) -> list[Path]:
    files = JobFiles(study, layout, Names(pair=pair, system=system, seed=seed))
    rewards = [files.run.rewards] if study.system(system).using("fit") else []
    return [*files.backend_files, *rewards]


def _task(job: TranslateJob, place: Place, where: object) -> Task:
    return job.task(place.data(job), place.run(job, job.owner).folder, place.threads, where=where)


def open_run(
    study: Study,
    place: Place,
    pair: str,
    system: str,
    seed: int,
    added: Sequence[Remedy],
    where: object,
) -> OpenSystem:
    """Open a run for new text, with the remedies `added`. `where` names that text in errors."""
    if study.system(system).context == "pair":
        warn_once(f"{system} is fed training pairs here, which is not how the study scored it.")
    job = TranslateJob.of(study, Names(pair=pair, system=system, seed=seed, split="test"))
    task = _task(job, place, where)
    wrap = partial(job.around, job.bare(task), task, place.run(job).rewards, added)
    return OpenSystem(wrap, added)


class _Reusing(Wrapper):
    """Spares a model the sources that it has translated already."""

    def __init__(self, inner: Translator, outputs: Mapping[str, str]) -> None:
        super().__init__(inner)
        self._known = {source: Answer(output) for source, output in outputs.items()}

    def _usual(self, segments: Sequence[Segment]) -> list[Answer]:
        sources = [one.text for one in segments]
        if new := [text for text in dict.fromkeys(sources) if text not in self._known]:
            self._known |= zip(new, self.inner.answers(list(map(Segment, new))), strict=True)
        return [self._known[text] for text in sources]

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        return split_searches(segments, self._usual, self.inner.answers)


def segments_in(job: TranslateJob, place: Place) -> list[Segment]:
    """The sources of the job's split, with their contexts if a remedy reads them."""
    sources = read_lines(place.data(job).raw(job.split, "src"))
    if not any(REMEDIES[one.name].reads_contexts for one in job.remedies):
        return list(map(Segment, sources))
    return list(map(Segment, sources, read_contexts(place.data(job), job.split)))


def translate(job: TranslateJob, place: Place) -> None:
    """The stages `translate` and `translate-neural`."""
    segments = segments_in(job, place)
    task = _task(job, place, where=place.data(job).raw(job.split, "src"))
    bare = job.bare(task, scored=True)
    if job.reuses:
        plain = read_lines(place.run(job, job.owner).hypotheses(job.split))
        bare = _Reusing(bare, dict(zip((one.text for one in segments), plain, strict=True)))
    translator = job.around(bare, task, place.run(job).rewards, scored=True)
    with translator.run():
        outputs = as_lines(translator, segments)
    write_lines(place.run(job).hypotheses(job.split), outputs)
    cut = len(task.cut_off)
    log.info(f"Translated {len(outputs):,} segments. {cut:,} output(s) reached the length limit")
