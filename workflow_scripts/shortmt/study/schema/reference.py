"""The manual's page of settings, generated from the schema so that it stays up to date."""

import ast
import inspect
import json
import textwrap
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from shortmt.formats.corpora import settings
from shortmt.registry import load
from shortmt.remedies.registry import REMEDIES
from shortmt.sections import Section
from shortmt.study.analysis_base import ANALYSES
from shortmt.study.schema.study import Pair, Study
from shortmt.study.schema.systems import System
from shortmt.systems import settings as pretrained
from shortmt.systems.registry import BACKENDS
from shortmt.systems.spec import Spec
from shortmt.training.corpus.settings import Clean, HoldOut

INTRODUCTION = """\
# Study settings

Look up here what a key of a study file means, and its default. To print this page for your own
installation, with the keys of its plug-ins, run:

```sh
shortmt settings
```

[Running a study](studies.md) shows the keys in use. A key with no default is required, and a key
that is not listed is an error."""


def _fields(section: type[Section]) -> list[tuple[str, FieldInfo]]:
    """A section's own keys, and then those that it inherits from extensions."""
    extended = section in (Study, System)
    return sorted(
        section.model_fields.items(),
        key=lambda one: extended and one[0] not in section.__annotations__,
    )


def _nested(section: type[Section], path: str = "") -> Iterator[tuple[str, type[Section]]]:
    """The sections inside one, at any depth, each under its dotted key."""
    for key, field in _fields(section):
        if inspect.isclass(kind := field.annotation) and issubclass(kind, Section):
            yield f"`{path}{key}`", kind
            yield from _nested(kind, f"{path}{key}.")


def _sections() -> dict[str, type[Section]]:
    return {
        "Top level": Study,
        "A pair": Pair,
        "A pair's `hold_out`": HoldOut,
        "A pair's `clean`": Clean,
        **{f"A source with `{key}`": kind for key, kind in settings.KINDS.items()},
        "A source's `columns`": settings.Columns,
        "A source's `sample`": settings.Sample,
        "A Debian source's `packages`": settings.Packages,
        "A file": settings.File,
        "A system": System,
        "A run in a system's `hypotheses`": load("systems.backends:ReadyMade"),
        "A system's `system`": Spec,
        **{f"A `pretrained` model with `{key}`": kind for key, kind in pretrained.KINDS.items()},
        **dict(_nested(Study)),
    }


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return ""
    default = field.get_default(call_default_factory=True)
    if isinstance(default, Section):
        return "see below"
    if default in (None, "", [], {}):
        return "none"
    value = to_jsonable_python(default)
    if isinstance(value, list):
        value = [item["name"] if isinstance(item, dict) else item for item in value]
    return f"`{json.dumps(value).replace(chr(34), '')}`"


@cache
def _definition(section: type) -> ast.stmt:
    return ast.parse(textwrap.dedent(inspect.getsource(section))).body[0]


def meaning(section: type[Section], key: str) -> str:
    """The docstring under a key, or "" if it has none.

    pydantic's `use_attribute_docstrings` would read them all at import, which slows every job.
    """
    owner = next(one for one in section.__mro__ if key in inspect.get_annotations(one))
    for extension in (*BACKENDS.values(), *REMEDIES.values(), *ANALYSES.values()):
        if owner is System.__base__ and key in extension.system_keys():
            return meaning(extension, key)
        if owner is Study.__base__ and key in extension.study_keys():
            return meaning(extension, "settings")
    for statements in pairwise(ast.iter_child_nodes(_definition(owner))):
        match statements:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))) if name == key:
                return inspect.cleandoc(text)
    return ""


def reference() -> Iterator[str]:
    yield INTRODUCTION
    for title, section in _sections().items():
        yield f"\n## {title}\n\n{inspect.getdoc(section)}\n"
        yield "| key | default | meaning |\n|---|---|---|"
        for key, field in _fields(section):
            yield f"| `{key}` | {_default(field)} | {field.description or meaning(section, key)} |"
