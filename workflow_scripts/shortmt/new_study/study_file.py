"""The text of a first study, with a comment on each choice."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

import yaml

from shortmt.new_study import sizing, toy_size
from shortmt.new_study.corpus_size import Measured
from shortmt.new_study.file_discovery import Found
from shortmt.new_study.papers import Papers
from shortmt.new_study.yaml_text import flow
from shortmt.study import fitting
from shortmt.study.load import validate
from shortmt.study.pairs import HELD_OUT

TOO_FEW_TO_LEARN = 10_000  # Training pairs. Multi30k, with 29,000, gives a useful model.
PAIRS_IN_A_SHARD = 1_000_000
Scale = Literal["toy", "corpus", "full"]

SYSTEMS = """\
# Each of these is compared with the baseline, and the report advises one. Only the baseline is
# trained from scratch; `upsample`, `fragments` and `tm-train` would each cost as much again.
systems:
  - baseline
  - finetune
  - {name: finetune-natural, finetune: true}  # The control: more updates, and no balancing.
  - {name: length-reward, length_reward: ter}
  - mbr"""
SEEDS = "seeds: [1, 2, 3]  # With two, intervals are too wide for advice. Use five to publish."
ANALYSES = "analyses: [calibration]  # Also: sweep, uncertainty, stopping."


def _listed(key: str, sources: list[Any]) -> list[str]:
    if len(sources) == 1:
        return [f"    {key}: {flow(sources[0])}"]
    return [f"    {key}:", *(f"      - {flow(source)}" for source in sources)]


def first_lines(found: Found, name: str) -> list[str]:
    direction = "  # The direction is a guess: `shortmt init --pair` sets it."
    return [
        "# `shortmt settings` lists every key. Paths start from the folder in which you run this.",
        f"name: {flow(name)}",
        "",
        "pairs:",
        f"  {found.pair}:{direction * found.guessed_direction}",
    ]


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


def _about_buckets(edge: int, share: float, held_out: int) -> Iterator[str]:
    short = round(share * held_out)
    yield (
        f"# Short is up to {edge} word(s): {share:.0%} of the texts, and about {short:,} of the "
        f"{held_out:,} in the smaller held-out set."
    )
    if min(short, held_out - short) < sizing.FEWEST_IN_A_BUCKET:
        yield "# That leaves too few short texts, or too few others, for firm results."


def bucket_lines(sizes: dict[str, Measured], held_out: int) -> list[str]:
    lengths = next(sizes[split] for split in ("test", "dev", "train") if split in sizes).lengths
    edges = sizing.edges(lengths, held_out)
    about = _about_buckets(edges[0], float((lengths <= edges[0]).mean()), held_out)
    return [*about, f"buckets: {flow({'edges': edges, 'unit': 'words'})}"]


def too_few_to_learn(found: Found, sizes: dict[str, Measured]) -> str:
    """A warning if training on this corpus makes no sense, or else an empty string."""
    if (pairs := _splits(found, sizes)[1]) >= TOO_FEW_TO_LEARN:
        return ""
    return (
        f"It makes no sense to train on {pairs:,} pairs, except to try the workflow: a model needs "
        "tens of thousands to learn to translate, so the results will say nothing about a real "
        "system. To study a system that you already have on these pairs, without training, use "
        "`shortmt init --system SPEC`."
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


def study_text(
    found: Found,
    sizes: dict[str, Measured],
    name: str,
    on_gpu: bool,
    paper: bool = False,
    scale: Scale = "corpus",
) -> str:
    """With `paper`, the study is that of both papers, and otherwise one of cheap remedies."""
    is_toy = scale == "toy"
    if is_toy:
        found, kept = toy_size.sampled(found, sizes)
        sizes = {split: replace(size, pairs=kept[split]) for split, size in sizes.items()}
    splits, _, held_out = _splits(found, sizes, scale)
    about, sections = _sized(*training_text(found, sizes), on_gpu, paper, scale)
    buckets = bucket_lines(sizes, held_out)
    if paper:
        papers = Papers(found.pair)
        theirs = papers.bucket_line()
        buckets = [theirs] if scale == "full" else [*buckets, f"# The paper has `{theirs}`."]
        systems, settings = list(papers.system_lines(is_toy)), list(papers.section_lines(sections))
    else:
        systems = [SYSTEMS, "seeds: [1]" if is_toy else SEEDS, ANALYSES]
        settings = yaml.safe_dump(sections, sort_keys=False).splitlines()
    caveat = [f"# {line}" for line in textwrap.wrap(too_few_to_learn(found, sizes), 98)]
    if is_toy:
        caveat = [f"description: {toy_size.DESCRIPTION}"]
    lines = [*first_lines(found, name), *splits, "", *buckets, "", *caveat, *systems, ""]
    text = "\n".join([*lines, about, *settings, ""])
    validate(yaml.safe_load(text))
    return text
