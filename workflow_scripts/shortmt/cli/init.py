"""`shortmt init`: writes a study for a user's own corpus or system."""

import argparse
import re
import shlex
import shutil
from pathlib import Path
from typing import Any

from shortmt.cli.arguments import positive
from shortmt.cli.run import run_study
from shortmt.cli.system_options import SPEC_HELP, add_system_options, spec_from, system_options
from shortmt.errors import UserError
from shortmt.formats.outputs import Outputs
from shortmt.gpus import has_gpus
from shortmt.installation import SLURM_PROFILE, check_extra
from shortmt.progress import start_logging


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "init",
        help="write a study for your own corpus or system",
        description="Look at a corpus and this machine, and write a study that runs as it is. "
        "Files' names give their language and split, as in train.en, valid.de.gz or test.tsv.",
    )
    add = parser.add_argument
    add("paths", metavar="PATH", type=Path, nargs="*", help="files or folders (default: this one)")
    add(
        "--pair",
        action="append",
        default=[],
        help="the languages, source first, such as en-de; repeat it to study several pairs",
    )
    add(
        "--columns",
        nargs=2,
        type=lambda text: positive(text) if text.isdecimal() else text,
        metavar=("SOURCE", "TARGET"),
        help="the columns to read, by name or number, in files that hold both languages",
    )
    add("--out", type=Path, default=Path("study.yaml"), metavar="FILE", help="default: study.yaml")
    add("--name", help="the study's name, as in results/NAME (default: from --out)")
    add("--encoding", help="the files' encoding if it is not UTF-8, such as cp1252")
    add(
        "--hardware",
        choices=("cpu", "gpu"),
        help="what to size the model for (default: this machine's, or gpu with --slurm)",
    )
    add("--paper", action="store_true", help="every system, analysis and seed of the two papers")
    scale = parser.add_mutually_exclusive_group()
    for option, value, about in (
        ("--toy", "toy", "a sample of the corpus, tiny models and one seed, to try the workflow"),
        ("--full-size", "full", "with --paper: the papers' own sizes, whatever the corpus"),
    ):
        scale.add_argument(option, dest="scale", action="store_const", const=value, help=about)
    add("--run", action="store_true", help="also run the study; the same command resumes it")
    add("--slurm", action="store_true", help="also write slurm/config.yaml, the cluster's profile")
    add("--system", metavar="SPEC", help=f"study this system, and train nothing: {SPEC_HELP}")
    add_system_options(parser)
    parser.set_defaults(command=_run, scale="corpus")


def _check_options(arguments: argparse.Namespace) -> None:
    if arguments.columns and len(set(arguments.columns)) == 1:
        raise UserError("--columns: the source and the target are the same. Change one.")
    if arguments.system is None and (given := list(system_options(arguments))):
        raise UserError(f"The option `{given[0]}` describes a system. Give that with --system.")
    training = {
        "--hardware sizes a model to train": arguments.hardware,
        "--paper trains the papers' systems": arguments.paper,
        "--toy sizes a model to train": arguments.scale == "toy",
    }
    for option in (option for option in training if training[option]):
        if arguments.system is not None:
            raise UserError(f"{option}, and --system trains none. Drop one.")
    if arguments.scale == "full" and not arguments.paper:
        raise UserError("--full-size is the size of the papers' study. Add --paper.")
    if arguments.run and arguments.slurm:
        raise UserError("--run runs on this machine. With --slurm, use `shortmt run` afterwards.")


def _settings_in(text: str) -> list[str]:
    """A study's lines without its whole-line comments, whose wording may change with a release."""
    return [line for line in text.splitlines() if not line.lstrip().startswith("#")]


def _run(arguments: argparse.Namespace) -> int:
    check_extra()
    from shortmt.formats.text import check_encoding
    from shortmt.study.layout import Layout
    from shortmt.study.new_study.file_discovery import find_pairs
    from shortmt.study.new_study.study_file import study_of_corpus, study_of_system

    start_logging()
    out, profile = arguments.out, Path("slurm", "config.yaml")
    needs_profile = arguments.slurm and not profile.exists()
    outputs = Outputs(None, "Choose another --out")
    resumes = arguments.run and out.is_file()
    if not resumes:
        outputs.check(out)
    if needs_profile:
        outputs.check(profile)
    if arguments.slurm and out.resolve() == profile.resolve():
        raise UserError(f"{out} is where --slurm keeps the profile. Choose another --out.")
    check_encoding(arguments.encoding)
    _check_options(arguments)
    spec = None if arguments.system is None else spec_from(arguments)
    name = arguments.name or re.sub(r"[^A-Za-z0-9.-]+", "-", out.stem).strip(".-") or "study"
    if not (arguments.name or resumes) and (folder := Layout.of(name).folder).exists():
        raise UserError(f"{folder} may be another study's. Give this one a --name, even that one.")
    columns = tuple(arguments.columns) if arguments.columns else None
    every = find_pairs(arguments.paths or [Path()], arguments.pair, arguments.encoding, columns)
    if spec:
        text, said = study_of_system(every, name, spec)
    else:
        hardware = arguments.hardware or ("gpu" if arguments.slurm or has_gpus() else "cpu")
        text, said = study_of_corpus(
            every, name, hardware == "gpu", arguments.paper, arguments.scale
        )
    on_cluster = ["--", "--profile", "slurm"] if arguments.slurm else []
    command = shlex.join(["shortmt", "run", str(out), *on_cluster])
    if resumes:
        if _settings_in(out.read_text("utf-8", "replace")) != _settings_in(text):
            raise UserError(
                f"{out} exists already, and is not the study that this command would write. Run "
                f"it as it is with `{command}`, or choose another --out."
            )
        return run_study(str(out))
    with outputs:
        with outputs.file(out) as draft:
            if spec and spec.is_sealed:
                draft.touch(0o600)  # The SPEC may hold a key.
            draft.write_text(text, encoding="utf-8")
        if needs_profile:
            with outputs.file(profile) as draft:
                shutil.copyfile(SLURM_PROFILE / profile.name, draft)
    first = f"Describe your cluster in {profile}. " if arguments.slurm else ""
    print(*said, "", sep="\n")
    if arguments.run:
        print(f"The study is in {out}. Running it, as `{command}` would.", flush=True)
        return run_study(str(out))
    print(f"The study is in {out}. {first}To run it: {command}")
    return 0
