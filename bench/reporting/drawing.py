"""A picture as a list of shapes, in pixels from its top left corner, and its SVG.

Boards are checked byte by byte, and Matplotlib's bytes change with its release. So plots are laid
out here, and Matplotlib only turns them into PDF and PNG.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Literal
from unicodedata import east_asian_width

from bench.util.table_formats import one_line

Point = tuple[float, float]
INK, PAPER, FONT_PX = "#222222", "#ffffff", 12
MAKER = "Written by deidbench"
"""In every plot and LaTeX table, so that we know the files that we may replace."""
FONTS = "DejaVu Sans, Verdana, sans-serif"


@dataclass(frozen=True)
class Stroke:
    points: Sequence[Point]
    colour: str
    width: float = 1
    dash: Sequence[float] = ()
    fill: str | None = None
    """A filled stroke is closed."""
    opacity: float = 1


@dataclass(frozen=True)
class Text:
    at: Point
    """On its baseline."""
    words: str
    anchor: Literal["start", "middle", "end"] = "start"
    upwards: bool = False


@dataclass(frozen=True)
class Drawing:
    title: str
    size: Point
    shapes: Sequence[Stroke | Text]


def text_width(words: str) -> float:
    """No less than in DejaVu Sans, which is wider than most fonts that might replace it."""

    def ems(char: str) -> float:
        if char in "mwMW%@…" or east_asian_width(char) in "WF":
            return 1
        if char in " fijlrtI.,:;()[]-'/|!":
            return 0.39
        return 0.63 if char.islower() or char.isdigit() else 0.84

    return FONT_PX * sum(map(ems, words))


def _px(value: float) -> str:
    return f"{round(value, 1) + 0:g}"


def _element(shape: Stroke | Text) -> str:
    if isinstance(shape, Text):
        x, y = map(_px, shape.at)
        turn = f' transform="rotate(-90 {x} {y})"' * shape.upwards
        words = escape(one_line(shape.words))
        return f'<text x="{x}" y="{y}" text-anchor="{shape.anchor}"{turn}>{words}</text>'
    points = " ".join(f"{_px(x)},{_px(y)}" for x, y in shape.points)
    return (
        f'<{"polygon" if shape.fill else "polyline"} points="{points}" '
        f'fill="{shape.fill or "none"}" stroke="{shape.colour}" stroke-width="{shape.width}"'
        + f' stroke-dasharray="{" ".join(map(str, shape.dash))}"' * bool(shape.dash)
        + f' opacity="{shape.opacity}"' * (shape.opacity < 1)
        + "/>"
    )


def as_svg(drawing: Drawing) -> str:
    width, height = map(_px, drawing.size)
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'role="img" font-family="{FONTS}" font-size="{FONT_PX}" fill="{INK}" '
        f'stroke-linejoin="round"><title>{escape(one_line(drawing.title))}</title>'
        f'<!-- {MAKER} --><rect width="100%" height="100%" fill="{PAPER}"/>'
    )
    return "\n".join([head, *map(_element, drawing.shapes), "</svg>\n"])
