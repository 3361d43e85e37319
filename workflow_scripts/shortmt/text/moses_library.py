"""sacremoses, imported without compiling the patterns that a language never uses.

Its tokeniser has dozens that list every letter, and they take a fifth of a second in all.
"""

import re
import sys
from functools import cached_property
from typing import Any

_compile = re.compile


class _CompiledLater:
    def __init__(self, pattern: str) -> None:
        self.pattern = pattern

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return _compile(self.pattern)

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, found := getattr(self._compiled, name))
        return found


def _compile_or_wait(pattern: Any, flags: int = 0) -> Any:
    is_theirs = sys._getframe(1).f_globals.get("__name__") == "sacremoses.tokenize"
    is_slow = is_theirs and not flags and len(pattern) > 200
    return _CompiledLater(pattern) if is_slow else _compile(pattern, flags)


re.compile = _compile_or_wait
try:
    from sacremoses import MosesDetokenizer, MosesTokenizer, MosesTruecaser
    from sacremoses.corpus import NonbreakingPrefixes
finally:
    re.compile = _compile

__all__ = ["MosesDetokenizer", "MosesTokenizer", "MosesTruecaser", "NonbreakingPrefixes"]
