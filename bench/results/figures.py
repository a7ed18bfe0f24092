"""The per-image values of a stored run, as one table. A dict for each row is ten times as large."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import isnan

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class FigureTable:
    places: dict[str, int]
    """Of each name among the columns."""
    values: NDArray[np.float64]
    """NaN where an image has no value."""


class StoredFigures(Mapping[str, float]):
    """One row of a table."""

    __slots__ = ("row", "table")

    def __init__(self, table: FigureTable, row: int) -> None:
        self.table, self.row = table, row

    def __getitem__(self, name: str) -> float:
        value: float = self.table.values.item(self.row, self.table.places[name])
        if isnan(value):
            raise KeyError(name)
        return value

    def __iter__(self) -> Iterator[str]:
        cells = zip(self.table.places, self.table.values[self.row].tolist(), strict=True)
        return (name for name, value in cells if not isnan(value))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __or__(self, other: Mapping[str, float]) -> dict[str, float]:
        return {**self, **other}

    def __ror__(self, other: Mapping[str, float]) -> dict[str, float]:
        return {**other, **self}

    def __repr__(self) -> str:
        return repr(dict(self))


class Columns:
    """Some images' values by name, whether they were just measured or are stored."""

    def __init__(self, rows: Sequence[Mapping[str, float]]) -> None:
        stored = [each for each in rows if type(each) is StoredFigures]
        self._rows = np.arange(len(rows))
        if len(stored) == len(rows) and len({each.table for each in stored}) == 1:
            self._table, self._rows = stored[0].table, np.array([each.row for each in stored])
        else:
            self._table = _table_of(rows)
        held = ~np.isnan(self._table.values)[self._rows]
        first = held.argmax(axis=0) if len(rows) else []
        self.names = sorted(
            (name for name, place in self._table.places.items() if held[first[place], place]),
            key=lambda name: first[self._table.places[name]],
        )
        """Those that some image has a value for, in the order in which they first appear."""

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        """NaN for an image without that value."""
        if name not in self._table.places:
            return np.full(len(self._rows), np.nan)
        return self._table.values[:, self._table.places[name]][self._rows]


def _table_of(rows: Sequence[Mapping[str, float]]) -> FigureTable:
    names = list({name: None for row in rows for name in row})
    values = np.empty((len(rows), len(names)), order="F")
    for place, name in enumerate(names):
        values[:, place] = [row.get(name, np.nan) for row in rows]
    return FigureTable({name: place for place, name in enumerate(names)}, values)
