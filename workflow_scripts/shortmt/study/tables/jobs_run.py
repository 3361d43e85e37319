"""Summarises the jobs behind a study's tables, from the receipt that each job wrote."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from shortmt.study.plan import SummingJob
from shortmt.study.receipts import Receipt
from shortmt.study.schema.study import Study
from shortmt.study.stages.registry import job_class
from shortmt.study.staleness import Staleness, changed_settings, job_in
from shortmt.versions import versions

# The other facts, such as peak memory, differ from job to job.
SHAPING_FACTS = ("engine", "device", "begun_with_batch_tokens")
TRANSLATING = ("decode", "choose", "translate-neural")


def _jobs_label(receipts: Sequence[Receipt]) -> str:
    first, *others = receipts
    return f"{first.label} and {len(others)} more job(s)" if others else first.label


def grouped(receipts: Sequence[Receipt]) -> list[dict[str, Any]]:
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


def engines(receipts: Sequence[Receipt], pair: str) -> dict[str, str]:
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


def usage(receipts: Sequence[Receipt], pair: str) -> dict[str, dict[str, dict[str, int]]]:
    """The calls and tokens that each system with a SPEC used, by system and then by split."""
    found: dict[str, dict[str, dict[str, int]]] = defaultdict(dict)
    for one in receipts:
        if "usage" in one.facts and one.names["pair"] == pair:
            found[str(one.names["system"])][str(one.names["split"])] = json.loads(
                one.facts["usage"]
            )
    return dict(found)


def warnings(study: Study, staleness: Staleness, receipts: Sequence[Receipt]) -> Iterator[str]:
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
