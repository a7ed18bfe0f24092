"""What a method is given, and what it must offer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from pydantic import BaseModel, ConfigDict

from facemodels.requirements import Needs
from facemodels.util.fingerprint import hash_values

if TYPE_CHECKING:
    from PIL import Image

    from facemodels.imaging.faces import Face
    from facemodels.loader import ModelLoader
    from methods.patches import Patch

Progress = Callable[[float], None]
"""Takes the share of the batch that is done."""


class ParameterError(Exception):
    """A method's name or one of its parameters is wrong."""


class Unfit(Exception):
    """A face that a method can't do well, and leaves to be masked. It says why."""


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def needs(self, roles: Mapping[str, str]) -> Needs:
        """The models that the method will load, given the suite's model for each role."""
        return Needs()

    @classmethod
    def fitted(cls, defaults: dict[str, object], given: Mapping[str, object]) -> dict[str, object]:
        """A suite's defaults, moved where one would contradict what the user gave."""
        return defaults


@dataclass(frozen=True)
class Photo:
    image: Image.Image
    faces: Sequence[Face]
    """At least one. The subject, which is the face that is scored, comes first."""
    person: str | None = None
    """The subject's label, where the dataset has identities."""

    def seeds(self, run_seed: int) -> list[int]:
        """One for each face, from the run's seed and the pixels, whatever the file is called."""
        from facemodels.imaging.images import hash_pixels

        pixels = hash_pixels(self.image)
        return [int(hash_values(run_seed, pixels, i)[:15], 16) for i in range(len(self.faces))]


@dataclass(frozen=True)
class Output:
    image: Image.Image
    notes: Mapping[str, str] = field(default_factory=dict)
    """Text files by name. They may describe the person, so they are saved apart from the image."""
    warnings: Sequence[str] = ()
    """They go into the result, and must say nothing about the person."""


@dataclass(frozen=True)
class Context:
    loader: ModelLoader
    roles: Mapping[str, str]
    """The suite's model for each role."""
    seed: int
    batch_size: int
    timeout_s: float | None = None
    """What `--timeout` allows external code for each image."""


class Method(Protocol):
    @property
    def models(self) -> Mapping[str, str]:
        """The fingerprint of each model that shapes the outputs, by name."""

    @property
    def seen(self) -> Sequence[str]:
        """The models that it optimises against, or whose predictions guide it."""

    def deidentify(
        self, photos: Sequence[Photo], progress: Progress
    ) -> Sequence[Image.Image | Output | Exception]:
        """For each photo, its output or the reason for failure. No other photo may affect it."""


@runtime_checkable
class NeedsDataset(Protocol):
    """A method whose outputs do depend on other photos."""

    def prepare(self, photos: Iterable[Photo]) -> None:
        """Called once, before `deidentify`, with every photo of the run that shows a face."""


@runtime_checkable
class Keyed(Protocol):
    """A method that can give each person the same new face, by a secret key."""

    @property
    def key_check(self) -> str | None:
        """Tells one key from another without giving it away. None if there is no key."""


@runtime_checkable
class Follower(Protocol):
    def continue_from(self, ended: Sequence[Follower]) -> None:
        """Told of the tracks that end as this one begins, since a cut may split a person's."""

    def __call__(self, image: Image.Image, face: Face) -> Patch:
        """The new pixels of a region around the face, in one frame after another; or `Unfit`."""


@runtime_checkable
class FollowsFaces(Protocol):
    """A method that redraws a face where it lies, and can hold one new face through a clip."""

    def follower(self, portrait: Photo) -> Follower:
        """For the person of this portrait, which is the clearest that there is."""
