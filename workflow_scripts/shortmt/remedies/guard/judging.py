"""Says which flags an output raises, and how well it keeps its source's meaning."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from shortmt.errors import UserError
from shortmt.metrics.flags import FLAGS, Context, flags_of
from shortmt.metrics.semantic.encoders import folder_of, require_languages
from shortmt.remedies.consensus import agreements
from shortmt.remedies.guard import Guarding
from shortmt.systems.translator import Segment
from shortmt.text.languages import codes_of, languages_of

if TYPE_CHECKING:
    from shortmt.metrics.semantic.embedding import Embedder

Pairs = Sequence[tuple[Segment, str]]


class Judge:
    def __init__(self, settings: Guarding, pair: str) -> None:
        self._settings, self._codes, self._languages = settings, codes_of(pair), languages_of(pair)
        self._semantic = [flag for flag in settings.flags if flag not in FLAGS]

    def require_encoder(self) -> None:
        if not (model := self._settings.model):
            cure = "Set its `encoder` to labse or small."
            if self._semantic:
                raise UserError(
                    f"`guard` needs an `encoder` for the flag {self._semantic[0]}. {cure}"
                )
            if self._settings.encoder_folder:
                raise UserError(f"`guard` has an `encoder_folder`, but no `encoder`. {cure}")
            return
        require_languages(
            self._settings.encoder, self._codes, "Set the `encoder` of `guard` to none."
        )
        if "wrong_language" in self._semantic:
            from shortmt.text.languages import labels_of

            if not labels_of(self._languages.target):
                raise UserError(
                    f"The language identifier does not know {self._languages.target}. Take "
                    "`wrong_language` out of the `flags` of `guard`."
                )
        try:
            folder_of(model)
        except UserError as error:
            raise UserError(f"{error} Or set the `encoder` of `guard` to none.") from None

    @cached_property
    def _embedder(self) -> "Embedder":
        from shortmt.metrics.semantic.embedding import Embedder

        assert self._settings.model
        return Embedder(self._settings.model)

    def _semantic_flags(self, pairs: Pairs) -> list[set[str]]:
        from shortmt.metrics.semantic.record import record
        from shortmt.metrics.semantic.signals import measure, wording

        lines = [[wording(text, one.syntax) for text in (one.text, out)] for one, out in pairs]
        measured = measure(self._embedder, lines)
        rows = (record(one, self._settings.encoder, self._languages) for one in measured)
        return [{flag for flag in self._semantic if row.get(f"{flag}_flag")} for row in rows]

    def flags(self, pairs: Pairs) -> list[set[str]]:
        raised = (flags_of(one.text, out, Context(one.syntax, *self._codes)) for one, out in pairs)
        found: list[set[str]] = [{f for f in self._settings.flags if own.get(f)} for own in raised]
        if self._semantic:
            return list(map(set.union, found, self._semantic_flags(pairs)))
        return found

    def meanings(self, lists: Sequence[tuple[Segment, Sequence[str]]]) -> list[list[float]]:
        """For each list of candidates, a score of each. The higher, the closer in meaning."""
        if self._settings.encoder == "none":
            return [agreements(texts, self._languages.target) for _, texts in lists]
        from shortmt.metrics.semantic.signals import wording

        worded = [[wording(t, one.syntax) for t in (one.text, *texts)] for one, texts in lists]
        embedded = self._embedder.embed(text for texts in worded for text in texts)
        vectors = [[embedded[text].sentence.astype(float) for text in texts] for texts in worded]
        return [[float(source @ one) for one in others] for source, *others in vectors]
