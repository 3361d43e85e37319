"""Infers job receipts for a results folder of format 1, which was written without any.

The best evidence is Snakemake's metadata. A folder that was copied without `.snakemake` still has
provenance.json, which is trusted as far as its checksums and the checkpoints agree with it. A job
with no evidence runs again; a training job then finds its finished checkpoint.
"""

import json
import re
import shlex
from base64 import urlsafe_b64decode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from shortmt.files import read_json, write_json
from shortmt.study import receipts
from shortmt.study.figures import report_outputs
from shortmt.study.jobs import CollectJob, Job, files_in
from shortmt.study.layout import LENGTH, Layout
from shortmt.study.migration import format_2
from shortmt.study.plan import ProvenanceJob, plan, runs, tables_of
from shortmt.study.receipts import LISTS_OF_DOWNLOADS, JobNames, Receipt
from shortmt.study.schema.study import Study, study_in
from shortmt.study.stages.registry import job_class
from shortmt.study.staleness import Staleness, changed_settings, job_in

METADATA = Path(".snakemake", "metadata")
EVIDENCE = "format-1.json"  # In the results folder, saved when that was upgraded.
FROM_METADATA, FROM_PROVENANCE = "Snakemake's metadata", "provenance.json"
# Format 1 kept no checksums of a report's files, but listed its figures in this file among them.
FIGURES_LIST, FIGURE = ".written", re.compile(r"\w+-\w+\.[\w.-]+\.(pdf|svg|tex)")
VERSIONS = {"decode": 2, "table": 3, "report": 2}  # Stage versions. All the others were at 1.
ANALYSIS_OF = {"search-all": "sweep", "calibrate": "calibration"} | {
    name: name for name in ("sweep", "uncertainty", "probe", "remaining", "stopping")
}


def _metadata(layout: Layout) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each output's path, with Snakemake's record of the job that made it."""
    for file in filter(Path.is_file, METADATA.rglob("*")):
        with suppress(ValueError, LookupError, TypeError, StopIteration):  # Not a shortmt job.
            name = "".join(part.removeprefix("@") for part in file.relative_to(METADATA).parts)
            (output,) = receipts.inside(layout, [urlsafe_b64decode(name).decode()])
            record = read_json(file)
            words = shlex.split(record["shellcmd"])
            yield (
                output,
                {
                    "stage": words[words.index("--folder") + 2],
                    "settings": json.loads(words[words.index("--job") + 1]),
                    "version": int(next(filter(str.isdecimal, record["params"]))),
                    "inputs": receipts.inside(layout, record["input"]),
                    "checksums": record["input_checksums"],
                    "ended": record["endtime"],
                },
            )


def _provenances(layout: Layout) -> dict[str, Any]:
    found = {}
    for prefix in ("", LENGTH):
        with suppress(FileNotFoundError, ValueError):
            if "jobs" not in (stated := read_json(layout.under(prefix).provenance)):
                study_in(stated["study"])  # A study that this release refuses vouches for nothing.
                found[prefix] = stated
    return found


def listed_figures(layout: Layout) -> list[Path]:
    """The figures of a report of format 1, until `Upgrade.save` has recorded them."""
    listing = layout.figures / FIGURES_LIST
    names = listing.read_text(errors="replace").splitlines() if listing.is_file() else []
    return [layout.figures / name for name in names] if all(map(FIGURE.fullmatch, names)) else []


def _record_report(layout: Layout) -> None:
    """Record a report's files as shortmt's own, so that the next report may replace them."""
    if figures := listed_figures(layout):
        for path in (layout.report, *figures):
            report_outputs().adopt(path)
        (layout.figures / FIGURES_LIST).unlink()


def _was_planned(study: Study, stage: str, names: JobNames) -> bool:
    """Whether `study` had this job. provenance.json says nothing of an older study's leftovers."""
    pairs = plan(study, study.analyses)
    if "system" in names:
        own = (names["pair"], names["system"], names["seed"])
        found = [one for pair, one, seed in runs(pairs) if (pair.name, one.name, seed) == own]
        if not found or stage == "search":
            return False
        if stage == "propose":
            return any(
                one.chooses and study.owner(one.name).name == own[1] for one in study.systems
            )
        return stage not in ANALYSIS_OF or ANALYSIS_OF[stage] in found[0].analyses
    if stage in ("retrieve", "binarize"):
        views = {view for one in study.systems for view in (one.view, one.training_view)}
        return names["view"] in views
    if stage == "fragments":
        return any(system.fragments for system in study.systems)
    if stage == "toy":
        return names["seed"] in pairs[0].toy_seeds
    return stage != "table" or names["table"] in tables_of(study)


