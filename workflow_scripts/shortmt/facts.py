"""Facts that a job learns only at run time, such as which decoding engine it used."""

from collections.abc import Iterator
from contextlib import contextmanager

_collecting: list[dict[str, str]] = []


def note(**facts: str) -> None:
    """Add facts to the running job's receipt. Outside a job, do nothing."""
    for found in _collecting:
        found.update(facts)


@contextmanager
def collected() -> Iterator[dict[str, str]]:
    _collecting.append({})
    try:
        yield _collecting[-1]
    finally:
        _collecting.pop()


def warn(*warnings: str) -> None:
    """Add warnings to the running job's receipt, from where they reach the report."""
    for found in _collecting if warnings else ():
        known = found.get("warnings", "").splitlines()
        found["warnings"] = "\n".join(dict.fromkeys([*known, *warnings]))
