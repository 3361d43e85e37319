"""Writes one of a study's systems as a folder that translates without the study."""

from collections.abc import Sequence
from pathlib import Path

from shortmt.errors import UserError
from shortmt.files import checksum, write_json, write_lines
from shortmt.metrics.semantic.encoders import folder_of
from shortmt.remedies.base import Remedy
from shortmt.remedies.guard import Guard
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
from shortmt.systems.exported.manifest import CARD, FORMAT, MANIFEST, FolderLayout, Manifest
from shortmt.systems.model_files import ModelFiles
from shortmt.systems.registry import BACKENDS
from shortmt.versions import __version__

NEIGHBOURS = (
    "Each string is translated with the most similar of its neighbours, so give the lines of a "
    "text together and in order. In Python, `translate_document` searches a whole document, as "
    "the study did where its test set had documents."
)


def refuse_if_unfit(system: System) -> None:
    """Raise `UserError` if no folder could translate new text as the study scored the system."""
    if system.hypotheses is not None:
        reason = "is ready-made output, which cannot translate new text. Export another system"
    elif system.context == "pair":
        reason = "was scored with references as its context, and new text has none. Try `tm-train`"
    elif system.random_context:
        reason = "is a control, whose context is drawn at random. Export another system"
    else:
        return
    raise UserError(f"'{system.name}' cannot be exported: it {reason}.")


def _with_encoder(remedy: Remedy) -> Remedy:
    """Let `guard` name its encoder's files, which are then copied as any others."""
    if not isinstance(remedy, Guard) or not remedy.settings.model:
        return remedy
    folder = folder_of(remedy.settings.model)
    settings = remedy.settings.model_copy(update={"encoder_folder": folder})
    return remedy.model_copy(update={"settings": settings})


def _with_own_files(
    job: TranslateJob, remedies: Sequence[Remedy], layout: FolderLayout
) -> TranslateJob:
    own = tuple(named.with_own_files(one, layout.folder) for one in remedies)
    job = job.model_copy(update={"remedies": own})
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
    remedies = [_with_encoder(one.load(REMEDIES)) for one in job.remedies]
    with_torch = with_torch or any(one.needs_torch for one in remedies)
    with whole_export(out) as draft:
        layout, data = FolderLayout(draft), place.data(job).folder
        stored = _with_own_files(job, remedies, layout)
        if job.spec and not with_command:
            named.refuse_if_private(job.spec, layout)
        extras = copy_run(job, place, layout, with_torch)
        for remedy in remedies:
            for file in remedy.needed_files(place.data(job), job.joint is not None):
                copy(file, layout.data.folder / file.relative_to(data))
            if isinstance(remedy, Guard) and remedy.settings.model:
                extras.append("semantic")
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
        notes = [*tried.notes, *on_sentences(job, place)]
        if job.retrieve and job.retrieve.context == "source":
            notes.insert(0, NEIGHBOURS)
        with_scores = with_scores and tried.agrees
        card = Card(study, place.layout, job, baseline, manifest, notes, with_scores)
        write_lines(draft / CARD, card.lines())
        _write_manifest(manifest, draft)
