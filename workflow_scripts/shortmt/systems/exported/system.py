"""Runs an exported folder, by the same code that translated the study's test set."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from shortmt import first_defaults
from shortmt.errors import UserError
from shortmt.files import checksum
from shortmt.progress import warn_once
from shortmt.remedies.base import Remedy
from shortmt.remedies.registry import REMEDIES
from shortmt.study.jobs import TranslateJob
from shortmt.study.place import Place
from shortmt.study.stages.translate import translator_for
from shortmt.systems.base import Task
from shortmt.systems.exported.manifest import (
    CARD,
    COPY_AGAIN,
    MANIFEST,
    FolderLayout,
    Manifest,
    damaged,
    first_fault,
    read_manifest,
    resolved,
)
from shortmt.systems.live.client import Client, Reply
from shortmt.systems.live.system import LINE_BREAKS, LiveSystem, segments_of
from shortmt.systems.registry import BACKENDS
from shortmt.systems.spec import Spec
from shortmt.systems.translator import Answer, Segment, Side, Translator, as_lines
from shortmt.text.cleaning import clean
from shortmt.text.languages import codes_of

Translate = Callable[[Sequence[Segment]], list[str]]
# The libraries of each extra that an exported folder may need.
EXTRAS = {
    "run": ("ctranslate2", "subword_nmt", "transformers"),
    "hf": ("ctranslate2", "torch", "transformers"),
    "semantic": ("py3langid", "torch", "transformers"),
    "train": ("torch", "machine"),
}


def spec_in(job: TranslateJob) -> Spec | None:
    """The SPEC that a job calls, if its back end is one."""
    found: Spec | None = getattr(job.backend.load(BACKENDS), "system", None)
    return found if job.backend.name == "live" else None


def with_spec(job: TranslateJob, spec: Spec) -> TranslateJob:
    """The job with the SPEC in full, as a folder needs it."""
    values = {"system": spec.model_dump(mode="json") | spec.in_full()}
    return job.model_copy(update={"backend": job.backend.model_copy(update={"values": values})})


def _stored_job(manifest: Manifest, folder: Path) -> TranslateJob:
    try:
        job = first_defaults.stored_job(TranslateJob, resolved(manifest.job, folder))
        parts = [(job.backend, job.backend.load(BACKENDS))]
        remedies = [(one, one.load(REMEDIES)) for one in job.remedies]
    except ValidationError as error:
        raise damaged(folder / MANIFEST, error, manifest.shortmt) from None
    changed = [one.name for one, now in (*parts, *remedies) if one.version != now.version]
    if manifest.job_version != job.version:
        changed.append("translate")
    for name in changed:
        warn_once(
            f"shortmt {manifest.shortmt} exported {folder}, and `{name}` differs in this release. "
            "It translates as this release does, so its card's scores are those of the earlier one."
        )
    listed = {folder / name for name in manifest.files}
    for _, own in (*parts * (spec_in(job) is None), *remedies):
        for file in (file for file in own.local_files() if file not in listed):
            raise UserError(
                f"{folder / MANIFEST} names {file}, which it does not list. {COPY_AGAIN}"
            )
    return job


def _permitted(job: TranslateJob, given: Spec, layout: FolderLayout) -> TranslateJob:
    """Refuse to run a program, or to send text and keys to a server, unless the user said so."""
    if not (spec := spec_in(job)):
        return job
    is_own_model = spec.spec == f"hf:{layout.hub_model}"
    if not (given.trust or is_own_model):
        does = "runs" if spec.kind in ("command", "python") else "calls"
        key = f" with the key in {spec.key_variable}" if spec.key_variable else ""
        raise UserError(
            f"{given.target} {does} {spec.spec!r}{key}, as its {MANIFEST} states in full. If you "
            "trust that, and the folder's files, add --trust, or `trust: true` in a study, or "
            "`trust=True` in Python."
        )
    changes: dict[str, Any] = {"cache": spec.cache and given.cache}
    if spec.kind == "command" and layout.program.is_dir():
        changes["spec"] = f"command:cd {shlex.quote(str(layout.program))} || exit; {spec.target}"
    return with_spec(job, spec.model_copy(update=changes))


def _check_libraries(manifest: Manifest, name: str) -> None:
    wanted = [library for extra in manifest.extras for library in EXTRAS[extra]]
    wanted += ["fairseq"] * manifest.needs_fairseq
    if missing := [library for library in dict.fromkeys(wanted) if find_spec(library) is None]:
        raise UserError(
            f"{name} needs {', '.join(missing)}. Install shortmt again with what it needs: in a "
            f"clone, {manifest.installation}"
        )


def open_task(spec: Spec, pair: str, threads: int) -> Task:
    """Check the folder that `spec` names, and make it ready to translate."""
    assert spec.folder
    manifest, folder = read_manifest(spec.folder), spec.folder.resolve()
    if codes_of(pair) != codes_of(manifest.pair):
        raise UserError(f"{spec.target} translates {manifest.pair}, not {pair}. Correct the pair.")
    if fault := first_fault(manifest, spec.folder, skip=CARD):
        raise UserError(f"{fault}. {COPY_AGAIN}")
    layout = FolderLayout(folder)
    job = _permitted(_stored_job(manifest, folder), spec, layout)
    _check_libraries(manifest, spec.target)
    return Task(job, Place(layout, threads), exported=True)


class _Folder(Client):
    # Answers are not kept, since with `tm` or `contrastive` they depend on the other strings.
    is_identifiable = False

    def __init__(self, spec: Spec, pair: str, threads: int, more: Sequence[Remedy]) -> None:
        super().__init__(spec, pair, threads)
        self.task = open_task(spec, pair, threads)
        self.translator = translator_for(self.task, more)

    def found_out(self) -> dict[str, str]:
        return {"manifest": checksum(self.task.place.layout.folder / MANIFEST)}

    def call(self, texts: Sequence[str]) -> Iterator[Reply]:
        yield self.paired(texts, _by_line(self.translator.translations, list(map(Segment, texts))))

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        return self.translator.lacking(characters, side)


def _by_line(translate: Translate, segments: Sequence[Segment]) -> list[str]:
    """Translate each line of a text alone, as the study's segments were."""
    split = [LINE_BREAKS.split(one.text) for one in segments]  # Lines and breaks take turns.
    both = zip(segments, split, strict=True)
    lines = [one.saying(line) for one, pieces in both for line in pieces[::2]]
    outputs = iter(translate(lines) if lines else ())
    for pieces in split:
        own = zip(pieces[::2], islice(outputs, len(pieces[::2])), strict=True)
        pieces[::2] = [output if piece.strip() else piece for piece, output in own]
    return list(map("".join, split))


