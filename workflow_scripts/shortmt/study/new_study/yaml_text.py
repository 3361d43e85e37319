"""Values as they stand in a study file."""

import math
from typing import Any

import yaml


def flow(value: Any) -> str:
    """On one line, with whatever quotes a file's name needs."""
    text = yaml.safe_dump(
        [value], default_flow_style=True, width=math.inf, allow_unicode=True, sort_keys=False
    )
    return text.strip()[1:-1]
