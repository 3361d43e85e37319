"""COMET and CometKiwi (Rei et al. 2022). Their own package scores what is not in the cache."""

import re
import shlex
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import isfinite
from pathlib import Path
from statistics import fmean

from shortmt.disk_cache import DiskCache
from shortmt.errors import UserError
from shortmt.files import checksum
from shortmt.metrics.base import Batch, SegmentMetric
from shortmt.metrics.comet_process import PACKAGES, CometError, CometProcess, comet_process
from shortmt.metrics.flags import runaway
from shortmt.metrics.known_languages import XLM_R, unknown_to
from shortmt.metrics.options import MetricOptions
from shortmt.progress import Progress, log, warn_once

Segment = tuple[str, ...]
"""A source, its output and, for a model that reads one, a reference."""

HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+(?<!\.ckpt)")
SCORE = struct.Struct("<d")
CACHE_FORMAT = 2
# InfoXLM is XLM-R, trained further. An encoder that was adapted to more languages is not matched.
XLM_R_SETTING = re.compile(
    rb"^pretrained_model: *((FacebookAI/|facebook/)?xlm-roberta|microsoft/infoxlm)-\w+\s*$", re.M
)


def local_files(name: str) -> list[Path]:
    """The checkpoint at the path `name` and its settings, or nothing for a name on the Hub."""
    path = Path(name).expanduser().absolute()  # Not resolved: the Hub's cache is made of links.
    if HUB_NAME.fullmatch(name) and not path.exists():
        return []
    return _with_settings(path / "checkpoints" / "model.ckpt" if path.is_dir() else path)


def is_of_xlm_r(name: str) -> bool:
    """Whether the checkpoint's encoder is known to be XLM-R, as in all that Unbabel publishes."""
    if files := local_files(name):
        return files[1].is_file() and bool(XLM_R_SETTING.search(files[1].read_bytes()))
    return name.lower().startswith("unbabel/")


def _with_settings(checkpoint: Path) -> list[Path]:
    return [checkpoint, checkpoint.parent.parent / "hparams.yaml"]


def _download(name: str, process: CometProcess) -> list[Path]:
    try:
        return _with_settings(Path(process.ask("download", name)))
    except CometError as error:
        log_in = f"{shlex.quote(str(Path(process.python).with_name('hf')))} auth login"
        causes = {
            "GatedRepoError": f"its licence must be accepted first. Do that at "
            f"https://huggingface.co/{name}, and then set HF_TOKEN or run: {log_in}",
            "RepositoryNotFoundError": "there is no such path, and the Hugging Face Hub shows no "
            f"such model. Check the name. For a private model, set HF_TOKEN or run: {log_in}",
            "EntryNotFoundError": "it lacks hparams.yaml or checkpoints/model.ckpt. Name a "
            "model that was made for COMET, such as Unbabel/wmt22-comet-da.",
        }
        otherwise = (
            f"it could not be downloaded ({error}). Run once where the Hugging Face Hub can be "
            "reached, or give the path of a copy."
        )
        cause = causes.get(error.kind, otherwise)
        raise UserError(f"The COMET model {name} cannot be used: {cause}") from error


@contextmanager
def _explained(failure: str, cure: str) -> Iterator[None]:
    try:
        yield
    except CometError as error:
        raise UserError(f"{failure} ({error}). {cure}") from error


