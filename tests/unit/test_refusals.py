"""A study whose parts or systems do not fit together is refused, at the key that is to blame."""

import pytest

from shortmt.errors import UserError
from shortmt.study.schema.load import validate

TEXT = {"corpus": {"file": "a.tsv"}}
READY = {"name": "baseline", "pretrained": {"en-de": "t5-small"}}


def refusal(**keys):
    with pytest.raises(UserError) as raised:
        validate({"name": "s", "pairs": {"en-de": TEXT, "en-fr": TEXT}} | keys)
    return str(raised.value)


@pytest.mark.parametrize(
    ("length", "said"),
    [
        ({"pairs": ["en-es"]}, "`length.pairs[0]`: the study has no such pair"),
        ({"pairs": ["en-de", "en-fr"]}, "`length.pairs`: this leaves the study no pair"),
        ({"systems": ["baseline"]}, "`length.analyses`: `probe` needs a neural system"),
        (
            {"systems": [{"name": "own", "architecture": "lstm"}]},
            "`length.systems[0]`: the study has another system of this name",
        ),
    ],
)
def test_the_target_length_must_fit_the_study(length, said):
    systems = ["baseline", {"name": "own", "thin": 0.5}]
    assert said in refusal(systems=systems, length={"pairs": ["en-fr"]} | length)


@pytest.mark.parametrize(
    ("first", "keys", "said"),
    [
        ("baseline", {"length_reward": "ter", "candidates": {"sharpness": 2}}, "only `mbr` reads"),
        ("baseline", {"architecture": "lstm", "context": "source"}, "an LSTM takes no context"),
        ("baseline", {"finetune": {"pretrained": {"updates": 5}}}, "fine-tuning a pretrained one"),
        (READY, {"finetune": {"share": 0.5}}, "and the base is pretrained"),
        (READY, {"finetune": True, "training": {"updates": 5}}, "a pretrained base ignores"),
        ("tm", {"base": "tm", "finetune": True, "memory": {"floor": 0.5}}, "taken over from 'tm'"),
    ],
)
def test_a_key_that_would_have_no_effect_is_refused(first, keys, said):
    found = refusal(systems=[first, {"name": "own", **keys}])
    assert "`systems[1]." in found and said in found


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ({"file": {"path": "a", "format": "tvs"}}, "unknown format. Did you mean 'tsv'"),
        ({"file": {"path": "a", "encoding": "cp1525"}}, "unknown encoding. Did you mean 'cp1252'"),
        ({"file": {"member": "a"}}, "either `path` or `url`"),
        ({"file": "ftp://example.org/a.tsv"}, "must start with http"),
        ({"file": {"path": "a", "sha256": "abc"}}, "sha256`: a SHA-256 is 64"),
        ({"file": "a", "columns": {"source": 1}}, "both `source` and `target`"),
        ({"file": "a", "columns": {"source": 1, "target": 1}}, "`source` and `target` are the"),
        ({"file": "a", "columns": {"source": 1, "target": 2, "context": 2}}, "`context` and"),
        ({"mtdata": "europarl"}, "an id reads"),
        ({"debian": "Bookworm"}, "debian`: give the release's code name"),
        ({}, "a source is a mapping with one of these keys"),
    ],
)
def test_a_mistake_in_a_source_is_named(source, said):
    assert said in refusal(pairs={"en-de": {"corpus": source}})


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"systems": [{"name": "a", "random_context": True}]}, "this needs `context` too"),
        ({"systems": [{"name": "a", "temperature": 2, "sampling": "natural"}]}, "`sampling: sent"),
        ({"scoring": {"metrics": ["meteor"]}}, "no metric is called 'meteor'"),
        ({"scoring": {"metrics": ["chrf"]}}, "chrf is always computed"),
        ({"scoring": {"metrics": ["semantic"]}}, "the study key `scoring.semantic`"),
        ({"probe": {"sentences": [" "]}}, "`probe.sentences[0]`: this is blank"),
    ],
)
def test_a_value_that_cannot_work_is_refused(keys, said):
    assert said in refusal(**keys)
