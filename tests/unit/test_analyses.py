"""The analyses load their large libraries only where they need them."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("module", "spared"),
    [
        ("study.stages.registry", {"pandas", "scipy", "matplotlib", "torch", "ctranslate2"}),
        ("study.tables.build", {"matplotlib", "torch", "ctranslate2"}),
    ],
    ids=["planning", "tables"],
)
def test_no_library_is_loaded_before_it_is_needed(module, spared):
    code = f"""if True:
        import sys, shortmt.{module}
        from shortmt.study.stages.registry import STAGES
        assert "sweep" in list(STAGES)
        print(*sys.modules)"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "shortmt.analyses.toy" in loaded and not spared & set(loaded)
