"""The LSTM, the probes and the toy, from the jobs that Snakemake plans."""

import numpy as np
import pytest
import torch

from shortmt.analyses.probe import work as probe
from shortmt.analyses.toy import copier as toy
from shortmt.cli import main
from shortmt.files import read_json, read_lines
from shortmt.systems.candidates import read_chosen
from shortmt.systems.fairseq.engine import TrainedEngine
from shortmt.systems.fairseq.states import encoder_cells
from shortmt.tsv import read_table, write_table

# One process runs the study, once.
pytestmark = pytest.mark.xdist_group("length")

SENTENCE = "Cat dog =house river"


@pytest.fixture(scope="module")
def study(finished, tmp_path_factory):
    space = finished.copy(tmp_path_factory.mktemp("length") / "study", only="en-de")
    values = space.values
    values["systems"] = ["baseline", "upsample", "lstm"]
    values["analyses"] = ["toy", "probe", "remaining", "stopping"]
    values["lstm"] = {"width": 48, "epochs": 24, "batch": 32, "optimizer": "adam"}
    values["lstm"] |= {"learning_rate": 0.01, "checkpoint_every": 100}
    values |= {"toy": {"seeds": [1, 2], "epochs": 12}, "probe": {"sentences": [SENTENCE]}}
    space.run_here()
    return space


def texts(file):
    return [line.split() for line in read_lines(file)]


@pytest.fixture(scope="module")
def lstm(study):
    return TrainedEngine(study.layout.run("en-de", "lstm", 1).model)


def test_the_lstm_learns_the_right_length_in_epochs_of_whole_batches(study):
    row = study.table("quality").query("system == 'lstm' and split == 'test' and bucket == 'all'")
    assert 95 < row["length_ratio"].item() < 105 and row["chrf"].item() > 50
    record = study.training("lstm")
    assert record["updates"] == 24 * 47 and sum(record["drawn"]["words"]) == 24 * 1500


def test_the_lstms_search_and_forced_scoring_agree(study, lstm):
    inputs = texts(study.layout.data("en-de").subwords("dev", "src"))
    chosen = read_chosen(study.layout.run("en-de", "lstm", 1).tokens("dev"))
    for one, scores in zip(chosen, lstm.score(inputs, [c.subwords for c in chosen]), strict=True):
        assert [*one.log_probs, one.end_log_prob] == pytest.approx(scores.tolist(), abs=1e-4)


def test_the_cells_after_n_tokens_are_the_encoders_on_the_last_n(lstm):
    inputs = [["cat", "dog", "house", "river"], ["book"], []]
    (tokens,) = encoder_cells(lstm, inputs)
    assert len(tokens.segment) == 5
    for column, (segment, read) in enumerate(zip(tokens.segment, tokens.position, strict=True)):
        with torch.no_grad():
            cells = lstm.model.encoder(**lstm._source([inputs[segment][-read:]]))[2]
        assert tokens.states[:, column] == pytest.approx(cells[:, 0].numpy(), abs=1e-5)


def test_the_probes_table_and_claim_are_least_squares_on_the_cells(study, lstm):
    table = read_table(study.layout.table("probe"))
    assert len(table) == 2 * (1 + 3 * 10)
    best = table.query("method == 'beam' and k == 10").sort_values("r2").iloc[-1]
    units = [int(unit) - 1 for unit in best["units"].split(",")]

    def observed(split):
        found = list(encoder_cells(lstm, texts(study.layout.data("en-de").subwords(split, "src"))))
        cells = np.concatenate([tokens.states[best["layer"] - 1][:, units] for tokens in found])
        lengths = np.concatenate([tokens.position for tokens in found])
        return np.column_stack([np.ones(len(cells)), cells]), lengths

    weights, (cells, lengths) = np.linalg.lstsq(*observed("dev"))[0], observed("test")
    r2 = 1 - ((cells @ weights - lengths) ** 2).mean() / lengths.var()
    claim = study.table("claims").set_index("claim").loc["length-probe"]
    assert [best["r2_held_out"], claim["effect"]] == pytest.approx([r2, r2], abs=1e-5)
    assert r2 > 0.9 and best["r2_untrained"] > 0
    assert f"untrained control: {r2 - best['r2_untrained']:+.3g} (" in claim["note"]


