import platform
import shutil
import sys
import tomllib
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement

from helpers import ROOT, run, write
from shortmt import installation
from shortmt.errors import UserError


@pytest.mark.parametrize(
    ("present", "message"),
    [
        ({}, "Python 3.11 or later is missing"),
        ({"python3": sys.executable}, "C++ compiler is missing"),
    ],
    ids=["python", "compiler"],
)
def test_setup_says_what_is_missing(tmp_path, present, message):
    shutil.copytree(ROOT / "envs", tmp_path / "envs")
    (tmp_path / "bin").mkdir()
    for name, program in (present | {"dirname": shutil.which("dirname")}).items():
        (tmp_path / "bin" / name).symlink_to(program)
    said = run(
        [shutil.which("sh"), "envs/setup.sh"],
        tmp_path,
        PATH=str(tmp_path / "bin"),
        PYTHON="",
        CXX="",
    )
    assert said.returncode == 2 and message in said.stdout
    assert not (tmp_path / ".venv").exists()


def test_the_lock_leaves_the_build_of_torch_open():
    pins = [
        line
        for line in (ROOT / "envs/requirements.lock").read_text().splitlines()
        if line[0] != "#"
    ]
    assert "torch==2.13.0" in pins
    assert not [pin for pin in pins if pin.startswith(("nvidia", "cuda", "triton", "-"))]


def test_the_range_of_torch_holds_the_locked_one_and_starts_where_the_check_does():
    extra = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    (torch,) = (one for one in map(Requirement, extra["train"]) if one.name == "torch")
    major, minor = installation.OLDEST_TORCH
    assert f"{major}.{minor}.0" in torch.specifier and "2.11.0+cu130" in torch.specifier
    assert f"{major}.{minor - 1}.9" not in torch.specifier
    assert installation.LOCKED_TORCH in torch.specifier
    assert (
        f"\ntorch=={installation.LOCKED_TORCH}\n" in (ROOT / "envs/requirements.lock").read_text()
    )


@pytest.mark.parametrize("present", [True, False])
def test_setup_keeps_a_torch_that_is_there(tmp_path, present):
    python = tmp_path / "python"
    python.write_text(
        "#!/bin/sh\n"
        f'[ "$1" != -c ] || {{ echo 2.11.0+site; exit {int(not present)}; }}\n'
        'while [ $# -gt 0 ]; do [ "$1" != --requirement ] || cat "$2"; shift; done\n'
    )
    python.chmod(0o755)
    said = run(["sh", "envs/install.sh", python], ROOT).stdout
    assert "\nnumpy==" in said and ("\ntorch==" in said) != present
    assert ("Keeping torch 2.11.0+site" in said) == present


def test_too_old_a_torch_is_refused(monkeypatch):
    monkeypatch.setattr(installation, "_torch_build", lambda: {"__version__": "2.9.1+cu128"})
    with pytest.raises(UserError, match=r"torch is 2\.9\.1\+cu128, and studies need 2\.10 or"):
        installation.check_extra()


def test_fairseqs_pins_reach_pip_with_no_space_in_their_path(tmp_path, monkeypatch):
    """The wheel's test has such a path, but pip may find fairseq built already, and not read it."""
    given = []
    monkeypatch.setattr(installation, "WORKFLOW", tmp_path / "an env")
    monkeypatch.setattr(installation, "_install", lambda *words: given.extend(words))
    installation.install_fairseq()
    assert given[-2] == "--build-constraint"
    assert given[-1].endswith("/an%20env/envs/requirements.lock") and " " not in given[-1]


on_x86 = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="No GPU code is built here"
)


@on_x86
@pytest.mark.parametrize(
    ("cuda", "loads", "installs"),
    [(None, False, False), ("12.6", False, False), ("13.0", True, False), ("13.0", False, True)],
)
def test_only_cuda_13_gets_a_cublas_of_its_own(monkeypatch, cuda, loads, installs):
    installed = []
    monkeypatch.setattr(installation, "_torch_build", lambda: {"cuda": cuda})
    monkeypatch.setattr(installation, "load_cublas", lambda: loads)
    monkeypatch.setattr(installation, "_install", installed.append)
    installation.complete()
    assert installed == ["nvidia-cublas-cu12==12.8.4.1"] * installs


@on_x86
def test_pips_cublas_is_then_found_by_its_bare_name_as_ctranslate2_opens_it(tmp_path):
    library, about = "nvidia/cublas/lib/libcublas.so.12", "nvidia_cublas_cu12-12.8.4.1.dist-info"
    write(tmp_path / about / "METADATA", ["Name: nvidia-cublas-cu12", "Version: 12.8.4.1"])
    write(tmp_path / about / "RECORD", [f"{library},,"])
    source = write((tmp_path / library).with_name("made_up.c"), ["int made_up() { return 12; }"])
    build = ["cc", "-shared", "-fPIC", "-Wl,-soname,libcublas.so.12", "-o", library, source]
    assert run(build, tmp_path).returncode == 0
    opening = "import ctypes; print(ctypes.CDLL('libcublas.so.12').made_up())"
    loading = "from shortmt.installation import load_cublas; assert load_cublas(); "
    assert run([sys.executable, "-c", opening], tmp_path).returncode == 1
    assert run([sys.executable, "-c", loading + opening], tmp_path).stdout == "12\n"


@pytest.mark.parametrize(
    ("compiler", "headers", "said"),
    [
        ("no-such-compiler", "Python.h", "needs a C.. compiler"),
        ("sh", "other.h", "needs Python's headers"),
        ("sh", "Python.h", "could not install fairseq.*\nNo route\n.*shortmt setup"),
    ],
)
def test_a_fairseq_that_cannot_be_built_says_why(tmp_path, monkeypatch, compiler, headers, said):
    (tmp_path / headers).touch()
    failed = SimpleNamespace(returncode=1, stdout="No route\n")
    monkeypatch.setenv("CXX", compiler)
    monkeypatch.setattr(installation, "has_fairseq", lambda: False)
    monkeypatch.setattr(installation, "sysconfig", SimpleNamespace(get_path=lambda _: tmp_path))
    monkeypatch.setattr(installation.subprocess, "run", lambda *given, **options: failed)
    with pytest.raises(UserError, match=said):
        installation.complete()
