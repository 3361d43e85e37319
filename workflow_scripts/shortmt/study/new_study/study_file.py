"""The text of a first study, of a corpus or of a system, with a comment on each choice."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
import yaml
from numpy.typing import NDArray

from shortmt.errors import UserError
from shortmt.formats.prepared import HELD_OUT
from shortmt.installation import WORKFLOW
from shortmt.report.plain_text import wrapped
from shortmt.study.health.sizes import TrainingText, doubts_about
from shortmt.study.new_study import toy_size
from shortmt.study.new_study.corpus_size import (
    PairText,
    measure,
    measure_held_out,
    preview,
)
from shortmt.study.new_study.file_discovery import Found
from shortmt.study.new_study.sources import FoundSource
from shortmt.study.schema.load import validate
from shortmt.study.schema.study import Pair
from shortmt.systems.live.keys import address_variable
from shortmt.systems.spec import Spec
from shortmt.text.buckets import DEFAULT_EDGES
from shortmt.text.languages import codes_of, languages_of
from shortmt.training import fitting
from shortmt.training.fitting import Sections

TOO_FEW_TO_LEARN = 10_000  # Training pairs. Multi30k, with 29,000, gives a useful model.
PAIRS_IN_A_SHARD = 1_000_000
GRID = {"name": "tuned", "grid": {"decoding.alpha": [0, 1]}}
SECTIONS = ("prepare", "model", "training", "decoding", "lstm", "sweep", "uncertainty")
# The papers do not state these. They are limits that keep a large corpus affordable.
LIMITS = ("memory", "phrase_based")
# What the papers state, and config.yaml leaves out because it is the default.
STATED_DEFAULTS = (("lstm", "optimizer"),)
FEWEST_IN_A_BUCKET = 30  # Segments, in the smaller of dev and test.
MANY_PAIRS = 10_000  # To send to a system that the user has.
Scale = Literal["toy", "corpus", "full"]

SYSTEMS = """\
# Each of these is compared with the baseline, and the report advises one. Only the baseline is
# trained from scratch; `upsample`, `fragments` and `tm-train` would each cost as much again.
systems:
  - baseline
  - finetune  # Its control, with the same updates and no balancing, is added by itself.
  - {name: length-reward, length_reward: ter}
  - mbr"""
SEEDS = "seeds: [1, 2, 3]  # With two, intervals are too wide for advice. Use five to publish."
ANALYSES = "analyses: [calibration]  # Also: sweep, uncertainty, stopping."


def flow(value: Any) -> str:
    """On one line, with whatever quotes a file's name needs."""
    text = yaml.safe_dump(
        [value], default_flow_style=True, width=math.inf, allow_unicode=True, sort_keys=False
    )
    return text.strip()[1:-1]


