"""Installs shortmt on a machine that reaches no package index, beside the torch that it has.

    python envs/offline.py pack --beside LIST   # where there is an index
    python envs/offline.py install              # on that machine

docs/cluster.md explains it. It needs only the standard library and, to pack, pip.
"""

import argparse
import json
import os
import re
import site
import subprocess
import sys
import sysconfig
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LOCK = ROOT / "envs" / "requirements.lock"
FAIRSEQ = "fairseq==0.12.2"
MANIFEST = "pack.json"
ALWAYS = {"pip", "setuptools"}  # They install the rest, so the site's own may be too old.
DEVELOPMENT = re.compile(
    r"ast-serialize|black|execnet|grimp|hypothesis|import-linter|librt|mypy|numpy-typing-compat"
    r"|optype|playwright|pytest.*|pytokens|ruff|shfmt-py|snakefmt|types-.*|.*-stubs"
)
# Large, and never loaded by a trial of a neural model: the word splitting of Chinese, Japanese,
# Korean and Thai, the phrase-based system with its cloud storage, languages' names, and optional
# parts of Snakemake and transformers.
NOT_FOR_A_TRIAL = re.compile(
    r"jieba|mecab-.*|ipadic|pythainlp|sil-machine|sil-thot|boto3|botocore|s3transfer"
    r"|language-data|marisa-trie|pulp|kernels"
)


def name_of(line: str) -> str:
    """The package that a line of a lock, or of `pip list` or `pip freeze`, names."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", line.strip())[0]).lower()


def wanted(lock: str, present: str, trial: bool) -> list[str]:
    """The lines of the lock that have to travel."""
    there = set(map(name_of, present.splitlines())) - ALWAYS | {"torch", ""}
    return [
        line
        for line in lock.splitlines()
        if (name := name_of(line)) not in there
        and not DEVELOPMENT.fullmatch(name)
        and not (trial and NOT_FOR_A_TRIAL.fullmatch(name))
    ]


def platform() -> str:
    return f"Python {sysconfig.get_python_version()} on {sysconfig.get_platform()}"


def refuse(message: str) -> None:
    print(f"offline.py: {message}", file=sys.stderr)
    raise SystemExit(2)


def pip(*words: object) -> None:
    # What is compiled here travels without its debugging symbols.
    flags = {"LDFLAGS": f"{os.environ.get('LDFLAGS', '')} -s", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    if subprocess.run(list(map(str, words)), env=os.environ | flags, check=False).returncode:
        refuse("pip failed. Its message is above.")


def drop_examples(wheel: Path) -> None:
    """Nine tenths of fairseq's wheel are the pictures and test data of its examples."""
    whole, unwanted = wheel.replace(wheel.with_suffix(".whole")), "fairseq/examples/"
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(wheel, "w") as new:
        for member in (one for one in old.infolist() if not one.filename.startswith(unwanted)):
            content = old.read(member)
            if member.filename.endswith(".dist-info/RECORD"):
                content = re.sub(rb"(?m)^%s.*\n" % unwanted.encode(), b"", content)
            new.writestr(member, content)
    whole.unlink()


def pack(folder: Path, beside: Path | None, trial: bool) -> None:
    if beside and not beside.is_file():
        refuse(f"there is no file {beside}. Write it on the other machine: pip freeze > FILE")
    if folder.exists() and any(folder.iterdir()):
        refuse(f"{folder} is not empty. Remove it, or choose another with --folder.")
    present = beside.read_text(encoding="utf-8-sig") if beside else ""
    lines = [*wanted(LOCK.read_text(encoding="utf-8"), present, trial), FAIRSEQ]
    print(f"Fetching or building the wheels for {platform()}: a few minutes.", flush=True)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        listed, draft = Path(scratch, "requirements.txt"), Path(scratch, "wheels")
        listed.write_text("\n".join(lines), encoding="utf-8")
        options = ["--quiet", "--no-deps", "--build-constraint", LOCK.as_uri()]
        pip(sys.executable, "-m", "pip", "wheel", *options, "-r", listed, "--wheel-dir", draft)
        drop_examples(*draft.glob("fairseq-*.whl"))
        (draft / MANIFEST).write_text(json.dumps({"platform": platform()}), encoding="utf-8")
        (draft / ".gitignore").write_text("*\n", encoding="utf-8")
        draft.replace(folder)
    sizes = [wheel.stat().st_size for wheel in folder.glob("*.whl")]
    print(f"{folder} holds {len(sizes)} wheels, in {sum(sizes) / 2**20:.1f} MiB.")


def install(folder: Path, target: Path) -> None:
    if not (folder / MANIFEST).is_file():
        refuse(f"{folder} holds no pack. Make one with `pack`, where there is a package index.")
    made_for = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))["platform"]
    if made_for != platform():
        refuse(f"the pack is for {made_for}, and this is {platform()}. Pack again with that.")
    if target.exists():
        refuse(f"{target} exists already. Remove it, or choose another with --into.")
    venv.create(target, symlinks=True)
    # `system_site_packages` would not do: the site's Python is often a virtual environment itself.
    own = Path(sysconfig.get_path("purelib", "venv", vars={"base": str(target)}))
    lines = (f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages())
    (own / "site-packages.pth").write_text("".join(lines), encoding="utf-8")
    python, (its_pip,) = target / "bin" / "python", folder.glob("pip-*.whl")
    options = ["install", "--quiet", "--no-index", "--no-deps", "--ignore-installed"]
    pip(python, its_pip / "pip", *options, *sorted(folder.glob("*.whl")))
    pip(python, "-m", "pip", *options, "--no-build-isolation", "--editable", ROOT)
    print(f"Installed. Next: {target / 'bin' / 'shortmt'} doctor --trial --offline")


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    commands = parser.add_subparsers(dest="command", required=True)
    packing = commands.add_parser("pack", help="gather the wheels, with the other machine's Python")
    packing.add_argument("--beside", type=Path, help="`pip freeze` of the other machine")
    packing.add_argument("--trial", action="store_true", help="only what `doctor --trial` needs")
    installing = commands.add_parser("install", help="make an environment from the wheels")
    installing.add_argument("--into", type=Path, default=ROOT / ".venv", help="default: .venv")
    for one in (packing, installing):
        one.add_argument("--folder", type=Path, default=ROOT / ".offline", help="default: .offline")
    arguments = parser.parse_args()
    if arguments.command == "pack":
        pack(arguments.folder.resolve(), arguments.beside, arguments.trial)
    else:
        install(arguments.folder.resolve(), arguments.into.absolute())


if __name__ == "__main__":
    main()
