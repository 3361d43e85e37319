"""The `score` and `sweep` stages: records for a run's output, and for each cell of its sweep."""

from functools import cache
from itertools import product

from shortmt.corpus.checks import in_step
from shortmt.corpus.restore import Restorer
from shortmt.files import read_lines
from shortmt.hypotheses import candidates
from shortmt.progress import counted
from shortmt.records.scorer import Scorer
from shortmt.study.jobs import ScoreJob, SweepJob
from shortmt.study.languages import languages_of
from shortmt.study.layout import SIDES
from shortmt.study.place import Place
from shortmt.tsv import write_table


def _scorer(job: ScoreJob | SweepJob, place: Place) -> Scorer:
    # The raw references: they never pass through BPE or a model's vocabulary.
    sources, references = (read_lines(place.data(job).raw(job.split, side)) for side in SIDES)
    return Scorer(sources, [references], languages_of(job.pair).target, job.scoring)


def score(job: ScoreJob, place: Place) -> None:
    files = place.run(job)
    in_step(files.hypotheses(job.split), place.data(job).raw(job.split, "tgt"))
    (records,) = _scorer(job, place).records([read_lines(files.hypotheses(job.split))])
    if job.neural:
        chosen = candidates.read_chosen(files.tokens(job.split))
        records["at_limit"] = [int(candidate.at_limit) for candidate in chosen]
    write_table(files.records(job.split), records)


def sweep(job: SweepJob, place: Place) -> None:
    data, files = place.data(job), place.run(job)
    scorer, restorer = _scorer(job, place), Restorer.of(job.pair, data)
    sources = read_lines(data.raw(job.split, "src"))
    lists = {beam: candidates.read_lists(files.candidates(job.split, beam)) for beam in job.beams}
    cells, penalty = list(product(job.beams, job.alphas)), job.decoding.length_penalty
    chosen = {
        line: [candidates.best(lists[beam][line], alpha, penalty) for beam, alpha in cells]
        for line in counted(lists[job.beams[0]], "segments ranked", len(lists[job.beams[0]]))
    }
    # Most cells choose the same few hypotheses.
    text = cache(lambda line, pieces: restorer.from_subwords(pieces, sources[line - 1]))
    texts = {
        n - 1: [text(n, tuple(one.subwords)) if one.text is None else one.text for one in some]
        for n, some in chosen.items()
    }
    records = scorer.of_lines(texts)
    records["beam"], records["alpha"] = (own * len(chosen) for own in zip(*cells, strict=True))
    records["at_limit"] = [int(one.at_limit) for some in chosen.values() for one in some]
    columns = ["beam", "alpha", "line", *scorer.counts, "at_limit"]
    write_table(files.sweep(job.split), records[columns])
