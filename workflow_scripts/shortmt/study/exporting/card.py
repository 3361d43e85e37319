"""The model card of an exported folder: what the system is, how it scored, and whose it is."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from shortmt.files import read_lines
from shortmt.formats.corpora.readers import reader_of
from shortmt.study.exporting.copying import hub_name
from shortmt.study.jobs import TranslateJob
from shortmt.study.place import Place
from shortmt.study.receipts import Receipts
from shortmt.study.schema.study import Study
from shortmt.study.tables.grid_choice import chosen_points
from shortmt.study.tables.provenance import precisions
from shortmt.systems.exported import Manifest
from shortmt.systems.settings import HuggingFace
from shortmt.text.buckets import ALL
from shortmt.text.languages import languages_of
from shortmt.text.sentences import sentence_ends
from shortmt.tsv import read_table
from shortmt.versions import __version__

SCORES = {"ter": "TER", "chrf": "chrF", "bleu": "BLEU"}


def _code(text: object) -> str:
    """Text that Markdown shows as it is, on one line."""
    line = " ".join(str(text).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence}{line}{fence}" if fence == "`" else f"{fence} {line} {fence}"


def _file_names(value: object) -> str:
    """A key's value, with only the last part of each path."""
    return re.sub(r'"[^"]*/(?=[^"/]+")', '"', json.dumps(value, ensure_ascii=False)).strip('"')


