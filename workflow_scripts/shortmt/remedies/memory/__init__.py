"""The remedy `memory`: puts a match from a translation memory before each source.

A model has to be trained on such inputs, so the stage `retrieve` rewrites every split beforehand.
"""

from __future__ import annotations

from typing import Any, ClassVar

from shortmt.extensions import Ability, Keys
from shortmt.remedies.base import Hook, Remedy
from shortmt.remedies.settings import Context, Memory
from shortmt.sections import BadKey


class TranslationMemory(Remedy):
    hooks: ClassVar[set[Hook]] = {"input"}
    needs: ClassVar[set[Ability]] = {"training"}
    built_into = "retrieve"
    systems: ClassVar[dict[str, dict[str, Any]]] = {
        "tm": {"context": "source"},
        "tm-pair": {"context": "pair"},
        "tm-train": {"context": "train"},
    }

    context: Context | None = None
    """Prepend a translation memory match: a document's `source` or `pair`, or a `train` target."""
    random_context: bool = False
    """As a control, replace each translation memory match with a random segment."""
    settings: Memory = Memory()
    """The translation memory."""

    @classmethod
    def check(cls, system: Keys) -> None:
        if not system.context:
            raise BadKey("this needs `context` too.", "random_context")
        if system.architecture == "lstm":
            raise BadKey("an LSTM takes no context. Remove this.", "context")
        if system.translates_text and system.kind == "neural":
            raise BadKey(
                "a plug-in's remedy for inputs or outputs takes no context. Remove this.", "context"
            )
