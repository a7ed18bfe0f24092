"""A result in Python: in a line, and as a table in a notebook."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Protocol

LEADING = (
    "score", "privacy", "utility_graded", "realism", "risk", "sid", "detect", "emotion", "gender",
    "pose", "gaze", "overall",
)  # fmt: skip
IN_A_LINE = 6


class Estimate(Protocol):
    @property
    def value(self) -> float | None: ...
    @property
    def low(self) -> float | None: ...
    @property
    def high(self) -> float | None: ...
    @property
    def n(self) -> int: ...
    @property
    def reason(self) -> str | None: ...
    @property
    def seen(self) -> bool: ...


def _number(metric: Estimate) -> str:
    return "None" if metric.value is None else f"{metric.value:.3f}"


def in_a_line(metrics: Mapping[str, Estimate], keys: Sequence[str]) -> str:
    shown = [f"{key}={_number(metrics[key])}" for key in keys[:IN_A_LINE]]
    more = len(metrics) - len(shown)
    return ", ".join([*shown, *[f"and {more} more"] * bool(more)])


def as_html(caption: str, metrics: Mapping[str, Estimate], keys: Sequence[str]) -> str:
    def row(tag: str, *cells: object) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    rows = [row("th", "Metric", "Value", "95% interval", "Images", "Note")]
    for key in keys:
        each = metrics[key]
        interval = "" if each.low is None else f"{each.low:.3f} to {each.high:.3f}"
        notes = [each.reason, "the method has seen its model" * each.seen]
        value = "n/a" if each.value is None else _number(each)
        rows.append(row("td", key, value, interval, each.n, "; ".join(filter(None, notes))))
    return f"<table><caption>{escape(caption)}</caption>{''.join(rows)}</table>"