@dataclass
class Card:
    study: Study
    place: Place
    job: TranslateJob
    baseline: str
    manifest: Manifest
    tried: str
    """What the trial of the folder has shown. Empty if it was not compared with the study."""
    with_scores: bool
    """Whether the study's scores are known to be this folder's."""

    @property
    def _hub_model(self) -> str | None:
        model = (self.study.owner(self.job.system).pretrained or {}).get(self.job.pair)
        if isinstance(model, HuggingFace):
            return hub_name(model.huggingface)
        spec = self.job.spec
        return hub_name(spec.target) if spec and spec.kind == "hf" else None

    def _model(self) -> str:
        owner = self.study.owner(self.job.system)
        if name := self._hub_model:
            model = f"the Hugging Face model {_code(name)}"
            return f"{model}, fine-tuned" if owner.finetune else model
        if owner.pretrained:
            return "a pretrained fairseq Transformer"
        if spec := self.job.spec:
            shown = spec.spec if spec.kind != "python" else Path(spec.target).name
            return f"a call to {_code(shown)}"
        if owner.kind == "external":
            return f"the plug-in back end {_code(self.job.backend.name)}"
        kinds = {"transformer": "a Transformer", "lstm": "an LSTM"}
        kind = "a phrase-based model" if owner.phrase_based else kinds[owner.architecture]
        return f"{kind} that the study trained with seed {self.job.seed}"

    def _remedies(self) -> str:
        keys: dict[str, object] = {}
        for system in (self.study.owner(self.job.system), self.study.system(self.job.system)):
            own = {key for remedy in system.remedies for key in remedy.system_keys()}
            keys |= system.model_dump(mode="json", include=own & system.own_keys.keys())
        return ", ".join(_code(f"{key}: {_file_names(one)}") for key, one in keys.items()) or "none"

    def _notes(self) -> Iterator[str]:
        job = self.job
        yield from (note for one in job.every_remedy() for note in one.card_notes)
        if self.tried:
            yield self.tried
        file, language = self.place.data(job).raw("test", "src"), languages_of(job.pair).source
        sources = read_lines(file) if file.exists() else []
        if several := sum(any(sentence_ends(text, language)) for text in sources):
            yield (
                "The study decoded each segment whole. This folder translates by sentence where a "
                f"system needs that, so it can differ on the {several:,} of the {len(sources):,} "
                "test segments that have several sentences."
            )

    def _name_in_tables(self) -> str:
        """The chosen point of a grid is listed under the grid's name."""
        points = chosen_points(self.place.layout, self.job.pair)
        return {point: grid for grid, point in points.items()}.get(self.job.system, self.job.system)

    def _scores(self) -> Iterator[str]:
        if not self.place.layout.table("quality").exists():
            yield "The study had not been scored when this was exported."
            return
        if not self.with_scores:
            yield "None are given, because the study's were out of date, or not this folder's."
            return
        table, job = read_table(self.place.layout.table("quality")), self.job
        table = table[(table["pair"] == job.pair) & (table["segments"] > 0)]
        own_name = self._name_in_tables()
        if own_name not in set(table["system"]):
            yield "The study's tables have no scores for this system."
            return
        short, unit = self.study.buckets.labels[0], self.study.buckets.unit
        yield f"| split | texts | segments | system | {' | '.join(SCORES.values())} |"
        yield "|---" * (4 + len(SCORES)) + "|"
        for split in ("dev", "test"):
            for bucket, texts in ((short, "short"), (ALL, "all")):
                rows = table[(table["split"] == split) & (table["bucket"] == bucket)]
                for name in dict.fromkeys([own_name, self.baseline]):
                    own = rows[rows["system"] == name]
                    # A baseline that is not trained has one seed, whatever this system's is.
                    same = own[own["seed"] == job.seed] if len(own) > 1 else own
                    for _, row in same.iterrows():
                        scores = (f"{row[key]:.1f}".replace("nan", "") for key in SCORES)
                        cells = [split, texts, f"{row['segments']:,}", name, *scores]
                        yield f"| {' | '.join(cells)} |"
        yield ""
        yield (
            f"Short texts have up to {self.study.buckets.edges[0]} {unit}. Lower TER is better, "
            "and so are higher chrF and BLEU. The figures are those of one seed, and the study's "
            "report has their confidence intervals. Choices were made on dev, so cite test."
        )
        layout = self.place.layout
        if used := precisions(Receipts(layout).behind([self.place.run(job).hypotheses("test")])):
            yield ""
            yield f"For these scores the model ran in {' and '.join(used)}."

    def _licences(self) -> Iterator[str]:
        owner, pair = self.study.owner(self.job.system), self.study.pairs[self.job.pair]
        if name := self._hub_model:
            yield f"- The weights and the tokeniser come from {_code(name)}: see its own licence."
        elif owner.pretrained:
            yield "- The weights come from a fairseq checkpoint: see the licence that it came with."
        elif self.job.spec:
            yield "- The program or service that is called has its own terms."
        if owner.trains or owner.finetune:
            sources = (reader_of(one, self.job.pair).name() for one in (*pair.train, *pair.corpus))
            listed = ", ".join(map(_code, dict.fromkeys(sources)))
            yield f"- The model was trained on {listed}, whose terms may extend to it."
        if any(Path(name).match("data/*/train.*") for name in self.manifest.files):
            yield "- `data/` holds the training pairs themselves, as the translation memory."
        if self.job.local_files():
            yield "- Files of yours that the system reads are copied in, with all their text."
        if "semantic" in self.manifest.extras:
            yield "- `guard`'s encoder is from Sentence Transformers, under the Apache 2.0 licence."
        yield "- shortmt itself is under the MIT licence, and is not part of this folder."

    def lines(self) -> list[str]:
        job = self.job
        needs_trust = job.spec and job.spec.needs_trust
        flag, argument = (" --trust", ", trust=True") if needs_trust else ("", "")
        return [
            f"# {job.system}, {job.pair}",
            "",
            f"This folder translates {job.pair} as the system {_code(job.system)} of the study "
            f"{_code(self.study.name)} did. It is {self._model()}.",
            "",
            f"Remedies: {self._remedies()}.",
            "",
            "## Use",
            "",
            f"It needs shortmt {__version__} or later, which `{self.manifest.installation}` "
            "installs from a clone. Then, in this folder:",
            "",
            "```sh",
            f"shortmt translate --system .{flag} --input FILE --output FILE",
            "```",
            "",
            f"In Python, call `shortmt.load(folder{argument}).translate(strings)`.",
            *(line for note in self._notes() for line in ("", note)),
            "",
            "## Scores",
            "",
            *self._scores(),
            "",
            "## Licences",
            "",
            "These are hints. Check them before you pass the folder on.",
            "",
            *self._licences(),
        ]
