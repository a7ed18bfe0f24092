"""One small protocol for each role that a suite gives to a model. A model may fill several.

Angles are in degrees. Pitch is positive upwards, yaw towards the image's left, roll clockwise.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, runtime_checkable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from PIL import Image
    from torch import Tensor

    from facemodels.imaging.faces import Face, FaceInImage
    from facemodels.search.found import Found

    Rows = NDArray[np.float32]  # one row for each face


@runtime_checkable
class Model(Protocol):
    @property
    def fingerprint(self) -> str:
        """A hash that changes whenever the weights or the preprocessing do."""


@runtime_checkable
class Detector(Model, Protocol):
    def detect(self, image: Image.Image) -> list[Face]: ...


@runtime_checkable
class Finder(Detector, Protocol):
    """A search for every face, however small, turned or dark, at the price of false finds."""

    def find(self, image: Image.Image) -> list[Found]:
        """The surest first. `detect` gives the same faces without their scores."""

    def glance(self, image: Image.Image, brighten: bool) -> list[Found]:
        """A quick look, for the frames between two searches."""

    def follow(self, image: Image.Image, earlier: Found) -> Found | None:
        """The face near where a neighbouring frame showed it."""


@runtime_checkable
class Recogniser(Model, Protocol):
    def embed(self, faces: Sequence[FaceInImage]) -> Rows: ...


@dataclass(frozen=True)
class OperatingPoint:
    """Two faces match if their distance is at most `threshold`. The rates were measured at it."""

    threshold: float
    false_match_rate: float | None = None
    true_match_rate: float | None = None
    measured_on: str | None = None
    distance: Literal["cosine", "euclidean"] = "cosine"
    """The cosine distance is 1 - cosine."""
    threshold_from: str | None = None
    """The pairs on which it was set, for a recogniser that came without one."""


@runtime_checkable
class Attacker(Recogniser, Protocol):
    def operating_point(self) -> OperatingPoint: ...


@runtime_checkable
class ShapeReader(Model, Protocol):
    def shape(self, faces: Sequence[FaceInImage]) -> Rows:
        """The x and y of each of `mesh.network.KEY_POINTS`, in the picture's pixels."""


@runtime_checkable
class PictureEncoder(Model, Protocol):
    def encode(self, pictures: Sequence[FaceInImage]) -> Rows:
        """General features of each whole `image`. All are of one size."""


@runtime_checkable
class Appraiser(Model, Protocol):
    def appraise(self, portraits: Sequence[FaceInImage]) -> Rows:
        """The chance of a flaw, the blur in pixels and the grain in grey levels; then features.

        Each `image` is the `PORTRAIT` frame at `flaws.SIZE`.
        """


@runtime_checkable
class DemographicsClassifier(Model, Protocol):
    def demographics(self, faces: Sequence[FaceInImage]) -> Rows:
        """Probabilities over `GENDERS`, then over `ETHNICITIES`, then the age in years."""


@runtime_checkable
class EmotionClassifier(Model, Protocol):
    def emotion(self, faces: Sequence[FaceInImage]) -> Rows:
        """Probabilities over `EMOTIONS`."""


@runtime_checkable
class PoseEstimator(Model, Protocol):
    def pose_deg(self, faces: Sequence[FaceInImage]) -> Rows:
        """Pitch, yaw and roll."""


@runtime_checkable
class GazeEstimator(Model, Protocol):
    def gaze_deg(self, faces: Sequence[FaceInImage]) -> Rows:
        """Pitch and yaw."""


@runtime_checkable
class AttributeClassifier(Model, Protocol):
    def attributes(self, faces: Sequence[FaceInImage]) -> Rows:
        """The probability of each of `ATTRIBUTES`."""


@runtime_checkable
class IdentityGuidance(Model, Protocol):
    def identity(self, pixels: Tensor) -> Tensor:
        """Unit embeddings, differentiable, from RGB NCHW in [-1, 1] at any size."""


@runtime_checkable
class AttributeGuidance(Model, Protocol):
    def attribute_logits(self, pixels: Tensor) -> Tensor:
        """One logit for each of `ATTRIBUTES`, differentiable."""

    def face_mask(self, pixels: Tensor) -> Tensor:
        """The probability that a pixel is face, N x 1 x H x W at the input's size."""


class Traits(NamedTuple):
    classes: Sequence[Tensor]
    """Logits for each trait that has classes, such as emotion."""
    angles_deg: Tensor
    """Of head and gaze."""
    strangeness: Sequence[Tensor]
    """At each scale, N x places: how unlike real faces each place looks. About 1 is usual."""


@runtime_checkable
class TraitGuidance(Model, Protocol):
    def traits(self, pixels: Tensor) -> Traits: ...


@runtime_checkable
class Restorer(Model, Protocol):
    def restore(self, pixels: Tensor) -> Tensor:
        """Sharper faces at twice the size, from aligned ones at the embedded prior's scale."""


@runtime_checkable
class DiffusionPrior(Model, Protocol):
    @property
    def size(self) -> tuple[int, int]:
        """The width and height of its images."""

    @property
    def alphas_cumprod(self) -> Sequence[float]: ...

    def predict_noise(
        self, noisy: Tensor, time: int, edit: Callable[[Tensor], Tensor] | None = None
    ) -> tuple[Tensor, Tensor]:
        """The noise, with `edit` applied to the bottleneck; and the bottleneck before the edit."""

    def encode(self, noisy: Tensor, time: int) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """The bottleneck, and the rest of the network: from any bottleneck to the noise."""


@runtime_checkable
class TextToImage(Model, Protocol):
    def generate(self, texts: Sequence[str], seeds: Sequence[int]) -> list[Image.Image]:
        """It takes only strings and seeds, so that nothing else of a source can reach it."""

    def count_tokens(self, text: str) -> int: ...

    def caveat(self, text: str) -> str | None:
        """Why part of the text can't reach the image, in words that don't quote it."""


@runtime_checkable
class LanguageModel(Model, Protocol):
    def reply(self, prompt: str, seed: int) -> tuple[str, bool]:
        """The answer, and whether it ended before the limit on its length."""


@runtime_checkable
class ImageDistance(Model, Protocol):
    def distance(self, first: Image.Image, second: Image.Image) -> float | None:
        """Of two pictures of one size; None if they are too small."""


@runtime_checkable
class ImageFeatures(Model, Protocol):
    def features(self, image: Image.Image) -> NDArray[np.float32]: ...

    def set_distance(self, kind: str, first: Rows, second: Rows) -> float:
        """`fid` or `kid`, between two sets' features."""