class CometModel:
    """The checkpoint `name` for the metric `metric`. It is loaded only if a score is not cached."""

    def __init__(self, metric: str, name: str, with_reference: bool, process: CometProcess) -> None:
        self.metric, self.name, self.process = metric, name, process
        self._with_reference, self._loaded = with_reference, False
        self._files = local_files(name) or _download(name, process)
        if file := next((file for file in self._files if not file.is_file()), None):
            raise UserError(
                f"The COMET model {name} cannot be used: {file} is missing. Give a name on the "
                "Hugging Face Hub, or a folder with hparams.yaml and checkpoints/model.ckpt."
            )
        self._stamps = self._stamps_now()
        self.sha256, settings = map(checksum, self._files)
        self._cache = DiskCache(metric, CACHE_FORMAT, process.release, self.sha256, settings)

    def _stamps_now(self) -> list[tuple[int, int]]:
        stats = (file.stat() for file in self._files if file.exists())
        return [(stat.st_mtime_ns, stat.st_size) for stat in stats]

    @property
    def unchanged(self) -> bool:
        """Whether the files are still those that the cache was chosen for."""
        return self._stamps == self._stamps_now()

    def _start(self) -> int:
        """Import COMET, and return how many segments to send it at once."""
        pip = f"{shlex.quote(self.process.python)} -m pip install {PACKAGES}"
        with _explained("COMET cannot be imported", f"To mend its environment, run: {pip}"):
            return int(self.process.ask("start"))

    def fetch_tokenizer(self) -> None:
        """Download what loading takes from the encoder's repository, but load no weights."""
        self._start()
        cure = "Run this where the Hugging Face Hub can be reached."
        with _explained(f"The tokeniser of {self.name} could not be fetched", cure):
            self.process.ask("fetch_tokenizer", str(self._files[1]))

    def _load(self) -> None:
        log.info("Loading %s", self.name)
        with _explained(
            f"COMET cannot load {self.name}",
            "Check that the checkpoint is whole. Its encoder's tokeniser must be in the Hugging "
            "Face cache, or the Hub within reach.",
        ):
            found = self.process.ask("load", self.metric, str(self._files[0]))
        if missing := found["missing"]:
            raise UserError(
                f"{self.name} lacks {len(missing)} of its model's weights, such as {missing[0]}, "
                "so its scores would be random. Use a complete checkpoint."
            )
        if self._with_reference and not found["reads_reference"]:
            raise UserError(f"{self.name} reads no reference. Use it for `cometkiwi`, not `comet`.")
        if not self._with_reference and found["needs_reference"]:
            raise UserError(f"{self.name} needs a reference. Use it for `comet`, not `cometkiwi`.")
        self._loaded = True

    def _runaways(self, segments: list[Segment]) -> set[Segment]:
        """The segments that are too long since their output runs away. Other such are refused."""
        too_long = {segments[index] for index in self.process.ask("cut", self.metric, segments)}
        if sources := [source for source, output, *_ in too_long if not runaway(source, output)]:
            raise UserError(
                f"{self.name} would read only the start of the segment whose source begins "
                f"{min(sources)[:60]!r}. Split it into sentences, or leave out `{self.metric}`."
            )
        return too_long

    def _predict(self, segments: list[Segment]) -> dict[Segment, float]:
        with _explained(
            f"COMET failed while scoring with {self.name}",
            "If the GPU is too small, set CUDA_VISIBLE_DEVICES= to use the CPU. The scores so far "
            "are cached.",
        ):
            scores = self.process.ask("predict", self.metric, segments)
        if not all(map(isfinite, scores)):
            raise UserError(
                f"{self.name} gives scores that are not numbers. Use another checkpoint."
            )
        return dict(zip(segments, scores, strict=True))

    def scores(self, segments: Iterable[Segment]) -> dict[Segment, float]:
        """COMET's score for each distinct segment."""
        distinct = dict.fromkeys(segments)
        known = self._cache.get(distinct)
        # Segments of like length need little padding. With the longest first, a lack of memory
        # shows at once.
        new = sorted((s for s in distinct if s not in known), key=lambda s: -sum(map(len, s)))
        if new:
            at_once = self._start()
            if not self._loaded:
                self._load()
            runaways = self._runaways(new)
            progress = Progress(f"segments scored by {self.metric}", len(new))
            for start in range(0, len(new), at_once):
                scored = {
                    one: SCORE.pack(min(score, 0) if one in runaways else score)
                    for one, score in self._predict(new[start : start + at_once]).items()
                }
                self._cache.put(scored)
                known |= scored
                progress.advance(len(scored))
        return {segment: SCORE.unpack(score)[0] for segment, score in known.items()}


# The model that each metric last used. COMET's process holds one for each metric, too.
_models: dict[str, CometModel] = {}


class Comet(SegmentMetric):
    """Scores an output from its source and a reference. Several references give their mean."""

    better = "higher"
    runs_a_model = True
    version = 2

    def model_name(self, scoring: MetricOptions) -> str:
        return scoring.comet_model

    def local_files(self, scoring: MetricOptions) -> list[Path]:
        return local_files(self.model_name(scoring))

    def require_languages(self, scoring: MetricOptions, codes: Sequence[str]) -> None:
        name = self.model_name(scoring)
        if is_of_xlm_r(name) and (unknown := unknown_to(XLM_R, codes)):
            raise UserError(
                f"{name} does not know {', '.join(unknown)}, so its scores would mean nothing. "
                f"Leave out `{self.name}` or such languages, or name a checkpoint that was made "
                f"for them with --{self.name}-model, which is `scoring.{self.name}_model` in a "
                "study."
            )

    def fetch(self, scoring: MetricOptions) -> None:
        """Check the installation, and download all that scoring needs."""
        self._model(scoring).fetch_tokenizer()

    def _model(self, scoring: MetricOptions) -> CometModel:
        process, name, model = comet_process(), self.model_name(scoring), _models.get(self.name)
        if not (model and model.name == name and model.process is process and model.unchanged):
            model = _models[self.name] = CometModel(self.name, name, self.needs_reference, process)
        return model

    def signature(self, scoring: MetricOptions) -> str:
        name, model = self.model_name(scoring), _models.get(self.name)
        parts = [f"model:{name}"]
        # A study's tables are made by another job than its scores, perhaps without COMET.
        if model and model.name == name:
            parts += [f"sha256:{model.sha256[:12]}", f"unbabel-comet:{model.process.release}"]
        references = ["refs:mean"] if self.needs_reference else []
        return "|".join([*parts, "precision:fp32", *references, "empty:0"])

    def _segments(self, source: str, output: str, references: Sequence[str]) -> list[Segment]:
        pair = (source.strip(), output.strip())  # As `comet-score` reads its files.
        if not self.needs_reference:
            return [pair]
        return [(*pair, reference.strip()) for reference in references]

    def score(self, batch: Batch) -> list[float]:
        lines = zip(batch.sources, batch.outputs, batch.references, strict=True)
        segments = [self._segments(*line) for line in lines]
        known = self._model(batch.scoring).scores(one for own in segments for one in own)
        scores = [fmean(known[one] for one in own) for own in segments]
        for index, ((source, output, *_), *_) in enumerate(segments):
            # COMET can prefer an empty output to a real one. Older models' scales go below 0.
            if source and not output and scores[index] > 0:
                scores[index] = 0
                warn_once(
                    f"`{self.name}` gives an empty output 0, so its mean is lower than the one "
                    "that comet-score prints."
                )
        return scores


class CometKiwi(Comet):
    """Scores an output from its source alone."""

    needs_reference = False

    def model_name(self, scoring: MetricOptions) -> str:
        return scoring.cometkiwi_model
