"""A diffusers `UNet2DModel` run in two halves, so that several bottlenecks share one encoding."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor


@dataclass(frozen=True)
class Encoded:
    bottleneck: Tensor
    skips: tuple[Tensor, ...]
    time: Tensor
    """The time's embedding."""


def _passes_image_on(block: Any) -> bool:
    """diffusers' "skip" blocks carry a resized image beside their features."""
    return hasattr(block, "skip_conv")


def encode(unet: Any, pixels: Tensor, time: int) -> Encoded:
    embedding = unet.time_embedding(
        unet.time_proj(torch.full((len(pixels),), time, device=pixels.device))
    )
    image = 2 * pixels - 1 if unet.config.center_input_sample else pixels
    skips = [features := unet.conv_in(image)]
    for block in unet.down_blocks:
        if _passes_image_on(block):
            features, kept, image = block(features, embedding, image)
        else:
            features, kept = block(features, embedding)
        skips += kept
    return Encoded(unet.mid_block(features, embedding), tuple(skips), embedding)


def decode(unet: Any, encoded: Encoded, bottleneck: Tensor) -> Tensor:
    features, image, end = bottleneck, None, len(encoded.skips)
    for block in unet.up_blocks:
        start = end - len(block.resnets)
        skips, end = encoded.skips[start:end], start
        if _passes_image_on(block):
            features, image = block(features, skips, encoded.time, image)
        else:
            features = block(features, skips, encoded.time)
    output: Tensor = unet.conv_out(unet.conv_act(unet.conv_norm_out(features)))
    return output if image is None else output + image
