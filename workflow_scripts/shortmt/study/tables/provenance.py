"""The `provenance` stage: records the data, settings and software behind a study's results.

What it says of the jobs comes from the receipt that each one wrote.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from shortmt.files import checksum, read_json, write_json
from shortmt.metrics.measures import with_papers_bleu
from shortmt.metrics.registry import Scoring
from shortmt.statistics.plans import PairPlan
from shortmt.study.layout import Layout
from shortmt.study.needs import TABLES
from shortmt.study.place import Place
from shortmt.study.plan import ProvenanceJob, SummingJob
from shortmt.study.receipts import Receipt
from shortmt.study.schema.study import Study, study_in
from shortmt.study.schema.systems import lacks_its_remedy
from shortmt.study.stages.registry import job_class
from shortmt.study.stages.score import signatures
from shortmt.study.staleness import Staleness, changed_settings, job_in
from shortmt.study.tables.convergence import Trainings
from shortmt.versions import versions

# The other facts, such as peak memory, differ from job to job.
SHAPING_FACTS = ("engine", "device", "precision", "begun_with_batch_tokens")
TRANSLATING = ("decode", "choose", "translate-neural")


def _jobs_label(receipts: Sequence[Receipt]) -> str:
    first, *others = receipts
    return f"{first.label} and {len(others)} more job(s)" if others else first.label


def _grouped(receipts: Sequence[Receipt]) -> list[dict[str, Any]]:
    """One entry for all the jobs that differ only in their names."""
    groups: dict[str, dict[str, Any]] = {}
    now = versions().items()
    for receipt in receipts:
        if issubclass(job_class(receipt.stage), SummingJob):
            continue  # The settings of these jobs only repeat the study's.
        entry = {
            "stage": receipt.stage,
            "version": receipt.version,
            "settings": {k: v for k, v in receipt.settings.items() if k not in receipt.names},
            **{fact: receipt.facts[fact] for fact in SHAPING_FACTS if fact in receipt.facts},
            "other_versions": dict(one for one in receipt.versions.items() if one not in now),
            **({"inferred_from": receipt.inferred_from} if receipt.inferred_from else {}),
            **({"touched": True} if receipt.touched else {}),
        }
        group = groups.setdefault(json.dumps(entry, sort_keys=True), entry | {"jobs": []})
        group["jobs"].append(receipt.label)
    return list(groups.values())


def _engines(receipts: Sequence[Receipt], pair: str) -> dict[str, str]:
    """Map each run to the library that decoded its test set.

    A reranked run gets the library that produced its n-best lists.
    """
    searched = {name: one.facts.get("engine") for one in receipts for name in one.outputs}
    found = {}
    for one in receipts:
        if one.stage in TRANSLATING and (one.names["pair"], one.names["split"]) == (pair, "test"):
            pools = (name for name in one.inputs if name.endswith(".candidates.jsonl"))
            if engine := searched.get(next(pools, next(iter(one.outputs)))):
                found[f"{one.names['system']}/seed{one.names['seed']}"] = engine
    return found


def precisions(
    receipts: Iterable[Receipt], stages: Sequence[str] = (*TRANSLATING, "propose", "translate")
) -> list[str]:
    """Those in which the jobs of some stages ran their models. By default, to translate."""
    noted = (one.facts.get("precision") for one in receipts if one.stage in stages)
    return sorted(set(filter(None, noted)))


def _with_precisions(signed: dict[str, str], receipts: Sequence[Receipt]) -> dict[str, str]:
    """Only a job knows what `auto` meant on its processor."""
    if "semantic" in signed and (used := "+".join(precisions(receipts, ["score"]))):
        signed["semantic"] = re.sub(r"precision:\w+", f"precision:{used}", signed["semantic"])
    if used := "+".join(precisions(receipts)):
        signed["decoding"] = f"precision:{used}"
    return signed


def _usage(receipts: Sequence[Receipt], pair: str) -> dict[str, dict[str, dict[str, int]]]:
    """The calls and tokens that each system with a SPEC used, by system and then by split."""
    found: dict[str, dict[str, dict[str, int]]] = defaultdict(dict)
    for one in receipts:
        if "usage" in one.facts and one.names["pair"] == pair:
            system, split = str(one.names["system"]), str(one.names["split"])
            found[system][split] = json.loads(one.facts["usage"])
    return dict(found)


def _job_warnings(study: Study, staleness: Staleness, receipts: Sequence[Receipt]) -> Iterator[str]:
    """Each way in which the results may not be what `study` describes."""
    checking = (one for one in receipts if one.stage in ("collect", "adopt"))
    translating = (one for one in receipts if one.stage in (*TRANSLATING, "translate"))
    for receipt in (*checking, *(one for one in translating if one.names["split"] == "test")):
        for warning in receipt.facts.get("warnings", "").splitlines():
            yield f"{receipt.names['pair']}: {warning}"
    differing: dict[str, list[Receipt]] = defaultdict(list)
    for receipt in receipts:
        for file in staleness.edited(receipt):
            yield f"{file} was changed after shortmt wrote it."
        # A `search-all` job also covers the beam sizes of pairs outside `study`, so only the
        # `sweep` job is checked.
        if not (issubclass(job_class(receipt.stage), SummingJob) or receipt.stage == "search-all"):
            job = job_in(study, receipt.stage, receipt.names)
            if change := changed_settings(receipt.settings, job) if job else "the study lacks it":
                differing[change].append(receipt)
    for change, some in differing.items():
        yield f"{_jobs_label(some)} did not run as this study is set: {change}."
    if touched := [one for one in receipts if one.touched]:
        yield (
            f"{_jobs_label(touched)} did not run as stated here, and `snakemake --touch` declared "
            "the results up to date."
        )
    inferred = Counter(one.inferred_from for one in receipts if one.inferred_from)
    for evidence, count in inferred.items():
        yield (
            f"{count} job(s) ran under an earlier release of shortmt. Their settings were taken "
            f"from {evidence}."
        )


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


def _pair_warnings(pair: PairPlan, layout: Layout) -> Iterator[str]:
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


def _of_pair(
    pair: PairPlan, layout: Layout, scoring: Scoring, receipts: Sequence[Receipt]
) -> dict[str, Any]:
    data, trainings = layout.data(pair.name), _trainings(pair, layout).items()
    prepared = read_json(data.prepared)
    runs = {f"{one.name}/seed{n}": layout.run(pair.name, one.name, n) for one, n in pair.runs}
    signed = signatures(data, pair.name, with_papers_bleu(scoring, pair.name))
    own = [one for one in receipts if one.names.get("pair") == pair.name]
    found = {
        "sources": prepared["sources"],
        "checksums": prepared["checksums"],
        "signatures": _with_precisions(signed, own),
        "outputs": {name: checksum(run.hypotheses("test")) for name, run in runs.items()},
        "searched_with": _engines(receipts, pair.name),
        "trained_with": {run: r["versions"] for run, r in trainings},
        "pretrained": _pretrained(pair, layout),
    }
    if rescored := {run: r["rescored"] for run, r in trainings if "rescored" in r}:
        found["rescored"] = rescored
    if used := _usage(receipts, pair.name):
        found["usage"] = used
    return found


def run(job: ProvenanceJob, place: Place) -> None:
    layout, staleness = place.layout, Staleness(place.layout)
    receipts = staleness.receipts.behind(map(layout.table, job.tables))
    pairs = {pair.name: _of_pair(pair, layout, job.scoring, receipts) for pair in job.pairs}
    warnings = [text for pair in job.pairs for text in _pair_warnings(pair, layout)]
    study = study_in(job.study)
    warnings += [*_job_warnings(study, staleness, receipts), *_skipped(study)]
    for system in job.study["systems"]:
        if key := lacks_its_remedy(system):
            name = system["name"]
            warnings.append(f"The system called {name} has no `{key}`. Add it, or rename it.")
    _set_aside(study, staleness, (layout.table(one) for one in TABLES if one not in job.tables))
    found: dict[str, Any] = {"study": job.study, "versions": versions(), "pairs": pairs}
    found |= {"warnings": list(dict.fromkeys(warnings)), "skipped": study.skipped()}
    write_json(layout.provenance, found | {"jobs": _grouped(receipts)})
