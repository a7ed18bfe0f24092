"""The architecture of FaceXFormer (Narayan et al., 2024), less the heads that no role uses.

It is torchvision's Swin-B, fused to one scale, under the two-way decoder of Segment Anything.
"""

import math
import re
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models import swin_b
from torchvision.ops import MLP, Permute
from transformers.models.sam.modeling_sam import SamMaskDecoderConfig, SamTwoWayTransformer

from facemodels.class_names import ATTRIBUTES

WIDTH = 256
STAGE_WIDTHS = (128, 256, 512, 1024)
# Every token is kept, since each attends to the others. `mask` has one for each parsing class.
TOKENS = ("landmarks", "pose", "attribute", "visibility", "age", "gender", "race", "mask")
PARSING_CLASSES = 11

UNUSED = re.compile(
    r"backbone\.1\.|face_decoder\.(landmarks|visibility|age|gender|race)_prediction"
)
RENAMED = {
    r"^backbone\.0\.": "stages.",
    r"^linear_c\.(\d)\.proj": r"projections.\1",
    r"^linear_fuse": "fuse",
    r"^pe_layer\..*": "frequencies",
    r"^face_decoder\.transformer(.*)\.norm": r"decoder\1.layer_norm",
    r"^face_decoder\.transformer": "decoder",
    r"^face_decoder\.output_upscaling\.0": "upscale.0",
    r"^face_decoder\.output_upscaling\.1": "upscale.2",
    r"^face_decoder\.output_upscaling\.3": "upscale.5",
    r"^face_decoder\.output_hypernetwork_mlps": "heads.mask",
    r"^face_decoder\.(\w+)_prediction_head": r"heads.\1",
    # torchvision's MLP has three modules to a layer.
    **{rf"^(heads\.\w+)\.layers\.{layer}": rf"\1.{3 * layer}" for layer in range(3)},
}


class Findings(NamedTuple):
    pose_rad: Tensor
    """Pitch, yaw and roll."""
    attribute_logits: Tensor
    parsing_logits: Tensor


def official_state(checkpoint: dict[str, Any]) -> dict[str, Tensor]:
    """The publisher's checkpoint under this network's names."""
    official = dict(checkpoint["state_dict_backbone"])
    keys = [f"face_decoder.{name}_token{'s' * (name == 'mask')}.weight" for name in TOKENS]
    state = {"tokens": torch.cat([official.pop(key) for key in keys])}
    for key, value in official.items():
        if not UNUSED.match(key):
            for pattern, replacement in RENAMED.items():
                key = re.sub(pattern, replacement, key)
            state[key] = value
    return state


class FaceXFormerNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stages = swin_b().features
        self.projections = nn.ModuleList(nn.Linear(width, WIDTH) for width in STAGE_WIDTHS)
        self.fuse = nn.Conv2d(len(STAGE_WIDTHS) * WIDTH, WIDTH, 1, bias=False)
        self.frequencies = nn.Parameter(torch.empty(2, WIDTH // 2))
        self.tokens = nn.Parameter(torch.empty(len(TOKENS) - 1 + PARSING_CLASSES, WIDTH))
        self.decoder = SamTwoWayTransformer(
            SamMaskDecoderConfig(hidden_size=WIDTH, layer_norm_eps=1e-5, attn_implementation="sdpa")
        )
        self.upscale = nn.Sequential(
            nn.ConvTranspose2d(WIDTH, WIDTH // 4, 2, stride=2),
            Permute([0, 2, 3, 1]),
            nn.LayerNorm(WIDTH // 4, eps=1e-6),
            Permute([0, 3, 1, 2]),
            nn.GELU(),
            nn.ConvTranspose2d(WIDTH // 4, WIDTH // 8, 2, stride=2),
            nn.GELU(),
        )
        outputs = {"pose": 3, "attribute": len(ATTRIBUTES), "mask": WIDTH // 8}
        self.heads = nn.ModuleDict(
            {name: MLP(WIDTH, [WIDTH, WIDTH, count]) for name, count in outputs.items()}
        )

    def forward(self, pixels: Tensor) -> Findings:
        """From standardised RGB at 224 px."""
        features = self._features(pixels)
        tokens, cells = self.decoder(
            point_embeddings=self.tokens.expand(len(pixels), 1, -1, -1),
            image_embeddings=features,
            image_positional_embeddings=self._positions(features.shape[-1]).expand_as(features),
            attention_similarity=None,
        )
        tokens, planes = tokens[:, 0], self.upscale(cells[:, 0].mT.reshape(features.shape))
        classes = self.heads["mask"](tokens[:, TOKENS.index("mask") :])
        return Findings(
            self.heads["pose"](tokens[:, TOKENS.index("pose")]),
            self.heads["attribute"](tokens[:, TOKENS.index("attribute")]),
            torch.einsum("nkc,nchw->nkhw", classes, planes),
        )

    def _features(self, pixels: Tensor) -> Tensor:
        scales: list[Tensor] = []
        for index, project in enumerate(self.projections):
            pixels = self.stages[2 * index + 1](self.stages[2 * index](pixels))
            scales.append(project(pixels).permute(0, 3, 1, 2))
        size = scales[0].shape[-2:]
        resized = [functional.interpolate(each, size, mode="bilinear") for each in reversed(scales)]
        fused: Tensor = self.fuse(torch.cat(resized, dim=1))
        return fused

    def _positions(self, side: int) -> Tensor:
        """Random Fourier features of each cell's centre, which lies between -1 and 1."""
        centres = (2 * torch.arange(side, device=self.frequencies.device) + 1) / side - 1
        across, down = self.frequencies[:, :, None, None]
        phases = 2 * math.pi * (across * centres + down * centres[:, None])
        return torch.cat([phases.sin(), phases.cos()])
