"""Put each point's name where it covers no other name or point, with a leader line if need be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from bench.reporting.drawing import FONT_PX, Point
from bench.reporting.styles import MARKER_PX
from metrics.arrays import Floats

Box = tuple[float, float, float, float]
"""Left, top, right, bottom."""
Segment = tuple[Point, Point]
HEIGHT, GAP = FONT_PX + 3, 2
REACHES = (MARKER_PX + 3, 18, 26, 36, 48, 62, 78, 96, 120, 150, 190)
# Rounded, so that every processor lays out the same bytes.
DIRECTIONS = np.round([(np.cos(a), np.sin(a)) for a in np.arange(32) * np.pi / 16], 4)
# Costs, in pixels of a leader's length.
THROUGH_A_NAME, THROUGH_A_POINT, ACROSS_A_LEADER, OVER_A_LINE, NO_ROOM = 400, 90, 60, 14, 600
ROUNDS_PER_POINT, LIFTED = 4, 5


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


@dataclass(frozen=True)
class _Options:
    """The places for one name that cover no point, each with what it costs by itself."""

    boxes: Floats
    links: Floats
    reaches: Floats
    costs: Floats


def _options(at: Floats, own: int, width: float, frame: Box, lines: Floats) -> _Options:
    reach, ways = np.repeat(REACHES, len(DIRECTIONS)), np.tile(DIRECTIONS, (len(REACHES), 1))
    dots, half = (
        np.hstack([at - MARKER_PX, at + MARKER_PX]),
        np.array([width + 2 * GAP, HEIGHT]) / 2,
    )
    ends = at[own] + ways * reach[:, None]
    centres = ends + (ways * 2).clip(-1, 1) * half
    boxes = np.hstack([centres - half, centres + half])
    links = np.stack([at[own] + ways * MARKER_PX, ends], axis=1)
    # A name without a leader is read as the nearest point's, so no other may be about as near.
    doubtful = _overlaps(boxes + 9 * np.array([-1, -1, 1, 1]), np.delete(dots, own, 0)) > 0
    costs = reach + 3 * np.abs(ways[:, 1]) + 20 * doubtful
    costs += THROUGH_A_POINT * _inside(links, dots[np.abs(at - at[own]).max(1) > 1]).sum(1)
    costs += OVER_A_LINE * _inside(lines, boxes).sum(0).clip(0, 3)
    framed = ((boxes[:, :2] >= frame[:2]) & (boxes[:, 2:] <= frame[2:])).all(1)
    free = framed & (_overlaps(boxes, dots) == 0) & (~doubtful | (reach > REACHES[0]))
    return _Options(boxes[free], links[free], reach[free], costs[free])


def _add(options: Sequence[_Options], chosen: dict[int, int], owns: Sequence[int]) -> float:
    """Gives each of `owns` in turn its cheapest place beside the `chosen`. Returns their cost."""
    total = 0.0
    for own in owns:
        costs = _costs(options, chosen, own, slice(None))
        if np.isfinite(least := costs.min(initial=np.inf)):
            chosen[own] = int(np.argmin(costs))
        total += min(least, NO_ROOM)
    return total


def _costs(
    options: Sequence[_Options], chosen: Mapping[int, int], own: int, among: slice
) -> Floats:
    boxes, links = options[own].boxes[among], options[own].links[among]
    names = np.array([options[other].boxes[index] for other, index in chosen.items()])
    leaders = np.array([options[other].links[index] for other, index in chosen.items()])
    struck = _inside(links, names).sum(1) + _inside(leaders, boxes).sum(0)
    costs = options[own].costs[among] + THROUGH_A_NAME * struck
    costs += ACROSS_A_LEADER * _crossings(links, leaders)
    return np.where(_overlaps(boxes, names) > 0, np.inf, costs.round(3))


def place_labels(
    points: Sequence[Point], widths: Sequence[float], frame: Box, lines: Sequence[Segment]
) -> list[Place | None]:
    """None for a name that finds no room. Names keep off the `lines` where that is cheap."""
    at, chosen, draw = np.array(points, float), dict[int, int](), Random(0).random
    options = [_options(at, own, width, frame, np.array(lines)) for own, width in enumerate(widths)]
    apart = np.abs(at[:, None] - at).max(-1)
    _add(options, chosen, np.argsort(-(apart < 50).sum(1), kind="stable").tolist())

    # Early names box in the later ones, so a few neighbours are lifted and tried in another order.
    for _ in range(ROUNDS_PER_POINT * len(at)):
        awkward = [
            own
            for own, each in enumerate(options)
            if len(each.costs) and (own not in chosen or each.reaches[chosen[own]] > REACHES[1])
        ]
        if not awkward:
            break
        centre = awkward[int(draw() * len(awkward))]
        near = sorted(range(len(at)), key=lambda own: apart[centre, own] * (0.5 + draw()))[:LIFTED]
        trial = {own: index for own, index in chosen.items() if own not in near}
        before, kept = 0.0, dict(trial)
        for own in near:
            if own in chosen:
                before += _costs(options, kept, own, slice(chosen[own], chosen[own] + 1))[0]
                kept[own] = chosen[own]
            else:
                before += NO_ROOM
        if _add(options, trial, sorted(near, key=lambda _: draw())) < before - 0.01:
            chosen = trial

    def place(each: _Options, index: int) -> Place:
        start, end = map(tuple, each.links[index].tolist())
        leader = (start, end) if each.reaches[index] > REACHES[0] else None
        return Place(tuple(each.boxes[index].tolist()), leader)

    return [place(each, chosen[own]) if own in chosen else None for own, each in enumerate(options)]
