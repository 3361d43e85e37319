"""Search, forced scoring and dropout, on a trained post-norm (en-de) and pre-norm (zh-en) model."""

import math
import shutil
from itertools import product

import numpy as np
import pytest

from shortmt import facts
from shortmt.analyses.uncertainty.work import variances
from shortmt.files import read_lines
from shortmt.systems.candidates import best, read_chosen
from shortmt.systems.ctranslate2 import conversion
from shortmt.systems.ctranslate2.beam_search import CTranslate2Engine
from shortmt.systems.fairseq.engine import TrainedEngine, _LimitedSearch
from shortmt.systems.neural.engine import SITES

# isort: split
from fairseq.modules import FairseqDropout
from fairseq.sequence_generator import SequenceGenerator


@pytest.fixture(scope="module", params=["en-de", "zh-en"])
def pair(request):
    return request.param


@pytest.fixture(scope="module")
def translator(finished, pair):
    translator = TrainedEngine(finished.layout.run(pair, "baseline", 1).model)
    assert translator.model.encoder.layers[0].normalize_before == (pair == "zh-en")
    return translator


@pytest.fixture(scope="module")
def inputs(finished, pair):
    return [line.split() for line in read_lines(finished.layout.data(pair).subwords("dev", "src"))]


@pytest.fixture(scope="module")
def chosen(finished, pair):
    return read_chosen(finished.layout.run(pair, "baseline", 1).tokens("dev"))


def test_decoding_and_forced_scoring_give_the_same_probabilities(translator, inputs, chosen):
    forced = translator.score(inputs, [one.subwords for one in chosen])
    for one, scores in zip(chosen, forced, strict=True):
        assert [*one.log_probs, one.end_log_prob] == pytest.approx(scores.tolist(), abs=1e-4)


@pytest.mark.parametrize("beam", [1, 4, 10])
def test_ranking_one_search_equals_fairseq_decoding_each_cell(translator, inputs, beam):
    # Repeated words are new to the model, so it is unsure of the length, and alpha matters.
    inputs = [text[:1] * 3 + text[1:3] for text in inputs[:25]] + inputs[:10]
    found, outputs = translator.search(inputs, [30] * len(inputs), beam), set()
    vocabulary = translator.target
    banned = [s for s in vocabulary.symbols if s == "<s>" or s.startswith("madeupword")]
    for alpha in np.arange(-5, 8) / 5:
        generator = SequenceGenerator(
            [translator.model],
            vocabulary,
            beam,
            max_len_b=30,
            len_penalty=alpha,
            unk_penalty=1e9,
            tokens_to_suppress=banned,
        )
        direct = generator.generate(None, {"net_input": translator._source(inputs)})
        ranked = [" ".join(best(some, alpha, "fairseq").subwords) for some in found]
        assert ranked == [vocabulary.string(some[0]["tokens"]) for some in direct]
        outputs.add(tuple(ranked))
    assert (len(outputs) > 1) == (beam > 1)


@pytest.fixture(scope="module")
def quick(finished, pair):
    files = finished.layout.run(pair, "baseline", 1)
    return CTranslate2Engine(files.converted, conversion.stored(files.converted), "cpu")


@pytest.mark.parametrize("beam", [1, 4, 25])
@pytest.mark.parametrize("limit", [4, 30])
def test_ctranslate2_chooses_what_fairseq_does_at_every_alpha(
    translator, quick, inputs, beam, limit
):
    inputs = [text[:1] * 3 + text[1:3] for text in inputs[:25]] + inputs[:15] + [[], ["unseen"]]
    ours, theirs = (one.search(inputs, [limit] * len(inputs), beam) for one in (quick, translator))
    agreed = []
    for alpha, penalty in product((-1, 0, 0.6, 1.5), ("fairseq", "gnmt")):
        a, b = ([best(some, alpha, penalty) for some in found] for found in (ours, theirs))
        agreed += [
            (x.subwords, x.at_limit) == (y.subwords, y.at_limit) for x, y in zip(a, b, strict=True)
        ]
    # Not all: as it searches, CTranslate2 shares the probability of banned symbols out among the
    # rest. Here they are up to a third of the vocabulary, so it may prune a close hypothesis that
    # fairseq keeps. The next test takes that difference away, and wants full agreement.
    assert np.mean(agreed) >= (0.97 if beam > 1 else 1)
    # One limit cuts sound outputs, and the other only loops. Whether the toy model loops on an
    # input depends on the processor that trained it. If it does, fairseq must reach the limit too.
    assert all(one.at_limit == (len(one.subwords) == limit) for one in a)
    sound = [one for one in a[25:40] if len(one.subwords) <= 2 * len(set(one.subwords))]
    assert len(sound) > 12 and any(one.at_limit for one in sound) == (limit == 4)
    assert limit == 4 or [one.at_limit for one in a] == [one.at_limit for one in b]


