"""`shortmt fetch`: downloads all that a study needs."""

import argparse
from pathlib import Path
from typing import Any

from shortmt.cli.arguments import STUDY_HELP, find_study, open_study
from shortmt.cli.workflow.process import call, snakemake_command
from shortmt.files import read_json
from shortmt.installation import complete


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "fetch",
        help="download all that a study needs, so that it runs without a network",
        description="Download a study's corpora and pretrained models, and install fairseq if it "
        "is missing. On a cluster, run this on a login node.",
    )
    parser.add_argument("study", metavar="STUDY", help=STUDY_HELP)
    parser.set_defaults(command=_fetch)


def _is_incomplete(manifest: Path) -> bool:
    """Whether a list of downloads names a file that is missing on this machine."""
    listed = read_json(manifest) if manifest.exists() else {}
    return not all(Path(one["path"]).exists() for one in listed.get("files", listed).values())


def _fetch(arguments: argparse.Namespace) -> int:
    from shortmt.study.plan import download_lists

    command = [*snakemake_command(find_study(arguments.study), "downloads"), "--cores", "2"]
    study = open_study(arguments.study)
    # Snakemake checks only the lists, which may have been copied without the files.
    if again := list(filter(_is_incomplete, download_lists(study))):
        command += ["--forcerun", *map(str, again)]
    complete()
    study.scoring.fetch_models()
    study.fetch_for_remedies([system.name for system in study.every_system])
    if (status := call(command, quietly=True)) == 0:
        print("All that the study needs is here, so it can run without a network.")
    return status
