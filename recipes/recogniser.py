"""Train the recogniser that measures SID, on CelebA's identities."""

import argparse

import numpy as np
import torch
from torch import Tensor, nn

from facemodels.embedded.models import EmbeddedRecogniser
from facemodels.embedded.networks import RecogniserNetwork
from facemodels.tensors import to_tensor
from recipes.augment import View, degraded_crops, draw
from recipes.backbone import CosineMargin, export, initialise
from recipes.data import TrainingData
from recipes.loop import train
from recipes.options import parse_training

BATCH = 128


def train_recogniser(kind: type[EmbeddedRecogniser], options: argparse.Namespace) -> None:
    torch.manual_seed(options.seed)
    photos = TrainingData(options.data, options.work, options.holdout).celeba()
    network = RecogniserNetwork(kind.SIZE)
    margin = CosineMargin([identity for _, identity in photos])
    initialise(kind.NAME, network, options)

    def losses(rng: np.random.Generator) -> dict[str, Tensor]:
        batch = draw(rng, photos, BATCH)
        views = [View.random(rng, photo, kind.FRAME, 0.02) for photo, _ in batch]
        patches = degraded_crops(rng, views, [photo for photo, _ in batch], kind.SIZE)
        embeddings = network(to_tensor(patches).to(options.device))
        return {"identity": margin(embeddings, [identity for _, identity in batch])}

    train(kind.NAME, nn.ModuleList([network, margin]), network, losses, options)
    export(kind.NAME, network, options)


if __name__ == "__main__":
    train_recogniser(EmbeddedRecogniser, parse_training(__doc__, steps=850, rate=0.004))