@pytest.mark.parametrize("beam", [4, 25])
def test_the_engines_differ_only_in_what_becomes_of_a_banned_symbols_probability(
    translator, quick, inputs, beam, monkeypatch
):
    step = _LimitedSearch.step

    def shared_out(self, number, lprobs, *rest):
        lprobs[:, :, self._banned] = -math.inf
        return step(self, number, lprobs.log_softmax(-1), *rest)

    monkeypatch.setattr(_LimitedSearch, "step", shared_out)
    run = quick._run
    monkeypatch.setattr(quick, "_run", lambda *given, bans, **more: run(*given, True, **more))
    inputs = [text[:1] * 3 + text[1:3] for text in inputs[:25]] + inputs[:15]
    limits = [30] * len(inputs)
    ours, theirs = (one.search(inputs, limits, beam) for one in (quick, translator))
    # At the limit the end has its true price in one, and here would be free in the other.
    ended = [both for both in zip(ours, theirs, strict=True) if not at_limit(*both)]
    assert len(ended) > 30
    assert all(len(a) == len(b) for a, b in ended)  # A beam of 25 is wider than one vocabulary.
    for (a, b), alpha in product(ended, (-1, 0, 0.6, 1.5)):
        assert best(a, alpha, "fairseq").subwords == best(b, alpha, "fairseq").subwords


def at_limit(*lists):
    return any(one.at_limit for some in lists for one in some)


def test_ctranslate2s_totals_are_the_models_own(translator, quick, inputs):
    """The sweep and the remedies rank by them."""
    for text, some in zip(inputs, quick.search(inputs, [30] * len(inputs), 4), strict=True):
        own = map(sum, translator.score([text] * len(some), [one.subwords for one in some]))
        assert [one.log_prob for one in some] == pytest.approx(list(own), abs=0.02)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_batches_of_many_limits_find_the_same(quick, inputs, device, monkeypatch):
    limits = [len(text) + row % 4 - 1 for row, text in enumerate(inputs)]
    apart = [quick.search([text], [own], 4)[0] for text, own in zip(inputs, limits, strict=True)]
    assert 0 < sum(map(at_limit, apart)) < len(inputs)
    monkeypatch.setattr(quick, "_tokens", 1200 * (device == "gpu"))
    batches = list(quick._batches(inputs, limits, 4))
    assert 1 < len(batches) < len(set(limits)) / 2
    if device == "gpu":
        assert all(4 * len(b) * (1 + max(len(inputs[i]) for i in b)) <= 1200 for b in batches)
    for a, b in zip(apart, quick.search(inputs, limits, 4), strict=True):
        assert [(x.subwords, x.at_limit) for x in a] == [(x.subwords, x.at_limit) for x in b]
        assert [x.log_prob for x in a] == pytest.approx([x.log_prob for x in b], abs=0.02)


def test_inputs_of_one_length_are_batched_by_their_limits(quick, monkeypatch):
    """With a memory's match before it, an input's length says little of its output's."""
    monkeypatch.setattr(quick, "_batch", 8)
    assert list(quick._batches([["a"] * 9] * 4, [10, 90, 12, 80], 4)) == [[0, 2], [3, 1]]


def test_a_hindered_input_that_reaches_its_limit_is_searched_twice(quick, inputs, monkeypatch):
    text, run, searched = max(inputs, key=len), quick._run, []
    first = quick.search([text], [30], 4)[0][0].subwords[0]
    monkeypatch.setattr(quick, "_banned", quick._banned | {first})
    monkeypatch.setattr(quick, "_run", lambda *a, **k: searched.extend(a[0]) or run(*a, **k))
    (found,) = quick.search([text], [3], 4)
    assert len(searched) == 2 and not any(first in one.subwords for one in found)


