"""Each quick path gives what the library that it stands in for gives."""

import io
import random
import re
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sacrebleu
from sacremoses import MosesTokenizer, MosesTruecaser
from subword_nmt.learn_bpe import learn_bpe

from helpers import Workspace, run, toy_study, write
from shortmt.files import read_json
from shortmt.metrics.bleu import BLEU_COUNTS
from shortmt.metrics.chrf import CHRF_COUNTS
from shortmt.metrics.registry import Scoring
from shortmt.metrics.scorer import Scorer
from shortmt.remedies.memory.index import Index
from shortmt.remedies.memory.matching import Pool
from shortmt.text import casing, identifying, subwords
from shortmt.text.languages import Languages
from shortmt.text.patterns import hint_of
from shortmt.text.words import tokenizer
from shortmt.training.batches import WORTH_COMPILING, in_batch_order

PIECES = [*"aB15   .,'(-`\"é:!\x07\u00a0", "No", "Mr", "s", "MULTI", "&amp;", "<skipped>", "한"]


def scraps(seed, count, pieces=PIECES, longest=12):
    chance = random.Random(seed)
    return ["".join(chance.choices(pieces, k=chance.randint(0, longest))) for _ in range(count)]


@pytest.mark.parametrize("language", ["en", "de", "fr"])
def test_tokens_are_sacremoses(language):
    theirs = MosesTokenizer(language)
    for text in scraps(language, 2500):
        assert tokenizer(language).split(text) == theirs.tokenize(text, escape=False), text


def test_sacremoses_compiles_only_the_patterns_that_are_used(tmp_path):
    text = "L'été, it's 5,5 € (ok)... No. 'a'"
    code = f"""if True:
        import re
        usual = re.compile
        from shortmt.text.words import tokenizer
        print(words := tokenizer("en").split({text!r}), tokenizer("en").join(words))
        from sacremoses import MosesTokenizer as Moses
        assert re.compile is usual and "_compiled" in vars(Moses.EN_SPECIFIC_4[0])
        assert "_compiled" not in vars(Moses.FR_IT_SPECIFIC_4[0])"""
    done = run([sys.executable, "-c", code], tmp_path)
    words = MosesTokenizer("en").tokenize(text, escape=False)
    assert (done.returncode, done.stdout) == (0, f"{words} {tokenizer('en').join(words)}\n")


@pytest.mark.parametrize(
    "pattern", [r"\bab(?:c|1B)?", r"(?:aB|5.)a{2}|é\b", r"a(?!B)[15]|(?:B|)1", r"(a|B1)5|a+|^$"]
)
def test_a_hint_is_found_wherever_its_pattern_is(pattern):
    texts = scraps(1, 3000, [*"abcB15é ", "ab"], 6)
    matched = set(filter(re.compile(f"{pattern}|B5").search, texts))
    hinted = set(filter(hint_of([pattern, "B5"]).search, texts))
    assert matched and matched <= hinted
    assert (len(hinted) < len(set(texts))) == ("+" not in pattern)


def test_the_cached_identifier_is_py3langids(tmp_path, monkeypatch):
    monkeypatch.setenv("SHORTMT_CACHE", str(tmp_path))
    unpacked, text = identifying.load(), "Die Datei wurde gespeichert. 文件"
    cached = identifying.load()
    assert cached.rank(text) == unpacked.rank(text) and not cached.nb_ptc.flags.writeable
    next(tmp_path.rglob("tk_row.npy")).write_bytes(b"broken")
    assert identifying.load().rank(text) == unpacked.rank(text)


def test_cased_forms_are_sacremoses():
    segments = [
        text.split() for text in scraps(1, 500, ["a ", "A ", ". ", "( ", "1 ", "<b> ", "? "])
    ]
    weights = map(MosesTruecaser().learn_truecase_weights, segments, [True] * 500)
    assert casing.count_forms(segments) == Counter(
        f for some in weights for _, f, w in some if w == 1
    )


@pytest.mark.parametrize("seed", range(6))
def test_merges_are_subword_nmts(seed):
    """Few letters make many ties, and runs such as `aaaa` in which pairs overlap."""
    words = Counter(filter(None, scraps(seed, 1500, "aaabé𝔸"[: 4 + seed % 3], 9)))
    theirs = io.StringIO()
    learn_bpe((f"{word} {n}" for word, n in words.items()), theirs, 700, is_dict=True)
    assert subwords.learn(words, 700) == theirs.getvalue()


