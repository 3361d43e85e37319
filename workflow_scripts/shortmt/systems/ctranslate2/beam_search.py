"""Beam search with CTranslate2, configured to give the same hypotheses as fairseq.

On the CPU, torch is not imported.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import ctranslate2

from shortmt import gpus, usage
from shortmt.files import read_json
from shortmt.installation import NO_CUBLAS, load_cublas
from shortmt.progress import SearchProgress, warn
from shortmt.systems.candidates import Candidate, Pools, Text, best, by_limit, with_probabilities
from shortmt.systems.vocabulary import Side

END = "</s>"
BATCH_HYPOTHESES = {"cpu": 256, "cuda": 8192}  # A GPU gets fewer if its memory is too small.
WIDEST_ON_CPU = 1.3  # The ratio of the highest length limit in a batch to the lowest.
# When the last step finishes more hypotheses than there is room for, fairseq keeps the earlier
# ones, and CTranslate2 those that rank best. Ranked at the lowest alpha that a study can have, it
# drops only hypotheses that no alpha would choose.
LOWEST_ALPHA = -10
# The tolerance, in nats, between a hypothesis's search score and its forced-decoding score.
LARGEST_GAP = 0.01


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


def symbols_in(folder: Path, side: Side) -> list[str]:
    """One side's vocabulary in a converted model."""
    (file,) = (*folder.glob("shared_vocabulary.json"), *folder.glob(f"{side}_vocabulary.json"))
    return list(read_json(file))


