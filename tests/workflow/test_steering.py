"""Sampling and contrastive decoding in both engines, against step-by-step forced decoding."""

from collections import Counter

import pytest
import torch

from shortmt.systems.fairseq.engine import tiny_engine
from shortmt.systems.huggingface.model import LooseModel, feeding
from shortmt.systems.neural.steering import EPSILON, contrastive_lists, samples
from shortmt.systems.settings import HuggingFace
from tiny_models import tiny_model

pytestmark = pytest.mark.xdist_group("steering")
SOURCES = ["cat dog", "dog", "cat cat dog"]


@pytest.fixture(scope="module", params=["fairseq", "t5"])
def system(request, tmp_path_factory):
    """An engine, three inputs, and the symbols that an output may hold by their ids."""
    torch.manual_seed(0)
    if request.param == "fairseq":
        engine = tiny_engine(["cat", "dog", "Hund", "Katze"])
        symbols = {n: s for n, s in enumerate(engine.target.symbols) if s not in engine.banned}
        return engine, [text.split() for text in SOURCES], symbols
    folder = tmp_path_factory.mktemp("t5")
    tiny_model(folder / "model", "t5")
    section = HuggingFace(huggingface=str(folder / "model"), prefix="")
    model = LooseModel(
        feeding(section, folder / "model", "en-de"), folder / "model", "en-de", 1, folder
    )
    symbols = {model.target_numbers[symbol]: symbol for symbol in model.written}
    return model.engine(), model.encode(SOURCES).subwords, symbols


def next_token(engine, source, written):
    ((_, forced),) = engine.forced([source], [written])
    return forced.log_probs[0, len(written)].exp().double()


def greedy(engine, source, other, symbols, weight, limit):
    written = []
    while len(written) < limit:
        scores = next_token(engine, source, written) - weight * next_token(engine, other, written)
        allowed = [n for n in symbols if written or n != engine.end]
        if (chosen := max(allowed, key=lambda n: scores[n])) == engine.end:
            break
        written.append(symbols[chosen])
    return written


def test_contrastive_search_follows_the_papers_equation(system):
    engine, inputs, symbols = system
    others = [*inputs[1:], inputs[0]]
    found = contrastive_lists(engine, inputs, [5] * 3, 1, others, 0.9)
    expected = [greedy(engine, *both, symbols, 0.9, 5) for both in zip(inputs, others, strict=True)]
    assert [one.subwords for (one,) in found] == expected
    assert expected != [one.subwords for (one,) in engine.search(inputs, [5] * 3, 1)]


def test_without_weight_a_contrastive_beam_is_the_usual_one(system):
    engine, inputs, _ = system
    limits = [4, 6, 4]
    found = contrastive_lists(engine, inputs, limits, 3, inputs[::-1], 0)
    for ours, usual in zip(found, engine.search(inputs, limits, 3), strict=True):
        assert [one.subwords for one in ours] == [one.subwords for one in usual]
        totals = [one.log_prob for one in usual]
        assert [one.log_prob for one in ours] == pytest.approx(totals, abs=1e-3)


def test_samples_follow_the_models_probabilities_and_not_their_batch(system):
    engine, inputs, symbols = system
    seeds = list(map(str, range(1000)))
    drawn = [one.subwords[0] for one in samples(engine, inputs[:1] * 1000, [1] * 1000, seeds)]
    chances = next_token(engine, inputs[0], [])
    allowed = {symbol: float(chances[n]) for n, symbol in symbols.items() if n != engine.end}
    kept = {s: p for s, p in allowed.items() if p >= min(EPSILON, max(allowed.values()))}
    counts = Counter(drawn)
    assert len(kept) > 1 and counts.keys() <= kept.keys()
    for symbol, chance in kept.items():
        assert counts[symbol] / 1000 == pytest.approx(chance / sum(kept.values()), abs=0.05)
    among_others = samples(engine, inputs, [6] * 3, seeds[:3])
    assert samples(engine, inputs[1:2], [6], seeds[1:2]) == among_others[1:2]
