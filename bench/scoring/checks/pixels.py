"""What became of a face's pixels, judged without a recogniser and whatever the levels."""

from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter

from facemodels.imaging.faces import Face

Patch = NDArray[np.float32]
"""Rows × columns × red, green, blue, their largest (which a change of hue keeps) and brightness."""
Cover = Literal["unchanged", "empty", "blurred", "traces", "other"]

BRIGHTENED = "the picture with its levels restored"
DENOISED = "the picture with its noise removed"

INNER_SHARE = 0.7  # of a box's side: the eyes, nose and mouth
LARGEST_PATCH_PX, SMALLEST_CELL_PX, MOST_CELLS = 60, 6, 4
DETAIL_SIGMA_PX = 1.2
SAME_DETAIL = 0.65  # the share of a cell's fine detail that the original's accounts for
UNCHANGED_SHARE = 0.5  # of the face's detail
UNCOVERED_SHARE = 0.3  # of it, where the very values are kept: a cover that misses
SMALL_FACE_PX, COMPRESSION_ERROR = 36, 0.35  # the second is a share of its contrast
MOST_SHIFT_PX = 2  # of the patch, for outputs that were trimmed
TINY = 1e-3
PLAIN_LEVELS = 0.5  # standard deviations of a plain box, and of one with JPEG's ripples
RIPPLE_LEVELS = 4
SAME_OUTLINE = 0.6
BLURRED_DETAIL, SMOOTH = 0.5, 0.3  # shares of the original's, with its outline and without
FAINT_CONTRAST = 1 / 3
FEATURE_SIGMAS_PX = (0.8, 2)  # of the patch: the band that holds the eyes, nose and mouth
KEPT_GAIN = 0.7  # in that band, as a share of the gain in shading. A blur's is near 0
SAME_FAINT_FEATURES = 0.8  # a correlation
WHITE_NOISE, ABOVE_CHANCE = 0.2, 6  # a correlation of neighbours; and one × the patch's side
ROUGHER, CLEAR_DETAIL_LEVELS = 1.2, 2
LUMA = (0.299, 0.587, 0.114)


@dataclass(frozen=True)
class Comparison:
    cover: Cover
    seen_in: str | None = None
    """What shows an unchanged face, if it doesn't show as it is."""
    sharpness: float = 0
    """The output's fine detail, as a share of its contrast."""


def compare(
    source: Image.Image, output: Image.Image, face: Face, is_sure: bool = True
) -> Comparison:
    """Of two pictures of one size. Levels, colour and a shift of a pixel or two don't count.

    A smooth patch that may be no face must keep its very values: it stays alike under any blur.
    """
    old, new = _patch(source, face), _patch(output, face)
    if not _spread(new):
        return Comparison("empty")
    is_faint = _spread(new) < FAINT_CONTRAST * _spread(old)
    # The few levels of a faint face keep only its coarser detail.
    sigmas = [DETAIL_SIGMA_PX, 2 * DETAIL_SIGMA_PX] if is_faint else [DETAIL_SIGMA_PX]
    has_features = is_sure or _features(old).std() >= CLEAR_DETAIL_LEVELS
    if (
        _is_uncovered(old, new)
        or _is_only_compressed(source, output, face)
        or (has_features and any(_unchanged_share(old, new, s) >= UNCHANGED_SHARE for s in sigmas))
        or (is_sure and is_faint and _kept_features(old, new) >= SAME_FAINT_FEATURES)
    ):
        return Comparison("unchanged", BRIGHTENED if is_faint else None, _sharpness(new))
    if is_sure and _is_under_noise(old, new):
        return Comparison("unchanged", DENOISED, _sharpness(new))
    keeps_outline = _outline_correlation(old, new) >= SAME_OUTLINE
    if is_sure and is_faint and _has_traces(old, new):
        return Comparison("traces", sharpness=_sharpness(new))
    if _spread(new) < RIPPLE_LEVELS:
        return Comparison("other" if keeps_outline else "empty")
    is_blurred = _sharpness(new) < SMOOTH * _sharpness(old) or (
        keeps_outline
        and any(each(new) < BLURRED_DETAIL * each(old) for each in (_roughness, _sharpness))
    )
    return Comparison("blurred" if is_blurred else "other", sharpness=_sharpness(new))


