"""The `adopt` stage: imports another system's output as a run of this study."""

from collections import Counter
from itertools import islice

from shortmt.errors import UserError
from shortmt.evaluation.screening import Side
from shortmt.files import read_lines, write_lines
from shortmt.formats.columns import column
from shortmt.formats.corpora.files import local_checksums, located
from shortmt.study.held_out import check_output
from shortmt.study.jobs import AdoptJob
from shortmt.study.place import Place
from shortmt.text.languages import languages_of


def adopt(job: AdoptJob, place: Place) -> None:
    local_checksums(job.files)
    files = [located(file, {}) for file in job.files]
    languages = languages_of(job.pair)
    texts = (cell.text for file in files for cell in column(file, "hypothesis", languages))
    source = place.data(job).raw(job.split, "src")
    wanted = len(read_lines(source))
    lines = list(islice(texts, wanted))
    has_text = Counter(map(bool, texts))  # Surplus lines are counted, but not kept.
    if len(lines) < wanted or has_text[True]:
        count = len(lines) + has_text.total()
        raise UserError(
            f"{' + '.join(map(str, files))} has {count:,} lines, but {job.split} has "
            f"{wanted:,}. Translate {source}, with one line out for each line in."
        )
    output = Side(" + ".join(map(str, files)), lines)
    check_output(place.data(job), job.pair, job.split, output, job.overrule)
    write_lines(place.run(job).hypotheses(job.split), lines)
