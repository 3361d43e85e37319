"""From new source text to subwords, as a study's dev and test were prepared."""

from shortmt.corpus.shards import Segmenter
from shortmt.corpus.words import tokenizer
from shortmt.formats.text import clean
from shortmt.study.languages import languages_of
from shortmt.study.layout import DataFiles


def to_subwords(text: str, pair: str, data: DataFiles, vocabulary: set[str]) -> list[str]:
    words = tokenizer(languages_of(pair).source).split(clean(text))
    return Segmenter.of(data.learned, "src", vocabulary)(words)[1]
