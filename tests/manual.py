"""Finds the examples on a manual's pages, and runs them as a reader would."""

import re
import shlex
import shutil
import sys
from contextlib import chdir

import yaml

from helpers import run, run_warm, toy_pair, write
from shortmt.cli import main
from shortmt.study.schema.controls import Controls
from shortmt.study.schema.load import validate


def blocks(pages, language):
    found = (re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL) for page in pages)
    return [block for some in found for block in some]


def commands(pages):
    lines = "".join(blocks(pages, "sh")).replace("\\\n", "").splitlines()
    ours = (re.sub(r"\s+#.*", "", line) for line in lines if re.search(r"(^|\| )shortmt ", line))
    return list(dict.fromkeys(ours))


def words_of(command):
    return shlex.split(command.partition("shortmt ")[2])


def check_study(block):
    keys = yaml.safe_load(block)
    if "pretrained" in keys:
        keys = {"systems": [{"name": "ours"} | keys]}
    study = validate({"name": "s", "pairs": {"en-de": {"corpus": {"file": "a.tsv"}}}} | keys)
    added = {name for name in Controls(study.systems).names.values() if name not in str(keys)}
    listed = {one.listed_as for one in study.systems if one.name not in added}
    assert len(listed) == len(keys.get("systems", ["baseline"]))


def readers_files(space):
    """Puts the files that the examples name beside a copy of the finished study."""
    del space.values["pairs"]["zh-en"]
    space.run_here()  # `export` refuses results that are out of date.
    folder, text = space.folder, toy_pair(space.folder / "toy", "en-de")
    given = {"data/train": "train", "test": "test", "titles": "dev"}
    (folder / "data").mkdir()
    for name, split in given.items():
        shutil.copy(text[split]["source"], folder / f"{name}.en")
        shutil.copy(text[split]["target"], folder / f"{name}.de")
    (folder / "titles.de").unlink()  # `translate` writes it, and would replace no file of ours.
    for name in ("old", "new"):
        shutil.copy(folder / "test.de", folder / f"{name}.de")
    rated = ["source\toutput\treference\tscore", "Yes\tJa\tJa\t90", "No\tJa\tNein\t5"]
    write(folder / "labels.tsv", rated)
    unit = '<trans-unit id="1"><source>Cat dog</source></trans-unit>'
    xliff = f'<xliff version="1.2"><file source-language="en"><body>{unit}</body></file></xliff>'
    write(folder / "messages.xlf", [xliff])
    return folder


def run_command(command, folder):
    """In this process, which has the large libraries loaded, unless the command needs a shell."""
    if " init" in command:  # It would not overwrite the finished study's file.
        number = len(list(folder.glob("init-*")))
        folder = shutil.copytree(folder / "data", folder / f"init-{number}" / "data").parent
    if re.search(r" [|<>] ", command):
        shortmt = f"{shlex.quote(sys.executable)} -m shortmt "
        done = run_warm(["sh", "-c", command.replace("shortmt ", shortmt, 1)], folder)
        assert done.returncode == 0, f"{command}\n{done.stdout}"
    else:
        with chdir(folder):
            assert main(words_of(command)) == 0, command


def run_python(code, folder):
    """In a new process, so that an example passes only with the imports that it shows."""
    done = run([sys.executable, "-c", code], folder)
    assert done.returncode == 0, f"{code}\n{done.stdout}"
