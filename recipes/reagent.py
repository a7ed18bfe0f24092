"""Train the network behind FLUID's losses: identity, 40 attributes and the face mask."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from facemodels.alignment import PORTRAIT
from facemodels.embedded.networks import INPUT_SIZE, ReagentNetwork
from facemodels.labels import FACE_CLASSES
from facemodels.tensors import to_tensor
from recipes.augment import View, degraded_crops, draw
from recipes.backbone import CosineMargin, export, initialise
from recipes.data import TrainingData
from recipes.loop import train
from recipes.options import parse_training

CELEBA_BATCH = 120
MASK_BATCH = 8
ATTRIBUTE_WEIGHT = 20.0
MASK_WEIGHT = 10.0


def face_region(parsing: Path, view: View) -> Tensor:
    with Image.open(parsing) as classes:
        inside = np.isin(np.asarray(classes), FACE_CLASSES).astype(np.uint8) * 255
    return torch.tensor(np.asarray(view.cut(Image.fromarray(inside), INPUT_SIZE // 2)))[None] / 255


def main() -> None:
    options = parse_training(__doc__, steps=800, rate=0.004)
    # Other batches than the recogniser's, so that the two share as little as they can.
    options.seed += 1_000_000
    torch.manual_seed(options.seed)
    data = TrainingData(options.data, options.work, options.holdout)
    photos, masked = data.celeba(), data.hq_masks()
    attributes = {photo.path: labels for photo, labels in data.celeba_attributes()}
    network, margin = ReagentNetwork(), CosineMargin([identity for _, identity in photos])
    initialise("reagent", network, options)

    def losses(rng: np.random.Generator) -> dict[str, Tensor]:
        named, parsed = draw(rng, photos, CELEBA_BATCH), draw(rng, masked, MASK_BATCH)
        views = [View.random(rng, photo, PORTRAIT, 0.025) for photo, _ in named]
        mask_views = [View.random(rng, photo, PORTRAIT, 0.1) for photo, _ in parsed]
        batch = [photo for photo, _ in (*named, *parsed)]
        pixels = to_tensor(degraded_crops(rng, views + mask_views, batch, INPUT_SIZE))
        # A network that ignores noise is harder to fool with it, so FLUID must change the face.
        pixels += torch.randn_like(pixels) * torch.rand(len(pixels), 1, 1, 1) ** 2 * 0.2
        stages = network.trunk(pixels.to(options.device))
        deep = stages[-1][:CELEBA_BATCH]

        labelled = [index for index, (photo, _) in enumerate(named) if photo.path in attributes]
        present = torch.tensor(np.stack([attributes[batch[index].path] for index in labelled]))
        regions = torch.stack(
            [face_region(path, view) for (_, path), view in zip(parsed, mask_views, strict=True)]
        )
        mask_logits = network.mask_logits(tuple(stage[CELEBA_BATCH:] for stage in stages))
        bce = functional.binary_cross_entropy_with_logits
        return {
            "identity": margin(network.identity(deep), [identity for _, identity in named]),
            "attributes": ATTRIBUTE_WEIGHT
            * bce(network.attributes(deep)[labelled], present.to(deep)),
            "mask": MASK_WEIGHT * bce(mask_logits, regions.to(deep)),
        }

    body = nn.ModuleList([network.trunk, network.identity, network.attributes[0]])
    train("reagent", nn.ModuleList([network, margin]), body, losses, options)
    export("reagent", network, options)


if __name__ == "__main__":
    main()
