"""What all parts of the schema share: unknown keys and unsafe names are refused."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic_core import ErrorDetails

from shortmt.errors import suggest

Key = tuple[str | int, ...]
MISPLACED_SPEC = 'a SPEC is no name. Write it like {name: mine, system: "command:./translate.sh"}.'


class BadKey(ValueError):
    """A problem with a key at or below the section that is being checked."""

    def __init__(self, message: str, *key: str | int) -> None:
        super().__init__(message)
        self.key = key


@contextmanager
def below(*key: str | int) -> Iterator[None]:
    """The keys of a `BadKey` that this block raises lie below `key`."""
    try:
        yield
    except BadKey as error:
        raise BadKey(str(error), *key, *error.key) from None


def holds_a_spec(written: object) -> bool:
    return bool(re.search(r"\b(command|openai|libretranslate) *:", str(written)))


def quoted(written: object) -> str:
    """A wrong value, for a message. A SPEC that stands in the wrong place may hold a key."""
    if not holds_a_spec(written):
        return repr(written)
    kinds: dict[type, str] = {dict: "a mapping", list: "a list"}
    return kinds.get(type(written), "a SPEC")


def explain(error: ErrorDetails) -> tuple[Key, str]:
    """The place of one of pydantic's errors, and the problem in plain words."""
    key = tuple(part for part in error["loc"] if part not in ("[key]", "constrained-int", "str"))
    context, given = error.get("ctx", {}), quoted(error["input"])
    if cause := context.get("error"):
        return key + (cause.key if isinstance(cause, BadKey) else ()), str(cause)
    if error["type"] == "missing":
        return key, "this is required. Add it."
    if error["type"] == "literal_error":
        choices = re.findall("'([^']*)'", context["expected"])
        return key, f"{given} is not a choice. {suggest(error['input'], choices)}"
    if error["type"] == "string_pattern_mismatch" and context["pattern"] == r"\S":
        return key, "this is blank. Fill it in, or remove it."
    if error["type"] == "model_type":
        return key, f"this should be a mapping of keys to values, not {given}."
    return key, f"{error['msg'].replace('Input', 'this', 1)}, not {given}."


class Section(BaseModel):
    """A mapping in a study file. The docstring under each key describes it in the manual."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,  # It may hold a key.
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
    )

    @classmethod
    def expand(cls, written: Any) -> Any:
        """Expand this section's shorthand, such as a bare string, into its full mapping."""
        return written

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, written: Any) -> Any:
        values = cls.expand(written)
        if isinstance(values, dict):
            for key, value in values.items():
                if key not in cls.model_fields:
                    raise BadKey(f"unknown key. {suggest(key, cls.model_fields)}", str(key))
                # YAML reads `yes` and `off` as booleans, which would pass for 1 and 0.
                takes_bool = cls.model_fields[key].annotation in (bool, bool | None)
                if isinstance(value, bool) and not takes_bool:
                    raise BadKey(f"{str(value).lower()} is not a valid value here.", key)
        return values


def kind_of(written: Any, kinds: Mapping[str, type[Section]]) -> str | None:
    """The class name of the first of `kinds` whose identifying key is in `written`, or None."""
    keys = written if isinstance(written, dict) else type(written).model_fields
    return next((kind.__name__ for key, kind in kinds.items() if key in keys), None)


def _safe_name(name: str) -> str:
    if holds_a_spec(name):
        raise ValueError(MISPLACED_SPEC)
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        safe = re.sub(r"[^A-Za-z0-9._-]+", "-", name).strip("._-")[:64] or "name"
        raise ValueError(
            f"{name!r} is not safe in a path or a shell. Use up to 64 letters, digits, '.', '_' "
            f"and '-', starting with a letter or digit, such as '{safe}'."
        )
    return name


def _no_repeats(values: list[Any]) -> list[Any]:
    for index, value in enumerate(values):
        if value in values[:index]:
            raise BadKey(f"{value} is listed twice. Remove one.", index)
    return values


Name = Annotated[str, AfterValidator(_safe_name)]
Count = Annotated[int, Field(ge=1)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
Distinct = AfterValidator(_no_repeats)
