"""Read what a release stored, and compare it with what is made of it today."""

import csv
import json
import math
from pathlib import Path

STORED = Path(__file__).parents[1] / "stored"


def read_json(path):
    return json.loads(Path(path).read_text())


def read_rows(path):
    def cell(text):
        try:
            return float(text)
        except ValueError:
            return text

    rows = csv.DictReader(Path(path).read_text().splitlines())
    return [{column: cell(text) for column, text in row.items() if text} for row in rows]


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def lost(released, today):
    return list(differences(released, today, values=True))


def differences(released, today, values=False, path=""):
    """The released JSON keys that are gone. With `values`, also the values that have moved."""
    if isinstance(released, dict):
        for key, inner in released.items():
            if isinstance(today, dict) and key in today:
                yield from differences(inner, today[key], values, f"{path}/{key}")
            else:
                yield f"{path}/{key} is gone"
    elif isinstance(released, list):
        if not isinstance(today, list) or (values and len(today) != len(released)):
            yield f"{path} was {released}, and is {today}"
        else:
            for place, pair in enumerate(zip(released, today, strict=False)):
                yield from differences(*pair, values, f"{path}/{place}")
    elif values and not _close(released, today, 0.02 if "_deg" in path else 0.001):
        yield f"{path} was {released!r}, and is {today!r}"


def _close(released, today, tolerance):
    """Other processors round differently."""
    if isinstance(released, float) and isinstance(today, int | float):
        return math.isclose(released, today, rel_tol=0.001, abs_tol=tolerance)
    return released == today
