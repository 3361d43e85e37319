"""Adds each new key of a job to first_defaults.json, with today's default. Run it for a new key.

If that default is not what shortmt did without the key, correct the new entry by hand.
"""

import json
from typing import get_args

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from shortmt.files import read_json, write_lines
from shortmt.first_defaults import TABLE
from shortmt.remedies.recipe import Recipe
from shortmt.remedies.registry import REMEDIES
from shortmt.study.plan import SummingJob
from shortmt.study.stages.registry import STAGES, job_class
from shortmt.systems.registry import BACKENDS


def sections_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        annotation.model_rebuild()
        yield annotation
        inner = [field.annotation for field in annotation.model_fields.values()]
    else:
        inner = get_args(annotation)
    for one in inner:
        yield from sections_in(one)


def _stored(default):
    if isinstance(default, BaseModel):
        return default.model_dump(mode="json", exclude_defaults=True)
    return to_jsonable_python(default)


def todays_defaults():
    """By class and key. Tables and reports are left out, since they are made again in moments."""
    jobs = [one for one in map(job_class, STAGES) if not issubclass(one, SummingJob)]
    extensions = [kind[name] for kind in (BACKENDS, REMEDIES) for name in kind.built_in]
    sections = {one for kind in (*jobs, Recipe, *extensions) for one in sections_in(kind)}
    sections = {one for one in sections if one.__module__.startswith("shortmt.")}
    assert len({one.__name__ for one in sections}) == len(sections), "Two classes share a name."
    found = {
        one.__name__: {
            key: _stored(field.get_default(call_default_factory=True))
            for key, field in one.model_fields.items()
            if not field.is_required()
        }
        for one in sections
    }
    return {name: own for name, own in sorted(found.items()) if own}


if __name__ == "__main__":
    known = read_json(TABLE) if TABLE.exists() else {}
    table = {name: own | known.get(name, {}) for name, own in todays_defaults().items()}
    rows = (f"  {json.dumps(name)}: {json.dumps(own)}" for name, own in (known | table).items())
    write_lines(TABLE, ["{", ",\n".join(rows), "}"])
