import numpy as np
import pytest

from shortmt.remedies.mix import Mix
from shortmt.remedies.thin import Thinning
from shortmt.remedies.upsample import Upsampling
from shortmt.text.buckets import Buckets
from shortmt.text.hashes import internal_seed
from shortmt.training.passes import deal

# 30 short pairs, 100 in the second bucket, 7 in the third, and 2 in the last.
LENGTHS = np.array([4, 6] * 15 + [15] * 100 + [25] * 7 + [60] * 2)
BUCKET = np.array([0] * 30 + [1] * 100 + [2] * 7 + [5] * 2)


def mix_of(lengths, sampling, seed=1, max_repeats=None, temperature=None):
    mix = Mix.natural(lengths, len(lengths), Buckets(), seed, max_repeats)
    remedy = Upsampling(sampling=sampling, temperature=temperature)
    return mix if sampling == "natural" else remedy.drawn(mix)


def drawn(sampling, seed=1, epoch=1):
    return mix_of(LENGTHS, sampling, seed).draw(epoch)


def buckets_of_groups(mix):
    return [sorted(set(BUCKET[group.members])) for group in mix.groups]


def test_natural_draws_every_pair_once():
    assert sorted(drawn("natural")) == list(range(len(LENGTHS)))


def test_sentences_are_balanced_by_repeating_whole_buckets_and_drawing_the_rest():
    indices = drawn("sentences")
    assert np.bincount(BUCKET[indices]).tolist() == [100, 100, 100, 0, 0, 100]
    repeats = np.bincount(indices)
    assert [set(repeats[b == BUCKET]) for b in (0, 1, 2, 5)] == [{3, 4}, {1}, {14, 15}, {50}]


def test_tokens_are_balanced_to_within_a_sentence():
    indices = drawn("tokens")
    tokens = np.bincount(BUCKET[indices], LENGTHS[indices])
    assert tokens.tolist() == [1500, 1500, 1500, 0, 0, 1500]
    uneven = mix_of(np.array([4, 7, 7, 19, 19, 19]), "tokens").draw(1)
    assert 57 - 7 < np.array([4, 7, 7, 0, 0, 0])[uneven].sum() <= 57


def test_the_seed_and_the_epoch_each_change_the_remainder_and_nothing_else_does():
    first = drawn("sentences")
    assert np.array_equal(first, drawn("sentences"))
    others = [drawn("sentences", seed=2), drawn("sentences", epoch=2)]
    assert len({tuple(np.bincount(indices)) for indices in (first, *others)}) == 3


def test_rare_long_buckets_are_merged_with_a_warning():
    mix = mix_of(LENGTHS, "sentences", max_repeats=12)
    assert buckets_of_groups(mix) == [[0], [1], [2, 5]]
    assert "[21,30], [51,inf) are drawn as one" in mix.warnings[0]


def test_the_short_bucket_is_never_merged():
    mix = mix_of(LENGTHS, "sentences", max_repeats=1)
    assert buckets_of_groups(mix) == [[0], [1, 2, 5]]
    assert (BUCKET[mix.draw(1)] == 0).mean() == 0.5


@pytest.mark.parametrize(
    ("sampling", "short", "warned"),
    [
        ("sentences", 30, True),
        ("sentences", 5, False),
        ("tokens", 30, False),
        ("natural", 30, False),
    ],
)
def test_it_says_when_balancing_takes_weight_from_short_texts(sampling, short, warned):
    warnings = mix_of(np.array([2] * short + [20] * 10), sampling).warnings
    assert any("takes weight from short texts" in text for text in warnings) == warned


def test_internal_seeds_are_further_apart_than_any_training_is_long():
    seeds = sorted(internal_seed(seed, "weights and order") for seed in range(1, 6))
    assert np.diff(seeds).min() > 1_000_000 and seeds[-1] < 2**31


@pytest.mark.parametrize("devices", [1, 2, 3, 4, 16])
def test_any_number_of_devices_shares_the_same_update(devices):
    sizes = np.random.default_rng(1).integers(1, 80, 300)
    shares = deal(np.array_split(np.arange(300), 4), sizes, 1000, devices)
    pieces = [piece for share in shares for piece in share]
    assert sorted(np.concatenate(pieces)) == list(range(300))
    assert all(shares) and max(len(piece) * sizes[piece].max() for piece in pieces) <= 1000


@pytest.mark.parametrize(
    ("temperature", "drawn"),
    [(1, [100, 1600]), (2, [400, 1600]), (4, [800, 1600]), (1e9, [1600, 1600])],
)
def test_a_temperature_lies_between_the_natural_and_the_even_mix(temperature, drawn):
    lengths = np.repeat([5, 15], [100, 1600])
    epoch = mix_of(lengths, "sentences", temperature=temperature).draw(1)
    assert np.bincount(lengths[epoch] > 10).tolist() == drawn


def test_thinning_drops_the_same_short_pairs_from_every_epoch_and_no_long_one():
    lengths, kept = np.tile([5, 15], 1000), []
    for share in (1, 0.3, 0.1, 0.01):
        first, second = map(Thinning(thin=share).drawn(mix_of(lengths, "natural", 7)).draw, (1, 2))
        assert np.bincount(lengths[first] > 10).tolist() == [1000 * share, 1000]
        assert set(first) == set(second) and all(set(first) < more for more in kept)
        kept.append(set(first))
    assert set(first) != set(Thinning(thin=0.01).drawn(mix_of(lengths, "natural", 8)).draw(1))
