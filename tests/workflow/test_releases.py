"""A program written against a release keeps working, and a job that it stored stays up to date."""

import importlib
import json
import pickle
from functools import reduce

import pytest

from stored import release

RELEASES = sorted(release.FOLDER.glob("release-*.json"))
BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


@pytest.fixture(params=RELEASES, ids=lambda file: file.stem)
def released(request):
    return json.loads(request.param.read_text())


def breaks(then, now):
    """How a call that fitted the parameters `then` could fail on those `now`."""
    present = {name: (index, kind, required) for index, (name, kind, required) in enumerate(now)}
    for index, (name, kind, required) in enumerate(then):
        if kind.startswith("VAR_"):
            if kind not in [one[1] for one in now]:
                yield f"*{name} has gone"
        elif name not in present:
            yield f"{name} has gone"
        elif kind in BY_POSITION and present[name][:2] != (index, kind):
            yield f"{name} has moved"
        elif present[name][2] and not required:
            yield f"{name} has lost its default"
    known = [name for name, *_ in then]
    for name, kind, required in now:
        if required and name not in known and not kind.startswith("VAR_"):
            yield f"{name} is new and required"


def test_what_counts_as_a_break():
    def changes(now):
        return list(breaks(release.parameters(lambda a, b=1: 0), release.parameters(now)))

    assert changes(lambda a, b=1, c=2: 0) == []
    assert changes(lambda a: 0) == ["b has gone"]
    assert changes(lambda a, b: 0) == ["b has lost its default"]
    assert changes(lambda a, c, b=1: 0) == ["b has moved", "c is new and required"]


def test_every_public_name_is_at_its_old_place_and_takes_its_old_arguments(released):
    broken = []
    for key, then in released["names"].items():
        module, _, name = key.partition(":")
        try:
            value = reduce(getattr, name.split("."), importlib.import_module(module))
        except (ImportError, AttributeError) as error:
            broken.append(f"{key}: {error}")
            continue
        if then is not None:
            if hasattr(value, "model_rebuild"):  # A job's class gets its signature on first use.
                value.model_rebuild()
            now = release.parameters(value)
            if "." in name and then[:1] and then[0][0] == "self":  # No caller names it.
                now[0][0] = "self"
            broken += [f"{key}: {fault}" for fault in breaks(then, now)]
    assert not broken, "\n".join(broken)


def test_every_job_has_the_settings_that_it_had_to_the_byte(released):
    now = release.job_settings()
    assert {key: now.get(key) for key in released["jobs"]} == released["jobs"]


def test_a_job_that_submitit_pickled_finds_its_class():
    assert pickle.loads(b"cshortmt.model.submit\nNode\n.").__name__ == "Node"
