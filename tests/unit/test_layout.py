"""The rules of the code's shape that import-linter cannot state."""

import ast
import re
from collections import defaultdict
from functools import cache
from graphlib import CycleError, TopologicalSorter

import pytest

from helpers import ROOT

SOURCE = ROOT / "workflow_scripts"
# Each takes about 50 ms or more to load, or is not in every install.
HEAVY = re.compile(
    r"(accelerate|babel|comet|ctranslate2|fairseq|huggingface_hub|javaproperties|jieba|jinja2"
    r"|langcodes|lxml|psutil|pytorch_lightning|yaml"
    r"|machine|matplotlib|mtdata|numba|numpy|openpyxl|pandas|peft|pooch|py3langid|pydantic|pyter"
    r"|pythainlp|python_calamine|rapidfuzz|requests|sacrebleu|sacremoses|safetensors"
    r"|scipy\.optimize|scipy|sentencepiece|sentencex|snakemake\w*|submitit|subword_nmt"
    r"|tensorboardX|torch|transformers|unicode_rbnf)\b"
)


class Package:
    """Modules by name, and what each imports: at its `top`, for `types`, or in a `function`."""

    def __init__(self, texts):
        self.trees = {name: ast.parse(text) for name, text in texts.items()}
        self.imports = {name: set(self._imports(tree, "top")) for name, tree in self.trees.items()}

    def _imports(self, node, place):
        if isinstance(node, ast.Import):
            yield from ((alias.name, place) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from ((name if name in self.trees else node.module, place) for name in inner)
        elif isinstance(node, ast.FunctionDef):
            place = "function"
        elif isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            place = "types"
        for child in ast.iter_child_nodes(node):
            yield from self._imports(child, place)

    def heavy_libraries(self, module):
        """Those that importing a module loads, also through its packages."""
        seen, left = set(), {module}
        while left:
            seen.add(name := left.pop())
            left |= {one for one, place in self.imports.get(name, ()) if place == "top"}
            left = (left | {name.rpartition(".")[0]}) - seen
        return {found[1] for name in seen if (found := HEAVY.match(name))}

    def nodes(self, kind):
        for name, tree in self.trees.items():
            yield from ((name, node) for node in ast.walk(tree) if isinstance(node, kind))


def circles(package):
    graph = {name: {one for one, _ in found} for name, found in package.imports.items()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        yield error.args[1]


def needlessly_late_imports(package):
    for name, found in package.imports.items():
        for late in (one for one, place in found if place == "function"):
            is_put_off = package.heavy_libraries(late) - package.heavy_libraries(name)
            if not (is_put_off or HEAVY.match(late)):
                yield name, late


def classes_with_one_name(package):
    homes = defaultdict(list)
    for name, node in package.nodes(ast.ClassDef):
        homes[node.name.lstrip("_")].append(name)
    yield from ((name, found) for name, found in homes.items() if len(found) > 1)


def texts_times_conditions(package):
    for name, node in package.nodes(ast.BinOp):
        is_text = (
            isinstance(node.left, ast.JoinedStr | ast.List | ast.Tuple)
            or (isinstance(node.left, ast.Constant) and isinstance(node.left.value, str))
            or re.fullmatch(r"(\w+\.)*_?[A-Z][A-Z\d_]*", ast.unparse(node.left))  # It may be one.
        )
        is_condition = isinstance(node.right, ast.Compare | ast.BoolOp) or re.match(
            r"not |(bool|any|all)\(|(\w+\.)*(is|has)_", ast.unparse(node.right)
        )
        if isinstance(node.op, ast.Mult) and is_text and is_condition:
            yield name, node.lineno


# Each rule, with modules that break it.
RULES = {
    circles: {"a": "import b", "b": "if TYPE_CHECKING:\n    import a"},
    needlessly_late_imports: {"a": "import torch\ndef f():\n    import b", "b": "import torch"},
    classes_with_one_name: {"a": "class Row: ...", "b": "class _Row: ..."},
    texts_times_conditions: {"a": "'s' * (count != 1)"},
}


@cache
def shortmt():
    files = {file.relative_to(SOURCE): file for file in SOURCE.rglob("*.py")}
    names = {".".join(path.with_suffix("").parts): file for path, file in files.items()}
    return Package({n.removesuffix(".__init__"): f.read_text("utf-8") for n, f in names.items()})


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.__name__)
def test_the_code_has_no(rule):
    assert len(list(rule(Package(RULES[rule])))) == 1
    assert list(rule(shortmt())) == []


def test_a_constant_times_a_condition_is_found():
    code = "FOLDER * (name in names)\nlayout.FOLDER * (not name)\nSHARE * -count"
    assert list(texts_times_conditions(Package({"a": code}))) == [("a", 1), ("a", 2)]
