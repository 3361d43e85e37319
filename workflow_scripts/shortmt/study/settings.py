"""The sections of a study that set how each stage works. Defaults are the paper's for En→De."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from shortmt.errors import suggest
from shortmt.registry import METRICS
from shortmt.study.base import Count, Distinct, Fraction, Section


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


# The languages that `wrong_script` can judge, with the Unicode scripts that each is written in.
SCRIPTS = {
    "zh": "Han",
    "ja": "Han Hiragana Katakana",
    "ko": "Han Hangul",
    "th": "Thai",
    "el": "Greek",
    "he": "Hebrew",
    **dict.fromkeys(("ar", "fa", "ur"), "Arabic"),
    **dict.fromkeys(("hi", "mr", "ne"), "Devanagari"),
    **dict.fromkeys(("be", "bg", "mk", "ru", "uk"), "Cyrillic"),
}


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


class Model(Section):
    """The Transformer."""

    encoder_layers: Count = 6
    """Layers in the encoder."""
    decoder_layers: Count = 6
    """Layers in the decoder."""
    width: int = Field(default=512, ge=4)
    """Size of the embeddings and hidden states. Must be a multiple of `heads`."""
    feed_forward: Count = 2048
    """Size of the feed-forward layers."""
    heads: Count = 8
    """Attention heads."""
    norm: Literal["post", "pre"] = "post"
    """Layer normalisation after each block (`post`), or before (`pre`), which converges faster."""
    dropout: Fraction = 0.1
    """Dropout on embeddings and residuals."""
    attention_dropout: Fraction = 0.1
    """Dropout on attention weights."""
    activation_dropout: Fraction = 0.1
    """Dropout after the ReLU."""
    tie_embeddings: bool = True
    """Tie the decoder's input and output embeddings and, with joint BPE, the encoder's."""


class Training(Section):
    """How the Transformer is trained. Every system gets the same updates, unless it stops early."""

    updates: Count = 150_000
    """Number of updates. With `patience`, training may stop sooner."""
    tokens_per_update: Count = 32768
    """Target tokens in one update, without padding, summed over all devices."""
    batch_tokens: Count = 4096
    """The most target tokens in one batch on one device. A change trains nothing again."""
    learning_rate: float = Field(default=0.0008, gt=0)
    """The peak learning rate. After the warm-up it follows an inverse square root decay."""
    warmup: Count = 12000
    """The number of warm-up updates, over which the learning rate rises to its peak."""
    label_smoothing: Fraction = 0.1
    """Label smoothing."""
    adam_betas: tuple[Fraction, Fraction] = (0.9, 0.98)
    """Adam's two decay rates."""
    clip_norm: float = Field(default=0, ge=0)
    """Clip gradients to this norm; 0 for no clipping."""
    checkpoint_every: Count = 1000
    """Updates between checkpoints. Each checkpoint is validated on dev."""
    patience: Count | None = None
    """Stop early once this many checkpoints in a row have not lowered the dev loss."""
    average: Count = 1
    """Use the mean of this many of the best checkpoints, unless the best alone is better on dev."""
    gpu_precision: Literal["fp16", "bf16", "fp32"] = "fp16"
    """The floating-point precision on a GPU. The CPU always uses `fp32`."""
    max_repeats: float | None = Field(default=None, ge=1)
    """Upsampling merges a long bucket into its neighbour if it would repeat more than this."""


class Lstm(Section):
    """The LSTM translator and its training. Defaults are those of Shi et al. (2016)."""

    layers: Count = 2
    """Layers in the encoder, and as many in the decoder."""
    width: Count = 1000
    """Units in a layer, and the size of the embeddings."""
    dropout: Fraction = 0
    """Dropout on embeddings, between layers and before the output."""
    epochs: Count = 8
    """Passes over the training pairs."""
    batch: Count = 128
    """Sentence pairs in a batch. The loss is summed over tokens and averaged over pairs."""
    optimizer: Literal["sgd", "adam"] = "sgd"
    """The optimiser: `sgd`, or `adam`, which a small model needs in order to learn in minutes."""
    learning_rate: float = Field(default=0.35, gt=0)
    """The learning rate, which is constant."""
    clip_norm: float = Field(default=5, ge=0)
    """Clip gradients to this norm; 0 for no clipping."""
    checkpoint_every: Count = 5000
    """Updates between checkpoints. Each checkpoint is validated on dev."""
    patience: Count | None = None
    """Stop early once this many checkpoints in a row have not lowered the dev loss."""
    average: Count = 1
    """Use the mean of this many of the best checkpoints, unless the best alone is better on dev."""


