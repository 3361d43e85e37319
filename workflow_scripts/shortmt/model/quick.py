"""Beam search through CTranslate2, set to find what fairseq's finds. It loads no torch."""

import os
from collections.abc import Sequence
from pathlib import Path

import ctranslate2

from shortmt.cluster import slurm
from shortmt.cluster.gpus import STAND_IN
from shortmt.hypotheses.candidates import Candidate, by_limit, with_probabilities
from shortmt.hypotheses.candidates import Text as Text
from shortmt.progress import Progress

END = "</s>"
BATCH_HYPOTHESES = {"cpu": 256, "cuda": 2048}
# When the last step finishes more hypotheses than there is room for, fairseq keeps the earlier
# ones, and CTranslate2 those that rank best. Ranked at the lowest alpha that a study can have, it
# drops only hypotheses that no alpha would choose.
LOWEST_ALPHA = -10


def device() -> str | None:
    """None if the job was given GPUs that CTranslate2 cannot see."""
    if ctranslate2.get_cuda_device_count():
        return "cuda"
    return None if slurm.given_gpus() and not os.environ.get(STAND_IN) else "cpu"


class QuickTranslator:
    def __init__(
        self, folder: Path, banned: Sequence[str], device: str, threads: int = 1, start: Text = ()
    ) -> None:
        """`start` is given to the model before each output: a token for the target language."""
        self._start = list(start)
        self._model = ctranslate2.Translator(
            str(folder), device, compute_type="float32", intra_threads=threads
        )
        self._banned, self._batch = [[symbol] for symbol in banned], BATCH_HYPOTHESES[device]

    def score(self, inputs: Sequence[Text], outputs: Sequence[Text]) -> list[list[float]]:
        """The natural-log probability of each subword of each output, and of its end."""
        results = self._model.score_batch(
            list(map(list, inputs)),
            [[*self._start, *text] for text in outputs],
            max_batch_size=32,
            max_input_length=0,
        )
        return [result.log_probs[len(self._start) :] for result in results]

    def _candidate(self, tokens: list[str], score: float) -> Candidate:
        total, ended = score * len(tokens) ** LOWEST_ALPHA, tokens[-1] == END
        return Candidate(tokens[len(self._start) : len(tokens) - ended], [], total, not ended)

    def _run(
        self, inputs: Sequence[Text], limit: int, beam: int, patience: int
    ) -> list[list[Candidate]]:
        results = self._model.translate_batch(
            list(map(list, inputs)),
            [self._start] * len(inputs) if self._start else None,
            max_batch_size=max(1, self._batch // beam),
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
        """At the limit fairseq writes the end, at its price, and CTranslate2 just stops. So all
        that is alive there is kept, by asking for twice as many, and ranked at that price."""
        (found,) = self._run([text], limit, beam, patience=2 if beam > 1 else 1)
        cut = [one.subwords for one in found if one.at_limit]
        totals = map(sum, self.score([text] * len(cut), cut))
        found = [one for one in found if not one.at_limit]
        found += (
            Candidate(words, [], t, at_limit=True) for words, t in zip(cut, totals, strict=True)
        )
        return sorted(found, key=lambda one: (len(one.subwords), -(one.end_log_prob or 0)))[:beam]

    def search(
        self, inputs: Sequence[Text], limits: Sequence[int], beam: int
    ) -> list[list[Candidate]]:
        """As `Translator.search`, but each candidate has only its total, as `end_log_prob`."""
        found = [[Candidate([], [], None)] for _ in inputs]  # A blank stays a blank.
        progress = Progress("segments translated", sum(map(bool, inputs)))
        for limit, indices in by_limit(inputs, limits).items():
            results = self._run([inputs[index] for index in indices], limit, beam, patience=1)
            for index, some in zip(indices, results, strict=True):
                reached = any(len(one.subwords) >= limit - 1 for one in some)
                found[index] = self._to_the_limit(inputs[index], limit, beam) if reached else some
            progress.advance(len(indices))
        return found

    def with_probabilities(
        self, inputs: Sequence[Text], chosen: Sequence[Candidate]
    ) -> list[Candidate]:
        """The candidates, each with the probability of every subword."""
        return with_probabilities(self.score, inputs, chosen)
