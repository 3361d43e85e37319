"""Calls a Python function that takes a list of strings and returns their translations."""

import runpy
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import redirect_stdout
from functools import cached_property, reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from shortmt.files import checksum
from shortmt.systems.live.client import Client, Reply
from shortmt.systems.live.named_files import files_of
from shortmt.systems.spec import Spec

Function = Callable[[list[str]], Iterable[str]]
CONTRACT = "It must take a list of strings, and return a list with the translation of each."


class NamedFunction(Client):
    batch_size = 32
    takes_line_breaks = True

    def identity(self) -> object:
        return [[str(file.resolve()), checksum(file)] for file in files_of(self.spec)]

    def _load(self) -> Any:
        module, _, name = self.spec.target.rpartition(":")
        is_file = module.endswith(".py")
        path = Path(module).expanduser()
        # As under `python FILE` or `python -m`, the module can import its neighbours.
        if (folder := str(path.resolve().parent if is_file else Path.cwd())) not in sys.path:
            sys.path.insert(0, folder)
        if not is_file:
            return reduce(getattr, name.split("."), import_module(module))
        first, *rest = name.split(".")
        if first not in (names := runpy.run_path(str(path), run_name=path.stem)):
            raise AttributeError(f"{module} has no '{first}'")
        return reduce(getattr, rest, names[first])

    @cached_property
    def function(self) -> Function:
        try:
            found: Function = self._load()
        except (Exception, SystemExit) as error:  # The user's code can raise anything.
            problem = f"cannot be loaded: {self.quote(repr(error))}. Check the name and the module."
            raise self.error(problem) from error
        return found

    def call(self, texts: Sequence[str]) -> Iterator[Reply]:
        with redirect_stdout(sys.stderr):  # Standard output may be where translations go.
            function = self.function
            try:
                found: object = function(list(texts))
                is_list = isinstance(found, Iterable) and not isinstance(found, str | Mapping | Set)
                outputs = list(found) if is_list else None  # type: ignore[call-overload]
            except Exception as error:
                raise self.error(f"raised {self.quote(repr(error))}. {CONTRACT}") from error
        if outputs is None:
            raise self.error(f"returned {self.quote(repr(found))}. {CONTRACT}")
        yield self.paired(texts, outputs)


def spec_of(function: Function) -> str:
    named = function if hasattr(function, "__qualname__") else type(function)
    name = named.__qualname__.replace("<", "").replace(">", "")
    return f"python:{getattr(named, '__module__', None) or 'builtins'}:{name}"


class GivenFunction(NamedFunction):
    def __init__(self, function: Function, spec: Spec, pair: str, threads: int) -> None:
        super().__init__(spec, pair, threads)
        self.function = function
        # Two closures or methods of one name may hold different models.
        self.is_identifiable = spec.revision is not None
