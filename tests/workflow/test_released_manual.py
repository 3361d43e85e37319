"""A program that follows the manual of release 0.1.0 keeps working."""

import re
import sys

import manual
from helpers import LEXICON, ROOT, write
from shortmt.cli import parse

THEN = [ROOT / "tests" / "stored" / "manual.md"]
TODAY = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
PLUGIN = ROOT / "tests" / "plugin"
# These take minutes, or need a cluster, a network, a rater, or files that the manual does not give.
ONLY_PARSED = re.compile(
    r"shortmt (doctor|fetch|ratings|trajectory|status|init .* --run|run (tuning|ours|mine)\.yaml)"
    r"|django"
)
# Answers each word with a German one, since a gate refuses a baseline in another language.
SCRIPT = f"""#!{sys.executable}
import re, sys
german = {LEXICON["de"].split()}
one = lambda word: german[sum(word[0].encode()) % len(german)]
for line in sys.stdin:
    print(re.sub(r"(?<![%{{<])\\b[A-Za-z]+", one, line), end="")
"""


def readers_systems(folder):
    """The scripts and the catalogues that the examples name."""
    for name in ("translate.sh", "old.sh", "new.sh"):
        (folder / name).write_text(SCRIPT)
        (folder / name).chmod(0o755)
    write(folder / "new.po", ['msgid "Cat %s"', 'msgstr ""'])
    pairs = zip(LEXICON["en"].split(), LEXICON["de"].split(), strict=True)
    entries = [f'msgid "{english}"\nmsgstr "{german}"\n' for english, german in pairs]
    write(folder / "locale/de/LC_MESSAGES/app.po", entries)
    write(folder / "terms.tsv", ["en\tde", "cat\tKater"])
    sides = '<tuv xml:lang="en"><seg>Dog</seg></tuv><tuv xml:lang="de"><seg>Hund</seg></tuv>'
    write(folder / "old.tmx", [f'<tmx version="1.4"><header/><body><tu>{sides}</tu></body></tmx>'])


def here(command):
    """The command, with a script for the Hub's model, input for a reader's, and no training."""
    command = command.replace("hf:google-t5/t5-small", "command:./translate.sh")
    if command.startswith("shortmt run "):
        return f"{command.replace('results/mine/', 'results/toy/')} -- -n"
    if command.startswith("shortmt translate ") and "--input" not in command:
        return f"echo Cat | {command}"
    return command


def test_the_examples_of_the_released_manual_still_work(copied):
    folder, commands = manual.readers_files(copied), manual.commands(THEN)
    readers_systems(folder)
    assert len(commands) == 45
    for command in commands:
        parse(manual.words_of(command))
        if bundled := re.fullmatch(r"shortmt run ([\w-]+)", command):
            assert (ROOT / "studies" / f"{bundled[1]}.yaml").is_file()
        elif not ONLY_PARSED.search(command):
            manual.run_command(here(command), folder)

    today = manual.blocks(TODAY, "python")  # test_manual.py runs these.
    for code in manual.blocks(THEN, "python"):
        if code not in today:
            manual.run_python(code, folder)
    for block in manual.blocks(THEN, "yaml"):
        manual.check_study(block)

    # test_plugin.py installs this package, and runs a study with it.
    package = [file.read_text() for file in PLUGIN.glob("shortmt_example/*.py")]
    for code in manual.blocks(THEN, "py"):
        assert any(code in text for text in package), code
    (entry_point,) = manual.blocks(THEN, "toml")
    assert entry_point in (PLUGIN / "pyproject.toml").read_text()
