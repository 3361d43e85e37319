"""Loads a study file, and reports all its errors in one message."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from shortmt.errors import UserError, suggest
from shortmt.formats import sizes
from shortmt.formats.corpora.settings import KINDS, File
from shortmt.sections import Key, explain
from shortmt.study.schema.grids import place_of
from shortmt.study.schema.study import Study
from shortmt.systems import settings

MIRROR_VARIABLE = "SHORTMT_MIRROR"
MAX_VALUES = 20_000
# Parts of pydantic's locations that are not keys of the file.
NOT_KEYS = {kind.__name__ for kind in (*KINDS.values(), *settings.KINDS.values())}


def _key_lines(file: Path, node: yaml.Node | None, above: Key = ()) -> dict[Key, int]:
    """The line number of every key below `node`. Refuses duplicate keys, which YAML accepts."""
    lines: dict[Key, int] = {}
    children: Iterable[tuple[str | int, yaml.Node, yaml.Node]] = ()
    if isinstance(node, yaml.MappingNode):
        children = ((str(key.value), key, value) for key, value in node.value)
    elif isinstance(node, yaml.SequenceNode):
        children = ((index, item, item) for index, item in enumerate(node.value))
    for name, start, value in children:
        key, line = (*above, name), start.start_mark.line + 1
        if key in lines:
            raise UserError(
                f"{file}, line {line}: `{name}` is already set on line {lines[key]}. Keep one."
            )
        lines |= {key: line, **_key_lines(file, value, key)}
    return lines


def _check_size(file: Path, content: bytes) -> None:
    """Refuse YAML that is too deep or too large, also once its aliases are written out."""
    anchors: dict[str | None, tuple[int, int]] = {}  # The size and the height of each.
    opened: list[tuple[str | None, int, int]] = []  # Each anchor, size before it, and height.
    size = 0
    for event in yaml.parse(content, yaml.SafeLoader):
        place, height = f"{file}, line {event.start_mark.line + 1 if event.start_mark else 1}", 0
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size, 0))
            anchors[event.anchor] = 1, sizes.MAX_DEPTH  # An alias inside it would never end.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, height = opened.pop()
            anchors[anchor] = size - before, (height := height + 1)
        elif isinstance(event, yaml.AliasEvent):
            more, height = anchors.get(event.anchor, (0, 0))
            size += more
        if opened:
            opened[-1] = *opened[-1][:2], max(opened[-1][2], height)
        if len(opened) + height > sizes.MAX_DEPTH:
            raise sizes.too_deep(place, "YAML")
        if (size := size + 1) > MAX_VALUES:
            raise UserError(
                f"{place}: this study is over the limit of {MAX_VALUES:,} keys and values. Keep "
                "its texts in files of their own."
            )


def _parse(file: Path) -> tuple[dict[str, Any], dict[Key, int]]:
    try:
        content = file.read_bytes()
        _check_size(file, content)
        values = yaml.safe_load(content)
    except OSError as error:
        raise UserError(f"{file} cannot be read: {error.strerror}. Check the path.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{file}, line {mark.line + 1}" if mark else str(file)
        problem = getattr(error, "problem", "it is not UTF-8 text")
        raise UserError(f"{place}: this is not valid YAML: {problem}. Correct it.") from None
    if not isinstance(values, dict):
        raise UserError(f"{file} holds no study. Start it with the keys `name` and `pairs`.")
    return values, _key_lines(file, yaml.compose(content, yaml.SafeLoader))


def _refuse(problems: Iterable[tuple[Key, str]], files: Sequence[Path]) -> None:
    lines = {key: (file, line) for file in files for key, line in _parse(file)[1].items()}
    messages = {}
    for key, problem in problems:
        # A single source may be written without its list, so its index is not in the file.
        written: Key = ()
        for part in key:
            if (*written, part) in lines:
                written = (*written, part)
        place = "{}, line {}".format(*lines[written]) if written else ", ".join(map(str, files))
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)
        messages[key] = f"{place or 'The study'}: `{name[1:]}`: {problem}"
    if messages:
        raise UserError("\n".join(messages.values()))


def named_files(study: Study) -> Iterator[tuple[str, Key, File]]:
    """Every file that the study names, with its pair and key."""
    for name, pair in study.pairs.items():
        for place, source in pair.sources().items():
            for key, file in source.files().items():
                yield name, ("pairs", name, *place, key), file
    for number, system in enumerate(study.systems):
        (index,) = place_of(study.systems, number)
        for name, runs in (system.hypotheses or {}).items():
            for run in runs:
                for file in (*run.dev, *run.test):
                    yield name, ("systems", index, "hypotheses", name), file
        for name, model in (system.pretrained or {}).items():
            if isinstance(model, settings.FairseqCheckpoint):
                for key, path in model.paths.items():
                    yield name, ("systems", index, "pretrained", name, key), File(path=path)


def _missing(study: Study, needed_pairs: Sequence[str]) -> Iterator[tuple[Key, str]]:
    taken = {Path(file.path).expanduser() for *_, file in named_files(study) if file.path}
    for pair, key, file in named_files(study):
        if file.path is None:
            if key[0] == "systems":
                yield key, "hypotheses must be local files. Download them, and give their paths."
        elif not (path := Path(file.path).expanduser()).is_file():
            if file.obtain is None:
                near = sorted(str(other) for other in path.parent.glob("*") if other.is_file())
                near = [name for name in near if Path(name) not in taken]
                cure = suggest(path, near) if near else f"Paths start from {Path.cwd()}."
                yield key, f"there is no file {path}. {cure}"
            elif pair in needed_pairs:
                yield key, f"there is no file {path}. {file.obtain}"
    for folder in mirrors(study):
        if not folder.is_dir():
            origin = "" if folder == Path(study.mirror or "") else f" (from {MIRROR_VARIABLE})"
            yield ("mirror",), f"there is no folder {folder}{origin}. Correct it or remove it."


def mirrors(study: Study) -> list[Path]:
    named = (study.mirror, os.environ.get(MIRROR_VARIABLE))
    return [Path(folder).expanduser() for folder in named if folder]


def check_files(study: Study, files: Sequence[Path], needed_pairs: Sequence[str] = ()) -> None:
    """Refuse missing files. A file with `obtain` is required only if its pair is needed."""
    if problems := list(_missing(study, needed_pairs)):
        _refuse(problems, files)


def validate(values: dict[str, Any], files: Sequence[Path] = ()) -> Study:
    """Check `values` against the schema. Error messages cite lines of the study's `files`."""
    problems = []
    try:
        study = Study.model_validate(values)
    except ValidationError as invalid:
        for key, problem in map(explain, invalid.errors()):
            problems.append((tuple(part for part in key if part not in NOT_KEYS), problem))
    _refuse(problems, files)
    return study


def check_syntax(file: Path) -> None:
    _parse(file)


def load(file: Path, overrides: Sequence[str] = ()) -> Study:
    """`overrides` are the `KEY=VALUE`s of Snakemake's `--config`."""
    values = _parse(file)[0]
    if overrides:
        from snakemake.cli import parse_config
        from snakemake.utils import update_config

        try:
            update_config(values, parse_config(overrides))
        except ValueError as error:
            raise UserError(f"--config: {error}") from None
    return validate(values, [file])
