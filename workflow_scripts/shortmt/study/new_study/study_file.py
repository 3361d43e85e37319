"""The text of a first study, with a comment on each choice."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
import yaml

from shortmt.formats.prepared import HELD_OUT
from shortmt.study.load import validate
from shortmt.study.new_study import sizing, toy_size
from shortmt.study.new_study.corpus_size import Measured, PairText
from shortmt.study.new_study.file_discovery import Found
from shortmt.study.new_study.papers import Papers
from shortmt.study.new_study.yaml_text import flow
from shortmt.study.pairs import Pair
from shortmt.training import fitting

TOO_FEW_TO_LEARN = 10_000  # Training pairs. Multi30k, with 29,000, gives a useful model.
PAIRS_IN_A_SHARD = 1_000_000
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


def held_out_lines(found: Found, sizes: dict[str, Measured]) -> tuple[list[str], int]:
    """The YAML lines of dev and test, and the size of the smaller one."""
    given = [split for split in HELD_OUT if split in sizes]
    if len(given) == 1:
        lines = ["    # There is one held-out set, so half of it is dev and half test."]
        return lines + _listed("halves", found.splits[given[0]]), sizes[given[0]].pairs // 2
    lines = [line for split in given for line in _listed(split, found.splits[split])]
    return lines, min(sizes[split].pairs for split in given)


def _splits(
    found: Found, sizes: dict[str, Measured], scale: Scale = "corpus"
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


def _about_buckets(pair: str, edge: int, share: float, held_out: int) -> Iterator[str]:
    short = round(share * held_out)
    yield (
        f"# Short is up to {edge} word(s): {share:.0%} of the {pair} texts, and about {short:,} of "
        f"the {held_out:,} in the smaller held-out set."
    )
    if min(short, held_out - short) < sizing.FEWEST_IN_A_BUCKET:
        yield "# That leaves too few short texts, or too few others, for firm results."


def bucket_lines(corpora: Sequence[PairText], held_out: Sequence[int]) -> list[str]:
    """A study has one set of buckets. `held_out` has the size of each pair's smaller set."""
    lengths = [
        next(sizes[split] for split in ("test", "dev", "train") if split in sizes).lengths
        for _, sizes in corpora
    ]
    edges, lines = sizing.edges(np.concatenate(lengths), min(held_out)), list[str]()
    for (found, _), own, size in zip(corpora, lengths, held_out, strict=True):
        lines += _about_buckets(found.pair, edges[0], float((own <= edges[0]).mean()), size)
    return [*lines, f"buckets: {flow({'edges': edges, 'unit': 'words'})}"]


def too_few_to_learn(found: Found, sizes: dict[str, Measured]) -> str:
    """A warning if training on this corpus makes no sense, or else an empty string."""
    if (pairs := _splits(found, sizes)[1]) >= TOO_FEW_TO_LEARN:
        return ""
    return (
        f"It makes no sense to train on {pairs:,} pairs of {found.pair}, except to try the "
        "workflow: a model needs tens of thousands to learn to translate, so the results will say "
        "nothing about a real system. To study a system that you already have on these pairs, "
        "without training, use `shortmt init --system SPEC`."
    )


def training_text(found: Found, sizes: dict[str, Measured]) -> tuple[int, float]:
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
        about, sections = _sized(*training_text(*corpus), on_gpu, paper, scale)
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


def study_text(
    corpora: Sequence[PairText],
    name: str,
    on_gpu: bool,
    paper: bool = False,
    scale: Scale = "corpus",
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
    caveat = [f"# {line}" for one in corpora for line in textwrap.wrap(too_few_to_learn(*one), 98)]
    if is_toy:
        caveat = [f"description: {toy_size.DESCRIPTION}"]
    lines += ["", *buckets, "", *caveat, *systems, "", shared.about, *shared.lines(shared.sections)]
    text = "\n".join([*lines, ""])
    validate(yaml.safe_load(text))
    return text
