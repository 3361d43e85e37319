"""A whole study, and the checks that span its sections."""

from collections.abc import Container, Iterable
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, Field, PrivateAttr, model_validator

from shortmt.errors import suggest
from shortmt.extensions import keys_added, refuse_taken_keys
from shortmt.formats.corpora.settings import SacrebleuSet, Source, Wheel
from shortmt.formats.prepared import SPLITS, HeldOut
from shortmt.metrics.registry import Scoring
from shortmt.remedies.finetune import Finetune
from shortmt.remedies.memory import Memory
from shortmt.remedies.registry import REMEDIES
from shortmt.remedies.reranking import Candidates
from shortmt.sections import BadKey, Count, Distinct, Name, Section, below
from shortmt.statistics.plans import BASELINE
from shortmt.statistics.settings import Advice, Statistics
from shortmt.study.analyses import DECLARED
from shortmt.study.layout import LENGTH
from shortmt.study.schema.grids import fanned_out, place_of
from shortmt.study.schema.overrides import OF_A_PAIR, checked, laid_over
from shortmt.study.schema.systems import System
from shortmt.systems.registry import BACKENDS
from shortmt.systems.settings import Decoding
from shortmt.text.buckets import Buckets
from shortmt.text.languages import SCRIPTS, UNSPLIT, codes_of, fits, languages_of, name_of
from shortmt.training.corpus.settings import Corpus, Prepare
from shortmt.training.settings import Lstm, Model, Training

if TYPE_CHECKING:
    from shortmt.remedies.fragments import Fragments
    from shortmt.systems.backends import PhraseBased

    Analysis = str

    class _Sections(Section):
        """For the type checker: the extensions' sections that other code reads as attributes."""

        phrase_based: PhraseBased = PhraseBased()
        memory: Memory = Memory()
        fragments: Fragments = Fragments()
        finetune: Finetune = Finetune()

else:
    Analysis = Literal[tuple(DECLARED)]
    _Sections = keys_added("study", BACKENDS, REMEDIES, DECLARED)

S = TypeVar("S", bound=Section)
_BY_PAIR = ("prepare", *OF_A_PAIR)  # The sections that a pair may override.
Seeds = Annotated[list[Annotated[int, Field(ge=0)]], Distinct]
Systems = Annotated[list[System], AfterValidator(fanned_out)]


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


class Resources(Section):
    """How many threads a job may use. A change here reruns nothing."""

    data_threads: Count = 8
    """Threads for preprocessing a corpus and searching a translation memory."""
    model_threads: Count = 1
    """Threads for training and decoding on a CPU."""


class Length(Section):
    """The target `length`: a separate study of output length, with its own tables and report."""

    pairs: Annotated[list[str], Distinct] = Field(default=[])
    """The pairs that only the target `length` runs. If empty, `length` is the same as `all`."""
    systems: Systems = Field(default=[System.model_validate("lstm")], min_length=1)
    """The systems to run on `length.pairs`."""
    seeds: Seeds = Field(default=[1], min_length=1)
    """The training seeds for `length.systems`."""
    analyses: Annotated[list[Analysis], Distinct] = Field(default=["toy", "probe", "stopping"])
    """The analyses to run on `length.systems`."""


def _overridden(base: S, own: S) -> S:
    changes = {key: getattr(own, key) for key in own.model_fields_set}
    return base.model_copy(update=changes) if changes else base


