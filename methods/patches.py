"""A face that was redrawn where it lies, and masks that leave it in sight."""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

from facemodels.imaging.faces import Region


@dataclass(frozen=True)
class Patch:
    image: Image.Image
    region: Region
    new_face: Image.Image
    """A mask of its pixels that show the new face and nothing else."""

    def paste_on(self, image: Image.Image) -> None:
        image.paste(self.image, self.region)


def show_new_faces(masked: Image.Image, patches: Sequence[Patch]) -> None:
    """In place. A neighbour's mask, or a false find's, has nothing to hide on a new face."""
    for patch in patches:
        masked.paste(patch.image, patch.region, patch.new_face)
