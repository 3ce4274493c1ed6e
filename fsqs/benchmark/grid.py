"""The keys that flags, keywords and suite files all give, and their check."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WrapValidator, create_model

from fsqs.data.datasets import DATASET_SETTINGS
from fsqs.episodes.protocol import SETTINGS, TYPES, Names
from fsqs.errors import FsqsError, unknown_name

VERSION = 1
T = TypeVar("T")


def _as_list(value: Any) -> list[Any]:
    several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    return list(map(_plain, value)) if several else [_plain(value)]


def _plain(value: Any) -> Any:
    return value.item() if getattr(value, "ndim", None) == 0 else value


def _or_alias(aliases: Mapping[str, Any], value: Any, validate: Any) -> Any:
    word = "none" if value is False else value
    return aliases[word] if isinstance(word, str) and word in aliases else validate(_plain(value))


Many = Annotated[list[T], BeforeValidator(_as_list), Field(min_length=1)]


def _protocol_key(name: str) -> Any:
    if TYPES[name] == Names:
        return Annotated[Many[str], BeforeValidator(lambda names: list(map(str, _as_list(names))))]
    one = Annotated[TYPES[name], WrapValidator(partial(_or_alias, SETTINGS[name].aliases))]  # type: ignore[valid-type]
    return Many[one] if SETTINGS[name].axis else one


PROTOCOL_KEYS = [name for name in SETTINGS if name != "seed"]
_KEYS: dict[str, Any] = {
    **dict.fromkeys(["datasets", "encoders", "heads"], Many[Any]),
    **{name: _protocol_key(name) for name in PROTOCOL_KEYS},
    "seeds": _protocol_key("seed"),
    **{name: Annotated[kind, BeforeValidator(_plain)] for name, kind in DATASET_SETTINGS.items()},
    "precision": str,
    "group": str,
}
_OPTIONAL: dict[str, Any] = {name: (kind | None, None) for name, kind in _KEYS.items()}
Grid = create_model("Grid", __config__=ConfigDict(extra="forbid", strict=True, allow_inf_nan=False), **_OPTIONAL)
"""Datasets × encoders × protocols × heads × seeds. A key that takes a list takes a single value too."""
_GRIDS: Any = list[Grid]  # type: ignore[valid-type]
Suite = create_model(
    "Suite",
    __base__=Grid,
    version=(int, VERSION),
    grid=(_GRIDS, []),
    models=(dict[str, dict[str, Any]], {}),
    tuning=(dict[str, Any] | None, None),
)
"""Its own keys are the defaults of its `[[grid]]` blocks or, with none, its one grid."""


def validated(model: type[BaseModel], content: Mapping[str, Any], origin: str = "") -> Any:
    """Check keys and values, and name every one that is wrong."""
    try:
        return model.model_validate(dict(content))
    except ValidationError as error:
        problems = (_describe(problem, model, content) for problem in error.errors())
        raise FsqsError("\n".join(f"{origin}: {text}" if origin else text for text in problems)) from None


def given(block: BaseModel) -> dict[str, Any]:
    """Return those of a grid's keys that are set."""
    return {key: value for key in _KEYS if (value := getattr(block, key)) is not None}


def _describe(problem: Any, model: type[BaseModel], content: Mapping[str, Any]) -> str:
    place = problem["loc"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)[1:]
    if model is Grid and len(_as_list(content.get(place[0]))) == 1:
        key = place[0]
    if problem["type"] == "extra_forbidden":
        return f"{key}: {unknown_name('key', place[-1], (Grid if len(place) > 1 else model).model_fields)}"
    plainly = {"list_type": "Write each block as [[grid]]", "too_short": "The list is empty"}
    return f"{key}: {plainly.get(problem['type'], problem['msg'])}."
