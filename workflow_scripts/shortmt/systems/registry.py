"""The back ends by name."""

from typing import TYPE_CHECKING

from shortmt.registry import Registry

if TYPE_CHECKING:
    from shortmt.systems.base import Backend


BACKENDS: "Registry[Backend]" = Registry(
    "shortmt.backends",
    {
        "fairseq": "systems.fairseq:Fairseq",
        "fairseq_checkpoint": "systems.fairseq:PretrainedFairseq",
        "huggingface": "systems.huggingface:Transformers",
        "ctranslate2": "systems.ctranslate2:CTranslate2",
        "thot": "systems.thot:Thot",
        "files": "systems.files:ReadyMadeFiles",
        "live": "systems.live:Live",
    },
)
