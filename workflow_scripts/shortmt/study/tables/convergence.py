"""Caveats on models that have not converged, or that early stopping trained for unequal times."""

from collections.abc import Callable, Iterable, Iterator
from statistics import mean
from typing import Any

from shortmt.statistics.plans import PairPlan, SystemPlan
from shortmt.statistics.scored import notes
from shortmt.study.tables.evidence import Evidence
from shortmt.training.convergence import RULE, curve_of, has_converged, late_fall

Record = dict[str, Any]


def _verdicts(records: list[Record]) -> list[bool | None]:
    return [has_converged(curve_of(record)) for record in records]


def _updates(records: list[Record]) -> str:
    least, most = (extreme(record["updates"] for record in records) for extreme in (min, max))
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def _cure(system: SystemPlan, records: list[Record]) -> str:
    section = "lstm" if system.architecture == "lstm" else "training"
    if system.base:
        return "`finetune.pretrained.updates`" if system.pretrained else "`finetune.share`"
    if any(record.get("stopped_early") for record in records):
        return f"`{section}.patience`"
    return "`lstm.epochs`" if section == "lstm" else "`training.updates`"


class Trainings:
    """The training records of the neural models behind some of a pair's systems."""

    def __init__(
        self,
        pair: PairPlan,
        systems: Iterable[SystemPlan],
        read: Callable[[SystemPlan], Iterable[Record]],
    ) -> None:
        """`read` gives a system's record for each seed."""
        behind = {one.name: one for system in systems for one in pair.lineage(system)}
        self.pair = pair.name
        self.systems = {n: one for n, one in behind.items() if one.trains and one.kind == "neural"}
        self.records = {name: list(read(one)) for name, one in self.systems.items()}

    def unconverged(self) -> dict[str, list[Record]]:
        """For each system that has any, the runs that have not converged."""
        found = {
            name: [one for one in records if has_converged(curve_of(one)) is False]
            for name, records in self.records.items()
        }
        return {name: records for name, records in found.items() if records}

    def unequal(self) -> str:
        """Each system's updates, if early stopping made them differ from another's.

        Fine-tuning is brief on purpose, so it is compared only with fine-tuning of the same base.
        """
        peers: dict[str | None, dict[str, list[Record]]] = {}
        for name, records in self.records.items():
            peers.setdefault(self.systems[name].base, {})[name] = records
        return ", ".join(
            f"{name} {_updates(records)}"
            for group in peers.values()
            if any(one.get("stopped_early") for own in group.values() for one in own)
            and len({tuple(one["updates"] for one in own) for own in group.values()}) > 1
            for name, records in group.items()
        )

    def caveat(self) -> str:
        """A note for a table's row, which may be empty."""
        names, unequal = ", ".join(self.unconverged()), self.unequal()
        return notes(
            names and f"not converged: {names}",
            unequal and f"early stopping gave unequal updates: {unequal}",
        )

    def _fall(self, name: str, records: list[Record]) -> str:
        """By how much the loss of these runs of a system was still falling."""
        fall = mean(late_fall(curve_of(one)) or 0 for one in records)
        seeds = len(self.records[name])
        among = f", in {len(records)} of {seeds} seeds" if len(records) < seeds else ""
        return f"{name} (by {fall:.3f}{among})"

    def warnings(self) -> Iterator[str]:
        if unconverged := self.unconverged():
            listed = ", ".join(self._fall(name, records) for name, records in unconverged.items())
            cures = dict.fromkeys(_cure(self.systems[n], own) for n, own in unconverged.items())
            yield (
                f"{self.pair}: not converged, since {RULE}: {listed}. A difference between "
                "systems may then show only which one learns faster or trains longer. "
                f"Raise {' and '.join(cures)}."
            )
        scratch = (name for name, system in self.systems.items() if not system.base)
        if unknown := ", ".join(name for name in scratch if None in _verdicts(self.records[name])):
            yield (
                f"{self.pair}: too few checkpoints to tell whether these have converged: "
                f"{unknown}. Lower `checkpoint_every`."
            )
        if unequal := self.unequal():
            yield (
                f"{self.pair}: early stopping trained the systems for unequal numbers of updates: "
                f"{unequal}. For equal numbers, remove `patience`."
            )


def caveat(evidence: Evidence, *systems: SystemPlan) -> str:
    """The note for a figure that rests on `systems`. It is empty if there is nothing to say."""
    return Trainings(evidence.pair, systems, lambda one: evidence.training(one).values()).caveat()
