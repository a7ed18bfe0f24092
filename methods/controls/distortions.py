"""Changes that a person can see through or undo, and that must earn no privacy."""

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from methods.base import Context, Parameters, Photo
from methods.baselines import EachPhoto
from methods.controls.parameters import (
    ContrastParameters,
    HueParameters,
    NoiseParameters,
    ShuffleParameters,
    StretchParameters,
)


def low_contrast(parameters: ContrastParameters, context: Context) -> EachPhoto:
    return EachPhoto(lambda photo: ImageEnhance.Contrast(photo.image).enhance(parameters.contrast))


def stretch(parameters: StretchParameters, context: Context) -> EachPhoto:
    def apply(photo: Photo) -> Image.Image:
        width, height = photo.image.size
        cut = (width - width / parameters.factor) / 2
        wide = photo.image.resize((width, height), box=(cut, 0, width - cut, height))
        return ImageEnhance.Contrast(wide).enhance(parameters.contrast)

    return EachPhoto(apply)


def noise(parameters: NoiseParameters, context: Context) -> EachPhoto:
    def apply(photo: Photo) -> Image.Image:
        random = np.random.default_rng(photo.seeds(context.seed)[0])
        noisy = random.normal(np.asarray(photo.image), parameters.sigma)
        return Image.fromarray(noisy.round().clip(0, 255).astype(np.uint8))

    return EachPhoto(apply)


def hue_shift(parameters: HueParameters, context: Context) -> EachPhoto:
    def apply(photo: Photo) -> Image.Image:
        hue, *rest = photo.image.convert("HSV").split()
        turned = hue.point(
            [(level + round(parameters.degrees / 360 * 256)) % 256 for level in range(256)]
        )
        return Image.merge("HSV", [turned, *rest]).convert("RGB")

    return EachPhoto(apply)


def block_shuffle(parameters: ShuffleParameters, context: Context) -> EachPhoto:
    count = parameters.blocks
    order = np.random.default_rng(context.seed).permutation(count**2)

    def apply(photo: Photo) -> Image.Image:
        width, height = (side // count for side in photo.image.size)
        shuffled = photo.image.copy()
        for place, taken in enumerate(order.tolist()):
            left, top = taken % count * width, taken // count * height
            block = photo.image.crop((left, top, left + width, top + height))
            shuffled.paste(block, (place % count * width, place // count * height))
        return shuffled

    return EachPhoto(apply)


def negative(parameters: Parameters, context: Context) -> EachPhoto:
    return EachPhoto(lambda photo: ImageOps.invert(photo.image))