class ExportedSystem(LiveSystem):
    """The system in a folder that `shortmt export` wrote. `load` makes it."""

    def __init__(self, spec: Spec, pair: str, threads: int, more: Sequence[Remedy] = ()) -> None:
        """The remedies in `more` join the folder's own, and amend any of the same name."""
        folder = _Folder(spec, pair, threads, more)
        super().__init__(folder)
        self._task, self._remedies, self.translator = folder.task, list(more), folder.translator

    def _counted(self, translate: Translate, segments: Sequence[Segment]) -> list[str]:
        self.usage.calls += 1
        self.usage.translated += len({one.text for one in segments if one.text.strip()})
        return _by_line(translate, segments)

    def _translations(self, segments: Sequence[Segment]) -> list[str]:
        return self._counted(self.translator.translations, segments)

    @cached_property
    def _as_scored(self) -> Translator:
        return translator_for(replace(self._task, scored=True))

    def _as_in_the_study(self, lines: Sequence[Segment]) -> list[str]:
        return as_lines(self._as_scored, [one.saying(clean(one.text)) for one in lines])

    def answers(self, texts: Iterable[str | Segment]) -> list[Answer]:
        """One answer for each text, to be measured. With no further remedy, it is the study's."""
        segments = list(segments_of(texts))
        if self._remedies:
            return list(map(Answer, self._translations(segments)))
        both = zip(segments, self._counted(self._as_in_the_study, segments), strict=True)
        return [Answer(text, clean(one.text) not in self._task.cut_off) for one, text in both]

    def log_usage(self) -> None:
        """Nothing is paid for or cached, so there is nothing to report."""

    def translate_document(self, texts: Iterable[str]) -> list[str]:
        """Translate the segments of one document. `tm` looks for each one's match in all of it."""
        segments, job = list(segments_of(texts)), self._task.job
        if job.retrieve:
            # A segment may be cut into sentences, but into no more than it has characters.
            window = sum(len(one.text) + 1 for one in segments) + 1
            memory = job.retrieve.memory.model_copy(update={"window": window})
            retrieve = job.retrieve.model_copy(update={"memory": memory})
            job = job.model_copy(update={"retrieve": retrieve})
        whole = job.retrieve and translator_for(replace(self._task, job=job), self._remedies)
        return _by_line((whole or self.translator).translations, segments)
