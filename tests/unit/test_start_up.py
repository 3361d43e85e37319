"""Commands and jobs load a large library only where they need it."""

import re
import subprocess
import sys

import pytest

from helpers import Workspace, run, toy_study

NUMERICAL = {"pandas", "scipy", "numba", "matplotlib", "torch", "ctranslate2"}


def loaded_by(code, *arguments):
    code = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code, *arguments], text=True).split())


@pytest.mark.parametrize(
    ("module", "spared"),
    [
        ("study.stages.registry", NUMERICAL),
        ("study.tables.build", {"scipy.special", "numba", "matplotlib", "torch", "ctranslate2"}),
    ],
    ids=["planning", "tables"],
)
def test_no_library_is_loaded_before_it_is_needed(module, spared):
    loaded = loaded_by(f"""if True:
        import shortmt.{module}
        from shortmt.study.stages.registry import STAGES
        assert "sweep" in list(STAGES)""")
    assert "shortmt.analyses.toy" in loaded and not spared & loaded


def test_the_parser_of_every_command_needs_no_library():
    loaded = loaded_by("from shortmt.cli import parse; parse(['settings'])")
    assert "shortmt.cli.translate" in loaded and not (NUMERICAL | {"numpy", "pydantic"}) & loaded


def test_a_dry_run_loads_nothing_that_only_a_job_needs(tmp_path):
    command = Workspace(tmp_path, toy_study(tmp_path)).command("-n")
    done = run(command, tmp_path, PYTHONPROFILEIMPORTTIME="1")
    loaded = set(re.findall(r"^import time:.*\| +(\w+)", done.stdout, re.MULTILINE))
    assert done.returncode == 0 and "shortmt" in loaded
    assert not (NUMERICAL - {"pandas"} | {"sacrebleu"}) & loaded  # pandas is Snakemake's.


def test_a_small_training_loads_no_compiler(tmp_path):
    space = Workspace(tmp_path, toy_study(tmp_path, training={"updates": 2, "warmup": 1}))
    space.prepare()
    assert space.stage("binarize", pair="en-de", view="plain") == 0
    job = space.stage_arguments("train", pair="en-de", system="baseline", seed="1")
    loaded = loaded_by("from shortmt.cli import main; assert main() == 0", *job)
    assert "fairseq.optim.adam" in loaded and not {"torch._dynamo", "numba"} & loaded