class Study(_Sections):
    """The top level of a study file."""

    name: Name
    """The study's name. Its results go to the folder `results/<name>`."""
    description: str = ""
    """Free text that is printed with the results, such as the study's purpose and limits."""
    pairs: dict[str, Pair] = Field(min_length=1)
    """The language pairs, by names such as `en-de`."""
    systems: Systems = Field(default=[System(name=BASELINE)], min_length=1)
    """The systems. Each is compared with `baseline`, or else with the first in the list."""
    seeds: Seeds = Field(default=[1], min_length=1)
    """The random seeds. Each system is trained once for each seed."""
    analyses: Annotated[list[Analysis], Distinct] = Field(default=[])
    """Any of `sweep`, `calibration`, `uncertainty`, `toy`, `probe`, `remaining` and `stopping`."""
    mirror: str | None = None
    """A folder searched by file name before any download. `SHORTMT_MIRROR` can name a second."""
    launcher: Literal["snakemake", "submitit"] = "snakemake"
    """What submits training jobs to SLURM. `submitit` can span nodes. A change reruns nothing."""
    buckets: Buckets = Buckets()
    """The length buckets."""
    prepare: Prepare = Prepare()
    """Preprocessing: truecasing, BPE and the length limit."""
    model: Model = Model()
    """The Transformer's architecture."""
    training: Training = Training()
    """How the Transformer is trained."""
    lstm: Lstm = Lstm()
    """The LSTM's architecture and training. An LSTM ignores `model` and `training`."""
    decoding: Decoding = Decoding()
    """The settings of beam search."""
    scoring: Scoring = Scoring()
    """How translations are scored."""
    length: Length = Length()
    """What the target `length` runs: a separate study of output length."""
    candidates: Candidates = Candidates()
    """The n-best list that the remedies `length_reward` and `mbr` rerank."""
    advice: Advice = Advice()
    """How the report chooses the system that it recommends."""
    statistics: Statistics = Statistics()
    """How confidence intervals and p-values are computed."""
    resources: Resources = Resources()
    """How many threads a job may use."""
    _whole: "Study | None" = PrivateAttr(default=None)
    """In the study as one system sees it: the study as it is written."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        """Measure length in words by default if a pair has no training text to learn BPE from."""
        try:
            untrained = any(
                not (p.get("train") or p.get("corpus")) for p in written["pairs"].values()
            )
            buckets = {"unit": "words"} | written.get("buckets", {})
        except (AttributeError, KeyError, TypeError):  # Validation reports the error.
            return written
        return written | {"buckets": buckets} if untrained else written

    def pair(self, name: str) -> Pair:
        """A pair, with the study's sections filled in where it does not override them."""
        own = self.pairs[name]
        filled = {key: _overridden(getattr(self, key), getattr(own, key)) for key in _BY_PAIR}
        return own.model_copy(update=filled)

    def section(self, key: str, pair: str) -> Any:
        """A section of the study, as it holds for a pair."""
        return getattr(self.pair(pair) if key in _BY_PAIR else self, key)

    def for_system(self, name: str) -> "Study":
        """The study as a system sees it: its own settings lie over the pairs' and the study's."""
        whole = self._whole or self
        settings = next((one.settings for one in whole.every_system if one.name == name), None)
        if not settings:
            return whole

        def overlaid(holder: S, keys: Iterable[str]) -> S:
            changed = {key: laid_over(getattr(holder, key), settings[key]) for key in keys}
            return holder.model_copy(update=changed)

        of_pairs = settings.keys() & OF_A_PAIR.keys()
        pairs = {pair: overlaid(whole.pair(pair), of_pairs) for pair in whole.pairs}
        seen = overlaid(whole, settings.keys() - of_pairs).model_copy(update={"pairs": pairs})
        seen._whole = whole
        return seen

    def cutting(self, variant: str) -> "Study":
        """The study as the systems see it that train on this variant of the fragments."""
        cut = (one for one in self.every_system if one.variant("fragments") == variant)
        return self.for_system(next(cut).name) if variant else self

    def system(self, name: str) -> System:
        return next(system for system in self.every_system if system.name == name)

    def owner(self, name: str) -> System:
        """The system that holds this one's model: its base if it reuses that model, else itself."""
        system = self.system(name)
        return self.system(system.base) if system.base and system.borrows else system

    def proposer(self, name: str) -> System:
        """The system whose n-best lists this one reranks: its owner, if they search alike."""
        system, owner = self.system(name), self.owner(name)
        seen = (self.for_system(one.name) for one in (system, owner))
        searches = {
            (one.candidates.beam, *(one.pair(p).decoding for p in one.pairs)) for one in seen
        }
        return owner if len(searches) == 1 else system

    def origin(self, name: str) -> System:
        """The system that this one goes back to, through its base and that one's base."""
        system = self.system(name)
        return self.origin(system.base) if system.base else system

    def systems_of(self, pair: str) -> list[System]:
        return [system for system in self.systems if self.owner(system.name).covers(pair)]

    @property
    def every_system(self) -> list[System]:
        apart = self.length.systems if self.length.pairs else []
        return [*self.systems, *(system for system in apart if system not in self.systems)]

    def fetch_for_remedies(self, names: Container[str]) -> None:
        """Download what the remedies of these systems need."""
        for system in self.every_system:
            for remedy in system.remedies if system.name in names else ():
                remedy.of(self.for_system(system.name), system).fetch()

    def skipped(self) -> dict[str, dict[str, str]]:
        """Why each enabled analysis is skipped for a system, by system and then by analysis."""
        found: dict[str, dict[str, str]] = {}
        for system in (one for one in self.systems if not one.only_serves):
            for analysis in (name for name in self.analyses if DECLARED[name].of_a_system):
                if reason := system.obstacle(analysis):
                    found.setdefault(system.name, {})[analysis] = reason
        return found

    @property
    def usual_beams(self) -> set[int]:
        """Each pair's beam size, whatever a system's own may be."""
        whole = self._whole or self
        return {whole.pair(name).decoding.beam for name in whole.part().pairs}

    def part(self, name: str = "") -> "Study":
        """The part of the study that the target `length` runs or, with no name, the main part."""
        apart = self.length.pairs
        if not apart:
            return self
        kept = {pair: own for pair, own in self.pairs.items() if (pair in apart) == bool(name)}
        changed: dict[str, object] = {"pairs": kept, "length": Length()}
        if name:
            changed |= {key: getattr(self.length, key) for key in ("systems", "seeds", "analyses")}
            for key in ("sweep", "uncertainty"):
                changed[key] = getattr(self, key).model_copy(update={"systems": None})
        return self.model_copy(update=changed)

    @property
    def parts(self) -> "dict[str, Study]":
        """The main part and any that `length` runs, by the prefix of their tables' paths."""
        return {name: self.part(name) for name in (("", LENGTH) if self.length.pairs else ("",))}

    @model_validator(mode="after")
    def _check_pairs(self) -> Self:
        for name in self.pairs:
            pair = self.pair(name)
            with below("pairs", name):
                _check_languages(name, pair)
            if problem := _uneven_heads(pair.model):
                own = self.pairs[name].model.model_fields_set & {"width", "heads"}
                raise BadKey(problem, *(("pairs", name) if own else ()), "model", "width")
            with below("pairs", name):
                for split in pair.combined.keys() & set(SPLITS):
                    raise BadKey("this name is taken. Choose another.", "combined", split)
                for place, source in pair.sources().items():
                    if problem := _unfit(source, name):
                        raise BadKey(problem, *place)
        return self

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        for index, name in enumerate(self.length.pairs):
            if name not in self.pairs:
                message = f"the study has no such pair. {suggest(name, self.pairs)}"
                raise BadKey(message, "length", "pairs", index)
        if not self.part().pairs:
            raise BadKey("this leaves the study no pair. Remove `length`.", "length", "pairs")
        self.part()._check_systems()
        if self.length.pairs:
            with below("length"):
                self.part(LENGTH)._check_systems()
                for index, system in enumerate(self.length.systems):
                    if system != self.system(system.name):
                        message = "the study has another system of this name. Rename this."
                        raise BadKey(message, "systems", *place_of(self.length.systems, index))
        return self

    def _check_system(self, system: System) -> None:
        for key in ("hypotheses", "pretrained"):
            for pair in (getattr(system, key) or {}).keys() - self.pairs.keys():
                raise BadKey(f"the study has no such pair. {suggest(pair, self.pairs)}", key, pair)
        for pair in self.pairs if system.settings else ():
            for key, own in system.settings.items():
                checked(key, own, self.section(key, pair))
            if problem := _uneven_heads(self.for_system(system.name).pair(pair).model):
                key = "width" if "width" in system.settings["model"] else "heads"
                raise BadKey(problem, "model", key)

    def _check_systems(self) -> None:
        for index, system in enumerate(self.systems):
            try:
                self._check_system(system)
            except BadKey as error:
                place = place_of(self.systems, index, *error.key)
                raise BadKey(str(error), "systems", *place) from None
        for pair, corpus in self.pairs.items():
            if not self.systems_of(pair):
                message = "no system translates this pair. Add one, or remove it."
                raise BadKey(message, "pairs", pair)
            if corpus.has_training_text:
                continue
            for system in filter(lambda system: system.trains, self.systems):
                message = (
                    f"`train` is missing, and '{system.name}' needs it. Add it, or give one "
                    "`corpus` to cut up."
                )
                raise BadKey(message, "pairs", pair)
            if self.buckets.unit != "words":
                message = f"{pair} has no training text to learn subwords from. Write `words`."
                raise BadKey(message, "buckets", "unit")
        self._check_analyses()

    def _check_analyses(self) -> None:
        neural = {
            name: system
            for system in self.systems
            if system.kind == "neural" and not system.only_serves
            for name in (system.listed_as, system.name)
        }
        for analysis in (name for name in self.analyses if DECLARED[name].of_a_system):
            if not any(system.allows(analysis) for system in self.systems):
                first = self.systems[0]
                wanted = "lstm" if analysis == "probe" else BASELINE
                message = (
                    f"`{analysis}` needs a neural system like `{wanted}`. Add that to `systems`. "
                    f"It is skipped for '{first.name}': {first.obstacle(analysis)}."
                )
                raise BadKey(message, "analyses")
        for analysis in ("sweep", "uncertainty"):
            for index, name in enumerate(getattr(self, analysis).systems or []):
                if name not in neural:
                    message = f"the study has no such neural system. {suggest(name, neural)}"
                    raise BadKey(message, analysis, "systems", index)
                if not neural[name].allows(analysis):
                    message = f"`{analysis}` does not apply to '{name}'. Remove it from this list."
                    raise BadKey(message, analysis, "systems", index)