class Papers:
    """The settings of Wan et al. (2022) for `pair`, or else for En→De, and of Shi et al. (2016).

    config.yaml is the one record of what they did.
    """

    def __init__(self, pair: str) -> None:
        self.written = yaml.safe_load((WORKFLOW / "config.yaml").read_text("utf-8"))
        self.study = validate(self.written)
        alike = (one for one in self.study.part().pairs if languages_of(one) == languages_of(pair))
        self.pair = next(alike, "en-de")

    def sections(self) -> Sections:
        own = self.written["pairs"][self.pair]
        found = {name: self.written[name] | own.get(name, {}) for name in (*SECTIONS, *LIMITS)}
        del found["prepare"]["shards"]  # It depends on the size of the corpus.
        found["prepare"].pop("max_ratio", None)  # It is for WMT17, and not in the paper.
        return found

    def value(self, section: str, key: str) -> Any:
        pair = self.study.pair(self.pair)
        return getattr(pair if hasattr(pair, section) else self.study, section).model_dump()[key]

    def system_lines(self, one_seed: bool) -> Iterator[str]:
        length, seeds = self.written["length"], flow(self.study.seeds)
        decoding = self.written["pairs"][length["pairs"][0]]["decoding"]
        yield "systems:"
        yield "  # Wan et al. (2022). Each is trained from scratch, once for each seed."
        yield from (f"  - {name}" for name in self.written["systems"])
        yield "  # Shi et al. (2016), here on the same corpus and with the same seeds."
        yield f"  - {flow({'name': 'lstm', 'architecture': 'lstm', 'decoding': decoding})}"
        yield "  # In neither paper: the baseline's model, with its alpha chosen on dev."
        yield f"  - {flow(GRID)}"
        yield f"seeds: [1]  # paper: {seeds}" if one_seed else f"seeds: {seeds}"
        yield f"analyses: {flow(list(dict.fromkeys(self.study.analyses + length['analyses'])))}"

    def remark(self, section: str, key: str, value: Any) -> str:
        """A comment with the papers' own value, if they state another."""
        if section in LIMITS:
            return "  # not in the papers: a cap on the cost" if key.startswith("max_") else ""
        is_stated = key in self.sections().get(section, {}) or (section, key) in STATED_DEFAULTS
        if not is_stated or (stated := self.value(section, key)) == value:
            return ""
        return f"  # paper: {flow(stated)}" if flow(stated) != flow(value) else ""

    def under(self, sized: Sections) -> Sections:
        """The papers' sections with `sized` laid over them."""
        theirs = self.sections()
        return {name: theirs.get(name, {}) | sized.get(name, {}) for name in theirs | sized}


def _listed(key: str, sources: Sequence[FoundSource]) -> list[str]:
    if len(sources) == 1:
        return [f"    {key}: {flow(sources[0].written())}"]
    return [f"    {key}:", *(f"      - {flow(source.written())}" for source in sources)]


def _pair_lines(corpus: PairText) -> Iterator[str]:
    found = corpus.found
    guess = "  # The direction is a guess: `shortmt init --pair` sets it."
    yield f"  {found.pair}:{guess if found.guessed_direction else ''}"
    if corpus.hold_out:
        yield "    # There is no dev or test, so they are cut from this. Repeated sources go."
        yield from _listed("corpus", found.splits["train"])
        yield f"    hold_out: {flow(corpus.hold_out)}"
        return
    for split in corpus.sizes:
        is_halved = split != "train" and not found.splits.keys() >= set(HELD_OUT)
        if is_halved:
            yield "    # There is one held-out set, so half of it is dev and half test."
        yield from _listed("halves" if is_halved else split, found.splits[split])


def _text(name: str, *blocks: Iterable[str]) -> str:
    """A study whose first block of lines is that of its pairs."""
    return (
        "# `shortmt settings` lists every key. Paths start from the folder in which you run this.\n"
        f"name: {flow(name)}\n\npairs:\n" + "\n\n".join(map("\n".join, blocks)) + "\n"
    )


def bucket_edges(lengths: NDArray[np.int64], segments: int) -> list[int]:
    """Bucket edges: those of the paper whose buckets a set of `segments` segments can fill."""
    least = min(FEWEST_IN_A_BUCKET / segments, 0.25)

    def share(low: float, high: float) -> float:
        return float(((lengths > low) & (lengths <= high)).mean())

    # Where hardly any text is short by the paper's measure, or nearly all, take the shortest third.
    found = [DEFAULT_EDGES[0]]
    if min(share(0, found[0]), share(found[0], np.inf)) < max(least, 0.05):
        found = [int(min(np.unique(lengths), key=lambda edge: abs(share(0, edge) - 1 / 3)))]
    for edge in DEFAULT_EDGES:
        if min(share(found[-1], edge), share(edge, np.inf)) >= least:
            found.append(edge)
    return found


