"""The study of a system that the user already has. Nothing is trained."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter

from shortmt.new_study.corpus_size import Measured
from shortmt.new_study.file_discovery import Found
from shortmt.new_study.study_file import bucket_lines, first_lines, held_out_lines
from shortmt.new_study.yaml_text import flow
from shortmt.study.load import validate
from shortmt.study.sources import Sources
from shortmt.study.spec import Spec

MANY_PAIRS = 10_000


def _files(sources: list[Any]) -> list[Path]:
    known = TypeAdapter(Sources).validate_python(sources)
    return [Path(str(file.path)) for source in known for file in source.files().values()]


def for_testing(found: Found) -> Found:
    """Keep the files that are named as dev or test. If none is, all of them are the test set."""
    if named := {split: own for split, own in found.splits.items() if split != "train"}:
        used = _files([source for own in named.values() for source in own])
        unused = [file for file in _files(found.splits.get("train", [])) if file not in used]
        return found._replace(splits=named, left_out=[*unused, *found.left_out])
    return found._replace(splits={"test": found.splits["train"]})


def _system_lines(spec: Spec, pair: str) -> Iterator[str]:
    yield "# To compare another system with this one, add it with a name of its own."
    yield "systems:"
    yield f"  - {flow({'name': 'baseline', 'system': spec.as_written()})}"
    if spec.kind == "hf":
        keys = flow({"pretrained": {pair: spec.target}})[1:-1]
        yield f"# For an encoder-decoder, `{keys}` in the place of `system`"
        yield "# lets you add the remedies `length-reward` and `mbr`."


def own_study_text(found: Found, sizes: dict[str, Measured], name: str, spec: Spec) -> str:
    """`found` has only held-out sets, as `for_testing` leaves it."""
    splits, held_out = held_out_lines(found, sizes)
    lines = [
        *first_lines(found, name),
        *splits,
        "",
        *bucket_lines(sizes, held_out),
        "",
        *_system_lines(spec, found.pair),
        "",
    ]
    text = "\n".join(lines)
    validate(yaml.safe_load(text))
    return text


def cost(sizes: dict[str, Measured]) -> str:
    pairs = sum(size.pairs for size in sizes.values())
    fewer = " A few thousand are enough, so consider a sample." * (pairs > MANY_PAIRS)
    return f"Nothing is trained. The system will be asked to translate {pairs:,} texts.{fewer}"