refuse_taken_keys(Study)


def _check_languages(name: str, pair: Pair) -> None:
    try:
        languages = languages_of(name)
    except ValueError as error:
        raise BadKey(str(error)) from None
    if pair.clean.wrong_script and SCRIPTS.keys().isdisjoint(languages):
        message = f"this can judge only a pair with one of {', '.join(SCRIPTS)}. Remove it."
        raise BadKey(message, "clean", "wrong_script")
    for language in set(UNSPLIT) & set(languages):
        raise BadKey(
            f"{name_of(language)} has no spaces between words, and shortmt has no word splitter "
            "for it, so it cannot be trained on. `shortmt diagnose --tokenized` scores such text "
            "once you have split it."
        )


def _uneven_heads(model: Model) -> str | None:
    if not model.width % model.heads:
        return None
    nearest = (model.width // model.heads + 1) * model.heads
    return f"{model.width} is not a multiple of the {model.heads} heads. Did you mean {nearest}?"


def _unfit(source: Source, pair: str) -> str | None:
    """Why a data source cannot serve this pair, or None. Nothing is downloaded to find out."""
    languages = languages_of(pair)
    if isinstance(source, Wheel) and "en" not in languages:
        return "gettext catalogues are translated from English, so one language must be `en`."
    if isinstance(source, SacrebleuSet):
        from sacrebleu.dataset import DATASETS  # Slow to import, and most studies do without.

        name, wanted = source.sacrebleu, "-".join(languages)
        if name not in DATASETS:
            return f"sacrebleu has no data set {name!r}. {suggest(name, DATASETS)}"
        if wanted not in DATASETS[name].langpairs:
            return f"{name} has no {wanted}. {suggest(wanted, DATASETS[name].langpairs)}"
        if not all(map(fits, codes_of(pair), languages)):
            return f"{name} has {wanted}, which is not {pair}. Correct the pair, or use other text."
    return None


def study_in(stated: dict[str, Any]) -> Study:
    """Rebuild the study from provenance.json, dropping `hold_out` from pairs that do not use it."""
    pairs = {
        name: {key: value for key, value in pair.items() if key != "hold_out" or pair["corpus"]}
        for name, pair in stated["pairs"].items()
    }
    return Study.model_validate(stated | {"pairs": pairs})