def is_plain(image: Image.Image, face: Face) -> bool:
    """A detector takes hair around a black box for a face."""
    return _spread(_patch(image, face)) < PLAIN_LEVELS


def _patch(image: Image.Image, face: Face) -> Patch:
    """The middle of a face, in floating point, so that one of two or three levels survives."""
    corners = np.reshape(face.box, (2, 2)).clip(0, image.size)
    half = np.maximum(INNER_SHARE * np.ptp(corners, axis=0), SMALLEST_CELL_PX + 2) / 2
    left, top = np.clip(corners.mean(axis=0) - half, 0, np.subtract(image.size, 1)).astype(int)
    right, bottom = np.clip(corners.mean(axis=0) + half, (left + 1, top + 1), image.size).astype(
        int
    )
    region = image.crop((left, top, right, bottom))
    width, height = np.clip(region.size, SMALLEST_CELL_PX + 2, LARGEST_PATCH_PX).tolist()
    bands = (
        band.convert("F").resize((width, height), Image.Resampling.BOX) for band in region.split()
    )
    rgb = np.stack([np.asarray(band) for band in bands], axis=-1)
    return np.dstack([rgb, rgb.max(axis=-1), rgb @ np.array(LUMA, np.float32)])


def _spread(patch: Patch) -> float:
    return round(float(patch.std(axis=(0, 1), dtype=float).max()), 3)


