"""Locates the workflow's files, and installs what pip cannot install as a dependency."""

import ctypes
import os
import platform
import runpy
import shlex
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import PackageNotFoundError, files, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from shortmt.errors import UserError

# A wheel contains the workflow. In a clone, `workflow/` holds symlinks to the repository's root.
WORKFLOW = (Path(__file__).parent / "workflow" / "Snakefile").resolve().parent
SLURM_PROFILE = WORKFLOW / "profiles" / "slurm"
# pip cannot satisfy fairseq's pinned dependencies, and fairseq runs without them. What it does need
# is in the extra `train`.
FAIRSEQ = "fairseq==0.12.2"
# Before this version, a crafted checkpoint can get past `weights_only` (CVE-2026-24747).
OLDEST_TORCH = (2, 10)
LOCKED_TORCH = "2.13.0"
# CTranslate2 loads cuBLAS 12 by name on a GPU, but torch's CUDA 13 builds bring only cuBLAS 13.
# It is not a dependency, since it is 600 MB that a CPU or CUDA 12 build does not need.
CUBLAS_LIBRARY, CUBLAS_PACKAGE, CUBLAS_VERSION = "libcublas.so.12", "nvidia-cublas-cu12", "12.8.4.1"
NO_CUBLAS = "CTranslate2 needs cuBLAS 12 on a GPU, and it is missing. Run `shortmt setup`."


def check_extra() -> None:
    if missing := [name for name in ("snakemake", "torch") if find_spec(name) is None]:
        raise UserError(
            f"Studies need {' and '.join(missing)}. Install shortmt again with its extra `train`: "
            "in a clone, pip install '.[train]'"
        )
    found = _torch_build()["__version__"]
    if tuple(map(int, found.split(".")[:2])) < OLDEST_TORCH:
        oldest = ".".join(map(str, OLDEST_TORCH))
        raise UserError(
            f"torch is {found}, and studies need {oldest} or later. Load a newer one, or run: "
            f"{shlex.quote(sys.executable)} -m pip install 'torch=={LOCKED_TORCH}'"
        )


def _torch_build() -> dict[str, Any]:
    """`torch.version`, without the seconds that it takes to import torch."""
    spec = find_spec("torch")
    assert spec and spec.origin
    return runpy.run_path(str(Path(spec.origin).with_name("version.py")))


def load_cublas() -> bool:
    """Preload cuBLAS 12 for CTranslate2, and return whether that worked.

    pip installs it outside the library search path, but once loaded it is found by name.
    """
    try:
        paths = [f.locate() for f in files(CUBLAS_PACKAGE) or () if f.name == CUBLAS_LIBRARY]
    except PackageNotFoundError:
        paths = []
    try:
        ctypes.CDLL(str(paths[0]) if paths else CUBLAS_LIBRARY)
    except OSError:
        return False
    return True


def lacks_cublas() -> bool:
    """Whether torch is built for a later CUDA than CTranslate2, with no cuBLAS for the latter."""
    # CTranslate2's builds for other systems have no GPU code, or load it in another way.
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        return False
    return int((_torch_build()["cuda"] or "0").split(".")[0]) > 12 and not load_cublas()


def has_fairseq() -> bool:
    try:
        return f"fairseq=={version('fairseq')}" == FAIRSEQ
    except PackageNotFoundError:
        return False


def _check_compiler() -> None:
    if not shutil.which(shlex.split(os.environ.get("CXX") or "c++")[0]):
        raise UserError(
            "fairseq needs a C++ compiler. Debian, Ubuntu: apt install g++. macOS: xcode-select "
            "--install"
        )
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        raise UserError("fairseq needs Python's headers. Debian, Ubuntu: apt install python3-dev")


def install_fairseq() -> None:
    """Build fairseq in isolation, where it sees no torch and so skips its broken extensions."""
    _check_compiler()
    print(f"Building {FAIRSEQ} into {sys.prefix}: about a minute.", file=sys.stderr, flush=True)
    pins = WORKFLOW / "envs" / "requirements.lock"
    # Pass a URI, since pip forwards the path in an environment variable that it splits at spaces.
    _install(FAIRSEQ, "--build-constraint", pins.as_uri())


def complete() -> None:
    """Install whatever is missing of what pip cannot install as a dependency."""
    if not has_fairseq():
        install_fairseq()
    if lacks_cublas():
        print("Installing cuBLAS 12 for CTranslate2: 600 MB.", file=sys.stderr, flush=True)
        _install(f"{CUBLAS_PACKAGE}=={CUBLAS_VERSION}")


def _install(package: str, *more: str) -> None:
    options = ["--quiet", "--disable-pip-version-check", "--no-deps", *more]
    command = [sys.executable, "-m", "pip", "install", *options, package]
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    if done.returncode:
        said = "\n".join(done.stdout.strip().splitlines()[-8:])
        raise UserError(
            f"pip could not install {package}:\n{said}\nMend that, and run `shortmt setup` where "
            "the package index can be reached."
        )
