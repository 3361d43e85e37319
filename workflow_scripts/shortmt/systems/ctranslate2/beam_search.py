"""Beam search with CTranslate2, configured to give the same hypotheses as fairseq.

On the CPU, torch is not imported.
"""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Any

import ctranslate2

from shortmt import gpus, usage
from shortmt.files import read_json
from shortmt.installation import NO_CUBLAS, load_cublas
from shortmt.progress import SearchProgress, warn
from shortmt.systems.batching import in_batches
from shortmt.systems.candidates import Candidate, Pools, Text, with_probabilities
from shortmt.systems.model_files import INT8
from shortmt.systems.vocabulary import Side

END = "</s>"
ISA_VARIABLE = "CT2_FORCE_CPU_ISA"
BATCH_HYPOTHESES = {"cpu": 192, "cuda": 8192}  # A GPU gets fewer if its memory is too small.
PADDING_STEP = 4  # Each step of a search reads all the weights, so lengths must share batches.
# Cores do more with a batch each than with a share of one. But a small input has few batches.
MOST_WORKERS = 8
# When the last step finishes more hypotheses than there is room for, fairseq keeps the earlier
# ones, and CTranslate2 those that rank best. Ranked at the lowest alpha that a study can have, it
# drops only hypotheses that no alpha would choose.
LOWEST_ALPHA = -10


def gpu_problem() -> str | None:
    """Return why CTranslate2 cannot use a GPU that torch can, with advice; or None if it can."""
    if not ctranslate2.get_cuda_device_count():
        return "This build of CTranslate2 finds no GPU. Set `decoding.engine` to torch."
    if not load_cublas():
        return NO_CUBLAS
    return None


def device() -> str | None:
    """Return `cpu` or `cuda`, or None if torch can use the GPU but CTranslate2 cannot.

    Raises an error if torch cannot use the GPU either. An install without torch uses the CPU.
    """
    if not (gpus.expected() or ctranslate2.get_cuda_device_count()) or not find_spec("torch"):
        return "cpu"
    from shortmt import devices

    if devices.take() == "cpu":
        return "cpu"
    if problem := gpu_problem():
        warn(f"{problem} Until then, decoding uses torch, which is slower.")
    return None if problem else "cuda"


def has_int8() -> bool:
    return "int8" in ctranslate2.get_supported_compute_types("cpu")


def symbols_in(folder: Path, side: Side) -> list[str]:
    """One side's vocabulary in a converted model."""
    (file,) = (*folder.glob("shared_vocabulary.json"), *folder.glob(f"{side}_vocabulary.json"))
    return list(read_json(file))