def _bucket_lines(corpora: Sequence[PairText]) -> Iterator[str]:
    """A study has one set of buckets for all its pairs."""
    lengths = [
        next(one.sizes[split] for split in ("test", "dev", "train") if split in one.sizes).lengths
        for one in corpora
    ]
    edges = bucket_edges(np.concatenate(lengths), min(one.held_out for one in corpora))
    for corpus, own in zip(corpora, lengths, strict=True):
        share = float((own <= edges[0]).mean())
        short = round(share * corpus.held_out)
        yield (
            f"# Short is up to {edges[0]} word(s): {share:.0%} of the {corpus.found.pair} texts, "
            f"and about {short:,} of the {corpus.held_out:,} in the smaller held-out set."
        )
        if min(short, corpus.held_out - short) < FEWEST_IN_A_BUCKET:
            yield "# That leaves too few short texts, or too few others, for firm results."
    yield f"buckets: {flow({'edges': edges, 'unit': 'words'})}"


def _too_few_to_learn(corpus: PairText) -> str:
    """A warning if training on this corpus makes no sense, or else an empty string."""
    if (pairs := corpus.training_pairs) >= TOO_FEW_TO_LEARN:
        return ""
    return (
        f"It makes no sense to train on {pairs:,} pairs of {corpus.found.pair}, except to try the "
        "workflow: a model needs tens of thousands to learn to translate, so the results will say "
        "nothing about a real system. To study a system that you already have on these pairs, "
        "without training, use `shortmt init --system SPEC`."
    )


