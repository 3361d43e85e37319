"""Find out why machine translation fails on short texts, and fix it.

`__all__` lists the supported API, which docs/developing.md describes.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from shortmt.errors import UserError
from shortmt.versions import __version__ as __version__

if TYPE_CHECKING:
    from shortmt.evaluation.checking.result import Check
    from shortmt.evaluation.checking.run import check
    from shortmt.evaluation.diagnosis.locales import diagnose_locales
    from shortmt.evaluation.diagnosis.result import Diagnosis
    from shortmt.evaluation.diagnosis.run import diagnose
    from shortmt.evaluation.meta_evaluation.run import MetaEvaluation, meta_evaluate
    from shortmt.formats.labels.read import read_labels
    from shortmt.formats.labels.tidy import Labels
    from shortmt.metrics.base import Batch, Metric, SegmentMetric
    from shortmt.remedies.base import Remedy
    from shortmt.sections import BadKey, Section
    from shortmt.study.analysis_base import Analysis, Run
    from shortmt.study.tables.effects import Claim
    from shortmt.systems.base import Backend, Task
    from shortmt.systems.candidates import Candidate
    from shortmt.text import messages
    from shortmt.translation import load, open_system, translate, translate_file

__all__ = [
    "Analysis",
    "Backend",
    "BadKey",
    "Batch",
    "Candidate",
    "Check",
    "Claim",
    "Diagnosis",
    "Labels",
    "MetaEvaluation",
    "Metric",
    "Remedy",
    "Run",
    "Section",
    "SegmentMetric",
    "Task",
    "UserError",
    "check",
    "diagnose",
    "diagnose_locales",
    "load",
    "messages",
    "meta_evaluate",
    "open_system",
    "read_labels",
    "translate",
    "translate_file",
]

# Each is imported on first use, so that `shortmt --help` does not wait for pandas.
_LAZY = {
    "Analysis": "study.analysis_base",
    "Backend": "systems.base",
    "BadKey": "sections",
    "Batch": "metrics.base",
    "Candidate": "systems.candidates",
    "Check": "evaluation.checking.result",
    "Claim": "study.tables.effects",
    "Diagnosis": "evaluation.diagnosis.result",
    "Labels": "formats.labels.tidy",
    "MetaEvaluation": "evaluation.meta_evaluation.run",
    "Metric": "metrics.base",
    "Remedy": "remedies.base",
    "Run": "study.analysis_base",
    "Section": "sections",
    "SegmentMetric": "metrics.base",
    "Task": "systems.base",
    "check": "evaluation.checking.run",
    "diagnose": "evaluation.diagnosis.run",
    "diagnose_locales": "evaluation.diagnosis.locales",
    "load": "translation",
    "meta_evaluate": "evaluation.meta_evaluation.run",
    "open_system": "translation",
    "read_labels": "formats.labels.read",
    "translate": "translation",
    "translate_file": "translation",
}


def __getattr__(name: str) -> Any:
    if name == "messages":
        return import_module("shortmt.text.messages")
    if name not in _LAZY:
        raise AttributeError(f"module 'shortmt' has no attribute {name!r}")
    return getattr(import_module(f"shortmt.{_LAZY[name]}"), name)
