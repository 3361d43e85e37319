"""The remedies that need no training, in a study."""

from helpers import Workspace, toy_study, write
from shortmt.cli import main
from shortmt.files import read_lines
from shortmt.text.messages import faults


def test_a_trained_model_takes_every_remedy_and_is_not_decoded_twice(finished, tmp_path):
    space = finished.copy(tmp_path / "copy", only="en-de")
    data, run = space.layout.data("en-de"), space.layout.run
    sources, plain = read_lines(data.raw("test", "src")), run("en-de", "baseline", 1)
    write(space.folder / "memory.tsv", ["en\tde", f"{sources[0]}\tAus dem Speicher"])
    every = dict.fromkeys(("protect", "normalise", "in_context", "contrastive"), True)
    space.values["systems"] += [
        {"name": "looked-up", "lookup": {"memory": "memory.tsv"}},
        {"name": "everything", **every, "guard": {"encoder": "none", "samples": 1, "beam": 2}},
    ]
    targets = [run("en-de", name, 1).hypotheses("test") for name in ("looked-up", "everything")]
    space.run_here(*(file.relative_to(space.folder) for file in targets))
    usual = zip(sources, read_lines(plain.hypotheses("test")), strict=True)
    expected = ["Aus dem Speicher" if source == sources[0] else text for source, text in usual]
    assert read_lines(targets[0]) == expected
    assert "Searching with" not in space.layout.log("decode/en-de.looked-up.seed1.test").read_text()
    assert list(map(bool, read_lines(targets[1]))) == list(map(bool, sources))

    source = f"{sources[1]} %(name)s ☃"  # The model has never seen a placeholder, or a snowman.
    write(space.folder / "new.txt", [source])
    done = space.shortmt(
        "translate",
        "--system",
        "baseline",
        "--input",
        "new.txt",
        "--output",
        "new.de",
        "--remedy",
        "protect",
    )
    (output,) = read_lines(space.folder / "new.de")
    assert "☃" in output and not faults(source, output), done.stdout


def test_a_command_takes_remedies_with_the_contexts_of_its_corpus(tmp_path):
    rows = [f"open file {n} {{x}}\tDatei {n} {{x}}\tbody {n}" for n in range(12)]
    write(tmp_path / "text.tsv", ["en\tde\tcontext", *rows])
    command = "command:tr -d '{}' | sed 's/^open\\(.*body\\)/shut\\1/'"
    systems = [{"name": "baseline", "system": command}, "protect"]
    systems.append({"name": "both", "base": "protect", "in_context": True})
    study = {
        "name": "live",
        "pairs": {"en-de": {"halves": {"file": "text.tsv"}}},
        "systems": systems,
    }
    space = Workspace(tmp_path, study | {"analyses": [], "statistics": {"resamples": 100}})
    space.run_here()
    sources = read_lines(space.layout.data("en-de").raw("test", "src"))

    def outputs(name):
        return read_lines(space.layout.run("en-de", name, 1).hypotheses("test"))

    assert outputs("baseline") == [source.replace("{x}", "x") for source in sources]
    assert outputs("protect") == sources
    assert outputs("both") == [source.replace("open", "shut") for source in sources]


def test_translate_protects_a_studys_system_and_its_export_once(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "text.tsv", ["en\tde", *(f"file {n} {{x}}\tDatei {n}" for n in range(12))])
    write(tmp_path / "in", ["Open {x} my_file"])
    code = ["import re", "def run(texts): return [re.sub('[{}_]', '', text) for text in texts]"]
    write(tmp_path / "wrecker.py", code)
    systems = [{"name": "baseline", "system": "python:wrecker.py:run"}]
    systems.append({"name": "own", "protect": {"literals": False}})
    pairs = {"en-de": {"halves": {"file": "text.tsv"}}}
    study = {"name": "live", "pairs": pairs, "systems": systems, "analyses": []}
    space = Workspace(tmp_path, study | {"statistics": {"resamples": 100}})
    space.run_here()

    def translated(*options):
        capfd.readouterr()
        assert main(["translate", *options, "--input", "in"]) == 0
        return capfd.readouterr().out.strip()

    for name, usual, without in (
        ("baseline", "Open {x} my_file", "Open x myfile"),
        ("own", "Open {x} myfile", "Open {x} myfile"),  # It keeps its own `protect`.
    ):
        assert main(["export", "study.yaml", name, "--out", name, "--with-command"]) == 0
        for system in (["study.yaml", "--system", name], ["--system", f"./{name}", "--trust"]):
            assert translated(*system) == usual
            assert translated(*system, "--remedy", "none") == without


def test_a_launch_looks_for_guards_encoder_before_any_job_starts(tmp_path):
    """The job's node may have no network."""
    systems = [{"name": "guarded", "system": "command:cat", "guard": {"encoder": "small"}}]
    space = Workspace(tmp_path, toy_study(tmp_path, systems=systems, sweep={"systems": None}))
    done = space.shortmt("run", HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path / "empty"))
    assert done.returncode == 2 and "could not be downloaded" in done.stdout, done.stdout
    assert not space.layout.data("en-de").collected.exists()