def test_a_converted_model_follows_its_checkpoint_and_fairseq_stays_at_hand(copied):
    files, job = copied.layout.run("en-de", "baseline", 1), {"pair": "en-de", "system": "baseline"}
    other = copied.layout.run("en-de", "upsample", 1)
    files.model.unlink()
    shutil.copy(other.model, files.model)
    wanted = read_chosen(other.tokens("dev"))
    for engine in ("ctranslate2", "fairseq"):
        copied.values["decoding"] = {"engine": engine}
        with facts.collected() as noted:
            assert copied.stage("decode", **job, seed="1", split="dev") == 0
        assert (noted["engine"], noted["device"]) == (engine, "CPU")
        for one, same in zip(read_chosen(files.tokens("dev")), wanted, strict=True):
            assert one.log_probs == pytest.approx(same.log_probs, abs=1e-4)


def test_when_ctranslate2_fails_on_a_gpu_the_record_names_what_took_over(copied, monkeypatch):
    def out_of_memory(*_):
        raise RuntimeError("CUDA failed with error out of memory")

    monkeypatch.setattr("shortmt.systems.ctranslate2.beam_search.device", lambda: "cuda")
    monkeypatch.setattr("shortmt.systems.neural.translator.CTranslate2Engine", out_of_memory)
    with facts.collected() as noted:
        assert copied.stage("decode", pair="en-de", system="baseline", seed="1", split="dev") == 0
    assert noted["engine"] == "fairseq"


def test_each_input_gets_one_output_within_its_own_limit(translator, inputs):
    long = max(inputs, key=len)
    found = translator.search([long, [], long, ["unseen"], long * 150], [2, 5, 30, 5, 3], 4)
    cut, blank, whole, unknown, huge = (best(some, 0.6, "fairseq") for some in found)
    assert (len(cut.subwords), cut.at_limit) == (2, True)
    assert len(whole.subwords) > 5 and not whole.at_limit
    assert (blank.subwords, blank.end_log_prob) == ([], None)
    assert "<unk>" not in unknown.subwords and 0 < len(huge.subwords) <= 3


def measured(translator, inputs, chosen, site, seed=1, dropout=0.1, passes=5):
    outputs = [one.subwords for one in chosen]
    return variances(translator, inputs, outputs, site, dropout, passes, seed)


@pytest.mark.parametrize("site", SITES)
def test_uncertainty_comes_from_the_dropout_and_repeats_with_the_seed(
    translator, inputs, chosen, site
):
    assert not measured(translator, inputs, chosen, site, dropout=0).any()
    found = measured(translator, inputs, chosen, site)
    assert (found > 0).all()
    assert np.array_equal(found, measured(translator, inputs, chosen, site))
    assert not np.array_equal(found, measured(translator, inputs, chosen, site, seed=2))


@pytest.mark.parametrize(
    ("site", "module"),
    [
        ("enc-san", "encoder.layers.0.self_attn"),
        ("dec-san", "decoder.layers.0.self_attn"),
        ("can", "decoder.layers.0.encoder_attn"),
    ],
)
def test_no_other_dropout_is_live(translator, site, module):
    def live():
        modules = translator.model.named_modules()
        dropouts = ((name, m) for name, m in modules if isinstance(m, FairseqDropout))
        return {name: m.p for name, m in dropouts if m.training or m.apply_during_inference}

    with translator.attention_dropout(site, 0.3, 1):
        assert live() == {f"{module}.dropout_module": 0.3}
    assert live() == {}


def test_uncertainty_is_the_sample_variance_of_the_mean_log_probability(
    translator, inputs, chosen, monkeypatch
):
    passes = iter([[-1.0, -3.0], [-4.0, -4.0], [-6.0, -6.0]])  # Means of -2, -4 and -6.
    monkeypatch.setattr(translator, "score", lambda *_: [np.array(next(passes))])
    assert measured(translator, inputs[:1], chosen[:1], "can", passes=3).tolist() == [4]


def test_an_input_is_searched_again_only_if_it_wants_a_banned_symbol(quick, inputs, monkeypatch):
    limits = [30] * len(inputs)
    free = quick.search(inputs, limits, 2)
    symbol = best(free[0], 0.6, "fairseq").subwords[0]
    monkeypatch.setattr(quick, "_banned", quick._banned | {symbol})
    found, kinds = quick.search(inputs, limits, 2), set()
    for text, before, after in zip(inputs, free, found, strict=True):
        wanted = any(symbol in one.subwords for one in before)
        assert all(symbol not in one.subwords for one in after)
        assert after[0].is_unhindered == (before[0].is_unhindered and not wanted)
        own = map(sum, quick.score([text] * 2, [one.subwords for one in after]))
        assert [one.log_prob for one in after] == pytest.approx(list(own), abs=1e-3)
        kinds.add(after[0].is_unhindered)
    assert kinds == {True, False}
