import pytest

from helpers import Workspace, write
from shortmt.errors import UserError
from shortmt.files import read_lines
from shortmt.remedies.fragments import Edges, recased, spans, write_fragments
from shortmt.study.jobs import FragmentsJob, Names
from shortmt.study.schema.load import validate


def test_a_span_is_cut_only_where_no_link_leaves_it():
    # "he has seen it" and "er hat es gesehen": `has seen` would leave out `es`.
    found = dict(spans([(0, 0), (1, 1), (2, 3), (3, 2)], longest=3))
    assert found == {
        **{(0, 1): (0, 1), (1, 2): (1, 2), (2, 3): (3, 4), (3, 4): (2, 3)},
        **{(0, 2): (0, 2), (2, 4): (2, 4), (1, 4): (1, 4)},
    }


def test_a_span_is_mostly_linked_and_has_linked_edges():
    assert set(dict(spans([(0, 0), (2, 1), (6, 2)], longest=9))) == {(0, 1), (0, 3), (2, 3), (6, 7)}


def test_a_fragment_fits_if_real_segments_start_and_end_as_it_does():
    edges = Edges([["a", "dog", "with", "a", "ball", "."], ["a", "ball"]] * 5)
    assert edges.fit(["a", "ball"]) > 100 * edges.fit(["with", "a"]) > 0


def test_only_capitals_carry_over_to_the_translation():
    pair = (["new", "iPhone"], ["neues", "iPhone"])
    assert recased(pair, "capitals") == (["NEW", "IPHONE"], ["NEUES", "IPHONE"])
    assert recased(pair, "title") == (["New", "IPhone"], pair[1])
    assert recased(pair, "small") == (["new", "iphone"], pair[1])
    assert recased((["房子"], ["house"]), "capitals") == (["房子"], ["house"])


def made(folder, **settings):
    lines = ["aa bb ( cc ) aa !"] * 3 + ["aa bb", "AA BB CC Aa Bb Cc ?"]
    text = {"source": write(folder / "text", lines), "target": write(folder / "copy", lines)}
    study = {"name": "s", "pairs": {"en-de": dict.fromkeys(("train", "dev", "test"), text)}}
    study |= {"buckets": {"edges": [4], "unit": "words"}, "prepare": {"truecase": False}}
    study["fragments"] = {"share": 20, "min_words": 2, "recased": 0} | settings
    data = Workspace(folder, study).prepare()

    def in_order(pairs):  # The last pair is left unlinked: it is there for its capitals.
        return ([(n, n) for n in range(len(source)) if source[0] == "aa"] for source, _ in pairs)

    job = FragmentsJob.of(validate(study), Names(pair="en-de"))
    write_fragments(job.fragments, job.short, job.pair, data, in_order)
    return [
        [line.replace("@@ ", "") for line in read_lines(data.fragments(s))] for s in ("src", "tgt")
    ]


def test_fragments_are_new_and_leave_no_bracket_open(tmp_path):
    with pytest.raises(UserError, match="no fragment can be cut"):
        made(tmp_path)  # `aa bb` is in the corpus, and all else that is short opens or closes one.


def test_fragments_vary_in_their_final_mark_and_case(tmp_path):
    assert sorted(made(tmp_path, min_words=1, punctuated=0)[0]) == ["aa", "bb", "cc"]
    sources, targets = made(tmp_path, min_words=1, punctuated=1)
    assert sorted(sources) == ["aa !", "bb !", "cc !"] and targets == sources
    sources, _ = made(tmp_path, min_words=1, punctuated=0, recased=1)
    assert sorted(map(str.lower, sources)) == ["aa", "bb", "cc"] != sorted(sources)
