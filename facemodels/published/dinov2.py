"""DINOv2-small (Oquab et al., 2023), from the file that its publisher keeps on the hub."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from facemodels.imaging.faces import FaceInImage
from facemodels.imaging.tensors import to_tensor
from facemodels.published.framing import PREPROCESSING_VERSION, imagenet_standardised
from facemodels.store.hub import loading
from facemodels.store.lookup import Weights
from facemodels.util.fingerprint import hash_values

PATCH, WIDTH, HEADS, LAYERS = 14, 384, 6, 12


class Dinov2:
    """It runs the stored tensors directly, so that the core install needs no `transformers`."""

    def __init__(self, device: torch.device, weights: Weights) -> None:
        self._device = device
        with loading(weights.path, "DINOv2-small"):
            self._tensors = load_file(weights.path, str(device))
            self.class_tokens(torch.zeros(1, 3, PATCH, PATCH, device=device))
        self.fingerprint = hash_values(weights.sha256, PREPROCESSING_VERSION)

    def encode(self, pictures: Sequence[FaceInImage]) -> NDArray[np.float32]:
        pixels = to_tensor([each.image for each in pictures]).to(self._device)
        return self.class_tokens(imagenet_standardised(pixels)).cpu().numpy()

    def class_tokens(self, pixels: Tensor) -> Tensor:
        weight, bias = self._layer("embeddings.patch_embeddings.projection")
        patches = functional.conv2d(pixels, weight, bias, stride=PATCH)
        first = self._tensors["embeddings.cls_token"].expand(len(pixels), -1, -1)
        tokens = torch.cat([first, patches.flatten(2).mT], 1) + self._positions(patches.shape[2:])
        for layer in range(LAYERS):
            tokens = self._block(f"encoder.layer.{layer}", tokens)
        return self._norm("layernorm", tokens[:, 0])

    def _positions(self, grid: Sequence[int]) -> Tensor:
        stored = self._tensors["embeddings.position_embeddings"]
        side = round((stored.shape[1] - 1) ** 0.5)
        square = stored[:, 1:].mT.unflatten(2, (side, side))
        resized = functional.interpolate(square, tuple(grid), mode="bicubic")
        return torch.cat([stored[:, :1], resized.flatten(2).mT], 1)

    def _block(self, name: str, tokens: Tensor) -> Tensor:
        normed = self._norm(f"{name}.norm1", tokens)
        query, key, value = (
            self._linear(f"{name}.attention.attention.{part}", normed)
            .unflatten(2, (HEADS, -1))
            .transpose(1, 2)
            for part in ("query", "key", "value")
        )
        mixed = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2)
        attended = self._linear(f"{name}.attention.output.dense", mixed.flatten(2))
        tokens = tokens + attended * self._tensors[f"{name}.layer_scale1.lambda1"]
        hidden = self._linear(f"{name}.mlp.fc1", self._norm(f"{name}.norm2", tokens))
        change = self._linear(f"{name}.mlp.fc2", functional.gelu(hidden))
        return tokens + change * self._tensors[f"{name}.layer_scale2.lambda1"]

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]

    def _linear(self, name: str, values: Tensor) -> Tensor:
        # As a convolution it runs in oneDNN, which is twice as fast as MKL on AMD processors.
        weight, bias = self._layer(name)
        tokens = values.unsqueeze(2).permute(0, 3, 1, 2)
        return functional.conv2d(tokens, weight[..., None, None], bias).squeeze(3).mT

    def _norm(self, name: str, values: Tensor) -> Tensor:
        return functional.layer_norm(values, (WIDTH,), *self._layer(name), eps=1e-6)
