"""Describes the installed shortmt: its public names, and the settings that it gives each job.

With a release on PYTHONPATH, run this once to write `release-<version>.json`. Never write one anew.
"""

import ast
import importlib
import inspect
import json
from pathlib import Path

import yaml

import shortmt

FOLDER = Path(__file__).parent
SUMMING = ("figure", "table", "report", "provenance")  # Their jobs are made again in moments.


def parameters(function):
    """Each as its name, its kind, and whether it is required."""
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:  # An exception that takes what its built-in parent takes.
        return None
    return [[one.name, one.kind.name, one.default is one.empty] for one in found]


def _defined(body):
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name, node
        elif isinstance(node, ast.ImportFrom):
            yield from ((one.name, node) for one in node.names if one.asname == one.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            named = (one for target in targets for one in ast.walk(target))
            yield from ((one.id, node) for one in named if isinstance(one, ast.Name))


def public_names():
    """By `module:name`, the parameters of what can be called, and None for the rest."""
    found, package = {}, Path(shortmt.__file__).parent
    for file in sorted(set(package.rglob("*.py")) - {package / "__main__.py"}):
        parts = file.relative_to(package.parent).with_suffix("").parts
        module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
        for name, node in _defined(ast.parse(file.read_text()).body):
            value, key = getattr(module, name), f"{module.__name__}:{name}"
            if name.startswith("_"):
                continue
            is_defined = isinstance(node, ast.FunctionDef | ast.ClassDef)
            found[key] = parameters(value) if is_defined else None
            for member, _ in _defined(node.body) if isinstance(node, ast.ClassDef) else ():
                if not member.startswith("_") and hasattr(value, member):
                    own = getattr(value, member)
                    is_method = inspect.isfunction(own) or inspect.ismethod(own)
                    found[f"{key}.{member}"] = parameters(own) if is_method else None
    return found


def job_settings():
    """By stage and system, the JSON of a job in a study that sets every section."""
    from shortmt.cli.stage import STAGES, job_class
    from shortmt.study.jobs import Names
    from shortmt.study.load import validate

    study, found = validate(yaml.safe_load((FOLDER / "every-section.yaml").read_text())), {}
    only = {"adopt": ["theirs"], "obtain": ["hub"], "fit-reward": ["length-reward"]}
    only |= {"retrieve": ["tm", "tm-pair", "tm-train"], "choose": ["length-reward", "mbr"]}
    neural = [system.name for system in study.systems if system.kind == "neural"]
    only |= dict.fromkeys(("train", "decode", "binarize", "score"), neural)
    for stage in (stage for stage in STAGES if stage not in SUMMING):
        for system in map(study.system, only.get(stage, ["baseline"])):
            names = Names(pair="en-de", system=system.name, seed=1, split="test")
            names |= {"view": system.training_view} if stage in ("retrieve", "binarize") else {}
            names |= {"search": {"beam": 3}}.get(stage, {"shard": 1})
            found[f"{stage} {system.name}"] = job_class(stage).of(study, names).dump()
    return found


if __name__ == "__main__":
    with (FOLDER / f"release-{shortmt.__version__}.json").open("x") as out:
        parts = {"names": public_names(), "jobs": job_settings()}
        lines = {
            part: ",\n".join(f"{json.dumps(key)}: {json.dumps(v)}" for key, v in values.items())
            for part, values in parts.items()
        }
        out.write("{" + ",\n".join(f'"{k}": {{\n{v}\n}}' for k, v in lines.items()) + "}\n")