class Upgrade:
    """Infers a receipt for each job that it is given. Jobs must come in dependency order.

    Only the rules know each job's files. So the evidence is saved for the jobs that no
    Snakemake run has planned yet.
    """

    def __init__(self, staleness: Staleness) -> None:
        self.staleness, self.layout = staleness, staleness.layout
        kept = self.layout.folder / EVIDENCE
        self.evidence: dict[str, Any] = (
            read_json(kept)
            if kept.exists()
            else {
                "metadata": dict(_metadata(self.layout)),
                "provenance": _provenances(self.layout),
                "vouched_for": {},
            }
        )
        self.studies = {
            prefix: study_in(stated["study"])
            for prefix, stated in self.evidence["provenance"].items()
            # Skip a provenance.json that has metadata: it never checked the jobs that have none.
            if f"{prefix}provenance.json" not in self.evidence["metadata"]
        }
        self.inferred: list[Receipt] = []

    @classmethod
    def if_needed(cls, staleness: Staleness) -> "Upgrade | None":
        """None unless some results may be from before format 2 gave each job a receipt."""
        layout = staleness.layout
        is_old = receipts.format_of(layout) == 1 or (layout.folder / EVIDENCE).exists()
        return cls(staleness) if layout.folder.exists() and is_old else None

    @property
    def earlier_studies(self) -> list[Study]:
        return [study_in(stated["study"]) for stated in self.evidence["provenance"].values()]

    def _from_metadata(
        self, stage: str, names: JobNames, inputs: dict[str, str | None], outputs: Sequence[str]
    ) -> Receipt | None:
        metadata = self.evidence["metadata"]
        records = [metadata.get(name) for name in outputs]
        if not all(one and one["stage"] == stage for one in records):
            return None
        record = records[0]
        if any(one["settings"] != record["settings"] for one in records):
            return None

        def as_read(name: str) -> str | None:
            small = record["checksums"].get(f"{self.layout.folder}/{name}")
            if small and inputs[name] and not name.endswith(LISTS_OF_DOWNLOADS):
                return str(small).removeprefix("sha256:")
            remade = metadata.get(name, record)["ended"] > record["ended"]
            return "remade since" if remade else inputs[name]

        return Receipt(
            stage=stage,
            names=names,
            version=record["version"],
            settings=record["settings"],
            inputs={name: as_read(name) for name in inputs if name in record["inputs"]},
            inferred_from=FROM_METADATA,
        )

    def _agrees(self, stated: dict[str, Any], stage: str, names: JobNames) -> bool:
        """Whether the job's files still match the checksums in provenance.json."""
        of_pair = stated["pairs"][names["pair"]]
        prepared = self.layout.data(str(names["pair"])).prepared
        if prepared.exists():
            now = read_json(prepared)
            if any(now[key] != of_pair[key] for key in ("sources", "checksums")):
                return False
        if stage.endswith(("decode", "choose")):  # Dev is decoded along with test.
            run = self.layout.run(str(names["pair"]), str(names["system"]), names["seed"])
            then = of_pair["outputs"].get(f"{names['system']}/seed{names['seed']}")
            return self.staleness.checksums.of(run.hypotheses("test")) in (then, None)
        return True

    def _from_provenance(
        self, stage: str, names: JobNames, inputs: dict[str, str | None]
    ) -> Receipt | None:
        if any(self.evidence["vouched_for"][name]["by"] != FROM_PROVENANCE for name in inputs):
            return None
        for prefix, study in self.studies.items():
            stated = self.evidence["provenance"][prefix]
            if "pair" in names:
                fits = names["pair"] in study.pairs and self._agrees(stated, stage, names)
            else:
                fits = stage == "toy" or prefix == names.get("prefix", "")
            if fits and _was_planned(study, stage, names) and (job := job_in(study, stage, names)):
                return Receipt(
                    stage=stage,
                    names=names,
                    version=VERSIONS.get(stage, 1),
                    settings=job.resolved(),
                    inputs=inputs,
                    inferred_from=FROM_PROVENANCE,
                )
        return None

    def _local_files(
        self, stage: str, job: Job, output: Path
    ) -> list[tuple[str, str | None]] | None:
        """The path and checksum of each user file when the job read it, or None if unknown."""
        files = [str(file) for file in job.local_files()]
        if stage == "collect" and isinstance(job, CollectJob):
            collected, stated = self.layout.data(job.pair).collected, self.evidence["provenance"]
            about = [one["pairs"][job.pair] for one in stated.values() if job.pair in one["pairs"]]
            sources = [read_json(collected)] if collected.exists() else about
            if not sources:
                return None if files else []
            return [
                (str(Path(file.path).expanduser()), sources[0]["sources"].get(file.path))
                for file in files_in(job.corpus)
                if file.path
            ]
        if stage == "obtain" and output.exists():  # Its output lists only the files that are read.
            read = {one["path"]: one["sha256"] for one in read_json(output)["files"].values()}
            return [(one, read.get(one) or self.staleness.checksums.of(Path(one))) for one in files]
        record = self.evidence["metadata"].get(str(output.relative_to(self.layout.folder)), {})
        known = record.get("checksums", {})
        if all(file in known for file in files):
            return [(file, known[file].removeprefix("sha256:")) for file in files]
        return None

    def infer(
        self, stage: str, names: JobNames, inputs: Sequence[str], outputs: Sequence[str]
    ) -> None:
        """Give the job a receipt, if it has none and the evidence allows one."""
        if self.staleness.receipts.of_job(stage, names):
            return
        vouched, folder = self.evidence["vouched_for"], self.layout.folder
        remade = any(self.staleness.receipts.of_output(folder / name) for name in outputs)
        if remade or not all(name in vouched for name in inputs):
            return
        read = {name: vouched[name]["sha256"] for name in inputs}
        if any(name in self.evidence["metadata"] for name in outputs):
            found = self._from_metadata(stage, names, read, outputs)
        else:
            found = self._from_provenance(stage, names, read)
        if found is None:
            return
        found = found.upgraded(self.layout)
        job = job_class(stage).model_validate(found.settings)
        local_files = self._local_files(stage, job, folder / outputs[0])
        if local_files is None or (
            stage == "train" and format_2.fingerprint_agrees(job, self.layout) is False
        ):
            return
        found.local_files, found.finished = local_files, True
        found.outputs = {name: self.staleness.checksums.of(folder / name) for name in outputs}
        for name, checksum in found.outputs.items():
            vouched[name] = {"sha256": checksum, "by": found.inferred_from}
        self.staleness.receipts.add(found)
        self.inferred.append(found)

    def save(self) -> None:
        """Save the evidence, which the coming run overwrites, and then the inferred receipts."""
        if self.evidence["metadata"] or self.evidence["provenance"]:
            write_json(self.layout.folder / EVIDENCE, self.evidence)
        for receipt in self.inferred:
            receipts.write(self.layout, receipt)
        for prefix in ("", LENGTH):
            _record_report(self.layout.under(prefix))


def changes(
    study: Study, staleness: Staleness, prefix: str, files: Sequence[Path]
) -> list[str] | None:
    """The changes that may have outdated `files`. None unless provenance.json is of format 1."""
    layout = staleness.layout.under(prefix)
    kept = layout.folder / EVIDENCE
    stated = (read_json(kept)["provenance"] if kept.exists() else _provenances(layout)).get(prefix)
    if stated is None:
        return None
    then, now = (
        ProvenanceJob.of(one, {"prefix": prefix}) for one in (study_in(stated["study"]), study)
    )
    found = [changed_settings(then.resolved(), now)]
    for pair in stated["pairs"].values():
        for path, checksum in pair["sources"].items():
            if staleness.checksums.of(Path(path).expanduser()) not in (checksum, None):
                found.append(f"{path} has changed")
    if layout.provenance in files:
        found.append("an earlier release of shortmt made the tables, and this one corrects them")
    return list(filter(None, found))
