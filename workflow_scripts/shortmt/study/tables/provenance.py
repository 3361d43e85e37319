"""The `provenance` stage: records the data, settings and software behind a study's results."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from shortmt.files import checksum, read_json, write_json
from shortmt.metrics.measures import with_papers_bleu
from shortmt.statistics.plans import PairPlan
from shortmt.study.layout import Layout
from shortmt.study.needs import TABLES
from shortmt.study.place import Place
from shortmt.study.plan import ProvenanceJob
from shortmt.study.schema.study import Study, study_in
from shortmt.study.schema.systems import lacks_its_remedy
from shortmt.study.stages.score import signatures
from shortmt.study.staleness import Staleness
from shortmt.study.tables import jobs_run
from shortmt.study.tables.convergence import Trainings
from shortmt.versions import versions


def _trainings(pair: PairPlan, layout: Layout) -> dict[str, Any]:
    return {
        f"{system.name}/seed{seed}": read_json(layout.run(pair.name, system.name, seed).training)
        for system, seed in pair.runs
        if system.trains
    }


def _pretrained(pair: PairPlan, layout: Layout) -> dict[str, Any]:
    found = {}
    for system in (one for one in pair.systems if one.pretrained and not one.base):
        about = read_json(layout.run(pair.name, system.name, 1).pretrained)
        checksums = {name: file["sha256"] for name, file in about["files"].items()}
        found[system.name] = about | {"files": checksums}
    return found


def _warnings(pair: PairPlan, layout: Layout) -> Iterator[str]:
    yield from read_json(layout.data(pair.name).prepared)["warnings"]
    if any(system.misnamed for system in pair.systems):
        yield "The system called lstm is a Transformer. Give it `architecture: lstm`, or rename it."
    for name, about in _pretrained(pair, layout).items():
        if about["model"].get("lowercase"):
            yield f"{pair.name}: {name} writes small letters, and BLEU and chrF count case."
    for name, parts in pair.combined.items():
        if "dev" in parts:
            yield f"{pair.name}: {name} contains dev, on which the models were chosen."
    trainings = _trainings(pair, layout)
    for run, record in trainings.items():
        for warning in record["warnings"]:
            yield f"{pair.name}, {run.partition('/')[0]}: {warning}"
    rescored = [run for run, record in trainings.items() if "rescored" in record]
    if rescored:
        yield (
            f"{pair.name}: dev changed after training had begun, and only the checkpoints that "
            f"were kept by then were scored on it again: {', '.join(rescored)}."
        )
    if stopped := [run for run in rescored if trainings[run].get("stopped_early")]:
        yield (
            f"{pair.name}: the earlier dev set may have decided where these stopped: "
            f"{', '.join(stopped)}. A higher `patience` lets them go on."
        )
    yield from Trainings(
        pair,
        pair.systems,
        lambda one: (trainings[f"{one.name}/seed{seed}"] for seed in one.seeds),
    ).warnings()


def _skipped(study: Study) -> Iterator[str]:
    """Yield a warning for each system with skipped analyses.

    Ordinary neural systems are left out, because their skips are expected: an LSTM has no attention
    to analyse, for example.
    """
    for name, reasons in study.skipped().items():
        if study.system(name).kind != "neural" or study.system(name).translates_text:
            listed = "; ".join(f"`{analysis}`, since {why}" for analysis, why in reasons.items())
            yield f"Skipped for {name}: {listed}."


def _set_aside(study: Study, staleness: Staleness, tables: Iterable[Path]) -> None:
    """Move away those of the tables that no longer match the rest, since no run renews them."""
    for table in filter(Path.exists, tables):
        receipt = staleness.receipts.of_output(table)
        if receipt and receipt.finished and staleness.behind(study, [table]):
            (folder := table.with_name("out-of-date")).mkdir(exist_ok=True)
            table.replace(folder / table.name)


def run(job: ProvenanceJob, place: Place) -> None:
    layout, pairs = place.layout, {}
    staleness = Staleness(layout)
    receipts = staleness.receipts.behind(map(layout.table, job.tables))
    for pair in job.pairs:
        prepared = read_json(layout.data(pair.name).prepared)
        scoring = with_papers_bleu(job.scoring, pair.name)
        trainings = _trainings(pair, layout).items()
        pairs[pair.name] = {
            "sources": prepared["sources"],
            "checksums": prepared["checksums"],
            "signatures": signatures(layout.data(pair.name), pair.name, scoring),
            "outputs": {
                f"{system.name}/seed{seed}": checksum(
                    layout.run(pair.name, system.name, seed).hypotheses("test")
                )
                for system, seed in pair.runs
            },
            "searched_with": jobs_run.engines(receipts, pair.name),
            "trained_with": {run: r["versions"] for run, r in trainings},
            "pretrained": _pretrained(pair, layout),
        }
        if rescored := {run: r["rescored"] for run, r in trainings if "rescored" in r}:
            pairs[pair.name]["rescored"] = rescored
        if used := jobs_run.usage(receipts, pair.name):
            pairs[pair.name]["usage"] = used
    warnings = [text for pair in job.pairs for text in _warnings(pair, layout)]
    study = study_in(job.study)
    warnings += [*jobs_run.warnings(study, staleness, receipts), *_skipped(study)]
    for system in job.study["systems"]:
        if key := lacks_its_remedy(system):
            name = system["name"]
            warnings.append(f"The system called {name} has no `{key}`. Add it, or rename it.")
    _set_aside(study, staleness, (layout.table(one) for one in TABLES if one not in job.tables))
    found: dict[str, Any] = {"study": job.study, "versions": versions(), "pairs": pairs}
    found |= {"warnings": list(dict.fromkeys(warnings)), "skipped": study.skipped()}
    write_json(layout.provenance, found | {"jobs": jobs_run.grouped(receipts)})