@pytest.mark.parametrize(("language", "references"), [("de", 1), ("de", 3), ("zh", 2)])
def test_counts_for_bleu_and_chrf_are_sacrebleus(language, references):
    pieces = [*PIECES[:13], "a ", "a ", "&amp;", "<skipped>", "猫"]
    hypotheses, *wanted = (scraps(n, 200, pieces, 25) for n in range(references + 1))
    (found,) = Scorer(
        hypotheses, wanted, Languages("", language), Scoring(), tokenized=True
    ).records([hypotheses])
    bleu = sacrebleu.BLEU(tokenize="zh" if language == "zh" else "13a")
    # A blank among several references is no reference, for which sacrebleu takes None.
    lines = [
        [text if text.strip() or not any(map(str.strip, own)) else None for text in own]
        for own in zip(*wanted, strict=True)
    ]
    for metric, columns in ((bleu, BLEU_COUNTS), (sacrebleu.CHRF(), CHRF_COUNTS)):
        theirs = metric._extract_corpus_statistics(hypotheses, list(zip(*lines, strict=True)))
        assert found[list(columns)].to_numpy().tolist() == theirs


def test_a_sweep_with_no_short_segment_has_no_records():
    scorer = Scorer(["a"], [["b"]], Languages("", "de"), Scoring())
    assert scorer.of_lines({})[scorer.counts].empty


@pytest.mark.parametrize(("words", "longest", "floor"), [(3, 8, 0), (40, 90, 0), (300, 12, 0.3)])
def test_the_index_finds_what_comparing_with_every_entry_does(words, longest, floor):
    pieces = [f"w{n} " for n in range(words) for _ in range(1 + words // (n + 1))]
    entries = [text.split() for text in scraps(1, 600, pieces, longest)]
    queries = [text.split() for text in scraps(2, 300, [*pieces, "new "], longest + 5)] + entries[
        :50
    ]
    ours, theirs = (kind(entries, floor, 2).search(queries) for kind in (Index, Pool))
    assert ours.index.tolist() == theirs.index.tolist() and (ours.index >= 0).sum() > 50
    assert np.array_equal(ours.similarity, theirs.similarity, equal_nan=True)


@pytest.mark.parametrize(("words", "lengths"), [(2, (250, 300)), (2000, (250, 300)), (90, (6, 7))])
def test_the_index_is_exact_for_near_copies_long_texts_and_full_blocks(words, lengths):
    """Copies that are shifted far, or share more words than the index can count, still match."""
    chance, size = random.Random(words), 60 if lengths[0] > 64 else 8000

    def some(count):
        return [str(chance.randrange(words)) for _ in range(count)]

    entries = [some(chance.randrange(*lengths)) for _ in range(size)]
    queries = []
    for entry in chance.sample(entries, 60):
        moved = chance.randrange(len(entry) // 2)
        queries += [some(moved) + entry[: len(entry) - moved], entry[moved:], entry[:3]]
    ours, theirs = (kind(entries).search(queries) for kind in (Index, Pool))
    assert ours.index.tolist() == theirs.index.tolist()
    assert np.array_equal(ours.similarity, theirs.similarity, equal_nan=True)


@pytest.mark.parametrize("count", [2000, WORTH_COMPILING])
def test_batch_order_is_a_stable_sort_by_repeat_and_sizes(count):
    random = np.random.default_rng(1)
    (source, target) = random.integers(1, 9, (2, 300), np.int32)
    drawn = random.integers(0, 300, count)
    repeat = pd.Series(drawn).groupby(drawn).cumcount()
    wanted = drawn[np.lexsort((source[drawn], target[drawn], repeat))]
    assert in_batch_order(drawn, source, target).tolist() == wanted.tolist()


@pytest.mark.parametrize("joint", [True, False])
def test_shards_and_processes_change_no_byte(tmp_path, monkeypatch, joint):
    monkeypatch.setattr("shortmt.training.corpus.prepare.CHUNK_LINES", 100)
    space = Workspace(tmp_path, toy_study(tmp_path, prepare={"joint": joint, "max_tokens": 9}))
    prepared = space.prepare().prepared
    whole = read_json(prepared)
    assert whole["dropped"]["train"]["too-long"]
    assert (
        space.stage("prepare", "--threads", "2", pair="en-de") == 0 and read_json(prepared) == whole
    )
    space.values["prepare"]["shards"] = 3
    for stage, shards in (
        ("tokenize", "123"),
        ("learn", "1"),
        ("segment", "123"),
        ("prepare", "1"),
    ):
        assert not any(space.stage(stage, pair="en-de", shard=shard) for shard in shards)
    assert read_json(prepared) == whole


def test_of_jobs_that_start_together_one_compiles(tmp_path):
    loop = [
        "from shortmt.compiled import compiled",
        "@compiled",
        "def twice(x):",
        "    return 2 * x",
    ]
    write(tmp_path / "loop.py", loop)
    code = (
        "import sys; from loop import twice; print(twice(4), len(twice.stats().cache_misses), "
        "'numba.np.arraymath' in sys.modules)"  # Only compiling needs that.
    )
    with ThreadPoolExecutor(3) as jobs:
        started = [jobs.submit(run, [sys.executable, "-c", code], tmp_path) for _ in range(3)]
    assert sorted(job.result().stdout for job in started) == [*["8 0 False\n"] * 2, "8 1 True\n"]
