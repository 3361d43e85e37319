"""The remedy `length_reward`: reranks n-best lists with a per-word reward that is tuned on dev."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from shortmt.extensions import Keys
from shortmt.remedies.base import Hook, Remedy
from shortmt.remedies.settings import Choice, RewardGoal
from shortmt.sections import BadKey
from shortmt.study.jobs import RunJob, choice_settings
from shortmt.text.buckets import Buckets

if TYPE_CHECKING:
    from shortmt.study.schema.study import Study


class RewardJob(RunJob):
    version = 4
    owner: str
    choice: Choice
    goal: RewardGoal
    buckets: Buckets
    own_pool: bool = False

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        own = {"goal": study.system(wildcards.system).length_reward, "buckets": study.buckets}
        return choice_settings(study, wildcards.system) | own


class LengthReward(Remedy):
    """The stage `fit-reward` finds a reward for each bucket, and `remedies.choice` adds it."""

    hooks: ClassVar[set[Hook]] = {"choice"}
    built_into = "choose"
    systems: ClassVar[dict[str, dict[str, Any]]] = {"length-reward": {"length_reward": "length"}}

    length_reward: RewardGoal | None = None
    """Tune a per-word reward for each bucket, to match reference `length` or to minimise `ter`."""

    @classmethod
    def check(cls, system: Keys) -> None:
        if system.translates_text:
            raise BadKey(
                "this is fitted to a neural model's own n-best lists, so it cannot be joined with "
                "a plug-in's back end, or its remedy for inputs or outputs. Remove it.",
                "length_reward",
            )
