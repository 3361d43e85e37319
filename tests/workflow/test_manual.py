"""The manual's examples: its quick commands run, its others parse, and its studies are valid."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from helpers import ROOT, run, toy_pair, write
from shortmt.cli import parse
from shortmt.study.controls import Controls
from shortmt.study.load import validate

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These take minutes, or need a cluster, a rater or a bundled study's results.
SLOW = re.compile(
    r"shortmt (run|demo|doctor|fetch|ratings|trajectory|status$)|shortmt \S+ (demo|length)"
    r"|shortmt init .* --run"
    r"|--system (\w+=)?['\"]?\w+:"  # A SPEC needs a model, a server or the reader's own script.
)


def blocks(language):
    found = (re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL) for page in PAGES)
    return [block for some in found for block in some]


LINES = [line for block in blocks("sh") for line in block.replace("\\\n", "").splitlines()]
COMMANDS = list(
    dict.fromkeys(re.sub(r"\s+#.*", "", x) for x in LINES if re.search(r"(^|\| )shortmt ", x))
)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_parses(command):
    assert callable(parse(shlex.split(command.partition("shortmt ")[2])).command)


def test_the_quick_commands_run(copied):
    del copied.values["pairs"]["zh-en"]
    copied.run_here()  # `export` refuses results that are out of date.
    folder, text = copied.folder, toy_pair(copied.folder / "toy", "en-de")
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
    quick = [command for command in COMMANDS if not SLOW.search(command)]
    assert {"init", "diagnose", "translate"} <= {
        x.partition("shortmt ")[2].split()[0] for x in quick
    }
    shortmt = f"{shlex.quote(sys.executable)} -m shortmt "
    for number, command in enumerate(quick):
        where = folder
        if " init" in command:  # It would not overwrite the finished study's file.
            where = folder / str(number)
            shutil.copytree(folder / "data", where / "data")
        done = run(["sh", "-c", command.replace("shortmt ", shortmt, 1)], where)
        assert done.returncode == 0, f"{command}\n{done.stdout}"
    for code in blocks("python"):
        done = run([sys.executable, "-c", code], folder)
        assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("block", blocks("yaml"), ids=lambda block: block.partition("\n")[0])
def test_a_study_is_valid(block):
    keys = yaml.safe_load(block)
    if "pretrained" in keys:
        keys = {"systems": [{"name": "ours"} | keys]}
    study = validate({"name": "s", "pairs": {"en-de": {"corpus": {"file": "a.tsv"}}}} | keys)
    added = {name for name in Controls(study.systems).names.values() if name not in str(keys)}
    listed = {one.listed_as for one in study.systems if one.name not in added}
    assert len(listed) == len(keys.get("systems", ["baseline"]))


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "CHANGELOG.md", ROOT / "results/README.md"],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = Path(page.parent, file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
