"""Lay out points and curves between two axes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bench.reporting.drawing import INK, PAPER, Drawing, Point, Stroke, Text, text_width
from bench.reporting.point_labels import GAP, Place, Segment, place_labels
from bench.reporting.styles import GREY, MARKER_PX, Style

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 520, 58, 510, 10, 370
LINE_HEIGHT, KEY_WIDTH, GRID = 18, 50, "#e6e6e6"
MOST_NAMED_POINTS, MARKERS_ON_A_CURVE = 40, 2


@dataclass(frozen=True)
class Marker:
    label: str
    at: Point
    style: Style
    x_range: Point | None = None
    y_range: Point | None = None


@dataclass(frozen=True)
class Line:
    label: str
    points: Sequence[Point]
    style: Style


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


def _fitted(words: str, room: float) -> str:
    """Cut in the middle, since the names of a sweep's points differ at their ends."""
    kept, short = min(len(words), 200), words
    while text_width(short) > room:
        kept -= 1
        short = f"{words[: kept - kept // 2]}…{words[len(words) - kept // 2 :]}"
    return short


def _frame(x: _Axis, y: _Axis, x_label: str, y_label: str) -> Iterator[Stroke | Text]:
    for tick in x.ticks:
        yield Stroke([(x(tick), TOP), (x(tick), BOTTOM)], GRID)
        yield Text((x(tick), BOTTOM + 16), f"{tick:g}", "middle")
    for tick in y.ticks:
        yield Stroke([(LEFT, y(tick)), (RIGHT, y(tick))], GRID)
        yield Text((LEFT - 5, y(tick) + 4), f"{tick:g}", "end")
    yield Stroke([(LEFT, TOP), (LEFT, BOTTOM), (RIGHT, BOTTOM)], GREY)
    yield Text(((LEFT + RIGHT) / 2, BOTTOM + 35), _fitted(x_label, RIGHT - LEFT), "middle")
    yield Text((15, (TOP + BOTTOM) / 2), _fitted(y_label, BOTTOM - TOP), "middle", upwards=True)


def _curves(lines: Sequence[Line]) -> Iterator[Stroke]:
    """Each curve's markers stand at places of their own, so they show where curves coincide."""
    for line in lines:
        yield Stroke(line.points, line.style.colour, 1.5, line.style.dash)
    for index, line in enumerate(lines):
        steps = np.arange(len(line.points))
        shares = (np.arange(MARKERS_ON_A_CURVE) + (index + 0.5) / len(lines)) / MARKERS_ON_A_CURVE
        xs, ys = (np.interp(shares * steps[-1], steps, v) for v in zip(*line.points, strict=True))
        for at in zip(xs.tolist(), ys.tolist(), strict=True):
            yield from line.style.marker(at)


def _name(marker: Marker, spot: Point, place: Place) -> Iterator[Stroke | Text]:
    """On a patch that fades the lines behind it."""
    left, top, right, bottom = place.box
    corners = [(left, top + GAP), (right, top + GAP), (right, bottom - GAP), (left, bottom - GAP)]
    yield Stroke(corners, PAPER, 0, fill=PAPER, opacity=0.75)
    # The box is wider than most fonts need, so the name leans towards its point.
    if left >= spot[0] - GAP:
        yield Text((left + GAP, bottom - 3.5), marker.label)
    elif right <= spot[0] + GAP:
        yield Text((right - GAP, bottom - 3.5), marker.label, "end")
    else:
        yield Text(((left + right) / 2, bottom - 3.5), marker.label, "middle")


def _legend(keys: Sequence[Marker | Line], top: float) -> tuple[list[Stroke | Text], float]:
    """With the height at which it ends."""
    room, shapes = RIGHT - LEFT, list[Stroke | Text]()
    widest = KEY_WIDTH + 8 + max((text_width(key.label) for key in keys), default=0)
    columns = max(1, min(3, int(room // widest)))
    rows = -(-len(keys) // columns)
    for index, key in enumerate(keys):
        x, y = LEFT + index // rows * room / columns, top + index % rows * LINE_HEIGHT
        if isinstance(key, Line):
            ends = [(x, y - 4), (x + KEY_WIDTH - 6, y - 4)]
            shapes.append(Stroke(ends, key.style.colour, 1.5, key.style.dash))
        shapes += key.style.marker((x + KEY_WIDTH - 14, y - 4))
        shapes.append(Text((x + KEY_WIDTH, y), _fitted(key.label, room - KEY_WIDTH)))
    return shapes, top + rows * LINE_HEIGHT


def chart(
    x_label: str,
    y_label: str,
    markers: Sequence[Marker] = (),
    lines: Sequence[Line] = (),
    notes: Sequence[str] = (),
) -> Drawing:
    """A point is named where it stands, and in the legend if it has no room or touches another."""
    points = [*(marker.at for marker in markers), *(p for line in lines for p in line.points)]
    x = _Axis(
        [*(p[0] for p in points), *(v for m in markers for v in m.x_range or ())], LEFT, RIGHT
    )
    y = _Axis(
        [*(p[1] for p in points), *(v for m in markers for v in m.y_range or ())], BOTTOM, TOP
    )
    curves = [Line(c.label, [(x(a), y(b)) for a, b in c.points], c.style) for c in lines]
    spots = [(x(marker.at[0]), y(marker.at[1])) for marker in markers]
    shapes = list(_frame(x, y, x_label, y_label))
    drawn: list[Segment] = [part for curve in curves for part in pairwise(curve.points)]
    for marker, (across, up) in zip(markers, spots, strict=True):
        bars = [[(x(end), up) for end in marker.x_range or ()]]
        bars.append([(across, y(end)) for end in marker.y_range or ()])
        shapes += [Stroke(bar, marker.style.colour, opacity=0.35) for bar in bars if bar]
        drawn += [(bar[0], bar[1]) for bar in bars if bar]
    shapes += _curves(curves)

    places: Sequence[Place | None] = [None] * len(markers)
    if 0 < len(markers) <= MOST_NAMED_POINTS:
        widths = [text_width(marker.label) for marker in markers]
        places = place_labels(spots, widths, (LEFT + 1, 0, WIDTH, BOTTOM - 1), drawn)
    placed = list(zip(markers, spots, places, strict=True))
    shapes += [s for marker, spot, place in placed if place for s in _name(marker, spot, place)]
    shapes += [Stroke(place.leader, INK, 0.6) for place in places if place and place.leader]
    for marker, spot, _ in sorted(placed, key=lambda each: not each[0].style.hollow):
        shapes += marker.style.marker(spot)
    doubtful = [
        marker
        for marker, spot, place in placed
        if not place or sum(math.dist(spot, other) < 2 * MARKER_PX for other in spots) > 1
    ]

    named_lines = {line.label: line for line in lines if line.label}.values()
    legend, row = _legend([*doubtful, *named_lines], BOTTOM + 58)
    shapes += legend
    shapes += [Text((LEFT, row + n * LINE_HEIGHT), note) for n, note in enumerate(notes)]
    return Drawing(
        f"{y_label} against {x_label}", (WIDTH, row + len(notes) * LINE_HEIGHT - 10), shapes
    )
