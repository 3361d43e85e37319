"""The text of a first study, with a comment on each choice."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
import yaml
from numpy.typing import NDArray

from shortmt.formats.prepared import HELD_OUT
from shortmt.installation import WORKFLOW
from shortmt.report.plain_text import wrapped
from shortmt.study.health.sizes import TrainingText, doubts_about
from shortmt.study.new_study import toy_size
from shortmt.study.new_study.corpus_size import PairText, SplitSize, measure, preview
from shortmt.study.new_study.file_discovery import Found
from shortmt.study.schema.load import validate
from shortmt.study.schema.study import Pair
from shortmt.text.buckets import DEFAULT_EDGES
from shortmt.text.languages import languages_of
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

    def bucket_line(self) -> str:
        return f"buckets: {flow(self.written['buckets'])}"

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


def _listed(key: str, sources: list[Any]) -> list[str]:
    if len(sources) == 1:
        return [f"    {key}: {flow(sources[0])}"]
    return [f"    {key}:", *(f"      - {flow(source)}" for source in sources)]


def first_lines(name: str) -> list[str]:
    return [
        "# `shortmt settings` lists every key. Paths start from the folder in which you run this.",
        f"name: {flow(name)}",
        "",
        "pairs:",
    ]


def pair_line(found: Found) -> str:
    guess = "  # The direction is a guess: `shortmt init --pair` sets it."
    return f"  {found.pair}:{guess if found.guessed_direction else ''}"


def held_out_lines(found: Found, sizes: dict[str, SplitSize]) -> tuple[list[str], int]:
    """The YAML lines of dev and test, and the size of the smaller one."""
    given = [split for split in HELD_OUT if split in sizes]
    if len(given) == 1:
        lines = ["    # There is one held-out set, so half of it is dev and half test."]
        return lines + _listed("halves", found.splits[given[0]]), sizes[given[0]].pairs // 2
    lines = [line for split in given for line in _listed(split, found.splits[split])]
    return lines, min(sizes[split].pairs for split in given)


def _splits(
    found: Found, sizes: dict[str, SplitSize], scale: Scale = "corpus"
) -> tuple[list[str], int, int]:
    """The pair's YAML lines, the number of training pairs, and the smaller held-out set's size."""
    train = sizes["train"]
    if sizes.keys().isdisjoint(HELD_OUT):
        most = [toy_size.PAIRS[split] for split in HELD_OUT] if scale == "toy" else [2000, 3000]
        dev, test = (min(size, len(train.seen) // 10) for size in most)
        lines = ["    # There is no dev or test, so they are cut from this. Repeated sources go."]
        lines += _listed("corpus", found.splits["train"])
        lines += [f"    hold_out: {{dev: {dev}, test: {test}}}"]
        return lines, train.pairs - dev - test, dev
    lines, held_out = held_out_lines(found, sizes)
    return _listed("train", found.splits["train"]) + lines, train.pairs, held_out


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


def _about_buckets(pair: str, edge: int, share: float, held_out: int) -> Iterator[str]:
    short = round(share * held_out)
    yield (
        f"# Short is up to {edge} word(s): {share:.0%} of the {pair} texts, and about {short:,} of "
        f"the {held_out:,} in the smaller held-out set."
    )
    if min(short, held_out - short) < FEWEST_IN_A_BUCKET:
        yield "# That leaves too few short texts, or too few others, for firm results."


def bucket_lines(corpora: Sequence[PairText], held_out: Sequence[int]) -> list[str]:
    """A study has one set of buckets. `held_out` has the size of each pair's smaller set."""
    lengths = [
        next(sizes[split] for split in ("test", "dev", "train") if split in sizes).lengths
        for _, sizes in corpora
    ]
    edges, lines = bucket_edges(np.concatenate(lengths), min(held_out)), list[str]()
    for (found, _), own, size in zip(corpora, lengths, held_out, strict=True):
        lines += _about_buckets(found.pair, edges[0], float((own <= edges[0]).mean()), size)
    return [*lines, f"buckets: {flow({'edges': edges, 'unit': 'words'})}"]


def _too_few_to_learn(found: Found, sizes: dict[str, SplitSize]) -> str:
    """A warning if training on this corpus makes no sense, or else an empty string."""
    if (pairs := _splits(found, sizes)[1]) >= TOO_FEW_TO_LEARN:
        return ""
    return (
        f"It makes no sense to train on {pairs:,} pairs of {found.pair}, except to try the "
        "workflow: a model needs tens of thousands to learn to translate, so the results will say "
        "nothing about a real system. To study a system that you already have on these pairs, "
        "without training, use `shortmt init --system SPEC`."
    )


def _training_text(found: Found, sizes: dict[str, SplitSize]) -> tuple[int, float]:
    """The number of training pairs, and of their target words."""
    pairs = _splits(found, sizes)[1]
    return pairs, sizes["train"].words * pairs / sizes["train"].pairs


