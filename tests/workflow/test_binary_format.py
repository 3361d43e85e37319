"""The dictionaries and data sets that `binarize` writes without fairseq are fairseq's."""

import random

import pytest

import shortmt.systems.fairseq.compat  # noqa: F401

# isort: split
from fairseq.data import Dictionary, indexed_dataset

from helpers import write
from shortmt.systems.fairseq.engine import encode
from shortmt.training.fairseq.binarize import Vocabulary, write_dataset


# A vocabulary is padded to a multiple of 8, and from 65,500 symbols on its ids take 32 bits.
@pytest.mark.parametrize("size", [0, 13, 65_488, 65_489])
def test_the_bytes_are_those_that_fairseq_writes(size, tmp_path):
    chance, words = random.Random(size), ["<unk>", "Ä", "a@@", "madeupword0001", "字"]
    train = [" ".join(chance.choices(words, k=chance.randrange(9))) for _ in range(30)]
    train.append(" ".join(map(str, range(size))))
    dev = ["never seen Ä", ""]
    write(tmp_path / "train", train)
    write(tmp_path / "dev", dev)
    files = [tmp_path / "train", tmp_path / "dev"]
    ours = Vocabulary.of(files[:1])
    ours.save(tmp_path / "ours.txt")
    write_dataset(files, ours, tmp_path / "ours")

    theirs = Dictionary()
    for word in " ".join(train).split():
        theirs.add_symbol(word)
    theirs.finalize()
    theirs.save(str(tmp_path / "theirs.txt"))
    builder = indexed_dataset.make_builder(str(tmp_path / "theirs.bin"), "mmap", len(theirs))
    for line in (*train, *dev):
        builder.add_item(encode(line.split(), theirs))
    builder.finalize(str(tmp_path / "theirs.idx"))
    assert ours.symbols == theirs.symbols
    for kind in ("txt", "bin", "idx"):
        assert (tmp_path / f"ours.{kind}").read_bytes() == (
            tmp_path / f"theirs.{kind}"
        ).read_bytes()
