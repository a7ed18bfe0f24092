"""Train the recogniser that measures SID, on CelebA's identities."""

import numpy as np
import torch
from torch import Tensor, nn

from facemodels.alignment import FACE
from facemodels.embedded.networks import INPUT_SIZE, RecogniserNetwork
from facemodels.tensors import to_tensor
from recipes.augment import View, degraded_crops, draw
from recipes.backbone import CosineMargin, export, initialise
from recipes.data import TrainingData
from recipes.loop import train
from recipes.options import parse_training

BATCH = 128


def main() -> None:
    options = parse_training(__doc__, steps=1050, rate=0.004)
    torch.manual_seed(options.seed)
    photos = TrainingData(options.data, options.work, options.holdout).celeba()
    network, margin = RecogniserNetwork(), CosineMargin([identity for _, identity in photos])
    initialise("recogniser", network, options)

    def losses(rng: np.random.Generator) -> dict[str, Tensor]:
        batch = draw(rng, photos, BATCH)
        views = [View.random(rng, photo, FACE, 0.02) for photo, _ in batch]
        patches = degraded_crops(rng, views, [photo for photo, _ in batch], INPUT_SIZE)
        embeddings = network(to_tensor(patches).to(options.device))
        return {"identity": margin(embeddings, [identity for _, identity in batch])}

    train("recogniser", nn.ModuleList([network, margin]), network, losses, options)
    export("recogniser", network, options)


if __name__ == "__main__":
    main()
