"""The manual's examples: its quick commands run, its others parse, and its studies are valid."""

import re
from pathlib import Path

import pytest

import manual
from helpers import ROOT
from shortmt.cli import parse

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These take minutes, or need a cluster, a rater or a bundled study's results.
SLOW = re.compile(
    r"shortmt (run|demo|doctor|fetch|ratings|trajectory|status$)|shortmt \S+ (demo|length)"
    r"|shortmt init .* --run"
    r"|--system (\w+=)?['\"]?\w+:"  # A SPEC needs a model, a server or the reader's own script.
)
COMMANDS = manual.commands(PAGES)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_parses(command):
    assert callable(parse(manual.words_of(command)).command)


def test_the_quick_commands_run(copied):
    folder = manual.readers_files(copied)
    quick = [command for command in COMMANDS if not SLOW.search(command)]
    assert {"init", "diagnose", "translate"} <= {manual.words_of(one)[0] for one in quick}
    for command in quick:
        manual.run_command(command, folder)
    for code in manual.blocks(PAGES, "python"):
        manual.run_python(code, folder)


@pytest.mark.parametrize("block", manual.blocks(PAGES, "yaml"), ids=lambda x: x.partition("\n")[0])
def test_a_study_is_valid(block):
    manual.check_study(block)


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
