"""Read a TOML or JSON settings file into its pydantic model, or say what is wrong in it."""

import json
import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from facemodels.errors import FileError
from facemodels.util.suggestions import unknown_name
from facemodels.util.text_files import read_text

Settings = TypeVar("Settings", bound=BaseModel)


def load_settings(path: Path, model: type[Settings]) -> Settings:
    parse = json.loads if path.suffix.lower() == ".json" else tomllib.loads
    try:
        return model.model_validate(parse(read_text(path)))
    except ValidationError as error:
        raise FileError(f"{path}: {_explain(error, model)}") from None
    except ValueError as error:
        raise FileError(f"{path}: {error}") from None


def _explain(error: ValidationError, model: type[BaseModel]) -> str:
    # A mistyped key is both unknown and missing, and the first says more.
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    place = [str(part) for part in problem["loc"]]
    if problem["type"] == "extra_forbidden":
        *table, key = place
        where = f"[{'.'.join(table)}] " * bool(table)
        return where + unknown_name("key", key, _keys_of(table, model))
    return f"{'.'.join(place)}: " * bool(place) + problem["msg"].removeprefix("Value error, ")


def _keys_of(table: list[str], model: type[BaseModel]) -> list[str]:
    root = schema = model.model_json_schema()
    for key in table:
        schema = (
            schema.get("properties", {}).get(key)
            or schema.get("items")
            or schema["additionalProperties"]
        )
        schema = next((each for each in schema.get("anyOf", ()) if "$ref" in each), schema)
        if "$ref" in schema:
            schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
    return list(schema["properties"])
