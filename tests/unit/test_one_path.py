"""A study, an exported folder and a user's text reach any back end by the same code."""

from functools import cached_property

import pytest

from shortmt import Backend, Candidate, UserError, load
from shortmt.files import write_json
from shortmt.formats.prepared import DataFiles
from shortmt.remedies.recipe import Recipe
from shortmt.remedies.registry import REMEDIES
from shortmt.systems.exported import FORMAT, MANIFEST
from shortmt.systems.registry import BACKENDS
from shortmt.systems.translator import Segment
from shortmt.versions import __version__


class Shouting(Backend):
    """Has room for one word."""

    @cached_property
    def model(self):
        return str.upper

    def translate(self, sources, task):
        return [task.output(s, self.model(s.split()[0]), whole=" " not in s) for s in sources]

    def n_best(self, sources, task):
        ranks = range(task.candidates)
        return [[Candidate([], [], n, text=f"{source} {n}") for n in ranks] for source in sources]


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    monkeypatch.setattr(Shouting, "name", "shouting", raising=False)
    monkeypatch.setitem(BACKENDS._loaded, "shouting", Shouting)


def recipe_for(backend, **keys):
    usual = {"pair": "en-de", "system": "ours", "view": "plain", "decoding": {}, "rewarded": False}
    choice = {"mbr": None, "sharpness": 1, "case_sensitive": True}
    return Recipe(**usual, choice=choice, backend=backend.configured(), **keys)


def translated(recipe, folder, scored):
    task = recipe.task(DataFiles(folder), folder, threads=1)
    translator = recipe.around(recipe.bare(task, scored), task, folder / "none", scored=scored)
    return translator.translations([Segment("save"), Segment("save all")]), task.cut_off


def exported(recipe, folder, **more):
    job = recipe.resolved() | {"seed": 1, "split": "test", "owner": "ours"} | more
    about = {"format": FORMAT, "shortmt": __version__, "pair": "en-de", "needs_fairseq": False}
    stored = {"extras": [], "job": job, "job_version": Recipe.version, "files": {}}
    write_json(folder / MANIFEST, about | stored)
    return folder


@pytest.mark.parametrize("is_exported", [False, True])
@pytest.mark.parametrize(("scored", "second"), [(True, "SAVE"), (False, "")])
def test_an_output_that_was_cut_off_is_scored_but_not_used(tmp_path, is_exported, scored, second):
    recipe = recipe_for(Shouting())
    if is_exported:  # A study's system that is an exported folder.
        recipe = recipe_for(BACKENDS["live"](system=str(exported(recipe, tmp_path))))
    outputs, cut_off = translated(recipe, tmp_path, scored)
    assert outputs == ["SAVE", second]
    if scored:
        assert cut_off == {"save all"}


def test_an_output_stays_cut_off_in_a_back_ends_own_cache(tmp_path, monkeypatch):
    kept = []

    def translate(_, sources, task):
        kept[:] = kept or [task.output(source.upper(), "HALF", whole=False) for source in sources]
        return kept

    monkeypatch.setattr(Shouting, "translate", translate)
    for _ in range(2):
        assert translated(recipe_for(Shouting()), tmp_path, scored=False)[0] == ["", ""]


def test_a_back_end_is_told_the_size_of_its_n_best_lists(tmp_path):
    outputs, _ = translated(recipe_for(Shouting(), candidates=3), tmp_path, scored=True)
    assert outputs == ["save 2", "save all 2"]


def test_a_folder_keeps_its_warnings_and_says_which_answers_are_whole(tmp_path):
    system = load(exported(recipe_for(Shouting()), tmp_path), remedies=["none"])
    assert system.answers(["save", "save all"]) == [("SAVE", True), ("SAVE", False)]
    assert system.translate(["save\nopen", "save all"]) == ["SAVE\nOPEN", ""]
    assert "'save all'" in system.warnings[0]


def test_a_key_of_a_later_release_is_not_passed_over(tmp_path):
    with pytest.raises(UserError, match="cannot be read at `later`"):
        load(exported(recipe_for(Shouting()), tmp_path, later=True))


def test_a_back_end_is_never_asked_for_nothing(tmp_path, monkeypatch):
    calls = []

    def translate(self, sources, task):
        calls.append(sources)
        return [source.upper() for source in sources]

    monkeypatch.setattr(Shouting, "translate", translate)
    recipe = recipe_for(Shouting(), remedies=[REMEDIES["protect"](protect=True).configured()])
    assert translated(recipe, tmp_path, scored=True)[0] == ["SAVE", "SAVE ALL"]
    assert calls == [["save", "save all"]]
