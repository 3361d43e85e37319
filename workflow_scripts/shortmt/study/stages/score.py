"""The `score` stage: a record of counts for each segment of a run's output."""

from shortmt.files import read_lines
from shortmt.formats.prepared import DataFiles, read_references, references_by_line
from shortmt.metrics.measures import with_papers_bleu
from shortmt.metrics.registry import Scoring
from shortmt.metrics.scorer import Scorer
from shortmt.study.jobs import ScoreJob, SplitJob
from shortmt.study.place import Place
from shortmt.systems import candidates
from shortmt.text.languages import codes_of
from shortmt.training.corpus.checks import in_step
from shortmt.tsv import write_table


def scorer_for(job: SplitJob, scoring: Scoring, place: Place) -> Scorer:
    # The raw references: they never pass through BPE or a model's vocabulary.
    data = place.data(job)
    sources, references = read_lines(data.raw(job.split, "src")), read_references(data, job.split)
    return Scorer(sources, references, codes_of(job.pair), scoring)


def signatures(data: DataFiles, pair: str, scoring: Scoring) -> dict[str, str]:
    """The metrics' signatures on test, and also on dev where it has other numbers of references."""
    of_one = Scorer([], [[]], codes_of(pair), scoring).signatures()

    def of(split: str) -> dict[str, str]:
        count, *others = set(map(len, references_by_line(data, split)))
        said = f"nrefs:{'var' if others else count}|"  # `var` is sacrebleu's word.
        return {name: text.replace("nrefs:1|", said) for name, text in of_one.items()}

    test = of("test")
    return test | {f"{name} on dev": text for name, text in of("dev").items() if text != test[name]}


def score(job: ScoreJob, place: Place) -> None:
    files = place.run(job)
    in_step(files.hypotheses(job.split), place.data(job).raw(job.split, "tgt"))
    scorer = scorer_for(job, with_papers_bleu(job.scoring, job.pair), place)
    (records,) = scorer.records([read_lines(files.hypotheses(job.split))])
    if job.neural:
        chosen = candidates.read_chosen(files.tokens(job.split))
        records["at_limit"] = [int(candidate.at_limit) for candidate in chosen]
    write_table(files.records(job.split), records)