class _Settings:
    """The sections that a pair would get in a study of its own, and a comment `about` them."""

    def __init__(self, corpus: PairText, on_gpu: bool, paper: bool, scale: Scale) -> None:
        pairs = corpus.training_pairs
        self.about, sections = "# The papers' own sizes.", Sections()
        if scale == "toy":
            self.about = "# Toy size: a training takes seconds."
            sections = toy_size.MODELS | (toy_size.OF_THE_PAPERS if paper else {})
        elif scale == "corpus":
            self.about = f"# Sized for about {pairs:,} training pairs, on " + (
                "a GPU." if on_gpu else "a CPU, where a training takes up to a quarter of an hour."
            )
            sections = fitting.settings(pairs, corpus.training_words, on_gpu)
            sections |= {"lstm": fitting.lstm(pairs, on_gpu)} if paper else {}
        if paper and (shards := pairs // PAIRS_IN_A_SHARD) > 1:
            sections["prepare"] = sections.get("prepare", {}) | {"shards": shards}
        self.papers = Papers(corpus.found.pair) if paper else None
        self.sections = self.papers.under(sections) if self.papers else sections

    def lines(self, sections: Sections, indent: str = "") -> Iterator[str]:
        for name, keys in sections.items():
            yield f"{indent}{name}:"
            for key, value in keys.items():
                remark = self.papers.remark(name, key, value) if self.papers else ""
                yield f"{indent}  {key}: {flow(value)}{remark}"

    def overriding(self, shared: "_Settings") -> list[str]:
        """The lines under a pair that undo the keys in which the `shared` settings differ."""
        changed: Sections = {}
        for name in (name for name in self.sections if name in Pair.model_fields):
            defaults = Pair.model_fields[name].default.model_dump(mode="json")
            own, theirs = (defaults | one.sections[name] for one in (self, shared))
            if keys := {key: value for key, value in own.items() if value != theirs[key]}:
                changed[name] = keys
        return [f"    {self.about}", *self.lines(changed, "    ")] if changed else []


def _training_study(
    corpora: Sequence[PairText], name: str, on_gpu: bool, paper: bool, scale: Scale
) -> str:
    """With `paper`, the study is that of both papers, and otherwise one of cheap remedies.

    The first pair's settings stand at the top level, and each other pair overrides them.
    """
    is_toy = scale == "toy"
    corpora = list(map(toy_size.sampled, corpora)) if is_toy else corpora
    settings = [_Settings(corpus, on_gpu, paper, scale) for corpus in corpora]
    shared, pairs = settings[0], list[str]()
    for corpus, own in zip(corpora, settings, strict=True):
        pairs += [*_pair_lines(corpus), *own.overriding(shared)]
    buckets = list(_bucket_lines(corpora))
    systems = [SYSTEMS, "seeds: [1]" if is_toy else SEEDS, ANALYSES]
    if shared.papers:
        theirs = f"buckets: {flow(shared.papers.written['buckets'])}"
        buckets = [theirs] if scale == "full" else [*buckets, f"# The paper has `{theirs}`."]
        systems = list(shared.papers.system_lines(is_toy))
    caveat = [f"# {line}" for one in corpora for line in textwrap.wrap(_too_few_to_learn(one), 98)]
    if is_toy:
        caveat = [f"description: {toy_size.DESCRIPTION}"]
    sections = [shared.about, *shared.lines(shared.sections)]
    return _text(name, pairs, buckets, caveat + systems, sections)


def study_of_corpus(
    every: Sequence[Found], name: str, on_gpu: bool, paper: bool, scale: Scale
) -> tuple[str, list[str]]:
    """The study's text, and what to tell the user of it."""
    corpora = list(map(measure, every))
    text = _training_study(corpora, name, on_gpu, paper, scale)
    study = validate(yaml.safe_load(text))
    runs = [one.name for one in study.systems if one.trains and one.kind == "neural"]
    runs *= len(study.seeds)
    said = [text, *preview(corpora), f"The study trains {len(runs) * len(corpora)} neural models."]
    for corpus in corpora if scale != "toy" else ():
        size = TrainingText.of_words(corpus.training_pairs, corpus.training_words)
        doubts = [_too_few_to_learn(corpus), *doubts_about(study, corpus.found.pair, runs, size)]
        said += (wrapped(doubt, "Warning: ") for doubt in doubts if doubt)
    return text, said


def _system_lines(spec: Spec, pairs: Sequence[str], in_full: bool) -> Iterator[str]:
    yield "# To compare another system with this one, add it with a name of its own."
    if spec.is_sealed:
        yield f"# Only this file has the SPEC in full. The results call it {spec.spec}."
    if spec.key_variable:
        yield f"# The key is sent only if {address_variable(spec.key_variable)} holds this URL."
    yield "systems:"
    yield f"  - {flow({'name': 'baseline', 'system': spec.as_written(in_full)})}"
    if spec.kind == "hf":
        keys = flow({"pretrained": dict.fromkeys(pairs, spec.target)})[1:-1]
        yield f"# For an encoder-decoder, `{keys}` in the place of `system`"
        yield "# lets you add the remedies `length-reward` and `mbr`."


def _check_serves(spec: Spec, pairs: Sequence[str]) -> None:
    """Refuse what names one language, since the study gives the same system every pair."""
    sources, targets = map(set, zip(*map(codes_of, pairs), strict=True))
    for_one = {
        "--source-code names one language": spec.source_code and len(sources) > 1,
        "--target-code names one language": spec.target_code and len(targets) > 1,
        "--prefix asks for one pair": spec.prefix and len(pairs) > 1,
        "An exported folder translates one pair": spec.folder and len(pairs) > 1,
    }
    for problem in (problem for problem in for_one if for_one[problem]):
        raise UserError(f"{problem}. Write a study for each --pair, with its own --out.")


def study_of_system(every: Sequence[Found], name: str, spec: Spec) -> tuple[str, list[str]]:
    """Return the study, and what to print: first the study again, with its SPEC sealed."""
    _check_serves(spec, pairs := [found.pair for found in every])
    corpora = [measure_held_out(found.for_testing()) for found in every]
    lines = [line for corpus in corpora for line in _pair_lines(corpus)]
    text, shown = (
        _text(name, lines, _bucket_lines(corpora), _system_lines(spec, pairs, in_full))
        for in_full in (True, False)
    )
    validate(yaml.safe_load(text))
    each = [sum(size.pairs for size in corpus.sizes.values()) for corpus in corpora]
    cost = f"Nothing is trained. The system will be asked to translate {sum(each):,} texts."
    if max(each) > MANY_PAIRS:
        cost += " A few thousand are enough, so consider a sample."
    return text, [shown, *preview(corpora), cost]
