"""Fine-tune a recogniser's last stage, so that an output's embedding lands on its source's."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bench.attacks import face_crops
from bench.attacks.attack import MOST_EXAMPLES, table
from bench.attacks.embeddings import Example
from bench.observation.observer import Observer
from facemodels.imaging.images import load_image
from facemodels.protocols import Tunable
from metrics.arrays import Floats

EPOCHS, BATCH, LEARNING_RATE, SCALE = 6, 32, 2e-4, 12.0


class FineTuner:
    def __init__(self, model: Tunable, name: str) -> None:
        self._model, self._name = model, name
        self._features = lru_cache(2 * MOST_EXAMPLES)(self._both_ways)

    def __call__(self, training: Sequence[Example], attacked: Sequence[Example]) -> Floats:
        features = torch.cat([self._features(each) for each in training])
        targets = features.new_tensor(table(training, f"source.plain.{self._name}"))
        targets = functional.normalize(targets - targets.mean(0))
        head, random = self._model.trainable_head(), np.random.default_rng(0)
        optimiser = torch.optim.Adam(head.parameters(), LEARNING_RATE)
        with torch.enable_grad():
            for _ in range(EPOCHS):
                order = torch.from_numpy(random.permutation(len(features))).to(features.device)
                for rows in order.split(BATCH):
                    cosines = functional.normalize(head(features[rows])) @ targets.T
                    loss = functional.cross_entropy(SCALE * cosines, rows // 2)
                    optimiser.zero_grad()
                    loss.backward()
                    optimiser.step()
        with torch.no_grad():
            rows = torch.stack(
                [functional.normalize(head(self._features(e))).sum(0) for e in attacked]
            )
        return rows.double().cpu().numpy()

    def _both_ways(self, example: Example) -> Tensor:
        crop = face_crops.face_only(load_image(example.output), example.output_face)
        return self._model.features([crop, face_crops.mirrored(crop)])


def fine_tuner(observer: Observer, name: str) -> FineTuner | None:
    model = observer.judges[name].model
    return FineTuner(model, name) if isinstance(model, Tunable) else None
