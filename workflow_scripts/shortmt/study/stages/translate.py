"""Translates raw text with any system, applying its remedies before and after its back end."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from shortmt.errors import UserError
from shortmt.files import iter_lines, read_lines, write_lines
from shortmt.formats.prepared import read_contexts
from shortmt.formats.preprocessing import prepared
from shortmt.progress import log, warn_once
from shortmt.remedies.base import Remedy
from shortmt.remedies.by_sentence import BySentence
from shortmt.remedies.registry import REMEDIES
from shortmt.remedies.wrapping import remedied
from shortmt.study.job_files import JobFiles
from shortmt.study.jobs import Names, TranslateJob
from shortmt.study.layout import Layout
from shortmt.study.place import Place
from shortmt.study.schema.study import Study
from shortmt.systems.base import Task
from shortmt.systems.registry import BACKENDS
from shortmt.systems.translator import (
    Answer,
    Segment,
    Translator,
    Wrapper,
    as_lines,
    split_searches,
)
from shortmt.text.cleaning import clean
from shortmt.text.words import tokenizer


def needed_files(study: Study, layout: Layout, pair: str, system: str, seed: int) -> list[Path]:
    files = JobFiles(study, layout, Names(pair=pair, system=system, seed=seed))
    return [*files.backend_files, *[files.run.rewards] * bool(study.system(system).length_reward)]


def _prepared(sources: Sequence[str], task: Task) -> tuple[list[list[str]], list[list[str]]]:
    if task.joint is not None:
        return prepared(sources, task.pair, task.data, task.joint)
    words = list(map(tokenizer(task.languages.source).split, sources))
    return words, words


def _with_matches(segments: list[Segment], task: Task) -> list[Segment]:
    from shortmt.remedies.memory.retrieval import with_contexts

    assert task.job.retrieve
    words, subwords = _prepared([one.text for one in segments], task)
    fed = with_contexts(task.job.retrieve, task.place, words, subwords)
    rows = zip(segments, subwords, fed, strict=True)
    return [one._replace(match=tuple(all[: len(all) - len(own)])) for one, own, all in rows]


def _reranked(
    bare: Translator, segments: Sequence[Segment], task: Task, remedies: Sequence[Remedy]
) -> list[Answer]:
    from shortmt.study.stages.rerank import chosen_from, rewards_for

    job, rewards = task.job, None
    lists, sources = bare.n_best(segments, job.candidates), [one.text for one in segments]
    if job.rewarded:
        both = zip(("words", "subwords"), _prepared(sources, task), strict=True)
        lengths = {unit: list(map(len, texts)) for unit, texts in both}
        rewards = rewards_for(task.place.run(job).rewards, lengths)
    chosen = chosen_from(lists, job.choice, job.pair, rewards, remedies)
    return [Answer(str(one.text), not one.at_limit) for one in chosen]


class _Backend(Wrapper):
    """A job's back end, with any reranking."""

    def __init__(self, task: Task, rerankers: Sequence[Remedy], known: Mapping[str, str]) -> None:
        super().__init__(task.job.backend.load(BACKENDS).open(task))
        self._task, self._rerankers = task, rerankers
        self._known = {source: Answer(output) for source, output in known.items()}

    def _usual(self, segments: Sequence[Segment]) -> list[Answer]:
        if self._task.job.candidates:
            return _reranked(self.inner, segments, self._task, self._rerankers)
        return self.inner.answers(segments)

    def _unless_known(self, segments: Sequence[Segment]) -> list[Answer]:
        if not self._known:
            return self._usual(segments)
        sources = [one.text for one in segments]
        if new := [text for text in dict.fromkeys(sources) if text not in self._known]:
            self._known |= zip(new, self._usual(list(map(Segment, new))), strict=True)
        return [self._known[text] for text in sources]

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        segments = [one.saying(clean(one.text)) for one in segments]  # As its corpus was.
        if self._task.job.retrieve:
            segments = _with_matches(segments, self._task)
        found = split_searches(segments, self._unless_known, self.inner.answers)
        if not self._task.scored:
            return found
        self.inner.name_unwritable_letters()
        both = zip(segments, found, strict=True)
        self._task.cut_off.update(one.text for one, answer in both if not answer.whole)
        return [Answer(answer.text) for answer in found]

    def training_pairs(self) -> Iterable[tuple[str, str]] | None:
        files = [self._task.place.data(self._task.job).raw("train", s) for s in ("src", "tgt")]
        if self._task.job.joint is None or not files[0].exists():
            return None
        return zip(iter_lines(files[0]), iter_lines(files[1]), strict=True)


def translator_for(
    task: Task, more: Sequence[Remedy] = (), known: Mapping[str, str] | None = None
) -> Translator:
    """The job's system with its remedies, and `more`, which amend any of the same name.

    `known` holds outputs that the back end has given before.
    """
    by_name = {one.name: one.load(REMEDIES) for one in task.job.remedies}
    for one in more:
        by_name[one.name] = one.amending(by_name[one.name]) if one.name in by_name else one
    remedies = [by_name[name] for name in REMEDIES if name in by_name]
    if task.job.retrieve and any("around" in r.hooks and not r.keeps_order for r in remedies):
        raise UserError(
            f"{task.job.system} is fed matches from a translation memory, which these remedies "
            "would disturb. Choose another system."
        )
    backend = _Backend(task, remedies, known or {})
    return remedied(backend if task.scored else BySentence(backend), remedies)


def task_of(study: Study, place: Place, pair: str, system: str, seed: int, where: object) -> Task:
    """The task of translating new text. `where` names that text in error messages."""
    if study.system(system).context == "pair":
        warn_once(f"{system} is fed training pairs here, which is not how the study scored it.")
    job = TranslateJob.of(study, Names(pair=pair, system=system, seed=seed, split="test"))
    return Task(job, place, where)


def translate(
    study: Study,
    place: Place,
    pair: str,
    system: str,
    seed: int,
    sources: Sequence[str],
    where: object = "The input",
) -> list[str]:
    """Return one translation for each source. A blank source gives a blank translation.

    `where` names the input in error messages.
    """
    translator = translator_for(task_of(study, place, pair, system, seed, where))
    return as_lines(translator, list(map(Segment, sources)))


def segments_in(job: TranslateJob, place: Place) -> list[Segment]:
    """The sources of the job's split, with their contexts if a remedy reads them."""
    sources = read_lines(place.data(job).raw(job.split, "src"))
    if not any(REMEDIES[one.name].reads_contexts for one in job.remedies):
        return list(map(Segment, sources))
    return list(map(Segment, sources, read_contexts(place.data(job), job.split)))


def run(job: TranslateJob, place: Place) -> None:
    """The stages `translate` and `translate-neural`."""
    segments, known = segments_in(job, place), dict[str, str]()
    if job.reuses:
        plain = read_lines(place.layout.run(job.pair, job.owner, job.seed).hypotheses(job.split))
        known = dict(zip((one.text for one in segments), plain, strict=True))
    task = Task(job, place, place.data(job).raw(job.split, "src"), scored=True)
    outputs = as_lines(translator_for(task, known=known), segments)
    write_lines(place.run(job).hypotheses(job.split), outputs)
    cut = len(task.cut_off)
    log.info(f"Translated {len(outputs):,} segments. {cut:,} output(s) reached the length limit")
