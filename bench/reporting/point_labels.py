"""Put each point's name where it covers no other name or point, with a leader line if need be."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.reporting.drawing import FONT_PX, Point
from bench.reporting.styles import MARKER_PX
from metrics.fluid import Floats

Box = tuple[float, float, float, float]
"""Left, top, right, bottom."""
Segment = tuple[Point, Point]
HEIGHT, GAP = FONT_PX + 3, 2
REACHES = (MARKER_PX + 3, 18, 26, 36, 48, 62, 78, 96, 120, 150, 190)
# Rounded, so that every processor lays out the same bytes.
DIRECTIONS = np.round([(np.cos(a), np.sin(a)) for a in np.arange(32) * np.pi / 16], 4)
# Costs, in pixels of a leader's length.
THROUGH_A_NAME, THROUGH_A_POINT, ACROSS_A_LEADER, OVER_A_LINE = 400, 45, 60, 14


@dataclass(frozen=True)
class Place:
    box: Box
    leader: Segment | None


def _overlaps(boxes: Floats, others: Floats) -> Floats:
    a, b = boxes[:, None], others.reshape(-1, 4)[None]
    return np.asarray(((a[..., :2] < b[..., 2:]) & (a[..., 2:] > b[..., :2])).all(-1).sum(1))


def _inside(segments: Floats, boxes: Floats) -> Floats:
    """Whether each of the segments passes through each of the boxes."""
    segments, boxes = segments.reshape(-1, 1, 2, 2), boxes.reshape(1, -1, 2, 2)
    start, step = segments[:, :, :1], segments[:, :, 1:] - segments[:, :, :1]
    times = np.sort((boxes - start) / np.where(step == 0, 1e-9, step), axis=2)
    return np.asarray(times[:, :, 0].max(-1).clip(0) < times[:, :, 1].min(-1).clip(None, 1), float)


def _crossings(segments: Floats, others: Floats) -> Floats:
    def splits(line: Floats, ends: Floats) -> Floats:
        along, to = line[..., 1:, :] - line[..., :1, :], ends - line[..., :1, :]
        return np.asarray((along[..., 0] * to[..., 1] - along[..., 1] * to[..., 0]).prod(-1) < 0)

    a, b = segments[:, None], others.reshape(1, -1, 2, 2)
    return np.asarray((splits(a, b) * splits(b, a)).sum(1))


def place_labels(
    points: Sequence[Point], widths: Sequence[float], frame: Box, lines: Sequence[Segment]
) -> list[Place | None]:
    """None for a name that finds no room. Names keep off the `lines` where that is cheap."""
    at = np.array(points, float).reshape(-1, 2)
    dots = np.hstack([at - MARKER_PX, at + MARKER_PX])
    apart = np.abs(at[:, None] - at).max(-1)
    reach = np.repeat(REACHES, len(DIRECTIONS))
    ways = np.tile(DIRECTIONS, (len(REACHES), 1))
    places: dict[int, Place] = {}

    def best(own: int) -> Place | None:
        others = [place for index, place in places.items() if index != own]
        names = np.array([each.box for each in others])
        leaders = np.array([each.leader for each in others if each.leader])
        half = np.array([widths[own] + 2 * GAP, HEIGHT]) / 2
        ends = at[own] + ways * reach[:, None]
        centres = ends + (ways * 2).clip(-1, 1) * half
        boxes = np.hstack([centres - half, centres + half])
        links = np.stack([at[own] + ways * MARKER_PX, ends], axis=1)
        # A name without a leader is read as the nearest point's, so no other may be about as near.
        rivals = dots[np.arange(len(at)) != own]
        doubtful = _overlaps(boxes + 9 * np.array([-1, -1, 1, 1]), rivals) > 0
        cost = reach + 3 * np.abs(ways[:, 1]) + 20 * doubtful
        cost += THROUGH_A_NAME * (_inside(links, names).sum(1) + _inside(leaders, boxes).sum(0))
        cost += THROUGH_A_POINT * _inside(links, dots[apart[own] > 1]).sum(1)
        cost += ACROSS_A_LEADER * _crossings(links, leaders)
        cost += OVER_A_LINE * _inside(np.array(lines), boxes).sum(0).clip(0, 3)
        free = (_overlaps(boxes, names) + _overlaps(boxes, dots) == 0) & (
            (boxes[:, :2] >= frame[:2]) & (boxes[:, 2:] <= frame[2:])
        ).all(1)
        free &= ~doubtful | (reach > REACHES[0])
        if not free.any():
            return None
        chosen = int(np.argmin(np.where(free, cost.round(3), np.inf)))
        start, end = map(tuple, links[chosen].tolist())
        return Place(
            tuple(boxes[chosen].tolist()), (start, end) if chosen >= len(DIRECTIONS) else None
        )

    crowded_first = np.argsort(-(apart < 50).sum(1), kind="stable").tolist()
    for own in crowded_first * 3:  # later rounds mend what the first could not foresee
        if found := best(own):
            places[own] = found
    return [places.get(index) for index in range(len(at))]
