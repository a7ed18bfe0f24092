"""Open suite files that name a suite or a model which has since been removed."""

import logging
from collections.abc import Mapping
from typing import Any

from facemodels.registry import REMOVED_GENERATORS

log = logging.getLogger("deidbench")

REMOVED_SUITES = {"embedded-v1": "embedded", "standard-v1": "standard"}
"""Each with its successor, which has the same judges."""


def migrated(values: dict[str, Any]) -> dict[str, Any]:
    """Only the methods' models and defaults change, never a model that scores."""
    values = dict(_with_successor(values, "extends", REMOVED_SUITES))
    if "models" in values:
        values["models"] = _with_successor(values["models"], "generator", REMOVED_GENERATORS)
    if isinstance(methods := values.get("methods"), dict):
        values["methods"] = {
            name: _with_successor(defaults, "generator", REMOVED_GENERATORS)
            for name, defaults in methods.items()
        }
    return values


def _with_successor(table: Any, key: str, successors: Mapping[str, str]) -> Any:
    if not isinstance(table, dict):
        return table  # for the validation to refuse
    if not (successor := successors.get(name := str(table.get(key)))):
        return table
    log.warning(
        f"Warning: {name} was removed in 0.2.0, so {successor} takes its place. Scoring is the "
        f'same, but built-in methods may give other outputs. Write {key} = "{successor}" in your '
        "suite file."
    )
    return table | {key: successor}
