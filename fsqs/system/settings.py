"""Dataclasses of settings, whose types and ranges pydantic checks. Importing this loads nothing heavy."""

import dataclasses
import inspect
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

from annotated_types import Ge, Gt, Le

from fsqs.errors import FsqsError, unknown_name

T = TypeVar("T")
Positive = Annotated[float, Gt(0)]
NonNegative = Annotated[float, Ge(0)]
PositiveInt = Annotated[int, Ge(1)]
NonNegativeInt = Annotated[int, Ge(0)]
Seed = Annotated[int, Ge(0), Le(2**64 - 1)]

_RANGES = {
    "greater_than": "above {gt:g}",
    "greater_than_equal": "{ge:g} or more",
    "less_than": "below {lt:g}",
    "less_than_equal": "at most {le:g}",
}


class Validated:
    """Gives a dataclass a check of each field that is annotated with a range."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):  # type: ignore[arg-type]
            if _has_range(field.type):
                checked(field.type, getattr(self, field.name), f"{field.name} of {type(self).__name__}")


def build(cls: type[T], what: str, settings: Mapping[str, Any], /, **fixed: Any) -> T:
    """Make a dataclass from a user's settings, refusing unknown keys and values of the wrong type."""
    if not dataclasses.is_dataclass(cls):
        try:
            return cls(**settings, **fixed)
        except TypeError as error:
            raise FsqsError(f"Bad settings for {what}: {error}.") from error
    fields = {field.name for field in dataclasses.fields(cls) if field.init} - set(fixed)
    values = {}
    for key, value in settings.items():
        if key not in fields:
            raise unknown_name(f"setting of {what}", key, fields)
        values[key] = checked(get_type_hints(cls, include_extras=True)[key], value, f"{key} of {what}")
    try:
        inspect.signature(cls).bind(**values, **fixed)
    except TypeError as error:
        raise FsqsError(f"Bad settings for {what}: {error}. Give it as name(key=value).") from error
    return cls(**values, **fixed)


def checked(kind: Any, value: Any, what: str, strict: bool = False) -> Any:
    """Convert a value to a type, or say what is wrong with it. Only a number is repeated: text may be a secret."""
    from pydantic import ValidationError

    try:
        plain = value.item() if hasattr(value, "item") else value
        result = _adapter(kind).validate_python((plain,), strict=strict or None)[0]
    except ValidationError as error:
        problem = error.errors()[0]
    else:
        if plain is True and type(result) in (int, float):
            raise FsqsError(f"{what} must be a number, not true.")
        if isinstance(plain, str) and plain.endswith(".000") and type(result) is int:
            raise FsqsError(f"{what} is {plain}, which could be {result} or {1000 * result}. Write one of those.")
        return result
    if bound := _RANGES.get(problem["type"]):
        raise FsqsError(f"{what} must be {bound.format(**problem['ctx'])}, not {value}.")
    raise FsqsError(f"Bad setting {what}: {problem['msg'].lower()}.")


def changed_settings(settings: Any) -> dict[str, Any]:
    """Return those fields of a dataclass that differ from their defaults. Keys are made of these."""
    fields = dataclasses.fields(settings) if dataclasses.is_dataclass(settings) else ()
    return {field.name: value for field in fields if (value := getattr(settings, field.name)) != field.default}


def with_later_changes(settings: Any, values: Mapping[str, Any], after: str) -> dict[str, Any]:
    """Keep the values of the fields up to `after`, as released keys have them, and of later ones that were changed."""
    names = [field.name for field in dataclasses.fields(settings)]
    unchanged = set(names[names.index(after) + 1 :]) - changed_settings(settings).keys()
    return {name: value for name, value in values.items() if name not in unchanged}


def _has_range(kind: Any) -> bool:
    return get_origin(kind) is Annotated or any(map(_has_range, get_args(kind)))


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import ConfigDict, TypeAdapter

    config = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True, coerce_numbers_to_str=True)
    return TypeAdapter(tuple[kind], config=config)
