"""The back end that runs beam search on a converted copy of another back end's model."""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from shortmt.systems.base import NeuralBackend

if TYPE_CHECKING:
    from shortmt.systems.ctranslate2.beam_search import CTranslate2Translator
    from shortmt.systems.neural.model import TranslationModel

# A model that stays open between calls loads its weights only once.
_OPEN: WeakKeyDictionary[TranslationModel, CTranslate2Translator] = WeakKeyDictionary()


class CTranslate2(NeuralBackend):
    """Selected by `decoding.engine`, and not by a system's keys, for any convertible model."""

    abilities = ("text", "n-best", "probabilities")

    @staticmethod
    def searcher(model: TranslationModel, longest: int) -> CTranslate2Translator | None:
        """Return a translator, or None if CTranslate2 cannot run this model on this device.

        None is also returned if a text of `longest` subwords exceeds the model's positions.
        """
        from shortmt.systems.ctranslate2 import beam_search

        device = beam_search.device()
        about = model.converted() if device else None
        if not (device and about and longest < about["positions"] - 1):
            return None
        if model not in _OPEN:
            how = about["banned"], device, model.threads, about.get("start", ())
            _OPEN[model] = beam_search.CTranslate2Translator(model.files.converted, *how)
        return _OPEN[model]
