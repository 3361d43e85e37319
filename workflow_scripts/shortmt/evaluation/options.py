"""How the commands that need no study file measure, from their arguments."""

import re
from collections.abc import Sequence

from pydantic import ValidationError

from shortmt.errors import UserError
from shortmt.formats.text import check_encoding
from shortmt.metrics.registry import Scoring
from shortmt.statistics.settings import Statistics
from shortmt.statistics.texts import Options
from shortmt.text.buckets import DEFAULT_EDGES, Buckets
from shortmt.text.languages import Languages, codes_of

DEFAULT_ENCODER = "labse"


def options_of(
    *,
    tokenized: bool = False,
    case_sensitive: bool = False,
    edges: Sequence[int] = DEFAULT_EDGES,
    pyter: bool = False,
    metrics: Sequence[str] = (),
    semantic: bool | str = False,
    precision: str = "auto",
    comet_model: str | None = None,
    cometkiwi_model: str | None = None,
    resamples: int = 1000,
    seed: int = 1,
) -> Options:
    """Check the arguments of these names, which `diagnose` describes."""
    models = {"comet": comet_model, "cometkiwi": cometkiwi_model}
    models = {name: model for name, model in models.items() if model}
    scoring = {
        "case_sensitive": case_sensitive,
        "pyter": pyter,
        "metrics": [*metrics, *(name for name in models if name not in metrics)],
        **{f"{name}_model": model for name, model in models.items()},
        "semantic": DEFAULT_ENCODER if semantic is True else semantic or None,
        "precision": precision,
    }
    try:
        return Options(
            Buckets(edges=list(edges), unit="words"),
            Statistics(resamples=resamples, seed=seed),
            Scoring.model_validate(scoring),
            tokenized,
        )
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise UserError(
            f"{error['loc'][0]}: {error['msg'].removeprefix('Value error, ')}"
        ) from None


def check_tool_name(tool: str) -> None:
    if not re.fullmatch(r"\w[\w.-]*", tool):
        raise UserError(f"Name the score {tool!r} with letters and digits, such as 'comet'.")


def checked_codes(pair: str, encoding: str | None = None) -> Languages:
    check_encoding(encoding)
    try:
        return codes_of(pair)
    except ValueError as error:
        raise UserError(str(error)) from None
