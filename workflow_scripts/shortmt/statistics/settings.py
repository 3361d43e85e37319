"""How intervals and p-values are computed."""

from pydantic import Field

from shortmt.sections import Section


class Statistics(Section):
    """How confidence intervals and p-values are computed."""

    resamples: int = Field(default=1000, ge=100)
    """Bootstrap resamples of the test set."""
    seed: int = Field(default=1, ge=0)
    """The random seed of the bootstrap."""
    min_documents: int = Field(default=20, ge=2)
    """The bootstrap resamples documents if there are at least this many, and segments otherwise."""


class Advice(Section):
    """How the report chooses the system that it recommends."""

    margin: float = Field(default=0.3, ge=0)
    """The overall TER loss that an advised system's confidence interval on dev may not exceed."""
