"""What the three face networks share in training: their start, their export and the margin loss."""

import argparse

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from facemodels.embedded import WEIGHTS
from facemodels.embedded.networks import (
    EMBEDDING_SIZE,
    JudgeNetwork,
    ReagentNetwork,
    RecogniserNetwork,
)

IMAGENET_WEIGHTS = "timm/resnet18.a1_in1k"


def initialise(
    name: str,
    network: RecogniserNetwork | ReagentNetwork | JudgeNetwork,
    options: argparse.Namespace,
) -> None:
    # ImageNet's first layers serve as they are, and are the slowest to train.
    for layer in (network.trunk.conv1, network.trunk.bn1, network.trunk.layer1[0]):
        layer.requires_grad_(False)
    if options.from_shipped:
        network.load_state_dict(load_file(WEIGHTS / f"{name}.safetensors"))
        return
    imagenet = load_file(hf_hub_download(IMAGENET_WEIGHTS, "model.safetensors"))
    network.trunk.load_state_dict({key: imagenet[key] for key in network.trunk.state_dict()})
    # Batch normalisation makes a kernel's scale arbitrary, yet the scale sets how fast it learns.
    with torch.no_grad():
        for layer in network.trunk.modules():
            if isinstance(layer, nn.Conv2d):
                layer.weight *= 0.06 / layer.weight.std()


def export(
    name: str, network: nn.Module, options: argparse.Namespace, notes: dict[str, str] | None = None
) -> None:
    folder = options.out or WEIGHTS
    folder.mkdir(parents=True, exist_ok=True)
    # Half precision for the matrices only: a running variance can overflow it.
    weights = {
        key: (value.half() if value.ndim > 1 else value).cpu().contiguous()
        for key, value in network.state_dict().items()
    }
    save_file(weights, folder / f"{name}.safetensors", notes)


class CosineMargin(nn.Module):
    """The additive cosine margin loss (Wang et al., CosFace, 2018)."""

    MARGIN = 0.25
    SCALE = 24.0

    def __init__(self, identities: list[str]) -> None:
        super().__init__()
        self._index = {name: index for index, name in enumerate(sorted(set(identities)))}
        # Small centres move quickly, which matters when an identity is seen only a few times.
        self.centres = nn.Parameter(torch.randn(len(self._index), EMBEDDING_SIZE) * 0.01)

    def forward(self, embeddings: Tensor, identities: list[str]) -> Tensor:
        targets = torch.tensor([self._index[name] for name in identities], device=embeddings.device)
        cosines = functional.normalize(embeddings) @ functional.normalize(self.centres).T
        cosines = cosines - self.MARGIN * functional.one_hot(targets, len(self._index))
        return functional.cross_entropy(self.SCALE * cosines, targets)
