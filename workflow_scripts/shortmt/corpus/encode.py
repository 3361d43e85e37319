"""From new source text to subwords, as a study's dev and test were prepared."""

from shortmt.corpus import casing, subwords
from shortmt.corpus.words import tokenizer
from shortmt.files import read_lines
from shortmt.formats.text import clean
from shortmt.study.languages import languages_of
from shortmt.study.layout import DataFiles


def to_subwords(text: str, pair: str, data: DataFiles, vocabulary: set[str]) -> list[str]:
    words = tokenizer(languages_of(pair).source).split(clean(text))
    lower = set(read_lines(data.learned / "lowercase.src"))
    codes = (data.learned / "bpe.src").read_text(encoding="utf-8")
    return subwords.Splitter(codes, vocabulary).split(casing.truecase(words, lower))
