"""Which runs and tables a study has, and the jobs that sum the runs up."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import field_validator

from shortmt.formats.prepared import HELD_OUT
from shortmt.metrics.registry import Scoring
from shortmt.remedies.registry import REMEDIES
from shortmt.statistics.plans import PairPlan, SystemPlan
from shortmt.statistics.settings import Advice, Statistics
from shortmt.study.analysis_base import ANALYSES
from shortmt.study.jobs import Job
from shortmt.study.layout import Layout
from shortmt.study.needs import ANALYSIS_TABLES, TABLES, inputs_of, shown_in
from shortmt.study.schema.controls import Controls
from shortmt.study.schema.overrides import DECODING_KEYS, DECODING_SECTIONS, dotted
from shortmt.study.schema.study import Analysis, Study, study_in
from shortmt.study.schema.systems import System
from shortmt.systems.registry import BACKENDS
from shortmt.text.buckets import Buckets

SHAPE_NOTHING: Any = {
    **dict.fromkeys(("mirror", "resources", "launcher"), True),
    "pairs": {"__all__": {"expected_pairs"}},
}


def _own_settings(study: Study, pair: str, system: System) -> dict[str, Any]:
    """A system's settings by their dotted keys, less those that only repeat the pair's."""
    usual = {key: study.section(key, pair).model_dump(mode="json") for key in system.settings}
    same = list(dotted(usual))
    return dict(one for one in dotted(system.settings) if one not in same)


def _recipe(study: Study, pair: str, system: System) -> dict[str, Any]:
    """A system's keys and settings, merged over those that made the model which it reuses."""
    owner = study.owner(system.name)
    keys = owner.model_dump(include=set(owner.own_keys) - DECODING_KEYS)
    made = _own_settings(study, pair, owner).items()
    keys |= {key: value for key, value in made if key.partition(".")[0] not in DECODING_SECTIONS}
    keys |= system.own_keys | _own_settings(study, pair, system)
    # Paths are replaced by a name, so that moving a file changes no table.
    named = keys.keys() & {"hypotheses", "pretrained"}
    return keys | dict.fromkeys(named, study.origin(owner.name).name)


def _system_plan(
    study: Study, pair: str, system: System, analyses: list[Analysis], control: str | None
) -> SystemPlan:
    seeds, splits = study.seeds, list(HELD_OUT)
    if system.hypotheses is not None:
        runs = system.hypotheses[pair]
        seeds = list(range(1, len(runs) + 1))
        splits = [split for split in HELD_OUT if all(getattr(run, split) for run in runs)]
    owner = study.owner(system.name)
    pretrained = owner.pretrained is not None
    if (pretrained and not owner.continues) or system.kind == "external":
        seeds = [1]
    # An analysis whose settings list `systems` runs on those alone.
    only = {a: getattr(getattr(study, a, None), "systems", None) for a in analyses}
    is_named = {system.name, system.listed_as}
    off = {a for a, names in only.items() if names is not None and not is_named & {*names}}
    same = ("name", "kind", "architecture", "base", "borrows", "point", "view")
    return SystemPlan(
        **{key: getattr(system, key) for key in (*same, "sampling", "context", "thin")},
        seeds=seeds,
        splits=splits,
        analyses=tuple(a for a in analyses if system.allows(a) and a not in off),
        pretrained=pretrained,
        rewarded=system.length_reward is not None,
        candidates=study.for_system(system.name).candidates.beam if system.chooses else 0,
        recipe=_recipe(study, pair, system),
        control=control,
    )


def plan(study: Study, analyses: list[Analysis]) -> list[PairPlan]:
    study = study.part()
    controls = Controls(study.systems).names
    return [
        PairPlan(
            name=name,
            systems=[
                _system_plan(study, name, system, analyses, controls.get(system.name))
                for system in study.systems_of(name)
            ],
            combined=pair.combined,
            beam=study.pair(name).decoding.beam,
            alpha=study.pair(name).decoding.alpha,
            toy_seeds=tuple(ANALYSES["toy"].of(study).own_seeds() if "toy" in analyses else ()),
        )
        for name, pair in study.pairs.items()
    ]


def every_pair(study: Study) -> list[PairPlan]:
    """The pairs of the main study and of the target `length`, without analyses."""
    return [pair for part in study.parts.values() for pair in plan(part, [])]


def runs(pairs: list[PairPlan]) -> Iterator[tuple[PairPlan, SystemPlan, int]]:
    for pair in pairs:
        for system in pair.systems:
            for seed in system.seeds:
                yield pair, system, seed


