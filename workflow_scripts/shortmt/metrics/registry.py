"""The metrics by name, in the order in which tables present them, and which are computed."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from shortmt.errors import suggest
from shortmt.metrics.options import MetricOptions
from shortmt.registry import Registry
from shortmt.sections import Distinct

if TYPE_CHECKING:  # Reading a study must not load numpy.
    from shortmt.metrics.base import Metric

METRICS: "Registry[Metric]" = Registry(
    "shortmt.metrics",
    {
        "ter": "metrics.ter:Ter",
        "bleu": "metrics.bleu:Bleu",
        "chrf": "metrics.chrf:Chrf",
        "length_ratio": "metrics.ter:LengthRatio",
        "flags": "metrics.flags:Flags",
        "bleu_tokenized": "metrics.bleu:TokenizedBleu",
        "semantic": "metrics.semantic:Semantic",
        "comet": "metrics.comet:Comet",
        "cometkiwi": "metrics.comet:CometKiwi",
    },
)


def _optional_metric(name: str) -> str:
    if name not in METRICS:
        raise ValueError(
            f"no metric is called {name!r}. Install its plug-in. {suggest(name, METRICS)}"
        )
    if METRICS[name].always:
        raise ValueError(f"{name} is always computed. Remove it.")
    if name == "semantic":
        raise ValueError("give `--semantic`, or the study key `scoring.semantic`, in its place.")
    return name


class Scoring(MetricOptions):
    """How output is compared with the reference."""

    metrics: Annotated[list[Annotated[str, AfterValidator(_optional_metric)]], Distinct] = Field(
        default=[]
    )
    """More metrics to compute, such as `comet`, `cometkiwi` or those of a plug-in."""

    @property
    def chosen(self) -> list[str]:
        """The names of the optional metrics that are computed."""
        return [*self.metrics, "semantic"] if self.semantic else list(self.metrics)

    @property
    def runs_a_model(self) -> bool:
        return any(METRICS[name].runs_a_model for name in self.chosen)

    def without_models(self) -> "Scoring":
        light = [name for name in self.metrics if not METRICS[name].runs_a_model]
        return Scoring(case_sensitive=self.case_sensitive, pyter=self.pyter, metrics=light)

    def require_languages(self, codes: Iterable[str]) -> None:
        """Refuse a language that the model of a chosen metric does not know."""
        given = list(filter(None, codes))
        for name in self.chosen:
            METRICS[name]().require_languages(self, given)

    def fetch_models(self) -> None:
        for name in self.chosen:
            METRICS[name]().fetch(self)

    @property
    def metric_versions(self) -> dict[str, int]:
        """The versions of the optional metrics and plug-ins. The others raise their stages'."""
        always = (name for name in METRICS if name not in METRICS.built_in and METRICS[name].always)
        return {name: METRICS[name].version for name in (*self.chosen, *always)}
