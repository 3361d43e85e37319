"""The remedy `normalise`: presents a fragment in a form that the model translates well."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from shortmt.errors import UserError
from shortmt.remedies.base import Listed, Remedy
from shortmt.sections import Count, Distinct, Section

if TYPE_CHECKING:
    from shortmt.systems.translator import Segment, Translator

Form = Literal["plain", "lower", "sentence", "item", "carrier"]
Forms = Annotated[tuple[Form, ...], Listed, Distinct]


class Normalising(Section):
    """The remedy `normalise`."""

    forms: Forms = Field(default=("lower",), min_length=1)
    """Of `plain`, `lower`, `sentence`, `item` and `carrier`. With several, the outputs vote."""
    longest: Count = 10
    """The most words in a fragment. Longer texts are left as they are."""


class Normalise(Remedy):
    version = 2
    systems: ClassVar[dict[str, dict[str, Any]]] = {"normalise": {"normalise": True}}

    normalise: bool = False
    """Change a fragment's case and final mark for the model, and restore them in the output."""
    settings: Normalising = Normalising()
    """The remedy `normalise`."""

    def prepare(self, inner: Translator) -> None:
        from shortmt.text.languages import CARRIERS

        if "carrier" in self.settings.forms and inner.languages.source not in CARRIERS:
            raise UserError(
                f"`normalise` has no carrier sentence in '{inner.languages.source}'. Remove "
                "`carrier` from its `forms`."
            )

    def translations(self, segments: Sequence[Segment], inner: Translator) -> list[str]:
        from shortmt.remedies.consensus import most_agreed
        from shortmt.remedies.normalise.forms import in_forms, is_fragment

        def forms(one: Segment) -> Sequence[str]:
            if one.form or not is_fragment(one, inner.languages, self.settings.longest):
                return [one.form or "plain"]
            return self.settings.forms[:1] if one.is_spare else self.settings.forms

        asked = [[one._replace(form=form) for form in forms(one)] for one in segments]
        outputs = in_forms([one for some in asked for one in some], inner)
        # A form may cost words, and a carrier sentence may come back with no quotation in it.
        lost = [some[0]._replace(form="plain") for some in asked if not any(map(outputs.get, some))]
        outputs |= in_forms([one for one in lost if one not in outputs], inner)
        return [
            most_agreed(one, [outputs[form] for form in some], inner.languages)
            or outputs.get(one._replace(form="plain"), "")
            for one, some in zip(segments, asked, strict=True)
        ]

    def presented(
        self, pairs: Iterable[tuple[str, str]], model: Translator
    ) -> Iterable[tuple[str, str]]:
        from shortmt.remedies.normalise.forms import presented_pairs

        return presented_pairs(pairs, model, self.settings.forms[0], self.settings.longest)
