"""How a plot tells its methods apart: by colour, and also without it."""

import math
from dataclasses import dataclass

from bench.reporting.drawing import PAPER, Point, Stroke

# Okabe and Ito's colours, which stay apart for colour-blind readers, less their faint yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#000000", "#E69F00", "#56B4E9")
DASHES = ((), (7, 3), (2, 2), (8, 3, 2, 3))
GREY, MARKER_PX = "#666666", 7


def _star(radii: tuple[float, ...], corners: int, turn_deg: float = 0) -> tuple[Point, ...]:
    angles = (math.radians(turn_deg + 360 * index / corners) for index in range(corners))
    return tuple(
        (round(radius * math.sin(angle), 3), round(-radius * math.cos(angle), 3))
        for radius, angle in zip(radii * (corners // len(radii)), angles, strict=True)
    )


def _cross(turn_deg: float) -> tuple[Point, ...]:
    arms = [_star((r,), 4, turn_deg + a) for r, a in ((0.95, -19), (0.95, 19), (0.44, 45))]
    return tuple(point for arm in zip(*arms, strict=True) for point in arm)


SHAPES = (
    _star((0.72,), 16), _star((0.9,), 4, 45), _star((1,), 3), _star((0.95,), 4),
    _star((1,), 3, 180), _cross(0), _star((1.05, 0.45), 10), _cross(45), _star((1,), 3, 90),
    _star((1,), 3, 270), _star((1.1, 0.25), 6), _star((1.1, 0.25), 6, 180),
)  # fmt: skip


@dataclass(frozen=True)
class Style:
    colour: str
    dash: tuple[int, ...] = ()
    shape: tuple[Point, ...] = ()
    hollow: bool = False

    def marker(self, at: Point) -> list[Stroke]:
        outline = [(at[0] + MARKER_PX * x, at[1] + MARKER_PX * y) for x, y in self.shape]
        fill = PAPER if self.hollow else self.colour
        return [Stroke(outline, self.colour, 1.3 if self.hollow else 0.5, fill=fill)] * bool(
            outline
        )


REFERENCE = Style(GREY, (4, 4))


def nth_style(index: int) -> Style:
    """The first 24 differ in their markers alone, and the first 28 in their lines alone."""
    return Style(
        COLOURS[index % len(COLOURS)],
        DASHES[index % len(DASHES)],
        SHAPES[index % len(SHAPES)],
        hollow=index // len(SHAPES) % 2 == 1,
    )