@pytest.mark.parametrize(("times", "verdict"), [(5, "holds"), (0.2, "contradicted")])
def test_the_probes_claim_holds_only_if_the_control_errs_more(study, tmp_path, times, verdict):
    """On these texts the real control is as good, give or take chance: the next test shows why."""
    space = study.copy(tmp_path / "study")
    records = read_table(file := space.layout.run("en-de", "lstm", 1).probe_records)
    write_table(file, records.assign(error_untrained=times * records["error"]))
    assert space.stage("table", table="claims") == 0
    assert space.table("claims").set_index("claim").loc["length-probe", "verdict"] == verdict


def test_an_untrained_lstm_tells_only_short_lengths(study):
    """Its cells drift from zero to a resting point whatever they read, which takes about as many
    steps as the toy corpus's longest text has. Beyond that they say nothing of length."""
    untrained = TrainedEngine(study.layout.run("en-de", "lstm", 1).model, untrained=1)
    dev, test = (texts(study.layout.data("en-de").subwords(s, "src")) for s in ("dev", "test"))

    def r2(times):
        moments = (probe._moments(untrained, [t * times for t in some]) for some in (dev, test))
        layers = (probe.fits(*both, 10, 10) for both in zip(*moments, strict=True))
        return max(layer["beam", 10].r2_held_out for layer in layers)

    assert r2(times=1) > 0.9 > r2(times=5)


def test_p_end_is_what_forced_scoring_gives_the_references_end(study):
    data, files = study.layout.data("en-de"), study.layout.run("en-de", "baseline", 1)
    inputs, references = (texts(data.subwords("test", side)) for side in ("src", "tgt"))
    scores = TrainedEngine(files.model).score(inputs, references)
    lengths = [len(one.subwords) for one in read_chosen(files.tokens("test"))]
    over = np.sign(np.array(lengths) - [len(reference) for reference in references])
    row = study.table("stopping").query("system == 'baseline' and bucket == 'all'").iloc[0]
    expected = np.exp([s[-1] for s in scores]).mean(), (over > 0).mean(), (over < 0).mean()
    figures = row[["p_end", "runs_past", "stops_short"]].tolist()
    assert figures == pytest.approx(100 * np.array(expected), abs=1e-3)


def test_where_the_source_fixes_the_length_the_control_knows_what_is_to_come(study):
    rows = study.table("remaining").set_index(["system", "bucket"])
    assert set(rows.index.get_level_values("system")) == {"baseline", "upsample"}
    row = rows.loc["baseline", "[4,6]"]
    assert row["r2_control"] > 0.9 and row["r2_control"] > row["r2_held_out"] > 0.2
    # Dev has too few of the longest to fit on, and no figure is better than a wrong one.
    assert rows.loc["baseline", "[10,inf)"][["r2_held_out", "r2_control"]].isna().all()


def test_the_report_draws_it_all(study):
    drawn = {file.stem.removeprefix("en-de.") for file in study.layout.figures.glob("*.svg")}
    wanted = "toy-cells toy-steps toy-lengths probe-lstm trajectory-lstm-1 remaining stopping"
    assert {*wanted.split(), "length-ratio"} <= drawn
    assert SENTENCE in study.layout.report.read_text() and len(study.table("copying")) == 2 * 30


def test_the_trajectory_of_any_sentence(study, monkeypatch, capsys):
    monkeypatch.chdir(study.folder)
    assert main(["trajectory", "study.yaml", SENTENCE, "--out", "path.png"]) == 0
    (path,) = read_json(study.layout.run("en-de", "lstm", 1).trajectories)
    said = capsys.readouterr().out
    assert said.startswith(path["translation"]) and (study.folder / "path.png").exists()
    assert said.splitlines()[-1].split()[1::3] == ["<EOS>", f"{path['log_p_end'][-1]:.2f}"]
    assert path["read"][:2] == ["<S>", "river"] and path["read"][-1] == "cat"
    assert np.argmax(path["log_p_end"]) == len(path["written"]) - 1
    for options, cure in (([" "], "is empty"), (["Cat", "--cells", "49"], "of 48 cells")):
        assert main(["trajectory", "study.yaml", *options]) == 2
        assert cure in capsys.readouterr().err


@pytest.mark.parametrize("cell", range(4))
def test_the_counting_cell_is_found_wherever_it_is(cell):
    random = np.random.default_rng(cell)
    lengths, cells = random.integers(1, 10, (2, 500)), random.normal(0, 5, (2, 500, 4))
    cells[:, :, cell] = -0.8 * lengths + random.normal(0, 0.1, (2, 500))
    cells[:, :, cell - 1] = 1
    found = toy.counter(cells[0], lengths[0], cells[1], lengths[1])
    assert found == pytest.approx({"cell": cell + 1, "r2": 0.998, "step": -0.8}, abs=0.01)
