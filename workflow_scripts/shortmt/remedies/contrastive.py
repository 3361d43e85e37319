"""The remedy `contrastive`: source-contrastive decoding (Sennrich et al. 2024)."""

import hashlib
from collections.abc import Sequence
from typing import Any, ClassVar

from pydantic import Field

from shortmt.errors import UserError
from shortmt.extensions import Ability
from shortmt.remedies.base import Remedy
from shortmt.sections import Count, Section
from shortmt.systems.translator import Contrasted, Segment, Translator
from shortmt.text.tokens import source_length

ALONE = "..."  # What a string is contrasted with if the input has no other.


class Contrast(Section):
    """The remedy `contrastive`."""

    weight: float = Field(default=0.1, gt=0, lt=1)
    """How much of a token's probability under the other source is taken off. The paper's λ."""
    longest: Count = 10
    """The most words in a text that is decoded so. Longer texts are decoded as usual."""


def others(texts: Sequence[str]) -> dict[str, str]:
    """Pair each text with another at random, in a way that does not depend on their order."""
    shuffled = sorted(set(texts), key=lambda text: hashlib.sha256(text.encode()).digest())
    following = [*shuffled[1:], *shuffled[:1]] if len(shuffled) > 1 else [ALONE]
    return dict(zip(shuffled, following, strict=False))


class Contrastive(Remedy):
    needs_torch: ClassVar[bool] = True
    reads_neighbours: ClassVar[bool] = True
    needs: ClassVar[set[Ability]] = {"probabilities"}
    systems: ClassVar[dict[str, dict[str, Any]]] = {"contrastive": {"contrastive": True}}

    contrastive: bool = False
    """Prefer outputs that are likely for the source, and unlikely for another line of the input."""
    settings: Contrast = Contrast()
    """The remedy `contrastive`."""

    def prepare(self, inner: Translator) -> None:
        if not inner.searches:
            raise UserError(
                "`contrastive` needs each token's probability, from a translation model that "
                "shortmt runs itself, such as hf:google-t5/t5-small. Remove this remedy."
            )

    def translations(self, segments: Sequence[Segment], inner: Translator) -> list[str]:
        language, settings = inner.languages.source, self.settings
        texts = (one.text for one in segments if one.text.strip())
        other = others([t for t in texts if source_length(t, language) <= settings.longest])
        return inner.translations(
            [
                one._replace(search=Contrasted(other[one.text], settings.weight))
                if one.text in other and not one.search
                else one
                for one in segments
            ]
        )
