"""Word alignment by Thot."""

from collections.abc import Iterator, Sequence

from machine.corpora import DictionaryTextCorpus, MemoryText, ParallelTextCorpus, TextRow
from machine.translation import SymmetrizationHeuristic
from machine.translation.thot import create_thot_symmetrized_word_alignment_model

from shortmt.progress import Progress

Words = list[str]
Pair = tuple[Words, Words]
Links = Sequence[tuple[int, int]]

CHUNK = 1000


def thot_corpus(pairs: Sequence[Pair]) -> ParallelTextCorpus:
    source, target = (
        DictionaryTextCorpus(
            MemoryText("text", [TextRow("text", n, words) for n, words in enumerate(side)])
        )
        for side in zip(*pairs, strict=True)
    )
    return source.align_rows(target)


def align(pairs: Sequence[Pair]) -> Iterator[Links]:
    """HMM alignments in both directions, joined by grow-diag-final-and."""
    small = [([w.lower() for w in source], [w.lower() for w in target]) for source, target in pairs]
    model = create_thot_symmetrized_word_alignment_model("hmm")
    model.heuristic = SymmetrizationHeuristic.GROW_DIAG_FINAL_AND  # type: ignore[misc]
    progress = Progress("steps in learning the alignment")
    with model.create_trainer(thot_corpus(small)) as trainer:
        trainer.train(lambda status: progress.advance())
        trainer.save()
    return (
        [(link.source_index, link.target_index) for link in matrix.to_aligned_word_pairs()]
        for start in range(0, len(small), CHUNK)
        for matrix in model.align_batch(small[start : start + CHUNK])
    )
