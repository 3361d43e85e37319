"""The study of both papers for another corpus. config.yaml is the one record of what they did."""

from collections.abc import Iterator
from typing import Any

import yaml

from shortmt.installation import WORKFLOW
from shortmt.study.load import validate
from shortmt.study.new_study.yaml_text import flow
from shortmt.text.languages import languages_of
from shortmt.training.fitting import Sections

GRID = {"name": "tuned", "grid": {"decoding.alpha": [0, 1]}}
SECTIONS = ("prepare", "model", "training", "decoding", "lstm", "sweep", "uncertainty")
# The papers do not state these. They are limits that keep a large corpus affordable.
LIMITS = ("memory", "phrase_based")
# What the papers state, and config.yaml leaves out because it is the default.
STATED_DEFAULTS = (("lstm", "optimizer"),)


class Papers:
    """The settings of Wan et al. (2022) for `pair`, or else for En→De, and of Shi et al. (2016)."""

    def __init__(self, pair: str) -> None:
        self.written = yaml.safe_load((WORKFLOW / "config.yaml").read_text("utf-8"))
        self.study = validate(self.written)
        alike = (one for one in self.study.part().pairs if languages_of(one) == languages_of(pair))
        self.pair = next(alike, "en-de")

    def sections(self) -> Sections:
        own = self.written["pairs"][self.pair]
        found = {name: self.written[name] | own.get(name, {}) for name in (*SECTIONS, *LIMITS)}
        del found["prepare"]["shards"]  # It depends on the size of the corpus.
        found["prepare"].pop("max_ratio", None)  # It is for WMT17, and not in the paper.
        return found

    def value(self, section: str, key: str) -> Any:
        pair = self.study.pair(self.pair)
        return getattr(pair if hasattr(pair, section) else self.study, section).model_dump()[key]

    def bucket_line(self) -> str:
        return f"buckets: {flow(self.written['buckets'])}"

    def system_lines(self, one_seed: bool) -> Iterator[str]:
        length, seeds = self.written["length"], flow(self.study.seeds)
        decoding = self.written["pairs"][length["pairs"][0]]["decoding"]
        yield "systems:"
        yield "  # Wan et al. (2022). Each is trained from scratch, once for each seed."
        yield from (f"  - {name}" for name in self.written["systems"])
        yield "  # Shi et al. (2016), here on the same corpus and with the same seeds."
        yield f"  - {flow({'name': 'lstm', 'architecture': 'lstm', 'decoding': decoding})}"
        yield "  # In neither paper: the baseline's model, with its alpha chosen on dev."
        yield f"  - {flow(GRID)}"
        yield f"seeds: [1]  # paper: {seeds}" if one_seed else f"seeds: {seeds}"
        yield f"analyses: {flow(list(dict.fromkeys(self.study.analyses + length['analyses'])))}"

    def remark(self, section: str, key: str, value: Any) -> str:
        """A comment with the papers' own value, if they state another."""
        if section in LIMITS:
            return "  # not in the papers: a cap on the cost" * key.startswith("max_")
        is_stated = key in self.sections().get(section, {}) or (section, key) in STATED_DEFAULTS
        if not is_stated or (stated := self.value(section, key)) == value:
            return ""
        return f"  # paper: {flow(stated)}" * (flow(stated) != flow(value))

    def under(self, sized: Sections) -> Sections:
        """The papers' sections with `sized` laid over them."""
        theirs = self.sections()
        return {name: theirs.get(name, {}) | sized.get(name, {}) for name in theirs | sized}
