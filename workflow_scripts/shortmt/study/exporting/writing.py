"""Writes one of a study's systems as a folder that translates without the study."""

import shutil
import tempfile
from pathlib import Path

from shortmt.errors import UserError
from shortmt.files import checksum, read_lines, write_json, write_lines
from shortmt.progress import log
from shortmt.remedies.registry import NONE
from shortmt.study.exporting.card import Card
from shortmt.study.exporting.copying import copy_named, copy_results
from shortmt.study.exporting.destination import whole_export
from shortmt.study.jobs import Names, TranslateJob
from shortmt.study.place import Place
from shortmt.study.schema.study import Study
from shortmt.study.schema.systems import System
from shortmt.study.stages.translate import segments_in
from shortmt.systems.exported import CARD, FORMAT, MANIFEST, FolderLayout, Manifest
from shortmt.systems.model_files import INT8, ModelFiles
from shortmt.translation import load
from shortmt.versions import __version__

SEGMENTS = 32  # In the trial of a new folder.
MOST_DIFFERING = 1 / 8  # Another device's rounding turns only a near tie.
# int8 rounds more, and changes a word in one output of ten or so. Such outputs are held to a chrF.
LEAST_CHRF = 85


def refuse_if_unfit(system: System) -> None:
    """Raise `UserError` if no folder could translate new text as the study scored the system."""
    reasons = [one.why_not_exported(system) for one in system.remedies]
    if system.hypotheses is not None:
        reasons = ["is ready-made output, which cannot translate new text. Export another system"]
    for reason in filter(None, reasons):
        raise UserError(f"'{system.name}' cannot be exported: it {reason}.")


def _write_manifest(manifest: Manifest, folder: Path) -> Manifest:
    """List the files that the manifest lacks. Those that it has, such as weights, are not read."""
    paths = sorted(f for f in folder.rglob("*") if f.is_file() and f != folder / MANIFEST)
    names = (file.relative_to(folder).as_posix() for file in paths)
    files = {name: manifest.files.get(name) or checksum(folder / name) for name in names}
    manifest = manifest.model_copy(update={"files": files})
    write_json(folder / MANIFEST, manifest.model_dump())
    return manifest


def _may_be_quantised(job: TranslateJob, folder: Path) -> bool:
    if job.spec:
        return job.spec.kind == "hf" and job.spec.precision != "full"
    copy = ModelFiles(FolderLayout(folder).model).converted / INT8
    return job.decoding.precision == "auto" and copy.exists()


def _trial(job: TranslateJob, place: Place, folder: Path, as_it_is: bool) -> tuple[bool, str]:
    """Run the folder on the start of the test set, so that a file that it lacks is noticed now.

    Return whether it translates as the study did, and a note of that. A server is not called.
    """
    spec, written = job.spec, place.run(job).hypotheses("test")
    if not written.exists() or (spec and spec.kind in ("openai", "libretranslate")):
        return True, ""
    segments, wanted = segments_in(job, place)[:SEGMENTS], read_lines(written)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            if spec and spec.needs_trust:  # A program may write logs or bytecode beside itself.
                folder = Path(shutil.copytree(folder, Path(scratch, "folder")))
            system = load(folder, trust=True, threads=place.threads, remedies=[NONE])
            found = [answer.text for answer in system.answers(segments)]
    except UserError as error:
        raise UserError(
            f"The exported system does not run, so nothing was written: {error} Only the files "
            "that a system names are copied, and not those that its script opens."
        ) from None
    if any(one.reads_neighbours for one in job.every_remedy()):
        return True, ""  # Such outputs depend on the other lines, which are not all here.
    differing = [n for n, (a, b) in enumerate(zip(found, wanted, strict=False), 1) if a != b]
    said = (
        f"When it was exported, the folder gave the study's own output for "
        f"{len(found) - len(differing)} of the first {len(found)} test segments."
    )
    agrees = len(differing) <= MOST_DIFFERING * len(found)
    if not agrees and _may_be_quantised(job, folder):
        from sacrebleu import corpus_chrf

        agrees = corpus_chrf(found, [wanted[: len(found)]]).score >= LEAST_CHRF
    if not (agrees or as_it_is):
        raise UserError(
            f"The exported system translates {len(differing)} of the first {len(found)} test "
            f"segments otherwise than the study did, first line {differing[0]}, so nothing was "
            "written. If it lacks a file that its script opens, name that in the SPEC. If it "
            "answers at random, add --out-of-date, which exports it without the scores."
        )
    log.info(said)
    return agrees, said


def export(
    study: Study,
    place: Place,
    run: Names,
    out: Path,
    baseline: str,
    *,
    with_torch: bool,
    with_command: bool,
    with_scores: bool,
    as_it_is: bool,
) -> None:
    """Write a finished `run` as the folder `out`, or write nothing at all.

    The card gives the scores of `baseline` too, or none unless `with_scores`. `as_it_is` keeps a
    folder that does not translate as the study did. The other flags are the command's options.
    """
    refuse_if_unfit(study.system(run["system"]))
    job = TranslateJob.of(study, Names(run, split="test"))
    with whole_export(out) as draft:
        layout = FolderLayout(draft)
        stored = copy_named(job, layout, with_command)
        extras = copy_results(job, place, layout, with_torch)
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
        agrees, tried = _trial(job, place, draft, as_it_is)
        card = Card(study, place, job, baseline, manifest, tried, with_scores and agrees)
        write_lines(draft / CARD, card.lines())
        _write_manifest(manifest, draft)
