"""The classical baselines. Each covers every face of a photo."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated

from PIL import Image, ImageFilter
from pydantic import Field

from methods.base import Context, Parameters, Photo, Progress


class RegionParameters(Parameters):
    margin: float = Field(
        0.1, ge=0, le=2, description="Added to each side of a face, as a share of its size"
    )


class BlurParameters(RegionParameters):
    sigma: float = Field(0.1, gt=0, le=1, description="Blur radius, as a share of region width")


class PixelateParameters(RegionParameters):
    blocks: int = Field(8, ge=1, le=256, description="Blocks across the region")


class MaskParameters(RegionParameters):
    grey: Annotated[int, Field(ge=0, le=255, description="The fill: 0 is black, 255 white")] = 0


class KSameParameters(Parameters):
    k: int = Field(5, ge=2, description="The least number of faces that share one replacement")


class EachPhoto:
    """A method that is a function of one photo and uses no model."""

    models: Mapping[str, str] = {}
    seen: Sequence[str] = ()

    def __init__(self, function: Callable[[Photo], Image.Image | Exception]) -> None:
        self._function = function

    def deidentify(
        self, photos: Sequence[Photo], progress: Progress
    ) -> list[Image.Image | Exception]:
        return [self._function(photo) for photo in photos]


def _covering(margin: float, cover: Callable[[Image.Image], Image.Image]) -> EachPhoto:
    def apply(photo: Photo) -> Image.Image:
        image = photo.image.copy()
        for face in photo.faces:
            left, top, right, bottom = face.box
            across, down = margin * (right - left), margin * (bottom - top)
            box = (
                max(0, round(left - across)),
                max(0, round(top - down)),
                min(image.width, round(right + across)),
                min(image.height, round(bottom + down)),
            )
            if box[0] < box[2] and box[1] < box[3]:
                image.paste(cover(image.crop(box)), box)
        return image

    return EachPhoto(apply)


def none(parameters: Parameters, context: Context) -> EachPhoto:
    return EachPhoto(lambda photo: photo.image)


def blur(parameters: BlurParameters, context: Context) -> EachPhoto:
    return _covering(
        parameters.margin,
        lambda region: region.filter(ImageFilter.GaussianBlur(parameters.sigma * region.width)),
    )


def pixelate(parameters: PixelateParameters, context: Context) -> EachPhoto:
    def cover(region: Image.Image) -> Image.Image:
        rows = max(1, round(parameters.blocks * region.height / region.width))
        coarse = region.resize((parameters.blocks, rows), Image.Resampling.BOX)
        return coarse.resize(region.size, Image.Resampling.NEAREST)

    return _covering(parameters.margin, cover)


def mask(parameters: MaskParameters, context: Context) -> EachPhoto:
    fill = (parameters.grey,) * 3
    return _covering(parameters.margin, lambda region: Image.new("RGB", region.size, fill))