def _unchanged_share(old: Patch, new: Patch, sigma_px: float) -> float:
    """A cell is unchanged if one gain takes both its shading and its detail to the output's."""
    is_tiny = min(old.shape[:2]) < 2 * SMALLEST_CELL_PX
    reach = 1 if is_tiny else MOST_SHIFT_PX
    inner = np.subtract(old.shape[:2], 2 * reach)
    down, across = (inner // (2 * SMALLEST_CELL_PX)).clip(1, MOST_CELLS).tolist()
    height, width = inner[0] // down, inner[1] // across

    def with_detail(patch: Patch) -> Patch:
        smooth = gaussian_filter(patch, (sigma_px, sigma_px, 0))
        return np.stack([patch, patch - smooth]).transpose(0, 3, 1, 2)

    def cells(bands: Patch, y: int, x: int) -> Patch:
        """Shading and detail × channels × cells × pixels, each about its mean."""
        part = bands[..., y : y + down * height, x : x + across * width]
        split = part.reshape(2, -1, down, height, across, width).swapaxes(3, 4)
        flat = split.reshape(2, -1, down * across, height * width)
        return np.asarray(flat - flat.mean(axis=-1, keepdims=True))

    (shading, detail), new, best = cells(with_detail(old), reach, reach), with_detail(new), 0.0
    # Cells count by their detail, since compression smooths a cheek and keeps an eye.
    weights = detail[-1].std(axis=-1)
    for y, x in product(range(2 * reach + 1), repeat=2):
        new_shading, new_detail = cells(new, y, x)
        gain = (shading * new_shading).sum(axis=-1) / ((shading**2).sum(axis=-1) + TINY)
        # In a few pixels, a blur can't be told from a loss of contrast.
        expected = detail if is_tiny else gain[..., None] * detail
        unexplained = ((new_detail - expected) ** 2).sum(axis=-1) + TINY
        is_kept = (
            unexplained < (1 - SAME_DETAIL) / (2 if is_tiny else 1) * (expected**2).sum(axis=-1)
        ).any(axis=0)
        best = max(best, float(weights[is_kept].sum() / (weights.sum() + TINY)))
    return best


def _features(patch: Patch) -> Patch:
    fine, coarse = (gaussian_filter(patch[..., -1], sigma) for sigma in FEATURE_SIGMAS_PX)
    return np.asarray(fine - coarse)


def _gain(old: Patch, new: Patch) -> float:
    """By least squares, which noise in the output doesn't bias."""
    centred = old - old.mean()
    return float((centred * (new - new.mean())).sum() / ((centred**2).sum() + TINY))


def _kept_features(old: Patch, new: Patch) -> float:
    """Their correlation, or 0 if they have faded more than the shading."""
    shading = _gain(*(gaussian_filter(each[..., -1], len(each) / 15) for each in (old, new)))
    before, after = _features(old), _features(new)
    gain = _gain(before, after) * float(np.sign(shading))
    return float(gain * before.std() / (after.std() + TINY)) * (gain > KEPT_GAIN * abs(shading))


def _has_traces(old: Patch, new: Patch) -> bool:
    """Of a faint cover: it is as sharp as a face, and its features follow the original's."""
    before, after = _features(old), _features(new)
    alike = abs(_gain(before, after)) * before.std() / (after.std() + TINY)
    is_sharp = _sharpness(new) > BLURRED_DETAIL * _sharpness(old)
    return is_sharp and bool(alike * min(before.shape) >= 2 * ABOVE_CHANCE)


def _is_under_noise(old: Patch, new: Patch) -> bool:
    rest = new[..., -1] - _gain(old[..., -1], new[..., -1]) * old[..., -1]
    is_white = max(_gain(rest[2:], rest[:-2]), _gain(rest[:, 2:], rest[:, :-2])) < WHITE_NOISE
    # What a blur takes from a small face is white too, but leaves it smoother.
    before, after = (np.diff(each[..., -1]).std() / (_spread(each) + TINY) for each in (old, new))
    is_noisy = is_white and after > ROUGHER * before and min(rest.shape) >= 2 * SMALLEST_CELL_PX
    return bool(is_noisy and _kept_features(old, new) * min(rest.shape) >= ABOVE_CHANCE)


def _is_uncovered(old: Patch, new: Patch) -> bool:
    grey, error = old[..., -1], new[..., -1] - old[..., -1]
    detail = gaussian_filter((grey - gaussian_filter(grey, 2 * DETAIL_SIGMA_PX)) ** 2, 1)
    is_kept = gaussian_filter(error**2, 1) < detail / 8
    return bool(np.sqrt(detail)[is_kept].sum() > UNCOVERED_SHARE * np.sqrt(detail).sum())


def _is_only_compressed(source: Image.Image, output: Image.Image, face: Face) -> bool:
    """Compression takes much of a small face's detail, but no more than of its surroundings'."""
    left, top, right, bottom = face.box
    if not 2 < (side := round(max(right - left, bottom - top))) <= SMALL_FACE_PX:
        return False
    x, y = round((left + right) / 2), round((top + bottom) / 2)
    around = (x - 2 * side, y - 2 * side, x + 2 * side, y + 2 * side)
    old, new = (np.asarray(each.crop(around).convert("L"), np.float32) for each in (source, output))
    error, detail = np.abs(new - old), np.abs(old - gaussian_filter(old, DETAIL_SIGMA_PX))
    distance = np.abs(np.indices(old.shape) - 2 * side + 0.5).max(axis=0) / side
    inside, outside = distance <= INNER_SHARE / 2, distance > 1
    own, usual = (error[part].sum() / (detail[part].sum() + TINY) for part in (inside, outside))
    is_near = np.sqrt(np.mean(error[inside] ** 2)) < COMPRESSION_ERROR * old[inside].std()
    return bool(is_near and own <= 1.5 * usual)


def _outline_correlation(old: Patch, new: Patch) -> float:
    a, b = (gaussian_filter(each[..., -1], len(each) / 8).ravel() for each in (old, new))
    return float(abs(np.mean((a - a.mean()) * (b - b.mean()))) / (a.std() * b.std() + TINY))


def _sharpness(patch: Patch) -> float:
    grey = patch[..., -1]
    return float((grey - gaussian_filter(grey, len(grey) / 16)).std() / (grey.std() + TINY))


def _roughness(patch: Patch) -> float:
    """Pixelation has sharp edges, and no fine detail but at its blocks' corners."""
    bends = np.diff(np.diff(patch[..., -1], axis=0), axis=1)
    return float(np.median(np.abs(bends)) / (_spread(patch) + TINY))
