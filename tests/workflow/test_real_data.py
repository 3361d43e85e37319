"""Checks against real catalogues and public data, too slow for the unit tests."""

import os
import sys
import tarfile

import pytest
from sacrebleu import BLEU, CHRF
from sacrebleu.dataset.wmt_xml import WMTXMLDataset

import planted
import shortmt
from helpers import Workspace, public_data, run, write
from oracle import align, counts, sacrebleu_edits
from shortmt.files import read_lines
from shortmt.metrics.flags import FLAGS
from shortmt.metrics.ter import ERROR_TYPES


@pytest.mark.parametrize("system", ["sys1", "sys2"])
def test_ter_has_sacrebleus_edits_on_every_ted_segment(system):
    folder = public_data("ted-sk-en")
    files = (read_lines(folder / f"ted.{name}.eng") for name in (system, "ref"))
    for hypothesis, reference in zip(*files, strict=True):
        expected = sacrebleu_edits(hypothesis.lower().split(), reference.lower().split())
        assert counts(align(hypothesis.split(), reference.split())) == expected


def test_a_corpus_from_mtdatas_catalogue_is_turned_to_the_pairs_direction(tmp_path):
    (tmp_path / "mirror").mkdir()
    with tarfile.open(tmp_path / "mirror/training-parallel-europarl-v7.tgz", "w:gz") as tar:
        for language, lines in (("de", ["Eins\rzwei", "Drei"]), ("en", ["One two", "Three"])):
            tar.add(write(tmp_path / "member", lines), f"training/europarl-v7.de-en.{language}")
    other = {"file": write(tmp_path / "other.tsv", ["a\tb"])}
    pair = {"train": {"mtdata": "Statmt-europarl_wmt13-7-deu-eng"}, "dev": other, "test": other}
    space = Workspace(tmp_path, {"name": "s", "pairs": {"en-de": pair}})
    index = os.environ.get("MTDATA", str(tmp_path / "index"))  # It is slow to build.
    places = {"MTDATA": index, "SHORTMT_MIRROR": str(tmp_path / "mirror")}
    said = run(space.command("results/s/en-de/data/collected.json"), tmp_path, **places)
    assert said.returncode == 0, said.stdout
    raw = space.layout.data("en-de").raw
    assert read_lines(raw("train", "src")) == ["One two", "Three"]
    assert read_lines(raw("train", "tgt")) == ["Eins zwei", "Drei"]

    pair["train"]["mtdata"] = "Statmt-europarl_wmt31-7-deu-eng"
    command = [sys.executable, "-m", "shortmt", *space.stage_arguments("fetch", pair="en-de")]
    assert (
        "Did you mean 'Statmt-europarl_wmt13-7-deu-eng'" in run(command, tmp_path, **places).stdout
    )


@pytest.mark.parametrize(
    ("keep_case", "expected"),
    [
        (False, {"sys1": [895, 1649, 3606, 595], "sys2": [840, 1548, 3787, 408]}),
        (True, {"sys1": [872, 1626, 3866, 547]}),
    ],
)
def test_diagnose_on_short_ted_texts(keep_case, expected):
    folder = public_data("ted-sk-en")
    systems = {name: folder / f"ted.{name}.eng" for name in expected}
    files = folder / "ted.orig.slk", systems, folder / "ted.ref.eng"
    found = shortmt.diagnose("sk-en", *files, tokenized=True, case_sensitive=keep_case)
    short = found.quality.query("bucket == '[1,10]'").set_index("system")
    for name, edits in expected.items():
        assert short.loc[name, ["segments", "ref_tokens", *ERROR_TYPES]].tolist() == [
            1183,
            12234,
            *edits,
        ]
    assert not found.warnings


def test_diagnose_on_wmt_xml_has_sacrebleus_scores():
    file = public_data("wmt-formats") / "newstest2021.de-fr.all.xml"
    fields = WMTXMLDataset._unwrap_wmt21_or_later(str(file))
    found = shortmt.diagnose("de-fr", file, file, file, resamples=100)
    overall = found.quality.query("bucket == 'all'")
    assert len(overall) == 9 and set(found.comparisons.query("bucket == 'all'")["resampled"]) == {
        "documents"
    }
    for row in overall[:2].itertuples():
        theirs = [
            m.corpus_score(fields[row.system], [fields["ref:A"]]).score for m in (BLEU(), CHRF())
        ]
        assert [row.bleu, row.chrf] == pytest.approx(theirs)


@pytest.mark.parametrize(("pair", "reference"), planted.SETS)
def test_flags_are_rare_on_human_translations_and_catch_planted_faults(pair, reference):
    pairs = planted.human(public_data("wmt22"), pair, reference)
    rates = {flag: planted.rates(pairs, flag) for flag in FLAGS}
    assert rates["repetition"][0] < 0.5 and rates["runaway"][0] < 0.5
    assert all(caught >= 90 for _, caught in rates.values()), rates
