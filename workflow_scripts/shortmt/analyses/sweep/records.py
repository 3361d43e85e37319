"""The stages of the sweep: a search with each beam size, and the scores at each alpha."""

from functools import cache
from itertools import product

from shortmt.analyses.sweep import SearchAllJob, SearchJob, SweepJob
from shortmt.files import read_lines
from shortmt.formats.prepared import read_lengths
from shortmt.formats.preprocessing import Restorer
from shortmt.progress import counted
from shortmt.study.place import Place
from shortmt.systems import candidates
from shortmt.systems.neural.translator import NeuralTranslator


def sweep(job: SweepJob, place: Place) -> None:
    # These load pandas, which takes longer than a short search.
    from shortmt.study.stages.score import scorer_for
    from shortmt.tsv import write_table

    data, files = place.data(job), place.run(job)
    scorer, restorer = scorer_for(job, job.scoring, place), Restorer.of(job.pair, data)
    sources = read_lines(data.raw(job.split, "src"))
    lists = {beam: candidates.read_lists(files.candidates(job.split, beam)) for beam in job.beams}
    cells, penalty = list(product(job.beams, job.alphas)), job.decoding.length_penalty
    chosen = {
        line: [candidates.best(lists[beam][line], alpha, penalty) for beam, alpha in cells]
        for line in counted(lists[job.beams[0]], "segments ranked", len(lists[job.beams[0]]))
    }
    # Most (beam, alpha) settings choose the same few hypotheses, so cache their text.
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


def search(job: SearchJob | SearchAllJob, place: Place) -> None:
    translator = NeuralTranslator(place.model(job), job.limits)
    lengths = read_lengths(place.data(job), job.split, job.short.unit)
    rows = [row for row, length in enumerate(lengths) if job.short.index(length) == 0]
    inputs = translator.model.inputs(job.split).only(rows)
    for beam in job.beams:
        found = translator.search(inputs, beam)
        if job.pretrained:  # Only its own tokeniser can turn its subwords into text.
            found = translator.with_texts(inputs, found)
        by_line = {row + 1: some for row, some in zip(rows, found, strict=True)}
        candidates.write_lists(place.run(job).candidates(job.split, beam), by_line)
