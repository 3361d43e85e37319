"""The back ends by name."""

from typing import TYPE_CHECKING

from shortmt.registry import Registry

if TYPE_CHECKING:
    from shortmt.systems.base import Backend


BACKENDS: "Registry[Backend]" = Registry(
    "shortmt.backends",
    {
        "fairseq": "systems.neural.backends:Fairseq",
        "fairseq_checkpoint": "systems.neural.backends:PretrainedFairseq",
        "huggingface": "systems.neural.backends:Transformers",
        "thot": "systems.thot:Thot",
        "files": "systems.files:ReadyMadeFiles",
        "live": "systems.live:Live",
    },
)
