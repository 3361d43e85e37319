"""The analyses by name. A study knows them only as extensions."""

from typing import TYPE_CHECKING

from shortmt.registry import Registry

if TYPE_CHECKING:
    from shortmt.analyses.base import Analysis


# Tables and the report present analyses and metrics in this order.
ANALYSES: "Registry[Analysis]" = Registry(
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
