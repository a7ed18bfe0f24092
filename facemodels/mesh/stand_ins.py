"""A linear model of faces in the shape-free space, from which stand-ins are drawn.

A face is what its traits predict, plus a random, symmetric departure in shape and in texture.
"""

import math
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facemodels.embedded.models import load_tensors
from facemodels.mesh import planes
from facemodels.mesh.layout import HEIGHT, WIDTH
from facemodels.mesh.points import PROPORTIONS, SURFACE, Array
from facemodels.mesh.traits import ODD, Looks
from facemodels.mesh.unwrapping import COARSE, pooled

HALF = WIDTH // 2
SHAPES, MAIN_TEXTURES, MOST_CODE = 30, 60, 2.2
DIRECTIONS, WAVELENGTHS_PX, GRAINS = 4, (3.2, 6.4), 8


def packed(colour: Tensor) -> Tensor:
    """The canvas's left half as a row, with its hues at half the resolution."""
    left = colour[..., :HALF]
    hues = functional.avg_pool2d(left[..., 1:, :, :], 2)
    return torch.cat([left[..., 0, :, :].flatten(-2), hues.flatten(-3)], dim=-1)


def unpacked(even: Tensor, odd: Tensor | float = 0) -> Tensor:
    """The canvas whose left half is `even + odd`, and whose right half mirrors `even - odd`."""
    halves = torch.stack([even + odd, even - odd])
    brightness = halves[:, : HEIGHT * HALF].view(2, 1, HEIGHT, HALF)
    hues = halves[:, HEIGHT * HALF :].view(2, 2, HEIGHT // 2, HALF // 2)
    left, right = torch.cat(
        [brightness, functional.interpolate(hues, (HEIGHT, HALF), mode="bilinear")], 1
    )
    return torch.cat([left, right.flip(-1)], dim=-1)


def detail_filters() -> Tensor:
    """Spectra that split the fine detail by wavelength and direction, for `torch.fft.rfft2`."""
    down, across = torch.fft.fftfreq(HEIGHT)[:, None], torch.fft.rfftfreq(WIDTH)
    frequency, angle = torch.hypot(down, across) + 1e-9, torch.atan2(down, across)
    rings = [
        (torch.log2(frequency * each).clamp(-1, 1) * torch.pi / 2).cos() for each in WAVELENGTHS_PX
    ]
    turns = torch.arange(DIRECTIONS) * torch.pi / DIRECTIONS
    return torch.stack(
        [ring * 0.894 * (angle - turn).cos().abs() ** 3 for ring in rings for turn in turns]
    )


def detail_classes(looks: Looks) -> Array:
    """Skin differs most between women and men, and between young and old."""
    old = np.clip((looks.age_years - 20) / 35, 0, 1)
    return np.outer([1 - looks.male, looks.male], [1 - old, old]).ravel()


class EmbeddedStandIns:
    """A departure is a row of codes, each of unit variance: `SHAPES`, and then the textures'."""

    def __init__(self, device: torch.device) -> None:
        stored, self.fingerprint = load_tensors("stand-ins")
        self._usual_texture, self._textures = (
            stored[name].float() * stored[f"{name}_step"] for name in ("usual_texture", "textures")
        )
        self._usual_shape, self._shapes, self._spreads, self._roots, self._trait_range = (
            stored[name].double().numpy()
            for name in ("usual_shape", "shapes", "shape_spreads", "roots", "trait_range")
        )
        self._coarse_textures = torch.stack([pooled(unpacked(each)) for each in self._textures])
        self.shape_moves = moves = (self._shapes * self._spreads[:, None]).reshape(SHAPES, -1, 3)
        """What one unit of each shape code does."""
        spans = np.array([moves[:, a, axis] - moves[:, b, axis] for a, b, axis in PROPORTIONS])
        self._proportions = functional.normalize(torch.from_numpy(spans).float())
        self._to_proportions = torch.linalg.pinv(self._proportions, rtol=0.05)
        self._detail = stored["detail"].float()

    @cached_property
    def _grains(self) -> Tensor:
        """A few draws of noise for each of the `detail_classes`, with its strengths."""
        white = np.random.default_rng(0).standard_normal((GRAINS, 1, HEIGHT, WIDTH), np.float32)
        bands = torch.fft.irfft2(torch.fft.rfft2(torch.from_numpy(white)) * detail_filters())
        bands /= bands.std((2, 3), keepdim=True)
        strengths = [planes.resized(each, (HEIGHT, WIDTH)) for each in self._detail]
        return torch.stack([(bands * each).sum(1) for each in strengths], dim=1)

    def root(self, male: float) -> Array:
        """It takes white noise to codes. It is symmetric, so a face changes little with `male`."""
        return np.asarray((1 - male) * self._roots[0] + male * self._roots[1])

    def codes(self, white: Tensor, male: Tensor) -> Tensor:
        """Each row of white noise, through its own `root`."""
        of_women, of_men = white @ torch.from_numpy(self._roots).float()
        return torch.lerp(of_women, of_men, male[:, None])

    def shape(self, codes: Array) -> Array:
        return np.asarray(codes[:SHAPES] * self._spreads @ self._shapes).reshape(SURFACE, 3)

    def in_proportion(self, codes: Tensor, most: float) -> Tensor:
        """The nearest rows with no proportion more than `most` deviations from the usual."""
        deviations = codes[:, :SHAPES] @ self._proportions.T
        excess = deviations - most * (deviations / most).tanh()
        return codes - functional.pad(excess @ self._to_proportions.T, (0, len(self._textures)))

    def texture(self, codes: Array) -> Tensor:
        return unpacked(torch.from_numpy(codes[SHAPES:]).float() @ self._textures)

    def texture_codes(self, coarse: Tensor) -> Tensor:
        """Roughly how much a departure of the `COARSE` size has of each main texture."""
        return self._coarse_textures[:MAIN_TEXTURES].flatten(1) @ coarse.ravel()

    def coarse_texture(self, codes: Tensor) -> Tensor:
        return (codes[SHAPES:] @ self._coarse_textures.flatten(1)).view(-1, *COARSE)

    def detail(self, rng: np.random.Generator, looks: Looks) -> Tensor:
        """Random pores, stubble and fine lines, as a plane of brightness."""
        classes = torch.from_numpy(detail_classes(looks)).float()
        angle, pair = rng.uniform(0, 2 * np.pi), rng.choice(GRAINS, 2, replace=False)
        first, second = (planes.mixed(classes[None], self._grains[each]) for each in pair)
        return first * math.cos(angle) + second * math.sin(angle)

    def usual_texture(self, traits: Array) -> Tensor:
        weights = torch.from_numpy(traits.clip(*self._trait_range)).float()
        parts = slice(-ODD), slice(-ODD, None)
        return unpacked(*(weights[part] @ self._usual_texture[part] for part in parts))

    def codes_of(self, shape: Array, traits: Array) -> Array:
        """What is particular to this shape, given its traits. The textures' codes are 0."""
        usual = traits[: len(self._usual_shape)] @ self._usual_shape
        codes = self._shapes @ (shape.ravel() - usual) / self._spreads
        # More than this is a grimace, which should stay.
        return np.pad(codes.clip(-MOST_CODE, MOST_CODE), (0, len(self._textures)))
