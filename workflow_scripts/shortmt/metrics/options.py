"""The settings that a metric may read. `registry.Scoring` adds the check of the metrics' names."""

from typing import Literal

from pydantic import Field

from shortmt.sections import Section

Precision = Literal["auto", "full"]


class MetricOptions(Section):
    case_sensitive: bool = False
    """Let TER count a difference in case as an error."""
    pyter: bool = False
    """Add the column `ter_pyter`, from the slow pyter3 package."""
    metrics: list[str] = Field(default=[])
    """The names of the optional metrics to compute."""
    semantic: Literal["labse", "small"] | None = None
    """The encoder for the semantic scores and flags, which are computed only if this is set."""
    precision: Precision = "auto"
    """With `auto`, that encoder multiplies in bfloat16 where the device can. `full` is float32."""
    comet_model: str = "Unbabel/wmt22-comet-da"
    """The checkpoint for the metric `comet`: a name on the Hugging Face Hub, or a path."""
    cometkiwi_model: str = "Unbabel/wmt22-cometkiwi-da"
    """The checkpoint for the metric `cometkiwi`: a name on the Hugging Face Hub, or a path."""
