"""Look for faces at every turn. A detector sees those within about 25° of upright."""

import cmath
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from PIL import Image

from facemodels.imaging.faces import Region
from facemodels.protocols import Finder
from facemodels.search.found import Found
from facemodels.search.views import View, brightened, close_up
from facemodels.video.pictures import Picture

TURNS_DEG = tuple(range(0, 360, 45))
# A face of 40 px is nearly always found at the first, and mostly at the second.
SURE_ZOOM, QUICK_ZOOM = 0.75, 0.5
DARK_LEVEL, DARK_SHARE = 64, 0.9
CLOSE_UP_PX, NEAR_FACE_PX, FAR_FACE_PX, SAME_FACE_OVERLAP = 96, 48, 32, 0.25
WORTH_A_CLOSE_UP, WORTH_TURNING = 0.4, 0.5
# Eight turns of every frame give a hand or a shirt many chances. Few pass for a face at two sizes.
SURE_SCORE, LIKELY_SCORE = 0.87, 0.77
NEARLY_UPRIGHT_DEG = 20


def views(
    picture: Picture, region: Region, zoom: float, turns_deg: Iterable[int]
) -> Iterator[View]:
    image, scale = (picture.small, picture.zoom) if zoom <= picture.zoom else (picture.whole, 1)
    left, top, right, bottom = (round(side * scale) for side in region)
    if left == right or top == bottom:
        return
    part = View(image.crop((left, top, right, bottom)), 1 / scale, complex(left, top) / scale)
    bases = {0: part.zoomed(zoom / scale)}
    if _is_dark(bases[0].image):
        bases[0] = brightened(bases[0])
    for turn in turns_deg:
        if (slant := turn % 90) not in bases:
            bases[slant] = _slanted(bases[0], slant)
        yield replace(bases[slant].turned(turn - slant), turn_deg=turn)


def _slanted(view: View, turn_deg: int) -> View:
    image = view.image.rotate(turn_deg, Image.Resampling.BILINEAR, expand=True)
    step = view.step * cmath.rect(1, math.radians(turn_deg))
    centre = view.at(complex(*view.image.size) / 2)
    return View(image, step, centre - step * complex(*image.size) / 2)


def glimpses(finder: Finder, view: View) -> list[Found]:
    finds = finder.glance(view.image, False)
    return [view.in_picture(found) for found in finds if found.score >= WORTH_A_CLOSE_UP]


def confirmed(finder: Finder, picture: Picture, glimpse: Found) -> Found | None:
    """The face at the turn that shows it best, if close-ups bear it out."""
    image, zoom = picture.showing(glimpse.face)

    def look(near: Found, turn_deg: int, face_px: int, brighten: bool) -> list[Found]:
        view = close_up(image, near.face, turn_deg, face_px, CLOSE_UP_PX)
        finds = map(view.in_picture, finder.glance(view.image, brighten))
        return [found for found in finds if found.face.overlap(near.face) >= SAME_FACE_OVERLAP]

    def best(finds: Iterable[Found]) -> Found:
        return max(finds, key=lambda found: found.rank, default=replace(glimpse, score=0))

    glimpse = glimpse.scaled(zoom)
    is_dark = _is_dark(image.crop(glimpse.face.region(0, image.size)))
    found = best(look(glimpse, glimpse.turn_deg, NEAR_FACE_PX, is_dark))
    if found.score < WORTH_TURNING:
        return None
    found = best([found, *look(found, _turn(found), NEAR_FACE_PX, is_dark)])
    is_sure = found.score >= SURE_SCORE or (
        found.score >= LIKELY_SCORE
        and best(look(found, found.turn_deg, FAR_FACE_PX, is_dark)).score >= LIKELY_SCORE
    )
    return found.scaled(1 / zoom) if is_sure else None


def _is_dark(image: Image.Image) -> bool:
    levels = image.convert("L").histogram()
    return sum(levels[:DARK_LEVEL]) > DARK_SHARE * sum(levels)


def _turn(found: Found) -> int:
    """By its landmarks."""
    eye, other_eye, _, corner, other_corner = (complex(*each) for each in found.face.points)
    turn = round(math.degrees(cmath.phase(corner + other_corner - eye - other_eye)) - 90) % 360
    return 0 if min(turn, 360 - turn) < NEARLY_UPRIGHT_DEG else turn
