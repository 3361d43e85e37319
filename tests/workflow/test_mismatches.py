"""A study gives no result from files that do not belong together."""

from helpers import Workspace, jobs_in, run, toy_pair, toy_study


def small(folder, **keys):
    training = {"updates": 2, "checkpoint_every": 2}
    study = toy_study(folder, systems=["baseline"], seeds=[1], training=training, **keys)
    study["pairs"] = {"en-de": toy_pair(folder, "en-de", (250, 5, 5))}
    return Workspace(folder, study)


def test_no_model_is_trained_on_its_test_set_unless_the_study_says_so(tmp_path):
    space = small(tmp_path)
    pair = space.values["pairs"]["en-de"]
    pair["train"] = [pair["train"], pair["test"]]
    done = run(space.command("train"), tmp_path)
    assert done.returncode == 2 and "5 of the 5 test segments" in done.stdout, done.stdout
    assert "train_neural" not in jobs_in(done.stdout)
    pair["disjoint"] = False
    space.run_here("train")
    assert space.layout.run("en-de", "baseline", 1).training.is_file()


def test_a_model_does_not_translate_with_subwords_that_were_learned_after_it(tmp_path):
    space = small(tmp_path)
    space.run_here("train")
    (tmp_path / "in.txt").write_text("the cat\n")
    space.values["prepare"]["merges"] = 20
    assert "out of date" in space.shortmt("translate", "--input", "in.txt").stdout
    space.run_here("data")
    done = space.shortmt("translate", "--input", "in.txt")
    assert done.returncode == 2 and "Finish the run" in done.stdout, done.stdout


def test_a_table_that_is_switched_off_does_not_stand_among_the_current_ones(tmp_path):
    space = small(tmp_path)
    table = space.layout.table("calibration")
    space.run_here(table.relative_to(tmp_path))
    space.run_here("all")
    earlier = table.read_text()
    space.values["decoding"] = {"beam": 2}
    space.run_here("all")
    assert not table.exists()
    assert (table.parent / "out-of-date" / table.name).read_text() == earlier
