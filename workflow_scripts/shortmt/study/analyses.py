"""The analyses by name, and what the schema knows of each: its keys, and which systems it suits."""

from typing import ClassVar

from shortmt.extensions import Ability, Extension
from shortmt.registry import Registry


class DeclaredAnalysis(Extension):
    """The part of an `Analysis` that is needed to read a study. The rest itself needs the study."""

    needs: ClassVar[tuple[Ability, ...]] = ()
    """The analysis is skipped for a system whose back end lacks any of these abilities."""
    of_the_model: ClassVar[bool] = False
    """Whether the analysis describes the model. If so, it skips systems that reuse another's."""
    of_the_search: ClassVar[bool] = False
    """Whether it describes the beam search. If so, it skips systems whose output is reranked."""
    of_a_system: ClassVar[bool] = True
    """False if it trains models of its own, and so skips every system."""

    def own_seeds(self) -> list[int]:
        """The seeds of the models that it trains itself."""
        return []


# Tables and the report present analyses and metrics in this order.
DECLARED: Registry[DeclaredAnalysis] = Registry(
    "shortmt.analyses",
    {
        "sweep": "analyses.sweep:BeamSweep",
        "calibration": "analyses.calibration:Calibration",
        "uncertainty": "analyses.uncertainty:DropoutUncertainty",
        "stopping": "analyses.stopping:Stopping",
        "remaining": "analyses.remaining:RemainingLength",
        "probe": "analyses.probe:LengthProbe",
        "toy": "analyses.toy:CopyingToy",
    },
)
