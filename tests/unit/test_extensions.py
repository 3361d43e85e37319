"""What the base classes and receipts must get right for any extension."""

import math
import subprocess
import sys
from types import SimpleNamespace

import pytest
from pydantic import Field

from helpers import Workspace, toy_study, write
from shortmt import Analysis, Remedy, Section, UserError
from shortmt.extensions import keys_added
from shortmt.files import read_lines, write_json
from shortmt.study.analysis_base import ANALYSES, _measure
from shortmt.study.jobs import Names, ObtainJob, TrainJob
from shortmt.study.layout import Layout
from shortmt.study.models.origin import Origin
from shortmt.study.place import Place
from shortmt.study.receipts import Checksums, Receipts, receipted
from shortmt.study.schema.load import validate
from shortmt.study.staleness import Staleness
from shortmt.systems.candidates import Candidate, write_chosen
from shortmt.tsv import read_table

RUN = Names(pair="en-de", system="baseline", seed=1)


@pytest.fixture
def study(tmp_path):
    return validate(toy_study(tmp_path, systems=["baseline", "mbr"]))


def test_a_key_with_a_default_factory_is_off_by_default():
    class Dropping(Remedy):
        drop: list[str] = Field(default_factory=list)
        """Words to drop."""

    assert not Dropping.is_chosen_by(SimpleNamespace(drop=[]))
    assert Dropping.is_chosen_by(SimpleNamespace(drop=["a"]))


def test_a_set_among_the_settings_is_refused():
    class Settings(Section):
        words: set[str] | None = None
        """Words to count."""

    class Counting(Analysis):
        name = "counting"
        settings: Settings = Settings()
        """What to count."""

    with pytest.raises(UserError, match="`counting` holds a set"):
        keys_added("study", {"counting": Counting})


def test_an_analysis_opens_the_model_that_its_system_borrows(study):
    class Listing(Analysis):
        name = "listing"

    job = Listing.stages()["listing"].job.of(study, Names(RUN, system="mbr"))
    assert job.owner == "baseline"


def test_a_checkpoint_is_not_reused_once_a_remedys_file_has_changed(study, tmp_path, monkeypatch):
    monkeypatch.setattr(TrainJob, "local_files", lambda job: [tmp_path / "options"])
    found = set()
    for content in ("a", "b"):
        write(tmp_path / "options", [content])
        found.add(Origin.planned(TrainJob.of(study, RUN), Staleness(Layout(tmp_path))).mark)
    assert len(found) == 2


def test_a_download_counts_by_its_content_wherever_it_lies(tmp_path):
    def checksum(path, sha256):
        write_json(tmp_path / "downloads.json", {"address": {"path": path, "sha256": sha256}})
        return Checksums(tmp_path / "cache").of(tmp_path / "downloads.json")

    assert checksum("here", "1") == checksum("there", "1") != checksum("there", "2")


def test_a_file_that_leaves_a_models_folder_is_a_change(tmp_path):
    for name in ("config.json", "model.safetensors", "pytorch_model.bin"):
        write(tmp_path / "model" / name, [name])
    job, layout = ObtainJob(**RUN, model=str(tmp_path / "model")), Layout(tmp_path / "results")
    with receipted(layout, "obtain", job, [], []):
        pass
    receipt = Receipts(layout).of_job("obtain", RUN)
    assert Staleness(layout).in_study(receipt, job) is None
    (tmp_path / "model" / "model.safetensors").unlink()
    assert Staleness(layout).in_study(receipt, job) == "a file of the model has gone"


def test_the_remedies_load_no_large_library_when_a_study_is_read():
    code = "import sys, shortmt.study.schema.study; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "shortmt.remedies.length_reward" in loaded
    assert not {"numpy", "pandas", "numba", "torch"} & set(loaded)


def test_a_large_file_is_read_again_only_once_it_has_changed(tmp_path, monkeypatch):
    read = []
    monkeypatch.setattr("shortmt.study.receipts.SETTLED_SECONDS", -1)
    monkeypatch.setattr("shortmt.study.receipts.checksum", lambda at: read.append(at) or "sum")
    for more, reads in ((1 << 20, 1), (0, 1), (1, 2)):
        with (file := tmp_path / "model.pt").open("ab") as stream:
            stream.write(bytes(more))
        assert Checksums(tmp_path / "cache").of(file) == "sum" and len(read) == reads


def measured(folder, monkeypatch, measure):
    """Run a plug-in's analysis on made-up outputs. Gives the references and its records."""

    class Own(Analysis):
        name, needs = "own", ("probabilities",)

    monkeypatch.setattr(Own, "measure", lambda self, run: measure(run))
    monkeypatch.setitem(ANALYSES._loaded, "own", Own)
    space, stage = Workspace(folder, toy_study(folder)), Own.stages()["own"]
    references = read_lines(space.prepare().raw("test", "tgt"))
    files = space.layout.run("en-de", "baseline", 1)
    write_chosen(files.tokens("test"), [Candidate(["a"], [-1, -2], None)] * len(references))
    _measure(stage.job.of(validate(space.values), RUN), Place(space.layout))
    return references, read_table(*Own.records(files))


def test_an_analysis_reads_references_and_probabilities_and_may_skip_segments(
    tmp_path, monkeypatch
):
    def measure(run):
        assert run.all_references == [(text,) for text in run.references]
        sizes = [len(text) if "Hund" in text else math.nan for text in run.references]
        return {"size": sizes, "log_prob": [one.log_prob for one in run.hypotheses()]}

    references, table = measured(tmp_path, monkeypatch, measure)
    wanted = [[line, len(text), -3] for line, text in enumerate(references, 1) if "Hund" in text]
    assert table.to_numpy().tolist() == wanted != []


@pytest.mark.parametrize(
    ("columns", "said"),
    [({"size": [1]}, "80 numbers in each column"), ({"line": [1] * 80}, "'line' another name")],
)
def test_an_analysis_whose_columns_do_not_fit_is_named(tmp_path, monkeypatch, columns, said):
    with pytest.raises(UserError, match=f"`own` must give .*{said}"):
        measured(tmp_path, monkeypatch, lambda run: columns)
