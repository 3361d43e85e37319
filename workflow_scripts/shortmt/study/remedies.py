"""The sections of a study that configure remedies, and the report's recommendation."""

from pydantic import Field

from shortmt.sections import Section


class Advice(Section):
    """How the report chooses the system that it recommends."""

    margin: float = Field(default=0.3, ge=0)
    """The overall TER loss that an advised system's confidence interval on dev may not exceed."""


# A marker in the name of a training view to which a remedy has added pairs.
ADDED_PAIRS = "-plus-"