class CTranslate2Engine:
    """It searches and scores as an `Engine` does."""

    library = "CTranslate2"

    def __init__(
        self, folder: Path, about: dict[str, Any], device: str, threads: int = 1, int8: bool = False
    ) -> None:
        """`about` is what the conversion gave: the `banned` symbols, the model's `positions`, and
        perhaps a `start` that is forced on every output, such as a target-language token.
        """
        self._start, self.positions = list(about.get("start", ())), about["positions"]
        self._device, self._tokens, self._banned = device, 0, frozenset(about["banned"])
        self.precision = "int8" if int8 else "float32"
        self._widest = len(symbols_in(folder, "target")) - 1  # fairseq narrows a wider beam to it.
        if device == "cuda":
            from shortmt import devices

            self._free_before = devices.free_memory()
            weights = (folder / "model.bin").stat().st_size
            self._tokens = usage.decoding_tokens(devices.memory(), weights)
        each = math.ceil(threads / MOST_WORKERS) if device == "cpu" else threads
        self._workers, self._batch = threads // each, BATCH_HYPOTHESES[device]
        self._model = ctranslate2.Translator(
            str(folder / INT8 if int8 else folder),
            device,
            compute_type=self.precision,
            inter_threads=self._workers,
            intra_threads=each,
        )
        if device == "cpu" and ISA_VARIABLE not in os.environ:
            self._prefer_avx512()

    def _prefer_avx512(self) -> None:
        """CTranslate2 stops at AVX2 unless a variable asks for more when its first kernel runs.

        No child process may inherit that, since it may run on another processor.
        """
        os.environ[ISA_VARIABLE] = "AVX512"
        try:
            with suppress(ValueError):  # The processor or the build lacks it.
                self._model.score_batch([[END]], [[]])
        finally:
            os.environ.pop(ISA_VARIABLE, None)

    def note_usage(self) -> None:
        taken = None
        if self._device == "cuda":
            from shortmt import devices

            # CTranslate2 caches the memory that it allocates, so its current use is its peak.
            taken = max(0, self._free_before - devices.free_memory()) // usage.MEGABYTE
        usage.note("ctranslate2", self._device, taken)

    def _at_once(self, tokens: int, copies: int) -> int:
        """Return how many segments of length `tokens` fit in a batch, with `copies` of each."""
        fit = self._tokens // (tokens + 1) if self._tokens else self._batch
        return max(1, min(self._batch, fit) // copies)

    def _padded(self, length: int) -> int:
        """The length to which an input is padded in int8, whatever else is in its batch.

        Padding moves the last bits of a sum, which int8's rounding would magnify until an output
        depended on its neighbours.
        """
        return int(min(length + -length % PADDING_STEP, max(length, self.positions - 2)))

    def _batches(
        self, inputs: Sequence[Text], limits: Sequence[int], beam: int
    ) -> Iterator[list[int]]:
        """Yield the indices of the inputs that are not blank, in batches that end at like times.

        An output's length follows its limit, which leaves out any prefix of its input.
        """
        lengths, alike = list(map(len, inputs)), defaultdict[int, list[int]](list)
        for _, length, index in sorted(zip(limits, lengths, count())):
            if length:
                alike[self._padded(length) if self.precision == "int8" else 0].append(index)
        for indices in alike.values():
            yield from in_batches(indices, lengths, partial(self._at_once, copies=beam))

    def score(self, inputs: Sequence[Text], outputs: Sequence[Text]) -> list[list[float]]:
        """The natural-log probability of each subword of each output, and of its end."""
        longest = max(map(len, [*inputs, *outputs]), default=0)
        results = self._model.score_batch(
            list(map(list, inputs)),
            [[*self._start, *text] for text in outputs],
            max_batch_size=self._at_once(longest, copies=4),
            max_input_length=0,
        )
        return [result.log_probs[len(self._start) :] for result in results]

    def _rescored(self, text: Text, some: Sequence[Candidate]) -> list[Candidate]:
        totals = map(sum, self.score([text] * len(some), [one.subwords for one in some]))
        return [replace(one, end_log_prob=total) for one, total in zip(some, totals, strict=True)]

    def _candidate(self, tokens: list[str], score: float) -> Candidate:
        total, ended = score * len(tokens) ** LOWEST_ALPHA, tokens[-1] == END
        return Candidate(tokens[len(self._start) : len(tokens) - ended], [], total, not ended)

    def _run(
        self, inputs: Sequence[Text], limit: int, beam: int, bans: bool, patience: int = 1
    ) -> Pools:
        fed = list(map(list, inputs))
        if fed and self.precision == "int8":
            longest = max(fed, key=len)
            if lacking := self._padded(len(longest)) - len(longest):
                # CTranslate2 pads only to the longest input, so a spare one has the full length.
                fed.append(longest + longest[-1:] * lacking)
        results = self._model.translate_batch(
            fed,
            [self._start] * len(fed) if self._start else None,
            beam_size=beam,
            patience=patience,
            num_hypotheses=beam * patience,
            length_penalty=LOWEST_ALPHA,
            max_input_length=0,
            min_decoding_length=bans + len(self._start),
            max_decoding_length=limit + len(self._start),
            suppress_sequences=[[symbol] for symbol in self._banned] if bans else None,
            return_scores=True,
            return_end_token=True,
        )[: len(inputs)]
        return [list(map(self._candidate, one.hypotheses, one.scores)) for one in results]

    def _to_the_limit(self, text: Text, limit: int, beam: int) -> list[Candidate]:
        """Decode an input that reaches its length limit, and return the n-best list fairseq would.

        At the limit, fairseq forces the end-of-sentence token and counts its probability, but
        CTranslate2 just stops. So ask for twice as many hypotheses, to keep all the unfinished
        ones, and rescore them with that token.
        """
        (found,) = self._run([text], limit, beam, bans=True, patience=2 if beam > 1 else 1)
        found = self._rescored(text, found)
        return sorted(found, key=lambda one: (len(one.subwords), -(one.end_log_prob or 0)))[:beam]

    def _search_batch(self, inputs: Sequence[Text], limits: Sequence[int], beam: int) -> Pools:
        """CTranslate2 shares a banned symbol's probability out among the rest, and fairseq does
        not. So search without bans, and again with them only where a banned symbol, or
        the empty output, came up.
        """

        def ends_early(row: int) -> bool:
            return all(len(one.subwords) < limits[row] - 1 for one in found[row])

        # A search that ends before its own limit is the same under any higher one.
        highest, hindered = max(limits), []
        found = self._run(inputs, highest, beam, bans=False)
        for row, some in enumerate(found):
            if all(one.subwords and self._banned.isdisjoint(one.subwords) for one in some):
                found[row] = [replace(one, is_unhindered=True) for one in some]
            elif ends_early(row):  # The search to the limit has the bans anyway.
                hindered.append(row)
        again = self._run([inputs[row] for row in hindered], highest, beam, bans=True)
        for row, some in zip(hindered, again, strict=True):
            found[row] = self._rescored(inputs[row], some)
        for row, (text, limit) in enumerate(zip(inputs, limits, strict=True)):
            if not ends_early(row):
                found[row] = self._to_the_limit(text, limit, beam)
        return found

    def search(self, inputs: Sequence[Text], limits: Sequence[int], beam: int) -> Pools:
        """Like `Engine.search`, but with only each total log probability, in `end_log_prob`."""
        found = [[Candidate([], [], None)] for _ in inputs]  # A blank stays a blank.
        progress, beam = SearchProgress(inputs), min(beam, self._widest)

        def search(batch: list[int]) -> Pools:
            own = [inputs[index] for index in batch], [limits[index] for index in batch]
            return self._search_batch(*own, beam)

        # With the longest first, no worker is left alone with one at the end.
        batches = list(self._batches(inputs, limits, beam))[::-1]
        pool = ThreadPoolExecutor(self._workers)
        try:
            for batch, lists in zip(batches, pool.map(search, batches), strict=True):
                for index, some in zip(batch, lists, strict=True):
                    found[index] = some
                progress.translated(batch)
        finally:
            pool.shutdown(cancel_futures=True)
        return found

    def with_probabilities(
        self, inputs: Sequence[Text], chosen: Sequence[Candidate]
    ) -> list[Candidate]:
        """The candidates, each with the probability of every subword."""
        return with_probabilities(self.score, inputs, chosen)
