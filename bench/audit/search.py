"""The face search of `bench apply`, on an original and on what its output changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageChops
from scipy import ndimage

from facemodels.imaging.faces import Face, in_same_place
from facemodels.protocols import Finder
from facemodels.search.found import Found, distinct

COMPARED_PX = 1024
BLOCK_PX = 4  # of the reduced pictures
CHANGED_LEVELS, CHANGED_SHARE = 1, 0.02  # the second allows for compression, in brighter places
REGION_PX, LEAST_ZOOM = 128, 0.25
MARGIN = 0.2
SMOOTH = 0.03  # of a region's range of levels
MOST_REGIONS = 100
CONTRAST_WINDOW_PX, FAINT_LEVELS, USUAL_LEVEL, USUAL_SPREAD = 41, 10, 140, 40


def reduced(image: Image.Image) -> Image.Image:
    return image.reduce(-(-max(image.size) // COMPARED_PX))


def washed_out(image: Image.Image, known: Sequence[Found], finder: Finder) -> list[Found]:
    """The search lifts shadows. A face may also be washed out, or lie under a veil of any shade."""
    finds, small = list(known), reduced(image)
    zoom = image.width / small.width
    for glimpse in finder.glance(_in_even_contrast(small), brighten=False):
        place = glimpse.face.scaled(zoom, zoom)
        inner, around = (place.region(margin, image.size) for margin in (-0.15, 2 * MARGIN))
        if not (glimpse.certain and inner and around) or any(place.overlap(f.face) for f in finds):
            continue
        if (levels := np.asarray(image.crop(inner).convert("L"))).std() < FAINT_LEVELS:
            stretched = _stretched(np.asarray(image.crop(around)), levels.mean(), levels.std())
            finds += [
                replace(found, face=face)
                for found in finder.find(stretched)
                if found.certain and in_same_place(place, [face := found.face.shifted(*around[:2])])
            ]
    return finds[len(known) :]


def _in_even_contrast(image: Image.Image) -> Image.Image:
    grey = np.asarray(image.convert("L"), np.float32)
    mean = ndimage.uniform_filter(grey, CONTRAST_WINDOW_PX)
    spread = ndimage.uniform_filter(np.abs(grey - mean), CONTRAST_WINDOW_PX)
    return _stretched(grey, mean, 1.5 * spread).convert("RGB")


def _stretched(pixels: NDArray[Any], mean: ArrayLike, spread: ArrayLike) -> Image.Image:
    levels = USUAL_LEVEL + USUAL_SPREAD * (pixels - np.asarray(mean)) / np.maximum(spread, 1)
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8))


def in_changes(source: Image.Image, output: Image.Image, finder: Finder) -> list[Found]:
    """The faces of an output, apart from those in pixels that it shares with its original."""
    regions = list(_changed_regions(reduced(source), reduced(output), output.size))
    if (
        len(regions) > MOST_REGIONS
        or sum(r.area for r in regions) > output.width * output.height / 2
    ):
        return finder.find(output)
    return distinct(found for region in regions for found in _in_region(output, region, finder))


def _changed_regions(old: Image.Image, new: Image.Image, size: tuple[int, int]) -> Iterator[Face]:
    """Those that hold something: a plain box or a heavy blur is passed over."""
    old = old.resize(new.size, Image.Resampling.BOX)
    difference = np.asarray(ImageChops.difference(old, new).reduce(BLOCK_PX)).max(axis=-1)
    blocks = np.asarray(new.reduce(BLOCK_PX))
    changed = difference >= CHANGED_LEVELS + CHANGED_SHARE * blocks.max(axis=-1)
    labels, _ = ndimage.label(ndimage.binary_fill_holes(ndimage.binary_dilation(changed)))
    across, down = (BLOCK_PX * whole / small for whole, small in zip(size, new.size, strict=True))
    for number, (rows, columns) in enumerate(ndimage.find_objects(labels), start=1):
        region = Face((columns.start, rows.start, columns.stop, rows.stop))
        inside = ndimage.binary_erosion(labels[rows, columns] == number, iterations=3)
        levels = blocks[rows, columns][inside]
        if len(levels) and (spread := int(np.ptp(levels, axis=0).max())) > 1:
            part = new.crop(region.scaled(BLOCK_PX, BLOCK_PX).box)
            if _sharpest(part, inside) > SMOOTH * spread:
                yield region.scaled(across, down)


def _sharpest(part: Image.Image, blocks: NDArray[np.bool_]) -> float:
    """The most that a pixel of these blocks stands out from its neighbours."""
    pixels = np.asarray(part, np.float32)
    detail = np.abs(pixels - ndimage.gaussian_filter(pixels, (1, 1, 0))).max(axis=-1)
    return float(detail[blocks.repeat(BLOCK_PX, 0).repeat(BLOCK_PX, 1)].max())


def _in_region(image: Image.Image, region: Face, finder: Finder) -> Iterator[Found]:
    left, top, right, bottom = region.box
    margin = MARGIN * min(right - left, bottom - top)
    grown = (left - margin, top - margin, right + margin, bottom + margin)
    left, top, right, bottom = np.clip(grown, 0, image.size * 2).round().astype(int).tolist()
    factor = int(np.clip(max(right - left, bottom - top) // REGION_PX, 1, 1 / LEAST_ZOOM))
    for found in finder.find(image.reduce(factor, (left, top, right, bottom))):
        yield Found(
            found.face.scaled(factor, factor).shifted(left, top), found.score, found.turn_deg
        )
