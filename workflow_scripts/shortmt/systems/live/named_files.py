"""Finds the user's files that a SPEC names, so that an edit to one is noticed. Nothing is run."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path

from shortmt.systems.spec import Spec

# After these words comes a file that the command writes, which differs after every run.
BEFORE_AN_OUTPUT = re.compile(r"\d?&?>+[|&]?|tee|-a|--?([\w-]+-)?(log|output|cache)[\w-]*")


def module_file(name: str) -> Path | None:
    """The file of a module, given by its path or its name. The working folder is searched first."""
    if name.endswith(".py"):
        return path if (path := Path(name).expanduser()).is_file() else None
    folders, origin = [str(Path.cwd()), *sys.path], None
    for part in name.split("."):
        if not part or not (found := PathFinder.find_spec(part, folders)):
            return None
        folders, origin = list(found.submodule_search_locations or []), found.origin
    return Path(origin) if origin else None


def _files_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("[!.]*") if file.is_file())


def _script_on_path(word: str) -> Path | None:
    """A compiled program is passed over, or a study would be stale on every other machine."""
    if (found := shutil.which(word)) and os.access(found, os.R_OK):
        with Path(found).open("rb") as program:
            return Path(found) if program.read(2) == b"#!" else None
    return None


def _words(command: str) -> list[str]:
    lexer = shlex.shlex(os.path.expandvars(command), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:  # The shell will name the quotation mark that is not closed.
        return []


def _command_files(command: str) -> Iterator[Path | None]:
    folder, words = Path(), _words(command)
    for before, word in zip([";", *words], words, strict=False):
        if assigned := re.fullmatch(r"([\w-]+)=(.*)", word):
            before, word = assigned.groups()
        path = folder / os.path.expanduser(word)  # noqa: PTH111 (Path's raises for `~nobody`.)
        if before == "cd":
            folder = path
        elif BEFORE_AN_OUTPUT.fullmatch(before) or word.endswith(".log"):
            continue
        elif os.path.isfile(path):  # noqa: PTH113 (Path's raises for a long word.)
            yield path
        elif os.path.isdir(path):  # noqa: PTH112
            yield from _files_in(path) if re.search(r"model|^-m$", before + word) else ()
        elif before == "-m":
            yield module_file(f"{word}.__main__") or module_file(word)
        elif before in (";", "|", "&&", "("):
            yield _script_on_path(word)


def files_of(spec: Spec) -> list[Path]:
    found: list[Path | None] = []
    if spec.kind == "command":
        found += _command_files(spec.target)
    elif spec.kind == "python":
        found.append(module_file(spec.target.rpartition(":")[0]))
    elif spec.folder:  # Its manifest lies at the top, and has the checksums of the rest.
        found += spec.folder.glob("*.json")
    elif spec.kind == "hf":
        found += _files_in(Path(spec.target).expanduser())
    return [file for file in dict.fromkeys(found) if file and os.access(file, os.R_OK)]
