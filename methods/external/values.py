"""Convert `-p` values to the types of an external method's parameters."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import ConfigDict, JsonValue, TypeAdapter, ValidationError

from facemodels.util.suggestions import unknown_name
from methods.base import ParameterError

TYPES: dict[str, Any] = {"bool": bool, "int": int, "float": float, "str": str, "Path": str}
# An unannotated `radius=4` may well take 2.5.
TYPE_OF_DEFAULT: dict[type, Any] = {bool: bool, int: int | float, float: float, str: str}


def parameter_values(
    declared: Mapping[str, Mapping[str, Any]], given: Mapping[str, object], takes_any: bool = False
) -> dict[str, JsonValue]:
    """`declared` may give each parameter's `type` by name, its `default`, and `required`."""
    values = {key: each["default"] for key, each in declared.items() if "default" in each}
    for key, value in given.items():
        if key not in declared and not takes_any:
            raise ParameterError(unknown_name("parameter", key, declared))
        values[key] = _converted(key, value, declared.get(key, {}))
    for key, each in declared.items():
        if each.get("required") and key not in values:
            raise ParameterError(
                f"The parameter {key} has no default. Give it with -p {key}=VALUE."
            )
    return values


def _converted(key: str, value: object, declared: Mapping[str, Any]) -> Any:
    kind: Any = TYPES.get(declared.get("type", "")) or TYPE_OF_DEFAULT.get(
        type(declared.get("default"))
    )
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if kind is None and isinstance(value, str):
        with suppress(ValueError):
            value = json.loads(value)
    kind = (
        JsonValue
        if kind is None or (value is None and declared.get("default", 0) is None)
        else kind
    )
    try:
        config = ConfigDict(allow_inf_nan=False)
        return TypeAdapter(kind, config=config).validate_python(value)
    except ValidationError as error:
        raise ParameterError(f"Parameter {key}={value}: {error.errors()[-1]['msg']}") from None
