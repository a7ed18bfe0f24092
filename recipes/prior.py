"""Train the diffusion prior on CelebA portraits."""

import numpy as np
import torch
from diffusers import DDPMScheduler, UNet2DModel
from torch import Tensor, nn
from torch.nn import functional

from facemodels.alignment import PORTRAIT
from facemodels.embedded import WEIGHTS
from facemodels.tensors import to_tensor
from recipes.augment import View, draw
from recipes.data import TrainingData
from recipes.loop import train
from recipes.options import parse_training

SIZE = 96
PATCH = 3  # the UNet sees 3 x 3 pixels as one cell of 27 channels
BATCH = 24
# Noise hides more at a low resolution. With this, t = 600 hides about what it does at 256 px.
SNR_FACTOR = 4


def make_unet() -> UNet2DModel:
    unet = UNet2DModel(
        sample_size=SIZE // PATCH,
        in_channels=3 * PATCH**2,
        out_channels=3 * PATCH**2,
        block_out_channels=(48, 64, 128),
        layers_per_block=1,
        down_block_types=("DownBlock2D",) * 3,
        up_block_types=("UpBlock2D",) * 3,
        norm_num_groups=8,
        attention_head_dim=32,
    )
    nn.init.zeros_(unet.conv_out.weight)
    return unet


def make_scheduler() -> DDPMScheduler:
    linear = np.cumprod(1 - np.linspace(1e-4, 0.02, 1000))
    shifted = SNR_FACTOR * linear / (SNR_FACTOR * linear + 1 - linear)
    betas = 1 - shifted / np.concatenate([[1], shifted[:-1]])
    return DDPMScheduler(trained_betas=betas.tolist(), prediction_type="v_prediction")


def main() -> None:
    options = parse_training(__doc__, steps=2900, rate=0.002)
    torch.manual_seed(options.seed)
    data = TrainingData(options.data, options.work, options.holdout)
    photos = [photo for photo, _ in data.celeba()]
    unet = UNet2DModel.from_pretrained(WEIGHTS / "prior") if options.from_shipped else make_unet()
    scheduler = make_scheduler()

    def losses(rng: np.random.Generator) -> dict[str, Tensor]:
        batch = draw(rng, photos, BATCH)
        patches = [View.random(rng, photo, PORTRAIT, 0.01).of(photo, SIZE) for photo in batch]
        clean = functional.pixel_unshuffle(to_tensor(patches), PATCH).to(options.device)
        # Evenly spread times lower the gradient's variance; FLUID uses those up to 600 most.
        quantiles = (np.arange(BATCH) + rng.random(BATCH)) / BATCH
        times = torch.tensor(np.interp(quantiles, [0, 0.08, 0.82, 1], [0, 130, 650, 1000]))
        times = times.long().to(options.device)
        noise = torch.randn_like(clean)
        predicted = unet(scheduler.add_noise(clean, noise, times), times).sample
        return {"v": functional.mse_loss(predicted, scheduler.get_velocity(clean, noise, times))}

    body = nn.ModuleList([unet.down_blocks, unet.mid_block, unet.up_blocks, unet.conv_in])
    train("prior", unet, body, losses, options)
    folder = (options.out or WEIGHTS) / "prior"
    unet.to(memory_format=torch.contiguous_format).half().save_pretrained(folder)
    scheduler.save_pretrained(folder)


if __name__ == "__main__":
    main()
