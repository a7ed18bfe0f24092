"""`samples.csv`, written and read."""

import csv
import gc
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from bench.errors import UsageError
from bench.results.figures import FigureTable, StoredFigures
from bench.results.schema import Sample
from bench.util.table_formats import FORMULA_STARTS, inert

FIRST, LAST = ["file", "status"], ["unchanged", "person", "reason", "warnings"]
OPTIONAL = ["source_hash", "copy_group", "other_faces", "untouched_faces"]
"""Release 0.1.0 wrote none of these."""
RESERVED = (*FIRST, *LAST, *OPTIONAL)
ROWS_AT_ONCE = 256
_ALL_FIELDS, _SAMPLES = set(Sample.model_fields), TypeAdapter(list[Sample])


def samples_csv(samples: Sequence[Sample], figures: Sequence[str]) -> str:
    """Its columns are `figures`, and any others that a sample has."""
    figures = list(dict.fromkeys([*figures, *(name for s in samples for name in s.figures)]))
    text = io.StringIO()
    writer = csv.writer(text)  # with CRLF, since only the line end's characters get quoted
    writer.writerow([*FIRST, *figures, *LAST, *OPTIONAL])
    for sample in samples:
        # The same path, which a spreadsheet won't take for a formula.
        file = f"./{sample.file}" if sample.file.startswith(FORMULA_STARTS) else sample.file
        values = [sample.figures.get(name) for name in figures]
        cells = [int(value) if value is not None and value % 1 == 0 else value for value in values]
        remarks = [inert(sample.reason or ""), inert("\n".join(sample.warnings))]
        optional = [getattr(sample, name) for name in OPTIONAL]
        writer.writerow(
            [file, sample.status, *cells, int(sample.unchanged), sample.person, *remarks, *optional]
        )
    return text.getvalue()


def read_samples(path: Path) -> list[Sample]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file, _without_collecting():
            return _samples(filter(None, csv.reader(file, strict=True)))
    except FileNotFoundError:
        raise UsageError(f"{path} is missing. Give a whole run folder or board entry.") from None
    except (csv.Error, KeyError, ValueError):
        raise UsageError(
            f"{path} is damaged, or was saved by another program. Restore it, or repeat the run."
        ) from None


class _Numbers(dict[str, float]):
    """Most cells are empty, 0 or 1, and looking those up is quicker than parsing them."""

    __missing__ = staticmethod(float)


def _samples(rows: Iterator[list[str]]) -> list[Sample]:
    [header] = islice(rows, 1)
    places = {name: place for place, name in enumerate(header)}
    texts = {name: places.pop(name) for name in RESERVED if name in places}
    samples, blocks = list[Sample](), [np.empty((0, len(places)))]
    while block := list(islice(rows, ROWS_AT_ONCE)):
        columns = list(zip(*block, strict=True))
        if len(columns) != len(header):
            raise ValueError("a row is not as long as the header")
        samples += _without_figures({name: columns[place] for name, place in texts.items()})
        blocks.append(_numbers([columns[place] for place in places.values()], len(block)))
    values = np.concatenate(blocks, out=np.empty((len(samples), len(places)), order="F"))
    table = FigureTable({name: place for place, name in enumerate(places)}, values)
    for row, sample in enumerate(samples):
        vars(sample)["figures"] = StoredFigures(table, row)  # validating it would make a dict
    return samples


def _numbers(columns: Sequence[Sequence[str]], rows: int) -> NDArray[np.float64]:
    cells = list(chain.from_iterable(columns))
    known = _Numbers({"": np.nan, "0": 0.0, "1": 1.0})
    values = np.fromiter(map(known.__getitem__, cells), float, len(cells))
    if (unknown := np.count_nonzero(~np.isfinite(values))) and unknown != cells.count(""):
        raise ValueError("a value is not finite")
    return values.reshape(len(columns), rows).T


def _without_figures(columns: Mapping[str, Sequence[str]]) -> list[Sample]:
    cells = zip(*(columns[name] for name in (*FIRST, *LAST)), strict=True)
    rows = [
        {
            "file": file.removeprefix("./"),
            "status": status,
            "unchanged": unchanged,
            "person": person or None,
            "reason": reason.removeprefix("'") or None,
            "warnings": [*filter(None, notes.removeprefix("'").split("\n"))] if notes else [],
            "figures": {},
        }
        for file, status, unchanged, person, reason, notes in cells
    ]
    for name in columns.keys() & OPTIONAL:
        for row, cell in zip(rows, columns[name], strict=True):
            if cell:
                row[name] = cell
    samples = _SAMPLES.validate_python(rows)
    # Pydantic's record of the given fields is half of a row's memory, and a frozen row keeps it.
    for sample in samples:
        object.__setattr__(sample, "__pydantic_fields_set__", _ALL_FIELDS)
    return samples


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Rows hold no cycles, and the collector would walk them again and again as they pile up."""
    with ExitStack() as undo:
        if gc.isenabled():
            undo.callback(gc.enable)
        gc.disable()
        yield
