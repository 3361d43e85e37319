"""Where the workflow lies, and the parts of an install that pip cannot make by itself."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path

from shortmt.errors import UserError

# A wheel holds the workflow. In a clone these are links, which lead to its top folder.
WORKFLOW = (Path(__file__).parent / "workflow" / "Snakefile").resolve().parent
SLURM_PROFILE = WORKFLOW / "profiles" / "slurm"
# pip cannot meet the pins that it declares, and it runs without them. What it does need is in the
# extra `train`.
FAIRSEQ = "fairseq==0.12.2"


def check_extra() -> None:
    if missing := [name for name in ("snakemake", "torch") if find_spec(name) is None]:
        raise UserError(
            f"Studies need {' and '.join(missing)}. Install shortmt again with its extra `train`: "
            "in a clone, pip install '.[train]'"
        )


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
    """In isolation its build cannot see torch, and skips extensions that no longer compile."""
    _check_compiler()
    print(f"Building {FAIRSEQ} into {sys.prefix}: about a minute.", file=sys.stderr, flush=True)
    options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--build-constraint"]
    pins = WORKFLOW / "envs" / "requirements.lock"
    # As an address, since pip hands it on in a variable that it splits at spaces.
    command = [sys.executable, "-m", "pip", "install", *options, pins.as_uri(), FAIRSEQ]
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    if done.returncode:
        said = "\n".join(done.stdout.strip().splitlines()[-8:])
        raise UserError(
            f"pip could not install {FAIRSEQ}:\n{said}\nMend that, and run `shortmt setup` where "
            "the package index can be reached."
        )