def _sized(
    pairs: int, words: float, on_gpu: bool, paper: bool, scale: Scale
) -> tuple[str, fitting.Sections]:
    """A comment on the sizes, and the sections that set them."""
    if scale == "toy":
        sections = toy_size.MODELS | (toy_size.OF_THE_PAPERS if paper else {})
        return "# Toy size: a training takes seconds.", sections
    about, sections = "# The papers' own sizes.", {}
    if scale == "corpus":
        about = f"# Sized for about {pairs:,} training pairs, on " + (
            "a GPU." if on_gpu else "a CPU, where a training takes up to a quarter of an hour."
        )
        sections = fitting.settings(pairs, words, on_gpu)
        sections |= {"lstm": fitting.lstm(pairs, on_gpu)} if paper else {}
    if paper and (shards := pairs // PAIRS_IN_A_SHARD) > 1:
        sections["prepare"] = sections.get("prepare", {}) | {"shards": shards}
    return about, sections


class _Settings(NamedTuple):
    """The settings that a pair would get in a study of its own."""

    about: str
    sections: fitting.Sections
    papers: Papers | None

    @classmethod
    def of(cls, corpus: PairText, on_gpu: bool, paper: bool, scale: Scale) -> "_Settings":
        about, sections = _sized(*_training_text(*corpus), on_gpu, paper, scale)
        papers = Papers(corpus.found.pair) if paper else None
        return cls(about, papers.under(sections) if papers else sections, papers)

    def lines(self, sections: fitting.Sections, indent: str = "") -> Iterator[str]:
        for name, keys in sections.items():
            yield f"{indent}{name}:"
            for key, value in keys.items():
                remark = self.papers.remark(name, key, value) if self.papers else ""
                yield f"{indent}  {key}: {flow(value)}{remark}"

    def overriding(self, shared: "_Settings") -> list[str]:
        """The lines under a pair that undo the keys in which the `shared` settings differ."""
        changed: fitting.Sections = {}
        for name in (name for name in self.sections if name in Pair.model_fields):
            defaults = Pair.model_fields[name].default.model_dump(mode="json")
            own, theirs = (defaults | one.sections[name] for one in (self, shared))
            if keys := {key: value for key, value in own.items() if value != theirs[key]}:
                changed[name] = keys
        return [f"    {self.about}", *self.lines(changed, "    ")] if changed else []


def _sampled(corpus: PairText) -> PairText:
    found, kept = toy_size.sampled(*corpus)
    return PairText(
        found, {key: replace(one, pairs=kept[key]) for key, one in corpus.sizes.items()}
    )


def _study_text(
    corpora: Sequence[PairText], name: str, on_gpu: bool, paper: bool, scale: Scale
) -> str:
    """With `paper`, the study is that of both papers, and otherwise one of cheap remedies.

    The first pair's settings stand at the top level, and each other pair overrides them.
    """
    is_toy = scale == "toy"
    corpora = list(map(_sampled, corpora)) if is_toy else corpora
    settings = [_Settings.of(corpus, on_gpu, paper, scale) for corpus in corpora]
    shared, lines, held_out = settings[0], first_lines(name), []
    for (found, sizes), own in zip(corpora, settings, strict=True):
        splits, _, smaller = _splits(found, sizes, scale)
        lines += [pair_line(found), *splits, *own.overriding(shared)]
        held_out.append(smaller)
    buckets = bucket_lines(corpora, held_out)
    systems = [SYSTEMS, "seeds: [1]" if is_toy else SEEDS, ANALYSES]
    if shared.papers:
        theirs = shared.papers.bucket_line()
        buckets = [theirs] if scale == "full" else [*buckets, f"# The paper has `{theirs}`."]
        systems = list(shared.papers.system_lines(is_toy))
    caveat = [f"# {line}" for one in corpora for line in textwrap.wrap(_too_few_to_learn(*one), 98)]
    if is_toy:
        caveat = [f"description: {toy_size.DESCRIPTION}"]
    lines += ["", *buckets, "", *caveat, *systems, "", shared.about, *shared.lines(shared.sections)]
    return "\n".join([*lines, ""])


def study_of_corpus(
    every: Sequence[Found], name: str, on_gpu: bool, paper: bool, scale: Scale
) -> tuple[str, list[str]]:
    """The study's text, and what to tell the user of it."""
    corpora = [PairText(found, measure(found)) for found in every]
    text = _study_text(corpora, name, on_gpu, paper, scale)
    study = validate(yaml.safe_load(text))
    runs = [one.name for one in study.systems if one.trains and one.kind == "neural"]
    runs *= len(study.seeds)
    said = [text, *preview(corpora), f"The study trains {len(runs) * len(corpora)} neural models."]
    for found, sizes in corpora if scale != "toy" else ():
        corpus = TrainingText.of_words(*_training_text(found, sizes))
        doubts = [_too_few_to_learn(found, sizes), *doubts_about(study, found.pair, runs, corpus)]
        said += (wrapped(doubt, "Warning: ") for doubt in doubts if doubt)
    return text, said
