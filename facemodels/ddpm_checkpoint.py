"""Read a DDPM in the layout of DiffusionCLIP's `celeba_hq.ckpt` as a diffusers UNet."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from diffusers import UNet2DModel
from torch import Tensor

from facemodels.published.checkpoints import read_checkpoint
from facemodels.store.lookup import Weights

ATTENTION_PIXELS = 16  # the file doesn't hold the image size, and these models attend at 16 x 16
RENAMED = {
    r"^temb\.dense\.0": "time_embedding.linear_1",
    r"^temb\.dense\.1": "time_embedding.linear_2",
    r"^mid\.block_1": "mid.block.0",
    r"^mid\.block_2": "mid.block.1",
    r"^mid\.attn_1": "mid.attn.0",
    r"^mid\.": "mid_block.",
    r"^(down|up)\.": r"\1_blocks.",
    r"^norm_out": "conv_norm_out",
    r"\.block\.": ".resnets.",
    r"\.attn\.": ".attentions.",
    r"\.(down|up)sample\.": r".\1samplers.0.",
    r"\.temb_proj\.": ".time_emb_proj.",
    r"\.nin_shortcut\.": ".conv_shortcut.",
    r"\.norm\.": ".group_norm.",
    r"\.([qkv])\.": r".to_\1.",
    r"\.proj_out\.": ".to_out.0.",
}


def load_unet(path: Path) -> Any:
    state = read_checkpoint(Weights(path.name, path, "", "unverified"))
    if not isinstance(state, Mapping) or "down.0.block.0.conv1.weight" not in state:
        raise ValueError("it lacks the layout of DiffusionCLIP's celeba_hq.ckpt")
    with torch.device("meta"):  # there is then no random weight that could be left in place
        unet = UNet2DModel(**_config(state))
    levels = len(unet.down_blocks)
    renamed = {
        # Attention's 1 x 1 convolutions are linear layers in diffusers.
        _diffusers_name(name, levels): tensor.squeeze() if ".attn" in name else tensor
        for name, tensor in state.items()
    }
    unet.load_state_dict(renamed, assign=True)
    return unet.float()


def _config(state: Mapping[str, Tensor]) -> dict[str, Any]:
    def count(name: str) -> int:
        return next(index for index in range(len(state)) if name.format(index) not in state)

    levels = range(count("down.{}.block.0.conv1.weight"))
    attends = [f"down.{level}.attn.0.q.weight" in state for level in levels]
    if sum(attends) != 1:
        raise ValueError("its image size can't be told from its attention layers")
    return {
        "sample_size": ATTENTION_PIXELS * 2 ** attends.index(True),
        "block_out_channels": [len(state[f"down.{each}.block.0.conv1.weight"]) for each in levels],
        "layers_per_block": count("down.0.block.{}.conv1.weight"),
        "down_block_types": ["AttnDownBlock2D" if each else "DownBlock2D" for each in attends],
        "up_block_types": ["AttnUpBlock2D" if each else "UpBlock2D" for each in attends[::-1]],
        "attention_head_dim": None,
        "downsample_padding": 0,
        "flip_sin_to_cos": False,
        "freq_shift": 1,
        "norm_eps": 1e-6,
    }


def _diffusers_name(name: str, levels: int) -> str:
    # The checkpoint numbers its decoder's levels from the output, and diffusers from the middle.
    name = re.sub(r"^up\.(\d+)", lambda found: f"up.{levels - 1 - int(found[1])}", name)
    for old, new in RENAMED.items():
        name = re.sub(old, new, name)
    return name
