"""Writes one of a study's systems as a folder that translates without the study."""

from pathlib import Path

from shortmt.errors import UserError
from shortmt.files import checksum, write_json, write_lines
from shortmt.remedies.registry import REMEDIES
from shortmt.study.exporting import named
from shortmt.study.exporting.card import Card
from shortmt.study.exporting.destination import whole_export
from shortmt.study.exporting.models import copy, copy_run
from shortmt.study.exporting.trial import on_sentences, trial
from shortmt.study.jobs import Names, TranslateJob
from shortmt.study.place import Place
from shortmt.study.schema.study import Study
from shortmt.study.schema.systems import System
from shortmt.systems.exported import CARD, FORMAT, MANIFEST, FolderLayout, Manifest
from shortmt.systems.model_files import ModelFiles
from shortmt.systems.registry import BACKENDS
from shortmt.versions import __version__


def refuse_if_unfit(system: System) -> None:
    """Raise `UserError` if no folder could translate new text as the study scored the system."""
    reasons = [one.why_not_exported(system) for one in system.remedies]
    if system.hypotheses is not None:
        reasons = ["is ready-made output, which cannot translate new text. Export another system"]
    for reason in filter(None, reasons):
        raise UserError(f"'{system.name}' cannot be exported: it {reason}.")


def _with_own_files(job: TranslateJob, layout: FolderLayout) -> TranslateJob:
    remedies = (one.load(REMEDIES).for_export() for one in job.remedies)
    own = tuple(named.with_own_files(one, layout.folder) for one in remedies)
    job = job.model_copy(update={"remedies": own})
    if job.retrieve and job.retrieve.plug_in:
        prefixing = named.with_own_files(job.retrieve.remedy().for_export(), layout.folder)
        retrieve = job.retrieve.model_copy(update={"plug_in": prefixing})
        job = job.model_copy(update={"retrieve": retrieve})
    if job.spec:
        return job.with_spec(named.with_own_program(job.spec, layout))
    backend = named.with_own_files(job.backend.load(BACKENDS), layout.folder)
    return job.model_copy(update={"backend": backend})


def _write_manifest(manifest: Manifest, folder: Path) -> Manifest:
    """List the files that the manifest lacks. Those that it has, such as weights, are not read."""
    paths = sorted(f for f in folder.rglob("*") if f.is_file() and f != folder / MANIFEST)
    names = (file.relative_to(folder).as_posix() for file in paths)
    files = {name: manifest.files.get(name) or checksum(folder / name) for name in names}
    manifest = manifest.model_copy(update={"files": files})
    write_json(folder / MANIFEST, manifest.model_dump())
    return manifest


def export(
    study: Study,
    place: Place,
    run: Names,
    out: Path,
    baseline: str,
    with_torch: bool = False,
    with_command: bool = False,
    with_scores: bool = True,
    as_it_is: bool = False,
) -> None:
    """Write the folder `out`, or nothing at all.

    Args:
        study: A study whose `run` is finished.
        place: The study's results.
        run: The `pair`, `system` and `seed`.
        out: A new or empty folder, or an earlier export that has not been changed.
        baseline: The system whose scores the model card gives beside this one's.
        with_torch: Keep the weights for torch, even if CTranslate2 can do all the work.
        with_command: Let the folder hold a SPEC in full, and the scripts that it names.
        with_scores: False if the study's tables are out of date, and so may not be this folder's.
        as_it_is: Keep the folder, with no scores, even if it does not translate as the study did.
    """
    refuse_if_unfit(study.system(run["system"]))
    job = TranslateJob.of(study, Names(run, split="test"))
    remedies = job.every_remedy()
    with_torch = with_torch or any(one.needs_torch for one in remedies)
    with whole_export(out) as draft:
        layout, data = FolderLayout(draft), place.data(job).folder
        stored = _with_own_files(job, layout)
        if job.spec and not with_command:
            named.refuse_if_private(job.spec, layout)
        extras = copy_run(job, place, layout, with_torch)
        for remedy in remedies:
            for file in remedy.needed_files(place.data(job), job.joint is not None):
                copy(file, layout.data.folder / file.relative_to(data))
            extras += remedy.extras
        manifest = Manifest(
            format=FORMAT,
            shortmt=__version__,
            pair=job.pair,
            extras=extras,
            needs_fairseq=ModelFiles(layout.model).model.exists(),
            job=stored.resolved(),
            job_version=job.version,
            files={},
        )
        manifest = _write_manifest(manifest, draft)
        tried = trial(job, place, draft, as_it_is)
        notes = [note for one in remedies for note in one.card_notes]
        notes += [*tried.notes, *on_sentences(job, place)]
        with_scores = with_scores and tried.agrees
        card = Card(study, place.layout, job, baseline, manifest, notes, with_scores)
        write_lines(draft / CARD, card.lines())
        _write_manifest(manifest, draft)
