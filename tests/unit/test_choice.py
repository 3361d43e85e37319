"""The remedies that choose among candidates: their utilities, their choice, and their fit."""

import random

import numpy as np
import pytest
from sacrebleu import CHRF, TER

from helpers import Workspace, write
from shortmt.files import read_json
from shortmt.remedies.base import Source
from shortmt.remedies.length_reward import LengthReward, Rewarding
from shortmt.remedies.mbr import Choice, utilities
from shortmt.remedies.reranking import Reranker
from shortmt.remedies.stored import rerankers
from shortmt.systems.candidates import Candidate, write_lists


def best(candidates, remedies, language):
    return Reranker(remedies, language).best(None, candidates)


def pool(**probabilities):
    texts = (key.replace("_", " ") for key in probabilities)
    both = zip(texts, probabilities.values(), strict=True)
    return [Candidate(text.split(), [], float(np.log(p)), text=text) for text, p in both]


@pytest.mark.parametrize("seed", range(3))
def test_utilities_are_sacrebleus_sentence_scores(seed):
    chance, words = random.Random(seed), ["der", "Der", "Hund", "läuft", "im", "Park", "schnell"]
    texts = ["", *(" ".join(chance.choices(words, k=chance.randint(1, 8))) for _ in range(6))]
    chrf, ter = (
        np.array([[metric.sentence_score(a, [b]).score for b in texts] for a in texts])
        for metric in (CHRF(), TER())
    )
    for utility, wanted in (("chrf", chrf), ("ter", -ter), ("both", chrf - ter)):
        assert utilities(texts, utility, "de", False) == pytest.approx(wanted)


def test_a_reward_is_added_for_each_word():
    # ln 0.5 - ln 0.1 = 1.609, so two more words win from 0.805 each.
    assert best(pool(a=0.5, a_b_c=0.1), [Rewarding(rewards=[-1, 0.8, 0.81])], "en").tolist() == [
        0,
        0,
        1,
    ]


def test_mbr_takes_the_consensus_over_the_likeliest():
    # Expected TER: 60 for the first, and 0.4 * 100 + 0.28 * 25 = 47 for the second.
    some = pool(w_x_y_z=0.4, a_b_c_d=0.32, a_b_c_e=0.28)
    assert best(some, rerankers(Choice(), False, []), "en")[0] == 0
    for utility in ("ter", "chrf", "both"):
        assert best(some, rerankers(Choice(mbr=utility), False, []), "en")[0] == 1
    assert best(some, rerankers(Choice(mbr="ter", sharpness=20), False, []), "en")[0] == 0


def fitted(folder, goal, references, pools, sources=None):
    sources = sources or ["x"] * len(references)
    text = {"source": write(folder / "src", sources), "target": write(folder / "tgt", references)}
    systems = [{"name": "baseline", "pretrained": {"en-de": "unused"}}]
    study = {
        "name": "s",
        "pairs": {"en-de": {"dev": text, "test": text, "overrule": ["alignment"]}},
        "buckets": {"edges": [1, 2]},
    }
    space = Workspace(folder, study | {"systems": [*systems, {"name": "r", "length_reward": goal}]})
    space.prepare()
    write_lists(space.layout.run("en-de", "baseline", 1).pool("dev"), dict(enumerate(pools, 1)))
    assert space.stage("fit-reward", pair="en-de", system="r", seed=1) == 0
    return read_json(space.layout.run("en-de", "r", 1).rewards)


def test_each_bucket_gets_the_least_reward_that_meets_its_references_length(tmp_path):
    # The longer wins above ln(5) = 1.61 in the first bucket, and loses below -0.69 in the second.
    pools = [pool(a=0.5, a_b=0.1)] * 30 + [pool(a_b=0.4, a=0.2)] * 25
    sources, references = ["x"] * 30 + ["x x"] * 25, ["a b"] * 30 + ["a"] * 25
    # Each is two steps past its turning point, as the curve is smoothed. The third is empty, and
    # takes that of all. There 1.5 fits best, but it changes no output, and so beats nothing.
    assert fitted(tmp_path, "length", references, pools, sources)["rewards"] == [1.9, -0.9, None]


@pytest.mark.parametrize(("reference", "penalised"), [("Haus", True), ("Haus Gartentor", False)])
def test_the_goal_ter_drops_words_only_where_chrf_is_kept(tmp_path, reference, penalised):
    pools = [pool(Haus_Gartentür_am_Weg=0.5, Haus=0.1)] * 20  # The short one has less TER in both.
    reward = fitted(tmp_path, "ter", [reference] * 20, pools)["rewards"][0]
    assert reward < 0 if penalised else reward is None


@pytest.mark.parametrize("goal", ["length", "ter"])
def test_a_bucket_keeps_the_plain_output_if_no_reward_beats_it(tmp_path, goal):
    # In the first bucket the plain output is right, and a likelier one of its length is wrong.
    pools = [pool(gut=0.1, übel=0.5)] * 30 + [pool(a=0.5, a_b=0.1)] * 30
    sources, references = ["x"] * 30 + ["x x"] * 30, ["gut"] * 30 + ["a b"] * 30
    found = fitted(tmp_path, goal, references, pools, sources)
    assert found["rewards"][:2] == [None, 1.9] and found["dev"][:30] == [None] * 30
    file = tmp_path / "results/s/en-de/r/seed1/rewards.json"
    lengths = [Source(1, 1)] * 30 + [Source(2, 2)] * 30
    assert [
        one.text for one in Reranker([LengthReward()], "de").chosen(pools, file, lambda: lengths)
    ] == references
    assert pools[0][best(pools[0], [Rewarding(rewards=[0])], "de")[0]].text == "übel"


def test_a_blank_reference_does_not_pull_the_reward_down(tmp_path):
    references = ["a b"] * 25 + [""] * 25
    assert fitted(tmp_path, "length", references, [pool(a=0.5, a_b=0.1)] * 50)["rewards"][0] == 1.9


def test_the_right_length_is_no_gain_if_ter_and_chrf_both_lose(tmp_path):
    pools = [pool(Haus=0.5, xx_yy=0.1)] * 20
    assert fitted(tmp_path, "length", ["Haus Tür"] * 20, pools)["rewards"][0] is None


def test_a_dev_segments_reward_owes_nothing_to_its_own_reference(tmp_path):
    pools = [pool(a=0.5, a_b=0.1)] + [pool(a=1)] * 39
    found = fitted(tmp_path, "length", ["a b"] + ["a"] * 39, pools)
    assert found["rewards"][0] == found["dev"][1] == 1.9 and found["dev"][0] is None
