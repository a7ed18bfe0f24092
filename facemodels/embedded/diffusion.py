"""The UNet and the noise schedule that the embedded prior and generator share."""

from typing import Any

import numpy as np
from diffusers import UNet2DModel
from torch import nn

PATCH = 3  # the UNet sees 3 x 3 pixels as one cell of 27 channels
CELL = 3 * PATCH**2
WIDTHS = (48, 64, 128)
TIME_WIDTH = 4 * WIDTHS[0]
# Noise hides more at a low resolution. With this, t = 600 hides about what it does at 256 px.
SNR_FACTOR = 4


def make_unet(size: int, in_channels: int = CELL, class_embed_type: str | None = None) -> Any:
    unet = UNet2DModel(
        sample_size=size // PATCH,
        in_channels=in_channels,
        out_channels=CELL,
        block_out_channels=WIDTHS,
        layers_per_block=1,
        down_block_types=("DownBlock2D",) * 3,
        up_block_types=("UpBlock2D",) * 3,
        norm_num_groups=8,
        attention_head_dim=32,
        class_embed_type=class_embed_type,
    )
    nn.init.zeros_(unet.conv_out.weight)
    return unet


def schedule() -> dict[str, Any]:
    """The arguments of a diffusers scheduler."""
    linear = np.cumprod(1 - np.linspace(1e-4, 0.02, 1000))
    shifted = SNR_FACTOR * linear / (SNR_FACTOR * linear + 1 - linear)
    betas = 1 - shifted / np.concatenate([[1], shifted[:-1]])
    return {"trained_betas": betas.tolist(), "prediction_type": "v_prediction"}
