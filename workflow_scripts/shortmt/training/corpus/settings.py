"""How a corpus is split, cleaned and prepared."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from shortmt.formats.corpora.settings import Descriptions, FromDebian, Packages, Source, Sources
from shortmt.formats.doubts import OfTexts
from shortmt.formats.prepared import HELD_OUT, SPLITS
from shortmt.sections import BadKey, Count, Distinct, Section


class HoldOut(Section):
    """How the dev and test sets are held out from a single corpus."""

    dev: Count = 1000
    """The number of dev segments. Whole documents are taken, so there may be a few more."""
    test: Count = 2000
    """The number of test segments. Whole documents are taken, so there may be a few more."""
    document_size: Count = 10
    """Longer documents, and text without any, are cut into blocks of this many segments."""
    seed: int = 1
    """The seed that chooses the held-out documents. It is independent of the training seeds."""
    by_group: bool = False
    """Hold out whole projects, source packages or documents. `document_size` then plays no part."""
    keep_short: float = Field(default=1, ge=0, le=1)
    """Keep only this share of the short training pairs, for all systems. Dev and test keep all."""
    short_words: Count = 5
    """For `keep_short`, a pair is short if its source has at most this many words."""


class Clean(Section):
    """Which training pairs are dropped as the text is collected. Dev and test stay whole."""

    duplicates: bool = False
    """Drop a pair whose source and target both equal those of an earlier one."""
    wrong_script: bool = False
    """Drop a pair if a script such as Chinese is missing from its side, or is on the other side."""


class Prepare(Section):
    """Preprocessing: truecasing, BPE and the limits on length."""

    truecase: bool = True
    """Truecase: lowercase a segment's first letter if that word is usually written in lowercase."""
    merges: Count = 32000
    """The number of BPE merges: in total if `joint`, or else for each language."""
    joint: bool = True
    """Learn one BPE model and one vocabulary for both languages."""
    max_tokens: Count = 256
    """Training pairs with more subwords on either side are dropped. Context is cut to fit too."""
    max_ratio: float | None = Field(default=None, ge=1)
    """Training pairs with over this many times as many words on one side are dropped."""
    shards: int = Field(default=1, ge=1, le=1000)
    """Preprocess the training set in this many jobs. A change reruns them; output is the same."""

    @property
    def numbers(self) -> range:
        return range(1, self.shards + 1)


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
    """The [checks](diagnose.md#checks-of-the-input) of held-out text that gave a false alarm."""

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
