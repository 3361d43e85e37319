"""A language pair of a study: its text, and the settings in which it differs from the rest."""

from typing import Annotated

from pydantic import Field

from shortmt.formats.prepared import HeldOut
from shortmt.sections import Count, Distinct, Name
from shortmt.systems.settings import Decoding
from shortmt.training.corpus.settings import Corpus, Prepare
from shortmt.training.settings import Lstm, Model, Training


class Pair(Corpus):
    """A language pair: its text, and the keys in which it differs from the rest of the study."""

    combined: dict[Name, Annotated[list[HeldOut], Distinct, Field(min_length=1)]] = Field(
        default={}
    )
    """More splits to report, each a union of dev and test sets: `test-paper: [dev, test]`."""
    expected_pairs: Count | None = None
    """The number of training pairs, for forecasts. If it proves over 15% off, nothing trains."""
    prepare: Prepare = Prepare()
    """Overrides keys of the study's `prepare`."""
    model: Model = Model()
    """Overrides keys of the study's `model`."""
    training: Training = Training()
    """Overrides keys of the study's `training`."""
    decoding: Decoding = Decoding()
    """Overrides keys of the study's `decoding`."""
    lstm: Lstm = Lstm()
    """Overrides keys of the study's `lstm`."""
