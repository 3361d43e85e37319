"""What `shortmt clean` finds, says and removes."""

from collections import Counter
from collections.abc import Iterator, Sequence

from shortmt.errors import UserError
from shortmt.report.plain_text import aligned
from shortmt.study.cluster import attempts, launches
from shortmt.study.jobs import Names
from shortmt.study.layout import Layout, RunFiles
from shortmt.study.models import shelf
from shortmt.study.models.outlook import Outlook
from shortmt.study.models.steps import StoredModel
from shortmt.study.plan import every_pair, runs
from shortmt.study.schema.study import Study
from shortmt.study.staleness import Staleness, changed_settings, job_in


def _needed(outlook: Outlook) -> Iterator[RunFiles]:
    """The folders that the study's next run takes a model from, or may once its text is made."""
    for pair, system, seed in runs(every_pair(outlook.study)):
        if system.trains:
            job = outlook.training(Names(pair=pair.name, system=system.name, seed=seed))
            source = outlook.way(job).source
            yield from (one.files for one in ([source] if source else outlook.hopes(job)))


def _difference(stored: StoredModel | None, study: Study) -> str:
    """How a model differs from the one that the study now has in its place."""
    if stored is None:
        return "nothing says what it was trained with"
    origin = stored.origin
    names = {key: origin.settings[key] for key in ("pair", "system", "seed")}
    job = job_in(study, origin.stage, names) if names["pair"] in study.pairs else None
    if job is None:
        return "the study no longer has this run"
    view = job.resolved().keys() & {"view"}  # It only names the text.
    settings = origin.settings | {key: getattr(job, key) for key in view}
    return changed_settings(settings, job) or "no setting: other text, or an earlier training"


def _megabytes(entries: Sequence[RunFiles]) -> float:
    """The space that removing them frees. A file that also has a name elsewhere frees none."""
    stats = [file.stat() for one in entries for file in one.folder.rglob("*") if file.is_file()]
    names = Counter(stat.st_ino for stat in stats)
    return sum({s.st_ino: s.st_size for s in stats if names[s.st_ino] >= s.st_nlink}.values()) / 1e6


def _listed(entries: Sequence[RunFiles], study: Study) -> Iterator[str]:
    rows = [["folder", "updates", "differs in"]]
    for entry in entries:
        stored = StoredModel.at(entry)
        updates = (stored.record or {}).get("updates") if stored else None
        rows.append(
            [entry.folder.name, f"{updates:,}" if updates else "", _difference(stored, study)]
        )
    return aligned(rows, left=(0, 2))


def clean(study: Study, only_list: bool) -> Iterator[str]:
    layout = Layout.of(study.name)
    if not (entries := shelf.set_aside_in(layout)):
        yield f"Nothing is set aside in {layout.folder}."
        return
    is_running = launches.is_running(study.name)
    if not only_list and (is_running or attempts.running(layout.logs)):
        raise UserError(
            f"The study '{study.name}' is running, and may need a model that is set aside. Wait "
            "for it, or add --dry-run to list them."
        )
    needed = set(_needed(Outlook(study, Staleness(layout))))
    spare = [entry for entry in entries if entry not in needed]
    if spare:
        yield f"Set aside in {layout.folder / shelf.SET_ASIDE}:"
        yield from _listed(spare, study)
        size = f"{_megabytes(spare):,.1f} MB"
        if only_list:
            yield f"Without --dry-run, these are removed, which frees {size}."
        else:
            with shelf.moving(layout):
                for entry in spare:
                    shelf.remove(entry)
            yield f"Removed these, which freed {size}."
    if kept := [entry for entry in entries if entry in needed]:
        yield "Kept, since the study's next run may use them:"
        yield from _listed(kept, study)