def tables_of(study: Study) -> list[str]:
    """The tables that the study builds by default. Any other can be requested by its path."""
    off = {table for table, analysis in ANALYSIS_TABLES.items() if analysis not in study.analyses}
    if not any(system.context for system in study.systems):
        off.add("memory")
    if not any(system.length_reward for system in study.systems):
        off.add("rewards")
    if not any(system.point for system in study.systems):
        off.add("grid")
    if not study.analyses:
        off.add("analyses")
    return [table for table in TABLES if table not in off]


def training_records(pairs: list[PairPlan], layout: Layout) -> list[Path]:
    return [
        layout.run(pair.name, system.name, seed).training
        for pair, system, seed in runs(pairs)
        if system.trains
    ]


class SummingJob(Job):
    """A job that aggregates all runs: those of the target `length`, or those of the main study."""

    prefix: str = ""

    @classmethod
    def of(cls, study: Study, wildcards: Any) -> Self:
        return super().of(study.part(wildcards.get("prefix", "")), wildcards)


class TableJob(SummingJob):
    version = 8
    table: str
    pairs: list[PairPlan]
    buckets: Buckets
    statistics: Statistics
    advice: Advice = Advice()

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        table = wildcards.table
        own = [ANALYSIS_TABLES[table]] if table in ANALYSIS_TABLES else []
        pairs = plan(study, study.analyses if table in ("claims", "analyses") else own)
        return {"pairs": pairs, "advice": study.advice if table in ("advice", "grid") else Advice()}

    @property
    def shown(self) -> list[PairPlan]:
        return [shown_in(self.table, pair) for pair in self.pairs]

    def inputs(self, layout: Layout) -> list[Path]:
        shown = self.shown
        files = [file for pair in shown for file in inputs_of(self.table, pair, layout)]
        if self.table != "grid" and any(pair.grids for pair in shown):
            files.append(layout.under(self.prefix).table("grid"))
        return list(dict.fromkeys(files))


class ProvenanceJob(SummingJob):
    version = 9
    study: dict[str, Any]
    tables: list[str]
    pairs: list[PairPlan]
    scoring: Scoring

    @field_validator("study")
    @classmethod
    def _with_todays_defaults(cls, stated: dict[str, Any]) -> dict[str, Any]:
        """Fill in today's defaults, so that a newly added key makes no stored result stale."""
        study = study_in(stated)
        whole = study.model_dump(mode="json", exclude=SHAPE_NOTHING)
        # Nor may a plug-in that is installed on one machine only, if the study does not use it.
        set_keys = study.model_dump(exclude_defaults=True)
        dumps = [*whole["systems"], *whole["length"]["systems"]]
        systems = list(zip([*study.systems, *study.length.systems], dumps, strict=True))
        for kind in (BACKENDS, REMEDIES, ANALYSES):
            for added in (kind[name] for name in kind if name not in kind.built_in):
                for key in added.study_keys().keys() - set_keys.keys():
                    del whole[key]
                for system, dump in systems:
                    for key in added.system_keys().keys() - system.own_keys.keys():
                        del dump[key]
        return dict(json.loads(json.dumps(whole, sort_keys=True)))

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        resolved = study.model_copy(update={"pairs": {p: study.pair(p) for p in study.pairs}})
        return {
            "study": resolved.model_dump(mode="json", exclude=SHAPE_NOTHING),
            "tables": tables_of(study),
            "pairs": plan(study, study.analyses),
        }


class ReportJob(SummingJob):
    version = 8
    tables: list[str]
    pairs: list[PairPlan]
    buckets: Buckets
    statistics: Statistics

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        return {"tables": tables_of(study), "pairs": plan(study, study.analyses)}

    def examples(self, layout: Layout) -> list[Path]:
        """The files from which the report takes its examples, in addition to the tables."""
        every = ANALYSES.values()
        files = [f for one in every for pair in self.pairs for f in one.report_inputs(layout, pair)]
        for pair, system, seed in runs(self.pairs):
            run = layout.run(pair.name, system.name, seed)
            files += (run.hypotheses("test"), run.records("test"))
        return list(dict.fromkeys(files))


def download_lists(study: Study) -> list[Path]:
    """The download manifests of all corpora and pretrained models, including those of `length`."""
    layout = Layout.of(study.name)
    models = [
        layout.run(pair.name, system.name, seed).pretrained
        for pair, system, seed in runs(every_pair(study))
        if system.pretrained and not system.base
    ]
    return list(dict.fromkeys([*(layout.data(pair).downloads for pair in study.pairs), *models]))
