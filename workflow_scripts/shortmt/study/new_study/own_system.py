"""The study of a system that the user already has. Nothing is trained."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter

from shortmt.errors import UserError
from shortmt.formats.corpora.settings import Sources
from shortmt.study.new_study.corpus_size import PairText, measure_held_out, preview
from shortmt.study.new_study.file_discovery import Found
from shortmt.study.new_study.study_file import (
    bucket_lines,
    first_lines,
    flow,
    held_out_lines,
    pair_line,
)
from shortmt.study.schema.load import validate
from shortmt.systems.live.keys import address_variable
from shortmt.systems.spec import Spec
from shortmt.text.languages import codes_of

MANY_PAIRS = 10_000


def _files(sources: list[Any]) -> list[Path]:
    known = TypeAdapter(Sources).validate_python(sources)
    return [Path(str(file.path)) for source in known for file in source.files().values()]


def _for_testing(found: Found) -> Found:
    """Keep the files that are named as dev or test. If none is, all of them are the test set."""
    if named := {split: own for split, own in found.splits.items() if split != "train"}:
        used = _files([source for own in named.values() for source in own])
        unused = [file for file in _files(found.splits.get("train", [])) if file not in used]
        return found._replace(splits=named, left_out=[*unused, *found.left_out])
    return found._replace(splits={"test": found.splits["train"]})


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


def _study_text(corpora: Sequence[PairText], name: str, spec: Spec, in_full: bool) -> str:
    """Each pair has only held-out sets, as `_for_testing` leaves it."""
    lines, held_out = first_lines(name), []
    for found, sizes in corpora:
        splits, smaller = held_out_lines(found, sizes)
        lines += [pair_line(found), *splits]
        held_out.append(smaller)
    systems = _system_lines(spec, [found.pair for found, _ in corpora], in_full)
    text = "\n".join([*lines, "", *bucket_lines(corpora, held_out), "", *systems, ""])
    validate(yaml.safe_load(text))
    return text


def study_of_system(every: Sequence[Found], name: str, spec: Spec) -> tuple[str, list[str]]:
    """Return the study, and what to print: first the study again, with its SPEC sealed."""
    _check_serves(spec, [found.pair for found in every])
    corpora = [PairText(found, measure_held_out(found)) for found in map(_for_testing, every)]
    text, shown = (_study_text(corpora, name, spec, in_full) for in_full in (True, False))
    each = [sum(size.pairs for size in sizes.values()) for _, sizes in corpora]
    cost = f"Nothing is trained. The system will be asked to translate {sum(each):,} texts."
    if max(each) > MANY_PAIRS:
        cost += " A few thousand are enough, so consider a sample."
    return text, [shown, *preview(corpora), cost]
