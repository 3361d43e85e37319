"""Words that agree with a number, for messages and reports."""


def plural(count: float, one: str, many: str = "") -> str:
    """`1 line`, `2,000 lines`. `many` is for a plural that is not made with an s."""
    return f"{count:,} {inflected(count, one, many)}"


def inflected(count: float, one: str, many: str = "") -> str:
    """The word alone, in the form that agrees with `count`."""
    return one if count == 1 else many or f"{one}s"
