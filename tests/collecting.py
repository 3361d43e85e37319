"""Runs `fetch` and `collect` on a pair's keys."""

from typing import NamedTuple

from helpers import Workspace
from shortmt.files import read_json, read_lines
from shortmt.formats.prepared import DataFiles, read_contexts


class Collected(NamedTuple):
    space: Workspace
    data: DataFiles

    def sources(self, split):
        return read_lines(self.data.raw(split, "src"))

    def pairs(self, split):
        return list(zip(self.sources(split), read_lines(self.data.raw(split, "tgt")), strict=True))

    def contexts(self, split):
        return read_contexts(self.data, split)

    @property
    def dropped(self):
        return read_json(self.data.collected)["dropped"]


def attempt(folder, keys, pair="en-de", mirror=None):
    """The exit status, and what was collected."""
    space = Workspace(folder, {"name": "s", "pairs": {pair: keys}})
    options = ["--mirror", str(mirror)] if mirror else []
    status = space.stage("fetch", *options, pair=pair) or space.stage("collect", pair=pair)
    return status, Collected(space, space.layout.data(pair))


def collected(folder, keys, pair="en-de", mirror=None):
    status, found = attempt(folder, keys, pair, mirror)
    assert status == 0
    return found
