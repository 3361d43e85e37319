"""A language pair of a study: its text, and the settings in which it differs from the rest."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from shortmt.study.base import BadKey, Count, Distinct, Name, Section
from shortmt.study.overruling import OfTexts
from shortmt.study.settings import Clean, Decoding, HoldOut, Lstm, Model, Prepare, Training
from shortmt.study.sources import Descriptions, FromDebian, Packages, Source, Sources

HeldOut = Literal["dev", "test"]


HELD_OUT: tuple[HeldOut, ...] = ("dev", "test")


SPLITS = ("train", *HELD_OUT)


class Corpus(Section):
    """A pair's text: `train`, `dev` and `test`, or one `corpus` to split into the three."""

    train: Sources = Field(default=[])
    """The training set: one data source or a list. Not needed if no system trains on the pair."""
    dev: Sources = Field(default=[])
    """The dev set, on which checkpoints are selected and settings are tuned."""
    test: Sources = Field(default=[])
    """The test set, on which every verdict rests."""
    halves: Sources = Field(default=[])
    """Instead of `dev` and `test`: one held-out set to divide into two that are alike."""
    halves_in_order: bool = False
    """Cut `halves` in the middle instead, or by document in the file's order if it has ids."""
    corpus: Sources = Field(default=[])
    """Instead of the keys above: one corpus to split. Repeated source segments are dropped."""
    hold_out: HoldOut = HoldOut()
    """How dev and test are held out from `corpus`."""
    clean: Clean = Clean()
    """Which training pairs to drop. See also `prepare.max_ratio` and `prepare.max_tokens`."""
    disjoint: bool | None = None
    """Let no source text stand in two splits. On by default with Debian's text or a `sample`."""
    overrule: Annotated[list[OfTexts], Distinct] = Field(default=[])
    """The [checks](input-checks.md) of dev, test and ready-made output that gave a false alarm."""

    @property
    def is_disjoint(self) -> bool:
        """Older kinds of source keep their overlap by default, as their stored results did."""
        if self.disjoint is not None:
            return self.disjoint
        return any(one.sample or isinstance(one, FromDebian) for one in self.sources().values())

    @property
    def has_training_text(self) -> bool:
        return bool(self.train or self.corpus)

    def sources(self) -> dict[tuple[str, int], Source]:
        """Every data source, by its key and its index in that key's list."""
        return {
            (key, index): source
            for key in (*SPLITS, "halves", "corpus")
            for index, source in enumerate(getattr(self, key))
        }

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for split in (*SPLITS, "halves"):
            if self.corpus and getattr(self, split):
                raise BadKey("give either `corpus`, or `train`, `dev` and `test`.", split)
        for split in HELD_OUT:
            if self.halves and getattr(self, split):
                raise BadKey("give either `halves`, or `dev` and `test`.", split)
            if not (self.corpus or self.halves or getattr(self, split)):
                raise ValueError(f"`{split}` is missing. Add it, or give one `corpus` to cut up.")
        if "hold_out" in self.model_fields_set and not self.corpus:
            raise BadKey("this only applies to `corpus`. Remove it.", "hold_out")
        if self.halves_in_order and not self.halves:
            raise BadKey("this only applies to `halves`. Remove it.", "halves_in_order")
        if self.disjoint is not None and self.corpus:
            raise BadKey("the splits of a `corpus` are always disjoint. Remove it.", "disjoint")
        return self

    @model_validator(mode="after")
    def _one_target_to_train_on(self) -> Self:
        for index, source in enumerate(self.train):
            if source.lists_references:
                message = "training takes one target. List each as a source of its own."
                raise BadKey(message, "train", index)
        return self

    @model_validator(mode="after")
    def _one_division(self) -> Self:
        """Two divisions of Debian's packages would put a title in test and its body in train."""
        found = {at: one for at, one in self.sources().items() if isinstance(one, Descriptions)}
        for place, source in found.items():
            if place[0] == "corpus" and source.packages != Packages():
                raise BadKey("`hold_out` divides a `corpus`. Remove this.", *place, "packages")
            if source.packages != next(iter(found.values())).packages:
                message = "this differs between the pair's Debian sources. Give all the same."
                raise BadKey(message, *place, "packages")
        return self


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
