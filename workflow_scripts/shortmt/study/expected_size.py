"""Finds prepared text that is not to be trained on: of the wrong size, or holding the test set."""

from shortmt.files import read_json
from shortmt.study.layout import Layout
from shortmt.study.schema import Study

# WMT17 Zh→En sets the bounds. Against the paper's 20.6M pairs, the strictest usual cleaning leaves
# 14% fewer. No cleaning leaves 22% more, and a corpus without CWMT has at least 22% fewer.
TOLERANCE = 0.15
# Short texts such as "Cancel" recur by nature. Beyond this share, scores would measure recall.
MOST_OVERLAP = 0.5


def overlap_fault(study: Study, layout: Layout, pair: str) -> str | None:
    prepared = layout.data(pair).prepared
    if study.pairs[pair].disjoint is not None or not prepared.is_file():
        return None
    found = read_json(prepared)
    for split, shared in found["overlaps"].items():
        if shared["train"] > MOST_OVERLAP * (total := found["segments"][split]):
            return (
                f"{pair}: {shared['train']:,} of the {total:,} {split} segments have a source that "
                f"is also in train, so no training of {pair} starts. Check the files. Then give "
                "the pair `disjoint: true` to drop those from train, or `false` to keep them."
            )
    return None


def text_fault(study: Study, layout: Layout, pair: str) -> str | None:
    """Say why the pair's prepared text is not to be trained on, or return None."""
    return size_fault(study, layout, pair) or overlap_fault(study, layout, pair)


def size_fault(study: Study, layout: Layout, pair: str) -> str | None:
    expected, prepared = study.pairs[pair].expected_pairs, layout.data(pair).prepared
    if expected is None or not prepared.is_file():
        return None
    found = read_json(prepared)["segments"]["train"]
    if abs(found - expected) <= TOLERANCE * expected:
        return None
    cure = (
        "Check for a source that is listed twice, or drop repeated pairs with `clean`"
        if found > expected
        else f"Check that no source is missing or cut short, and see what {prepared} has dropped"
    )
    return (
        f"{pair} has {found:,} training pairs, but its `expected_pairs` is {expected:,}. That is "
        f"over {TOLERANCE:.0%} apart, so no training of {pair} starts. {cure}. If the text is "
        f"right, write `expected_pairs: {found}` or remove the key, which reruns nothing."
    )
