"""A key in a study's SPEC stays in the study file, and a study file cannot ask for one."""

import hashlib
import json
import re
import shlex
import sys
from contextlib import chdir
from pathlib import Path

import pytest

import shortmt
from helpers import Workspace, run, toy_pair, write
from mock_server import serving
from shortmt.cli import main
from shortmt.errors import UserError
from shortmt.files import read_json
from shortmt.study.health.doctor import sources
from shortmt.study.schema.load import validate

KEY = "Zq7marker0042x"
COMMAND = f"command:sh t.sh -k {KEY}"


def study_of(folder, *systems):
    pairs = {"en-de": toy_pair(folder, "en-de", sizes=(2, 4, 4))}
    keys = {"buckets": {"edges": [5]}, "statistics": {"resamples": 100}}
    return Workspace(folder, {"name": "s", "pairs": pairs, "systems": list(systems), **keys})


def holding_the_key(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    found = (one for one in files if KEY.encode() in bytes(one) + one.read_bytes())
    return sorted(str(file.relative_to(folder)) for file in found)


def export(space, *arguments):
    space.command()
    with chdir(space.folder):
        return main(["export", "study.yaml", "baseline", "--out", "out", *arguments])


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SHORTMT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def test_a_studys_results_logs_and_metadata_hold_no_key(tmp_path, capfd):
    write(tmp_path / "t.sh", [f'test "$2" = {KEY} && cat'])
    grid = {"name": "tried", "grid": {"system": [f"{COMMAND} 1"]}}
    space = study_of(tmp_path, {"name": "baseline", "system": COMMAND}, grid)
    outputs = [f"results/s/en-de/baseline/seed1/{split}.hyp.txt" for split in ("dev", "test")]
    said = space.snakemake(outputs[0], "-p")
    (by_hand,) = re.findall(r"-m shortmt (stage .*)", space.snakemake(outputs[1], "-n", "-p"))
    done = run([sys.executable, "-m", "shortmt", *shlex.split(by_hand)], tmp_path)
    assert done.returncode == 0, done.stdout
    said += done.stdout + space.run_here()
    with chdir(tmp_path):
        assert main(["show", "study.yaml"]) == main(["status", "study.yaml"]) == 0
    assert "command:sh#" in space.layout.provenance.read_text()
    assert holding_the_key(tmp_path) == ["study.yaml", "t.sh"]

    # Receipts as the last release wrote them are still up to date, and lose the key.
    for receipt in space.layout.folder.rglob("jobs/*.json"):
        name = read_json(space.layout.provenance)["study"]["systems"][0]["system"]["spec"]
        receipt.write_text(receipt.read_text().replace(name, COMMAND))
    assert len(holding_the_key(tmp_path)) > 2
    space.layout.provenance.unlink()
    said += (again := space.snakemake("results/s/provenance.json"))
    assert "rule translate" not in again

    space.values["systems"][0]["system"] = f"command:sh t.sh -x -k {KEY} || sh -xc 'false {KEY}'"
    failed = space.shortmt("run", outputs[0])
    assert failed.returncode == 2 and "+ *** ***" in failed.stdout, failed.stdout
    assert KEY not in said + failed.stdout + "".join(capfd.readouterr())
    assert holding_the_key(tmp_path) == ["study.yaml", "t.sh"]


def test_a_downloads_login_and_query_are_sent_and_stay_in_the_study_file(tmp_path):
    text = b"en\tde\n" + b"".join(b"the cat %d\tdie Katze %d\n" % (n, n) for n in range(40))
    with serving() as server:

        class Guarded(server.RequestHandlerClass):
            def _usual(self, request):
                is_known = KEY in self.path and request.headers["Authorization"]
                return (200, text) if is_known else (403, b"")

        server.RequestHandlerClass = Guarded
        url = f"{server.url.replace('//', f'//me:{KEY}@')}/a.tsv?signature={KEY}"
        space = study_of(tmp_path, {"name": "baseline", "system": "command:cat"})
        file = {"url": url, "sha256": hashlib.sha256(text).hexdigest()}
        space.values["pairs"] = {"en-de": {"halves": {"file": file}}}
        found = list(sources(validate(space.values), tmp_path, False))
        assert "answers" in str(found) and KEY not in str(found)
        said = space.snakemake("results/s/en-de/baseline/seed1/test.hyp.txt", "-p")
    assert KEY not in said and holding_the_key(tmp_path) == ["study.yaml"]


@pytest.mark.parametrize(
    "system",
    [
        COMMAND,
        "command:./t.sh",
        "python:mine.py:same",
        f"openai:http://127.0.0.1:1/v1?code={KEY}",
        {"spec": "libretranslate:http://127.0.0.1:1", "request": {"secret": KEY}},
    ],
)
def test_an_export_holds_a_command_or_a_script_only_on_request(tmp_path, system, capsys):
    write(tmp_path / "t.sh", [f"cat # {KEY}"])
    write(tmp_path / "mine.py", [f"same, given = list, '{KEY}'"])
    space = study_of(tmp_path, {"name": "baseline", "system": system})
    assert export(space) == 2 and not (tmp_path / "out").exists()
    assert export(space, "--with-command") == 0
    assert {*holding_the_key(tmp_path / "out")} - {"README.md"}
    with pytest.raises(UserError, match="add --trust") as error:
        shortmt.load(tmp_path / "out")
    said = "".join(
        [*capsys.readouterr(), str(error.value), (tmp_path / "out/README.md").read_text()]
    )
    assert "add --with-command" in said and KEY not in said


def test_an_exported_command_runs_in_another_process_and_is_not_shown(tmp_path):
    write(tmp_path / "t.sh", [f'test "$2" = {KEY} && tr a-z A-Z'])
    space = study_of(tmp_path, {"name": "baseline", "system": COMMAND})
    (tmp_path / "out").mkdir(0o700)
    assert export(space, "--with-command") == 0
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o700
    assert COMMAND in json.dumps(read_json(tmp_path / "out/shortmt-export.json"))
    words = ["translate", "--system", "out", "--trust", "--input", write(tmp_path / "in", ["save"])]
    done = run([sys.executable, "-m", "shortmt", *words], tmp_path, SHORTMT_SEALED="{}")
    assert "SAVE" in done.stdout and KEY not in done.stdout


@pytest.mark.parametrize(
    ("variable", "cure"), [("OPENAI_API_KEY", "OPENAI_BASE_URL"), ("HF_TOKEN", "HF_TOKEN_BASE_URL")]
)
def test_a_file_alone_cannot_ask_for_a_key(tmp_path, monkeypatch, capsys, variable, cure):
    monkeypatch.setenv(variable, KEY)
    monkeypatch.delenv(cure, raising=False)
    with serving() as server:
        system = {"spec": f"openai:{server.url}/v1", "model": "m", "key_variable": variable}
        space = study_of(tmp_path, {"name": "baseline", "system": system})
        space.prepare()
        job = {"pair": "en-de", "system": "baseline", "seed": 1, "split": "dev"}
        assert space.stage("translate", **job) == 2 and cure in capsys.readouterr().err
        assert export(space) == 0
        with pytest.raises(UserError, match=cure):
            shortmt.load(tmp_path / "out", trust=True).translate(["a"])
        assert not server.posts
        monkeypatch.setenv(cure, f"{server.url}/v1")
        assert space.stage("translate", **job) == 0
        assert server.posts[0].headers["Authorization"] == f"Bearer {KEY}"


def test_a_folder_that_translates_otherwise_than_the_study_is_refused(
    tmp_path, capsys, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "t.sh", ["if test -f unnamed; then rev; else cat; fi"])
    write(tmp_path / "unnamed", [""])
    space = study_of(tmp_path, {"name": "baseline", "system": "command:sh t.sh"})
    space.run_here("results/s/en-de/baseline/seed1/test.hyp.txt")
    assert export(space, "--with-command") == 2 and not Path("out").exists()
    assert "4 of the first 4 test segments otherwise" in capsys.readouterr().err
    assert export(space, "--with-command", "--out-of-date") == 0
