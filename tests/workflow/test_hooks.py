"""A plug-in can use each hook that the built-in remedies use, in the real workflow."""

import os
import shutil
import sys
from pathlib import Path
from statistics import mean

import pytest
import yaml

from helpers import Workspace, run, write
from shortmt.files import read_json, read_lines
from shortmt.study.receipts import FORMAT
from shortmt.systems.candidates import read_lists
from stored.archives import unpack

pytestmark = pytest.mark.xdist_group("hooks")  # One process runs the study, once.

REMEDIES = ("Halving", "Skipping", "Openings", "Tagging", "UsualSize")
SYSTEMS = [
    "baseline",
    {"name": "halved", "halved": True, "skipped": 100, "openings": 7},
    {"name": "tagged", "tagged": "tag.txt"},
    {"name": "sized", "usual_size": 0.5},
]


@pytest.fixture(scope="module", autouse=True)
def installed(tmp_path_factory):
    """Only for the processes that these tests start, so that no other test sees the plug-in."""
    site = tmp_path_factory.mktemp("site")
    shutil.copy(Path(__file__).with_name("hooked_remedies.py"), site)
    entries = (f"{name.lower()} = hooked_remedies:{name}" for name in REMEDIES)
    write(site / "hooked-1.dist-info" / "entry_points.txt", ["[shortmt.remedies]", *entries])
    write(site / "hooked-1.dist-info" / "METADATA", ["Name: hooked", "Version: 1"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
        yield


def with_systems(folder, systems):
    unpack(f"format-{FORMAT}", folder)
    write(folder / "tag.txt", ["<{}>"])
    values = yaml.safe_load((folder / "study.yaml").read_text())
    return Workspace(folder, values | {"systems": systems, "analyses": []})


def files_of(space, system):
    return space.layout.run("en-de", system, 1)


@pytest.fixture(scope="module")
def study(installed, tmp_path_factory):
    space = with_systems(tmp_path_factory.mktemp("hooks"), SYSTEMS)
    targets = [files_of(space, name).hypotheses("test") for name in ("tagged", "sized")]
    targets.append(files_of(space, "halved").model)
    space.snakemake(*(str(file.relative_to(space.folder)) for file in targets))
    return space


def translated(study, system):
    done = study.shortmt(
        *("translate", "--system", system, "--remedy", "none"),
        *("--input", "en-de.test.en", "--output", f"{system}.txt"),
    )
    assert done.returncode == 0, done.stdout
    return read_lines(study.folder / f"{system}.txt")


def test_a_training_starts_from_the_weights_that_a_remedy_gives(study):
    from shortmt.systems.fairseq import checkpoints

    before, after = (
        checkpoints.load(files_of(study, name).model)["model"]["encoder.embed_tokens.weight"]
        for name in ("baseline", "halved")
    )
    assert study.training("halved")["updates"] == 1
    assert (after - before / 2).abs().max() < 0.05 * before.abs().max()


def test_remedies_add_pieces_and_decide_which_pairs_are_drawn(study):
    assert study.training("halved")["train_pairs"] == 300 + 7 - 100


def test_a_model_reads_a_remedys_prefix_in_training_and_on_new_text(study):
    data = study.layout.data("en-de")
    (view,) = data.folder.glob("context-*/train.src")
    sources = (read_lines(file("train", "src")) for file in (data.words, data.subwords))
    wanted = [f"<{len(words.split())}> {own}" for words, own in zip(*sources, strict=True)]
    assert read_lines(view) == wanted
    scored = read_lines(files_of(study, "tagged").hypotheses("test"))
    assert translated(study, "tagged") == scored and len(set(scored)) > 1


def test_an_export_holds_the_file_that_a_prefix_is_read_from(study, tmp_path):
    done = study.shortmt("export", "tagged", "--out", str(tmp_path / "out"), "--out-of-date")
    assert done.returncode == 0, done.stdout
    words = ["--system", "out", "--remedy", "none", "--input", str(study.folder / "en-de.test.en")]
    done = run([sys.executable, "-m", "shortmt", "translate", *words, "--output", "de"], tmp_path)
    assert done.returncode == 0, done.stdout
    assert read_lines(tmp_path / "de") == read_lines(files_of(study, "tagged").hypotheses("test"))


def test_a_remedy_reranks_with_what_it_has_fitted_on_dev(study):
    size = 0.5 * mean(map(len, read_lines(study.layout.data("en-de").raw("dev", "tgt"))))
    assert read_json(files_of(study, "sized").rewards) == {"usual_size": pytest.approx(size)}
    lists = read_lists(files_of(study, "baseline").pool("test")).values()
    texts = [[one.text for one in some] for some in lists]
    nearest = [min(some, key=lambda text: abs(len(text) - size)) for some in texts]
    assert nearest != [some[0] for some in texts] and nearest != [min(t, key=len) for t in texts]
    assert read_lines(files_of(study, "sized").hypotheses("test")) == nearest
    assert translated(study, "sized") == nearest


@pytest.mark.parametrize(
    ("keys", "first"),
    [
        ({"context": "source", "tagged": "tag.txt"}, "context"),
        ({"length_reward": "ter", "usual_size": 1}, "length_reward"),
    ],
)
def test_a_system_has_one_prefix_and_one_fitted_remedy(tmp_path, keys, first):
    space = with_systems(tmp_path, ["baseline", {"name": "both", **keys}])
    done = run(space.command("-n"), space.folder)
    assert done.returncode == 2 and f"cannot be joined with `{first}`" in done.stdout
