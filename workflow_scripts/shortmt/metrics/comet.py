"""COMET and CometKiwi (Rei et al. 2022), computed by their own package."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from shortmt.errors import UserError
from shortmt.metrics.base import Batch, SegmentMetric
from shortmt.metrics.comet_model import CometModel, Segment, is_of_xlm_r, local_files
from shortmt.metrics.comet_process import comet_process
from shortmt.metrics.known_languages import XLM_R, unknown_to
from shortmt.metrics.options import MetricOptions
from shortmt.progress import warn_once

# The model that each metric last used. COMET's process holds one for each metric, too.
_models: dict[str, CometModel] = {}


class Comet(SegmentMetric):
    """Scores an output from its source and a reference. Several references give their mean."""

    better = "higher"
    runs_a_model = True
    version = 2

    def model_name(self, scoring: MetricOptions) -> str:
        return scoring.comet_model

    def local_files(self, scoring: MetricOptions) -> list[Path]:
        """The user's files that the scores depend on."""
        return local_files(self.model_name(scoring))

    def require_languages(self, scoring: MetricOptions, codes: Sequence[str]) -> None:
        name = self.model_name(scoring)
        if is_of_xlm_r(name) and (unknown := unknown_to(XLM_R, codes)):
            raise UserError(
                f"{name} does not know {', '.join(unknown)}, so its scores would mean nothing. "
                f"Leave out `{self.name}` or such languages, or name a checkpoint that was made "
                f"for them with --{self.name}-model, which is `scoring.{self.name}_model` in a "
                "study."
            )

    def fetch(self, scoring: MetricOptions) -> None:
        """Check the installation, and download all that scoring needs."""
        self._model(scoring).fetch_tokenizer()

    def _model(self, scoring: MetricOptions) -> CometModel:
        process, name, model = comet_process(), self.model_name(scoring), _models.get(self.name)
        if not (model and model.name == name and model.process is process and model.unchanged):
            model = _models[self.name] = CometModel(self.name, name, self.needs_reference, process)
        return model

    def signature(self, scoring: MetricOptions) -> str:
        name, model = self.model_name(scoring), _models.get(self.name)
        parts = [f"model:{name}"]
        # A study's tables are made by another job than its scores, perhaps without COMET.
        if model and model.name == name:
            parts += [f"sha256:{model.sha256[:12]}", f"unbabel-comet:{model.process.release}"]
        references = ["refs:mean"] if self.needs_reference else []
        return "|".join([*parts, "precision:fp32", *references, "empty:0"])

    def _segments(self, source: str, output: str, references: Sequence[str]) -> list[Segment]:
        pair = (source.strip(), output.strip())  # As `comet-score` reads its files.
        if not self.needs_reference:
            return [pair]
        return [(*pair, reference.strip()) for reference in references]

    def score(self, batch: Batch) -> list[float]:
        lines = zip(batch.sources, batch.outputs, batch.references, strict=True)
        segments = [self._segments(*line) for line in lines]
        known = self._model(batch.scoring).scores(one for own in segments for one in own)
        scores = [fmean(known[one] for one in own) for own in segments]
        for index, ((source, output, *_), *_) in enumerate(segments):
            # COMET can prefer an empty output to a real one. Older models' scales go below 0.
            if source and not output and scores[index] > 0:
                scores[index] = 0
                warn_once(
                    f"`{self.name}` gives an empty output 0, so its mean is lower than the one "
                    "that comet-score prints."
                )
        return scores


class CometKiwi(Comet):
    """Scores an output from its source alone."""

    needs_reference = False

    def model_name(self, scoring: MetricOptions) -> str:
        return scoring.cometkiwi_model