class CTranslate2Engine:
    """It searches and scores as an `Engine` does."""

    library = "CTranslate2"

    def __init__(self, folder: Path, about: dict[str, Any], device: str, threads: int = 1) -> None:
        """`about` is what the conversion gave: the `banned` symbols, the model's `positions`, and
        perhaps a `start` that is forced on every output, such as a target-language token.
        """
        self._start, self.positions = list(about.get("start", ())), about["positions"]
        self._device, self._tokens = device, 0
        self._widest = len(symbols_in(folder, "target")) - 1  # fairseq narrows a wider beam to it.
        self._scored: dict[tuple[tuple[str, ...], tuple[str, ...]], list[float]] = {}
        if device == "cuda":
            from shortmt import devices

            self._free_before = devices.free_memory()
            weights = (folder / "model.bin").stat().st_size
            self._tokens = usage.decoding_tokens(devices.memory(), weights)
        self._model = ctranslate2.Translator(
            str(folder), device, compute_type="float32", intra_threads=threads
        )
        self._banned = [[symbol] for symbol in about["banned"]]
        self._batch = BATCH_HYPOTHESES[device]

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

    def _groups(
        self, inputs: Sequence[Text], limits: Sequence[int], beam: int
    ) -> Iterator[list[int]]:
        """Yield groups of input indices to decode together.

        A group spans several length limits, because one limit often has too few inputs to fill a
        batch. On a CPU, padding costs time, so its limits must be close.
        """
        group: list[int] = []
        for limit, indices in sorted(by_limit(inputs, limits).items()):
            longest = max(len(inputs[index]) for index in group + indices)
            if group and (
                len(group + indices) > self._at_once(longest, beam)
                or (not self._tokens and limit > WIDEST_ON_CPU * limits[group[0]])
            ):
                yield group
                group = []
            group += indices
        if group:
            yield group

    def score(self, inputs: Sequence[Text], outputs: Sequence[Text]) -> list[list[float]]:
        """The natural-log probability of each subword of each output, and of its end."""
        longest = max(map(len, [*inputs, *outputs]), default=0)
        results = self._model.score_batch(
            list(map(list, inputs)),
            [[*self._start, *text] for text in outputs],
            max_batch_size=self._at_once(longest, copies=4) if self._tokens else 32,
            max_input_length=0,
        )
        return [result.log_probs[len(self._start) :] for result in results]

    def _score_once(self, inputs: Sequence[Text], outputs: Sequence[Text]) -> list[list[float]]:
        """Like `score`, but cached: the hypothesis that `_correct` checks is usually chosen too."""
        pairs = list(zip(map(tuple, inputs), map(tuple, outputs), strict=True))
        new = [pair for pair in dict.fromkeys(pairs) if pair not in self._scored]
        scores = self.score([pair[0] for pair in new], [pair[1] for pair in new])
        self._scored.update(zip(new, scores, strict=True))
        return [self._scored[pair] for pair in pairs]

    def _correct(self, inputs: Sequence[Text], found: Pools) -> None:
        """Replace search scores that are too high with forced-decoding scores, in place.

        CTranslate2 renormalises after it suppresses banned tokens, and fairseq does not. That
        matters with a tiny vocabulary, or where a model favours <unk>. One hypothesis of each input
        is checked, and if its score is wrong, the whole n-best list is rescored.
        """
        rows = [row for row, text in enumerate(inputs) if text]
        tried = [best(found[row], 0.6, "fairseq") for row in rows]
        scores = self._score_once([inputs[row] for row in rows], [one.subwords for one in tried])
        wrong = [
            (row, place)
            for row, one, own in zip(rows, tried, scores, strict=True)
            # A truncated hypothesis was rescored already, so it cannot reveal the error.
            if one.at_limit or one.log_prob - sum(own) > LARGEST_GAP
            for place in range(len(found[row]))
        ]
        outputs = [found[row][place].subwords for row, place in wrong]
        scores = self.score([inputs[row] for row, _ in wrong], outputs)
        for (row, place), own in zip(wrong, scores, strict=True):
            found[row][place] = replace(found[row][place], end_log_prob=sum(own))

    def _candidate(self, tokens: list[str], score: float) -> Candidate:
        total, ended = score * len(tokens) ** LOWEST_ALPHA, tokens[-1] == END
        return Candidate(tokens[len(self._start) : len(tokens) - ended], [], total, not ended)

    def _run(self, inputs: Sequence[Text], limit: int, beam: int, patience: int) -> Pools:
        results = self._model.translate_batch(
            list(map(list, inputs)),
            [self._start] * len(inputs) if self._start else None,
            max_batch_size=self._at_once(max(map(len, inputs)), beam),
            beam_size=beam,
            patience=patience,
            num_hypotheses=beam * patience,
            length_penalty=LOWEST_ALPHA,
            max_input_length=0,
            min_decoding_length=1 + len(self._start),
            max_decoding_length=limit + len(self._start),
            suppress_sequences=self._banned,
            return_scores=True,
            return_end_token=True,
        )
        return [list(map(self._candidate, one.hypotheses, one.scores)) for one in results]

    def _to_the_limit(self, text: Text, limit: int, beam: int) -> list[Candidate]:
        """Decode an input that reaches its length limit, and return the n-best list fairseq would.

        At the limit, fairseq forces the end-of-sentence token and counts its probability, but
        CTranslate2 just stops. So ask for twice as many hypotheses, to keep all the unfinished
        ones, and rescore those with that token.
        """
        (found,) = self._run([text], limit, beam, patience=2 if beam > 1 else 1)
        cut = [one.subwords for one in found if one.at_limit]
        totals = map(sum, self.score([text] * len(cut), cut))
        found = [one for one in found if not one.at_limit]
        found += (
            Candidate(words, [], t, at_limit=True) for words, t in zip(cut, totals, strict=True)
        )
        return sorted(found, key=lambda one: (len(one.subwords), -(one.end_log_prob or 0)))[:beam]

    def search(self, inputs: Sequence[Text], limits: Sequence[int], beam: int) -> Pools:
        """Like `Engine.search`, but with only each total log probability, in `end_log_prob`."""
        found = [[Candidate([], [], None)] for _ in inputs]  # A blank stays a blank.
        progress = SearchProgress(inputs)
        beam = min(beam, self._widest)
        self._scored.clear()  # A translator that stays open would otherwise grow without end.
        for indices in self._groups(inputs, limits, beam):
            # A search that ends before its own limit is the same under any higher one.
            highest = limits[indices[-1]]
            results = self._run([inputs[index] for index in indices], highest, beam, patience=1)
            for index, some in zip(indices, results, strict=True):
                limit = limits[index]
                reached = any(len(one.subwords) >= limit - 1 for one in some)
                found[index] = self._to_the_limit(inputs[index], limit, beam) if reached else some
            progress.translated(indices)
        self._correct(inputs, found)
        return found

    def with_probabilities(
        self, inputs: Sequence[Text], chosen: Sequence[Candidate]
    ) -> list[Candidate]:
        """The candidates, each with the probability of every subword."""
        return with_probabilities(self._score_once, inputs, chosen)
