"""No command removes or replaces a file that it did not write."""

import errno
import os
import re
import shutil
from pathlib import Path

import pytest

import shortmt
from helpers import toy_lines, write
from shortmt.cli import main
from shortmt.errors import UserError
from shortmt.evaluation.diagnosis.result import check_folder
from shortmt.files import draft_of, remove_drafts
from shortmt.formats.outputs import RECORDS, Outputs
from shortmt.report.folder import ResultsFolder
from shortmt.report.page import report_page
from shortmt.study.figures import report_outputs

SENTENCES = [[(line + n) % 14 for n in range(3 if line % 2 else 12)] for line in range(20)]
SOURCE, REFERENCE = toy_lines("en", SENTENCES), toy_lines("de", SENTENCES)
DIAGNOSE = ["diagnose", "--pair", "en-de", "--source", "src", "--resamples", "100"]
EVERYTHING = ["--reference", "ref", "ref", "--system", "a=ref", "b=src"]
# With no reference nothing is drawn, which is quick, and all that EVERYTHING drew is stale.
LITTLE = ["--system", "ref"]


def texts(folder):
    write(folder / "src", SOURCE)
    write(folder / "ref", REFERENCE)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts(tmp_path)


@pytest.fixture(scope="module")
def written_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diagnosis")
    texts(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main([*DIAGNOSE, *EVERYTHING, "--out", "out"]) == 0
    return folder / "out"


@pytest.fixture
def out(written_once):
    return shutil.copytree(written_once, Path("out"))


@pytest.fixture
def no_scoring(monkeypatch):
    monkeypatch.setattr(
        "shortmt.evaluation.diagnosis.run.AlignedTexts.read",
        lambda *_: pytest.fail("It began to work"),
    )


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def edit(path):
    path.write_bytes(path.read_bytes() + b"\n")


def put(outputs, name, text):
    with outputs, outputs.file(Path(name)) as draft:
        draft.write_text(text)


def test_a_reference_called_human_tsv_survives():
    shutil.copy("ref", "human.tsv")
    assert main([*DIAGNOSE, *LITTLE, "--reference", "human.tsv", "--out", "."]) == 0
    assert Path("human.tsv").read_bytes() == Path("ref").read_bytes()


@pytest.mark.parametrize("spelling", ["segments.tsv", "link", "sub/../segments.tsv::1", "hard"])
def test_an_input_is_refused_as_an_output_however_it_is_named(spelling, capsys, no_scoring):
    shutil.copy("ref", "segments.tsv")
    Path("link").symlink_to("segments.tsv")
    Path("hard").hardlink_to("segments.tsv")
    Path("sub").mkdir()
    before = contents()
    assert main([*DIAGNOSE, "--system", spelling, "--out", "."]) == 2
    assert "segments.tsv is the input itself" in capsys.readouterr().err and contents() == before


def test_every_file_of_a_diagnosis_is_checked_before_the_work(written_once):
    names = [file.relative_to(written_once) for file in written_once.rglob("*") if file.is_file()]
    names = [name for name in names if RECORDS not in name.parts]
    assert len(names) > 10
    for number, name in enumerate(names):
        write(Path(str(number), name), ["mine"])
        with pytest.raises(UserError, match=f"{name} exists, .* Choose another --out"):
            check_folder(Path(str(number)), [], "en-de", 2, 2)


def test_the_page_may_load_nothing_and_run_only_its_own_script(written_once):
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-"
    assert re.search(f"\"{policy}[^' ]+'\"", (written_once / "report.html").read_text())


def test_a_second_run_replaces_its_own_files_and_clears_the_stale_ones(out):
    write(out / "figures/en-de.mine.pdf", ["mine"])
    assert main([*DIAGNOSE, *LITTLE, "--out", "out"]) == 0
    assert "\na\t" not in (out / "segments.tsv").read_text()
    assert not (out / "human.tsv").exists()
    left = [file.name for file in out.glob("figures/**/*") if file.is_file()]
    assert left == ["en-de.mine.pdf"]


@pytest.mark.parametrize("name", ["summary.tsv", "report.html", "figures/en-de.changes.svg"])
def test_an_edited_file_is_not_replaced(out, name, capsys, no_scoring):
    edit(out / name)
    before = contents()
    assert main([*DIAGNOSE, *EVERYTHING, "--out", "out"]) == 2
    assert f"shortmt: out/{name} " in capsys.readouterr().err and contents() == before


def test_an_edited_file_is_not_cleared(out):
    edited = [out / "human.tsv", out / "figures/en-de.changes.svg"]
    for path in edited:
        edit(path)
    assert main([*DIAGNOSE, *LITTLE, "--out", "out"]) == 0
    assert all(path.exists() for path in edited)


def test_a_file_of_the_users_is_not_taken_for_a_table(out):
    write(out / "human.tsv", REFERENCE)
    assert main([*DIAGNOSE, *LITTLE, "--out", "out"]) == 0
    assert (out / "human.tsv").read_bytes() == Path("ref").read_bytes()


def test_a_folder_without_its_records_is_refused_with_the_cure(out, capsys, no_scoring):
    shutil.rmtree(out / RECORDS)
    before = contents()
    assert main([*DIAGNOSE, *EVERYTHING, "--out", "out"]) == 2
    said = capsys.readouterr().err
    assert "out/summary.tsv exists, and shortmt has no record of writing it" in said
    assert "Choose another --out, or move them away" in said and contents() == before


def test_from_python_a_file_in_the_way_leaves_all_as_it_was(out):
    found = shortmt.diagnose("en-de", "src", "ref", resamples=100)
    edit(out / "report.html")
    before = contents()
    with pytest.raises(UserError, match=r"report\.html has been changed"):
        found.write(out)
    assert contents() == before


def test_from_python_out_is_written_unless_write_is_false():
    shortmt.diagnose("en-de", "src", "ref", resamples=100, out="out", write=False)
    assert not Path("out").exists()
    shortmt.diagnose("en-de", "src", "ref", resamples=100, out="out")
    assert Path("out/report.html").exists()


def test_a_studys_report_clears_only_its_own_figures():
    for name in ("stale.svg", "edited.svg"):
        put(Outputs("run", "Cure"), f"figures/{name}", "drawn")
    put(Outputs("trajectory", "Cure"), "figures/path.svg", "drawn")
    write(Path("figures/mine.svg"), ["mine"])
    edit(Path("figures/edited.svg"))
    ResultsFolder(Path(), report_outputs()).write({}, report_page("Study s", [], []))
    left = {file.stem for file in Path("figures").glob("*.svg")}
    assert left == {"edited", "path", "mine"}


def test_a_single_file_is_replaced_only_by_its_own_command_and_never_as_its_input():
    Path("file").touch()  # As mktemp leaves it.
    for text in ("first", "second"):
        put(Outputs("translate", "Cure"), "file", text)
    for outputs, said in (
        (Outputs("trajectory", "Cure"), "written by `shortmt translate`"),
        (Outputs("translate", "Cure", [Path("file").absolute()]), "the input itself"),
        (Outputs(None, "Cure"), "exists already"),
    ):
        with pytest.raises(UserError, match=said):
            put(outputs, "file", "third")
    assert Path("file").read_text() == "second" and not list(Path().glob(".*.part"))


def test_links_pipes_and_folders_are_never_replaced():
    Path("link").symlink_to("nowhere")
    os.mkfifo("pipe")
    Path("folder").mkdir()
    for name in ("link", "pipe", "folder", "src/below"):
        with pytest.raises(UserError, match="Cure"):
            Outputs("translate", "Cure").check(Path(name))


def test_a_file_that_appears_during_the_work_is_kept():
    with pytest.raises(UserError, match="no record"), Outputs("translate", "Cure") as outputs:
        for name in ("first", "second"):
            with outputs.file(Path(name)) as draft:
                draft.write_text("ours")
        Path("second").write_text("mine")
    assert Path("second").read_text() == "mine" and not Path("first").exists()


def test_a_write_that_was_stopped_after_its_record_can_be_repeated(monkeypatch):
    def replace(draft, path, real=Path.replace):
        if path == Path("file"):
            raise OSError(errno.EIO, "stopped")
        return real(draft, path)

    put(Outputs("translate", "Cure"), "file", "first")
    with monkeypatch.context() as patch, pytest.raises(OSError, match="stopped"):
        patch.setattr(Path, "replace", replace)
        put(Outputs("translate", "Cure"), "file", "second")
    put(Outputs("translate", "Cure"), "file", "third")
    assert Path("file").read_text() == "third"


def test_a_read_only_folder_is_named_before_the_work(tmp_path):
    tmp_path.chmod(0o755)
    Path("locked").mkdir(0o555)
    user = os.geteuid()
    os.seteuid(user or 65534)  # Root may write anywhere.
    try:
        with pytest.raises(UserError, match=r"Cannot write in .*locked: Permission"):
            check_folder(Path("locked/new"), [], "en-de", 1, 1)
    finally:
        os.seteuid(user)


def test_only_our_own_drafts_are_cleared(tmp_path):
    ours, theirs = draft_of(tmp_path / "model.pt"), tmp_path / ".corpus.tgz.part"
    ours.touch()
    theirs.touch()
    remove_drafts(tmp_path)
    assert theirs.exists() and not ours.exists()
