"""Turns a hypothesis, its source and its references into a record of counts."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import sacrebleu

from shortmt.corpus.words import REMEMBERED, remembering_split, tokenizer
from shortmt.progress import counted
from shortmt.ragged import Numbering, Ragged
from shortmt.records.flags import FLAGS
from shortmt.records.metrics import BLEU_COUNTS, CHRF_COUNTS
from shortmt.records.ter import ERROR_TYPES, Alignments
from shortmt.study.settings import Scoring

if TYPE_CHECKING:
    from shortmt.records.ngrams import Lines

TEXTS_AT_ONCE = 5000
REFERENCE_COUNTS = ("ref_tokens", *ERROR_TYPES, *BLEU_COUNTS, *CHRF_COUNTS)
# The columns of a record that are not counts.
NOT_COUNTS = ["line", "reference", "edits", "links"]


@lru_cache(REMEMBERED)
def _flags(source: str, output: str) -> tuple[bool, ...]:
    return tuple([flag(source, output) for flag in FLAGS.values()])


def _pyter_edits(hypothesis: Sequence[str], reference: Sequence[str], keep_case: bool) -> int:
    import pyter

    if not (hypothesis and reference):  # pyter3 divides by the reference's length.
        return len(hypothesis) + len(reference)
    hyp, ref = ([w if keep_case else w.lower() for w in words] for words in (hypothesis, reference))
    return round(float(pyter.ter(hyp, ref)) * len(ref))


class Scorer:
    """Scores text in `language`. `references` are any number of whole translations of `sources`."""

    def __init__(
        self,
        sources: Sequence[str],
        references: Sequence[Sequence[str]],
        language: str,
        scoring: Scoring,
        tokenized: bool = False,
    ) -> None:
        self._sources, self._references, self._scoring = sources, references, scoring
        self._tokenizer = tokenizer(None if tokenized else language)
        self._split = remembering_split(None if tokenized else language)
        self._language = language
        self._bleu = sacrebleu.BLEU(tokenize="zh" if language == "zh" else "13a", force=True)
        self._chrf = sacrebleu.CHRF()
        self._bleu.num_refs = self._chrf.num_refs = len(references)

    @property
    def counts(self) -> list[str]:
        scored = [*REFERENCE_COUNTS, *["pyter_edits"] * self._scoring.pyter]
        return ["hyp_tokens", *(scored if self._references else []), *FLAGS]

    def signatures(self) -> dict[str, str]:
        if not self._references:
            return {}
        case = "mixed" if self._scoring.case_sensitive else "lc"
        return {
            "bleu": self._bleu.get_signature().format(),
            "chrf": self._chrf.get_signature().format(),
            "ter": f"nrefs:{len(self._references)}|case:{case}|tok:{self._tokenizer.signature}"
            f"|edits:sacrebleu-{sacrebleu.__version__}",
        }

    def _bleu_words(self, text: str) -> list[str]:
        if self._language == "zh":
            return str(self._bleu._preprocess_segment(text)).split()
        # The tokeniser 13a treats each word on its own, and leaves most as they are.
        words = []
        for word in text.split(" "):
            if word.isalnum():
                words.append(word)
            else:
                words += self._bleu.tokenizer(word).split()
        return words

    def _edits(self, words: list[Sequence[str]], lines: "Lines") -> dict[str, Any]:
        (own, theirs), keep_case = lines.translations, self._scoring.case_sensitive
        texts = Ragged.of_words(words, Numbering(keep_case))
        found = Alignments(texts, np.repeat(own, lines.references), theirs.ravel())
        # Of several references: the fewest edits, over their mean length.
        best = found.counts.sum(axis=1).reshape(theirs.shape).argmin(axis=1)
        chosen = (np.arange(len(own)) * lines.references + best).tolist()
        columns: dict[str, Any] = {"ref_tokens": texts.lengths[theirs].mean(axis=1)}
        columns.update(zip(ERROR_TYPES, found.counts[chosen].T, strict=True))
        if self._scoring.pyter:
            columns["pyter_edits"] = [
                min(_pyter_edits(words[text], words[other], keep_case) for other in others)
                for text, others in zip(own, theirs, strict=True)
            ]
        return columns | {
            "reference": best + 1,
            "edits": list(map(found.edits, chosen)),
            "links": [" ".join(map(str, found.links(pair))) for pair in chosen],
        }

    def of_lines(self, translations: Mapping[int, Sequence[str]]) -> pd.DataFrame:
        """A record for each translation of each row, in order. Equal ones are scored once."""
        from shortmt.records.ngrams import Lines, bleu_counts, chrf_counts  # As slow as Numba.

        texts: list[str] = []
        firsts, order, distinct = [0], [], dict[tuple[int, str], int]()
        for row, some in translations.items():
            texts += [reference[row] for reference in self._references]
            texts += dict.fromkeys(some)
            firsts.append(len(texts))
            order += [distinct.setdefault((row, text), len(distinct)) for text in some]
        lines, words = Lines(np.array(firsts), len(self._references)), list(map(self._split, texts))
        columns: dict[str, Any] = {
            "line": [row + 1 for row, _ in distinct],
            "hyp_tokens": [len(words[text]) for text in lines.translations[0]],
        }
        if self._references:
            tokens = Ragged.of_words(list(map(self._bleu_words, texts)), Numbering())
            characters = Ragged.of_characters(["".join(text.split()) for text in texts])
            columns |= self._edits(words, lines)
            columns.update(zip(BLEU_COUNTS, bleu_counts(tokens, lines).T, strict=True))
            columns.update(zip(CHRF_COUNTS, chrf_counts(characters, lines).T, strict=True))
        raised = np.array([_flags(self._sources[row], text) for row, text in distinct], np.int64)
        columns.update(zip(FLAGS, raised.reshape(-1, len(FLAGS)).T, strict=True))
        return pd.DataFrame(columns).iloc[order].reset_index(drop=True)

    def of_line(self, row: int, hypotheses: Sequence[str]) -> list[dict[str, Any]]:
        """A record for each translation of one line."""
        records: Any = self.of_lines({row: hypotheses}).to_dict("records")
        return list(records)

    def records(self, outputs: Sequence[Sequence[str]]) -> list[pd.DataFrame]:
        """A frame of records for each whole translation."""
        lines = counted(enumerate(zip(*outputs, strict=True)), "lines scored", len(self._sources))
        parts = []
        while block := dict(islice(lines, 1 + TEXTS_AT_ONCE // len(outputs))):
            scored = self.of_lines(block)
            parts.append([scored.iloc[n :: len(outputs)].copy() for n in range(len(outputs))])
        return [pd.concat(own, ignore_index=True) for own in zip(*parts, strict=True)]
