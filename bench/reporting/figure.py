"""Draw a chart with Matplotlib. Import this only to draw: it takes half a second."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from functools import partial
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
import textalloc
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bench.reporting.chart import Chart, Line, Marker, Point
from bench.reporting.styles import GREY, Style
from bench.util.table_formats import one_line

SIZE_INCHES, PNG_DPI, FONT_PT, MARKER_PT = (4.9, 3.9), 300, 9, 7
MOST_NAMED_POINTS, LONGEST_NAME, LETTERS_IN_A_ROW, LETTERS_IN_A_KEY = 40, 70, 80, 9
VERTICAL = Style("#222222", ":")
SETTINGS = {
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.dpi": 72,  # so that a pixel is a point
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": FONT_PT,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "legend.handlelength": 3,
    "lines.linewidth": 1.2,
    "lines.markersize": MARKER_PT,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "deidbench",  # or ids are random
    "text.hinting": "none",  # as in vector files
    "text.parse_math": False,
}


class Rendered(NamedTuple):
    content: bytes
    lacks_letters: bool


def rendered(chart: Chart, kind: str, metadata: Mapping[str, str | None]) -> Rendered:
    return saved(partial(_figure, chart), kind, metadata)


def saved(draw: Callable[[], Figure], kind: str, metadata: Mapping[str, str | None]) -> Rendered:
    """The user's own settings play no part, and are left as they were."""
    with (
        matplotlib.style.context(["default", SETTINGS]),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        draw().savefig(
            file := io.BytesIO(), format=kind, dpi=PNG_DPI, metadata=metadata, bbox_inches="tight"
        )
    return Rendered(file.getvalue(), any("missing from" in str(each.message) for each in caught))


def _shown(name: str) -> str:
    """Cut in the middle, since the names of a sweep's points differ at their ends."""
    name, half = one_line(name).encode(errors="replace").decode(), LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[:half]}…{name[-half:]}"


def _look(style: Style, is_line: bool = True) -> dict[str, Any]:
    return {
        "color": style.colour,
        "linestyle": style.dash if is_line else "none",
        "marker": style.shape,
        "markerfacecolor": "white" if style.hollow else style.colour,
    }


def _figure(chart: Chart) -> Figure:
    """A point is named where it stands, and in the legend if it has no room or touches another."""
    figure = Figure(figsize=SIZE_INCHES)
    axes = figure.add_axes((0, 0, 1, 1), xlabel=_shown(chart.x_label), ylabel=_shown(chart.y_label))
    _draw_curves(axes, chart.lines)
    for _, x in chart.verticals:
        axes.axvline(x, **_look(VERTICAL))
    for marker in chart.markers:
        for bar in _bars(marker):
            axes.plot(*np.transpose(bar), color=marker.style.colour, alpha=0.35, linewidth=0.8)
    for marker in sorted(chart.markers, key=lambda each: not each.style.hollow):
        axes.plot(*marker.at, **_look(marker.style, is_line=False), zorder=4)
    doubtful = _name_points(axes, chart) if chart.markers else []
    keys = [(marker.label, _look(marker.style, is_line=False)) for marker in doubtful]
    keys += {line.label: _look(line.style) for line in chart.lines if line.label}.items()
    keys += [(label, _look(VERTICAL)) for label, _ in chart.verticals]
    _write_below(axes, keys, chart.notes)
    return figure


def _draw_curves(axes: Axes, lines: Sequence[Line]) -> None:
    """Each curve's two markers stand at places of their own, to show where curves coincide."""
    for index, line in enumerate(lines):
        step = (len(line.points) + 1) // 2
        places = slice(index * step // len(lines), None, step)
        axes.plot(*np.transpose(line.points), **_look(line.style), markevery=places)
    if lines and all(isinstance(x, int) for line in lines for x, _ in line.points):
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))


def _bars(marker: Marker) -> list[list[Point]]:
    x, y = marker.at
    bars = [(end, y) for end in marker.x_range or ()], [(x, end) for end in marker.y_range or ()]
    return [bar for bar in bars if bar]


def _name_points(axes: Axes, chart: Chart) -> list[Marker]:
    """Returns the markers that the legend has to explain."""
    markers = chart.markers
    if len(markers) > MOST_NAMED_POINTS:
        return list(markers)
    axes.margins(0.08)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())  # names must not move the limits
    points = np.array([marker.at for marker in markers])
    curves = [np.array(line.points) for line in chart.lines]
    sizes = np.full(len(markers), MARKER_PT / 2)
    axes.set_axis_off()  # textalloc first draws the figure, and ticks take most of that time
    with redirect_stdout(io.StringIO()):  # it prints when no name has room
        _, _, names, _ = textalloc.allocate(
            axes, *points.T, [_shown(marker.label) for marker in markers],
            x_scatter=points[:, 0], y_scatter=points[:, 1], scatter_sizes=sizes,
            text_scatter_sizes=sizes,
            x_lines=[each[:, 0] for each in curves] or None,
            y_lines=[each[:, 1] for each in curves] or None,
            textsize=FONT_PT, margin=0.004, min_distance=0.01, max_distance=0.25,
            nbr_candidates=400, draw_all=False, linecolor="#222222", linewidth=0.5,
            avoid_label_lines_overlap=True, avoid_crossing_label_lines=True,
            plot_kwargs={"zorder": 3.5}, va="bottom",
            bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0},
        )  # fmt: skip
    axes.set_axis_on()
    spots = axes.transData.transform(points)
    touching = (np.linalg.norm(spots[:, None] - spots, axis=-1) < 1.5 * MARKER_PT).sum(axis=1) > 1
    return [m for m, name, near in zip(markers, names, touching, strict=True) if near or not name]


def _write_below(
    axes: Axes, keys: Sequence[tuple[str, dict[str, Any]]], notes: Sequence[str]
) -> None:
    above: Any = axes.xaxis.label
    if keys:
        names = [_shown(name) for name, _ in keys]
        columns = LETTERS_IN_A_ROW // (max(map(len, names)) + LETTERS_IN_A_KEY)
        above = axes.legend(
            [Line2D([], [], **look) for _, look in keys], names, ncols=max(1, min(3, columns)),
            loc="upper left", bbox_to_anchor=(0, -0.13), borderaxespad=0, borderpad=0,
        )  # fmt: skip
    if notes:
        axes.annotate(
            "\n".join(notes), (0, 0), (0, -FONT_PT), xycoords=("axes fraction", above),
            textcoords="offset points", va="top", linespacing=1.5,
        )  # fmt: skip
