import pytest
import torch
from diffusers import DDPMPipeline, DDPMScheduler, UNet2DModel


@pytest.fixture
def save_unet(tmp_path):
    """Saves a tiny pipeline with random weights, which can prove wiring and nothing more."""

    def save(name="tiny", scheduler=None, **changes):
        torch.manual_seed(0)
        config = {
            "sample_size": 16,
            "block_out_channels": (8, 16),
            "down_block_types": ("DownBlock2D", "AttnDownBlock2D"),
            "up_block_types": ("AttnUpBlock2D", "UpBlock2D"),
            "layers_per_block": 1,
            "norm_num_groups": 4,
        }
        unet = UNet2DModel(**config | changes)
        DDPMPipeline(unet, scheduler or DDPMScheduler()).save_pretrained(tmp_path / name)
        return tmp_path / name

    return save
