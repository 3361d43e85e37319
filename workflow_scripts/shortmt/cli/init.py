"""`shortmt init`."""

import argparse
import re
import shlex
import shutil
from pathlib import Path
from typing import Any

from shortmt.errors import UserError
from shortmt.installation import SLURM_PROFILE, check_extra


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "init",
        help="write a study for your own corpus",
        description="Look at a corpus and this machine, and write a study that runs as it is. "
        "Files' names give their language and split, as in train.en, valid.de.gz or test.tsv.",
    )
    add = parser.add_argument
    add("paths", metavar="PATH", type=Path, nargs="*", help="files or folders (default: this one)")
    add("--pair", help="the languages, source first, such as en-de")
    add("--out", type=Path, default=Path("study.yaml"), metavar="FILE", help="default: study.yaml")
    add("--name", help="names the results' folder (default: the file's name)")
    add("--encoding", help="the files', if it is neither UTF-8 nor UTF-16")
    add("--hardware", choices=("cpu", "gpu"), help="default: what is here, or gpu with --slurm")
    add("--slurm", action="store_true", help="also write slurm/config.yaml, the cluster's profile")
    parser.set_defaults(command=_run)


def _run(arguments: argparse.Namespace) -> None:
    check_extra()
    from shortmt.cluster.gpus import has_gpus
    from shortmt.files import whole, write_lines
    from shortmt.formats.text import check_encoding
    from shortmt.progress import start_logging
    from shortmt.starter.finding import find
    from shortmt.starter.sizing import measure_splits
    from shortmt.starter.writing import study_text, what_was_read

    start_logging()
    out, profile = arguments.out, Path("slurm", "config.yaml")
    if out.exists():
        raise UserError(f"{out} exists already. Move it, or name another with --out.")
    check_encoding(arguments.encoding)
    found = find(arguments.paths or [Path()], arguments.pair, arguments.encoding)
    name = arguments.name or re.sub(r"[^A-Za-z0-9.-]+", "-", out.stem).strip(".-") or "study"
    hardware = arguments.hardware or ("gpu" if arguments.slurm or has_gpus() else "cpu")
    sizes = measure_splits(found)
    text = study_text(found, sizes, name, hardware == "gpu")
    write_lines(out, text.splitlines())
    if arguments.slurm and not profile.exists():
        with whole(profile) as draft:
            shutil.copyfile(SLURM_PROFILE / profile.name, draft)
    command = f"shortmt run {shlex.quote(str(out))}" + " -- --profile slurm" * arguments.slurm
    first = f"Describe your cluster in {profile}. " * arguments.slurm
    print(text, *what_was_read(found, sizes), "", sep="\n")
    print(f"The study is in {out}. {first}To run it: {command}")
