"""The stages `phrase-train` and `phrase-decode`."""

from shortmt.files import iter_lines, read_lines, write_lines
from shortmt.study.jobs import PhraseDecodeJob, PhraseTrainJob
from shortmt.study.models import shelf
from shortmt.study.models.steps import Step
from shortmt.study.place import Place
from shortmt.systems.thot.translator import ThotTranslator
from shortmt.training import thot
from shortmt.training.checkpoints import locked


def train(job: PhraseTrainJob, place: Place) -> None:
    with locked(files := place.run(job)):
        if shelf.claim(place.layout, job) == Step.REUSE:
            return shelf.publish(files, job)
        thot.train(place.data(job), files, job.phrase_based, job.seed)
        shelf.take_in(files, job.stage)


def decode(job: PhraseDecodeJob, place: Place) -> None:
    data, files = place.data(job), place.run(job)
    words = [line.split() for line in iter_lines(data.words(job.split, "src"))]
    sources = read_lines(data.raw(job.split, "src"))
    outputs = ThotTranslator(job.pair, data, files).from_words(words, sources)
    write_lines(files.hypotheses(job.split), outputs)
