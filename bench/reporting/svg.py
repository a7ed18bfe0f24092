"""Plots as SVG. Boards are checked byte by byte, and Matplotlib's bytes change with its release."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from bench.util.table_formats import one_line

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 520, 62, 500, 16, 330
LINE_HEIGHT, LONGEST_LABEL = 20, 60
# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#B87F00", "#3E96C8", "#555555")
Point = tuple[float, float]


@dataclass(frozen=True)
class Marker:
    """A numbered dot, named in the legend. Labels beside the dots would overlap."""

    label: str
    at: Point
    x_range: Point | None = None
    y_range: Point | None = None
    colour: int = 0


@dataclass(frozen=True)
class Line:
    label: str
    points: Sequence[Point]
    colour: int = 0
    dashed: bool = False


class _Axis:
    def __init__(self, values: Sequence[float], start: int, end: int) -> None:
        low, high = min(values, default=0), max(values, default=1)
        rough = max(high - low, 1e-3) / 6
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * each for each in (1, 2, 5, 10) if unit * each >= rough)
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        self.ticks = [round(index * step, 9) for index in range(first, last + 1)]
        self._start, self._end = start, end

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self._start + (0.04 + 0.92 * share) * (self._end - self._start), 1)


def _text(x: float, y: float, words: str, anchor: str = "middle", more: str = "") -> str:
    words = words[: LONGEST_LABEL - 1] + "…" if len(words) > LONGEST_LABEL else words
    return (
        f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}"{more}>{escape(one_line(words))}</text>'
    )


def _path(points: Sequence[Point], colour: str, width: float = 1, dashed: bool = False) -> str:
    joined = " ".join(f"{x:g},{y:g}" for x, y in points)
    style = f'stroke="{colour}" stroke-width="{width}"' + ' stroke-dasharray="5 4"' * dashed
    return f'<polyline points="{joined}" fill="none" {style}/>'


def _dot(x: float, y: float, number: int, colour: str) -> str:
    dot = f'<circle cx="{x:g}" cy="{y:g}" r="8.5" fill="{colour}" stroke="#fff"/>'
    return dot + _text(x, y + 4, str(number), more=' fill="#fff" font-size="11"')


def _colour(each: Marker | Line) -> str:
    return COLOURS[each.colour % len(COLOURS)]


def _frame(x: _Axis, y: _Axis, x_label: str, y_label: str) -> Iterator[str]:
    for tick in x.ticks:
        yield _path([(x(tick), TOP), (x(tick), BOTTOM)], "#e2e2e2")
        yield _text(x(tick), BOTTOM + 17, f"{tick:g}")
    for tick in y.ticks:
        yield _path([(LEFT, y(tick)), (RIGHT, y(tick))], "#e2e2e2")
        yield _text(LEFT - 6, y(tick) + 4, f"{tick:g}", "end")
    yield _text((LEFT + RIGHT) / 2, BOTTOM + 38, x_label)
    yield _text(-(TOP + BOTTOM) / 2, 16, y_label, more=' transform="rotate(-90)"')


def chart(
    x_label: str, y_label: str, markers: Sequence[Marker] = (), lines: Sequence[Line] = ()
) -> str:
    points = [*(marker.at for marker in markers), *(p for line in lines for p in line.points)]
    x = _Axis(
        [*(p[0] for p in points), *(v for m in markers for v in m.x_range or ())], LEFT, RIGHT
    )
    y = _Axis(
        [*(p[1] for p in points), *(v for m in markers for v in m.y_range or ())], BOTTOM, TOP
    )
    parts, dots, row = list(_frame(x, y, x_label, y_label)), [], BOTTOM + 66
    for line in lines:
        parts.append(_path([(x(a), y(b)) for a, b in line.points], _colour(line), 1.8, line.dashed))
    for number, marker in enumerate(markers, start=1):
        across, up, colour = x(marker.at[0]), y(marker.at[1]), _colour(marker)
        if marker.x_range:
            parts.append(_path([(x(end), up) for end in marker.x_range], colour))
        if marker.y_range:
            parts.append(_path([(across, y(end)) for end in marker.y_range], colour))
        dots += [_dot(across, up, number, colour), _dot(LEFT + 10, row - 4, number, colour)]
        parts.append(_text(LEFT + 28, row, marker.label, "start"))
        row += LINE_HEIGHT
    for line in {line.label: line for line in lines if line.label}.values():
        parts.append(
            _path([(LEFT, row - 4), (LEFT + 20, row - 4)], _colour(line), 1.8, line.dashed)
        )
        parts.append(_text(LEFT + 28, row, line.label, "start"))
        row += LINE_HEIGHT
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {row - 8}" width="{WIDTH}" '
        'role="img" font-family="sans-serif" font-size="13" fill="#222">'
        f"<title>{escape(f'{y_label} against {x_label}')}</title>"
        '<rect width="100%" height="100%" fill="#fff"/>'
    )
    return "\n".join([head, *parts, *dots, "</svg>\n"])