class Decoding(Section):
    """Beam search."""

    beam: Count = 4
    """Beam size."""
    alpha: float = Field(default=0.6, ge=-10, le=10)
    """Exponent of the length penalty."""
    length_penalty: Literal["fairseq", "gnmt"] = "fairseq"
    """Divide a score by length^alpha (`fairseq`) or by ((5 + length) / 6)^alpha (`gnmt`)."""
    max_length_ratio: float = Field(default=2, ge=0)
    """An output's length limit, in subwords, is this times the source's plus `max_length_extra`."""
    max_length_extra: Count = 20
    """The subwords added to an output's length limit. See `max_length_ratio`."""
    engine: Literal["ctranslate2", "torch", "fairseq"] = "ctranslate2"
    """The library that runs beam search. `torch` (or `fairseq`) means the model's own library."""


def _optional_metric(name: str) -> str:
    if name not in METRICS:
        raise ValueError(
            f"no metric is called {name!r}. Install its plug-in. {suggest(name, METRICS)}"
        )
    if METRICS[name].always:
        raise ValueError(f"{name} is always computed. Remove it.")
    if name == "semantic":
        raise ValueError("give `--semantic`, or the study key `scoring.semantic`, in its place.")
    return name


class Scoring(Section):
    """How output is compared with the reference."""

    case_sensitive: bool = False
    """Let TER count a difference in case as an error."""
    pyter: bool = False
    """Add the column `ter_pyter`, from the slow pyter3 package."""
    metrics: Annotated[list[Annotated[str, AfterValidator(_optional_metric)]], Distinct] = Field(
        default=[]
    )
    """More metrics to compute, such as `comet`, `cometkiwi` or those of a plug-in."""
    semantic: Literal["labse", "small"] | None = None
    """The encoder for the semantic scores and flags, which are computed only if this is set."""
    comet_model: str = "Unbabel/wmt22-comet-da"
    """The checkpoint for the metric `comet`: a name on the Hugging Face Hub, or a path."""
    cometkiwi_model: str = "Unbabel/wmt22-cometkiwi-da"
    """The checkpoint for the metric `cometkiwi`: a name on the Hugging Face Hub, or a path."""

    @property
    def chosen(self) -> list[str]:
        """The names of the optional metrics that are computed."""
        return list(dict.fromkeys([*self.metrics, *["semantic"] * bool(self.semantic)]))

    @property
    def runs_a_model(self) -> bool:
        return any(METRICS[name].runs_a_model for name in self.chosen)

    def without_models(self) -> "Scoring":
        light = [name for name in self.metrics if not METRICS[name].runs_a_model]
        return Scoring(case_sensitive=self.case_sensitive, pyter=self.pyter, metrics=light)

    def require_languages(self, codes: Iterable[str]) -> None:
        """Refuse a language that the model of a chosen metric does not know."""
        given = list(filter(None, codes))
        for name in self.chosen:
            METRICS[name]().require_languages(self, given)

    def fetch_models(self) -> None:
        for name in self.chosen:
            METRICS[name]().fetch(self)

    @property
    def metric_versions(self) -> dict[str, int]:
        """The versions of the optional metrics and plug-ins. The others raise their stages'."""
        always = (name for name in METRICS if name not in METRICS.built_in and METRICS[name].always)
        return {name: METRICS[name].version for name in (*self.chosen, *always)}


class Memory(Section):
    """The search for translation-memory matches."""

    floor: Fraction = 0
    """A match is used only if its similarity to the source, from 0 to 1, is above this."""
    window: Count = 10
    """In a split without document ids, search this many lines before and after the segment."""
    max_entries: Count | None = None
    """`tm-train` searches at most this many training pairs, evenly spread; by default, all."""


class Statistics(Section):
    """How confidence intervals and p-values are computed."""

    resamples: int = Field(default=1000, ge=100)
    """Bootstrap resamples of the test set."""
    seed: int = Field(default=1, ge=0)
    """The random seed of the bootstrap."""
    min_documents: int = Field(default=20, ge=2)
    """The bootstrap resamples documents if there are at least this many, and segments otherwise."""


class Resources(Section):
    """How many threads a job may use. A change here reruns nothing."""

    data_threads: Count = 8
    """Threads for preprocessing a corpus and searching a translation memory."""
    model_threads: Count = 1
    """Threads for training and decoding on a CPU."""
