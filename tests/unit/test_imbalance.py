"""`hold_out.keep_short`, which makes short training pairs rare."""

from helpers import Workspace, write
from shortmt.files import read_json, read_lines


def collected(folder, **keys):
    sources = [f"Button {n}" if n % 2 else f"Press button {n} now." for n in range(1200)]
    text = {"source": write(folder / "en", sources), "target": write(folder / "de", sources)}
    pair = {"corpus": text, "hold_out": {"dev": 100, "test": 100, **keys}}
    space = Workspace(folder, {"name": "s", "pairs": {"en-de": pair}})
    assert space.stage("fetch", pair="en-de") == space.stage("collect", pair="en-de") == 0
    data = space.layout.data("en-de")
    splits = {split: read_lines(data.raw(split, "src")) for split in ("train", "dev", "test")}
    return splits, read_json(data.collected)["dropped"]


def test_only_short_training_pairs_are_dropped(tmp_path):
    whole, _ = collected(tmp_path / "whole")
    # The long sources have five tokens, with their full stop.
    few, dropped = collected(tmp_path / "few", keep_short=0.2, short_words=4)
    assert (few["dev"], few["test"]) == (whole["dev"], whole["test"])
    gone = set(whole["train"]) - set(few["train"])
    assert all(text.startswith("Button") for text in gone) and dropped == {"short": len(gone)}
    assert 370 < len(gone) < 430  # 400 of 500 are expected, with a standard deviation of 9.
