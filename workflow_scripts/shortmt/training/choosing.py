"""Makes a run's model from its checkpoints: the best on dev, or the mean of the best few."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from shortmt.progress import log
from shortmt.study.jobs import TrainJob
from shortmt.study.models.steps import note_rescoring, scheduled, to_choose
from shortmt.systems.fairseq import checkpoints
from shortmt.training.checkpoints import Checkpoints, Record
from shortmt.training.convergence import best_updates

Weights = dict[str, torch.Tensor]
FEWEST_KEPT = 2  # So that there is a runner-up to score if dev changes.


def weights_in(file: Path) -> Weights:
    return dict(checkpoints.load(file)["model"])


def mean_weights(files: Sequence[Path]) -> Weights:
    """The mean of each tensor over the checkpoints, which are read one at a time."""
    sums: Weights = {}
    for file in files:
        for name, tensor in weights_in(file).items():
            sums[name] = sums.get(name, 0) + tensor.double()
    return {name: total / len(files) for name, total in sums.items()}


@dataclass
class Choice:
    """Every process makes the same choice, from files that all of them can read."""

    job: TrainJob
    store: Checkpoints
    record: Record
    dev_loss: Callable[[Weights], float]

    def to_keep(self) -> set[int]:
        """The best checkpoints that a longer training would have too, and the latest."""
        every, curve = self.job.training.checkpoint_every, self.record["dev_losses"]
        regular = [point for point in curve if point[0] % every == 0]
        best = best_updates(regular, max(self.job.schedule.average, FEWEST_KEPT))
        return {*best, *(update for update, _ in curve[-1:])}

    def rescore(self, dev: str | None) -> None:
        """Score the kept checkpoints on a dev set that has changed."""
        updates = sorted({*self.store.kept()} & dict(self.record["dev_losses"]).keys())
        log.info("Dev has changed, so %s kept checkpoint(s) are scored again", len(updates))
        losses = [[one, self.dev_loss(weights_in(self.store.weights(one)))] for one in updates]
        note_rescoring(self.record, losses, dev)

    def only_an_average_is_kept(self) -> bool:
        """Up to results format 2, an average took the place of all its checkpoints."""
        return not self.store.kept() and self.store.best.exists()

    def rescore_the_average(self, dev: str | None) -> None:
        loss = self.dev_loss(weights_in(self.store.best))
        self.record |= {"averaged_dev_loss": loss, "dev_loss": None, "dev": dev, "rescored": []}

    def choose(self) -> Weights:
        """Note the choice in the record, and return the model's weights."""
        record, wanted = self.record, self.job.schedule.average
        chosen, losses = (
            to_choose(self.job, record),
            scheduled(self.job, record, record["dev_losses"]),
        )
        loss, best = min((loss, int(update)) for update, loss in losses if update in chosen)
        record |= {"best_update": best, "dev_loss": loss}
        for key in ("averaged", "not_averaged", "averaged_dev_loss"):
            record.pop(key, None)
        record["warnings"] = [text for text in record["warnings"] if "`average`" not in text]
        if len(chosen) < wanted:
            record["warnings"].append(
                f"`average` is {wanted}, but only {len(chosen)} can be averaged. "
                "Lower `checkpoint_every`."
            )
        if len(chosen) > 1:
            mean = mean_weights([self.store.weights(update) for update in chosen])
            record["averaged_dev_loss"] = loss = self.dev_loss(mean)
            log.info("The average of %s checkpoints has dev loss %.3f", len(chosen), loss)
            if loss <= record["dev_loss"]:
                record["averaged"] = chosen
                return mean
            record["not_averaged"] = chosen
            log.info("The best checkpoint has a lower one, and is used")
        return weights_in(self.store.weights(best))
