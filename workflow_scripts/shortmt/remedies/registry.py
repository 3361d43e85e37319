"""The remedies by name."""

from typing import TYPE_CHECKING

from shortmt.registry import Registry

if TYPE_CHECKING:
    from shortmt.remedies.base import Remedy


# A system that uses several remedies applies them in this order, and undoes them in reverse.
REMEDIES: "Registry[Remedy]" = Registry(
    "shortmt.remedies",
    {
        "upsample": "remedies.upsample:Upsampling",
        "memory": "remedies.memory:TranslationMemory",
        "fragments": "remedies.fragments:AddFragments",
        "case": "remedies.case:CaseCopies",
        "finetune": "remedies.finetune:FineTuning",
        "length_reward": "remedies.length_reward:LengthReward",
        "mbr": "remedies.mbr:MinimumBayesRisk",
        "thin": "remedies.thin:Thinning",
        "lookup": "remedies.lookup:Lookup",
        "guard": "remedies.guard:Guard",
        "protect": "remedies.protect:Protect",
        "normalise": "remedies.normalise:Normalise",
        "in_context": "remedies.in_context:InContext",
        "contrastive": "remedies.contrastive:Contrastive",
    },
)
