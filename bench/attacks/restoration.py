"""From an output's face box to its source's: a colour map, a ridge filter and a small network."""

import math
from functools import partial

import numpy as np
import scipy
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim.adam import adam

from facemodels.fused import has_bfloat16
from metrics.arrays import Floats

READ, WRITTEN = (22, 18), (36, 30)  # the lowest cosine terms, down and across
WRITTEN_TERMS = WRITTEN[0] * WRITTEN[1]
PENALTIES = np.logspace(-9, 1, 21)  # in mean eigenvalues
INNER_FOLDS = 4
LEVELLED_ERROR = 0.8  # as a share of the error without levelling
WIDTH, CELL = 48, 4
EPOCHS, MOST_STEPS, BATCH, LEARNING_RATE = 4, 400, 12, 2e-3
Faces = NDArray[np.float32]
"""N x height x width x RGB, from 0 to 1."""


class Restorer:
    def __init__(self, outputs: Faces, sources: Faces) -> None:
        self._recoloured = _ColourMap(outputs, sources)
        recoloured = self._recoloured(outputs)
        self._ridge = _Ridge(recoloured, sources)
        # The network must see the filter's errors on faces that the filter has not seen.
        filtered = self._ridge.pixels(self._ridge.held_out)
        filtered += recoloured
        self._network = _trained(filtered, recoloured, sources)

    def __call__(self, outputs: Faces) -> Faces:
        recoloured = self._recoloured(outputs)
        filtered = _tensor(recoloured + self._ridge(recoloured))
        with torch.no_grad():
            restored: Tensor = filtered + self._network(
                torch.cat([filtered, _tensor(recoloured)], 1)
            )
        return np.asarray(restored.permute(0, 2, 3, 1) + 0.5)


class _ColourMap:
    """A face's mean colour is mapped apart from the rest: a change of contrast keeps the mean."""

    def __init__(self, outputs: Faces, sources: Faces) -> None:
        means = [each.mean(axis=(1, 2)) for each in (outputs, sources)]
        self._mean_map = np.linalg.lstsq(_with_ones(means[0]), means[1], rcond=1e-3)[0]
        wanted = _offsets(sources, levelled=False)[:, ::7, ::7].reshape(-1, 3)
        maps, errors = [], []
        for levelled in (False, True):
            given = _offsets(outputs, levelled)[:, ::7, ::7].reshape(-1, 3)
            maps.append(np.linalg.lstsq(given, wanted, rcond=1e-3)[0])
            errors.append(np.square(given @ maps[-1] - wanted).sum())
        # Levelling undoes a contrast that differs by photo, but spoils an exact filter.
        self._levelled = bool(errors[1] < LEVELLED_ERROR * errors[0])
        self._offset_map = maps[self._levelled]

    def __call__(self, outputs: Faces) -> Faces:
        means = _with_ones(outputs.mean(axis=(1, 2))) @ self._mean_map
        offsets = _offsets(outputs, self._levelled) @ self._offset_map
        offsets += means[:, None, None].astype(np.float32)
        return np.asarray(offsets, np.float32)


def _with_ones(colours: Floats) -> Floats:
    return np.column_stack([colours, np.ones(len(colours))])


def _offsets(faces: Faces, levelled: bool) -> Faces:
    offsets = faces - faces.mean(axis=(1, 2), keepdims=True, dtype=float).astype(np.float32)
    if levelled:
        offsets /= offsets.std(axis=(1, 2, 3), keepdims=True).clip(1 / 255)
    return np.asarray(offsets)


def _cosines(length: int, count: int) -> NDArray[np.float32]:
    return np.asarray(scipy.fft.dct(np.eye(length, dtype=np.float32), norm="ortho")[:, :count])


def _terms(faces: Faces, lowest: tuple[int, int]) -> Floats:
    """N x RGB x terms. One filter serves the three channels."""
    down = _cosines(faces.shape[1], lowest[0])
    bands = (down.T @ faces.reshape(*faces.shape[:2], -1)).reshape(len(faces), lowest[0], -1, 3)
    terms = scipy.fft.dct(bands, axis=2, norm="ortho")[:, :, : lowest[1]]
    return np.asarray(terms.reshape(len(faces), -1, 3).transpose(0, 2, 1), float)


def _with_mirror_images(terms: Floats, lowest: tuple[int, int]) -> Floats:
    signs = np.tile((-1) ** np.arange(lowest[1]), lowest[0])
    return np.concatenate([terms, terms * signs], axis=1)


class _Ridge:
    def __init__(self, faces: Faces, sources: Faces) -> None:
        self._shape = faces.shape[1:]
        given = _with_mirror_images(_terms(faces, READ), READ)
        wanted = _with_mirror_images(_terms(sources, WRITTEN) - _terms(faces, WRITTEN), WRITTEN)
        self._centres = given.mean(axis=(0, 1)), wanted.mean(axis=(0, 1))
        given, wanted = given - self._centres[0], wanted - self._centres[1]
        # Neighbours in a dataset often show one person, so the folds are runs of rows.
        folds = np.arange(len(faces)) * INNER_FOLDS // len(faces)
        solvers = [_Solver(given[folds != k], wanted[folds != k]) for k in range(INNER_FOLDS)]
        held = [(given[folds == k, :3], wanted[folds == k, :3]) for k in range(INNER_FOLDS)]
        errors = [solver.errors(*each) for solver, each in zip(solvers, held, strict=True)]
        best = PENALTIES[np.sum(errors, axis=0).argmin()]
        parts = (solver.predict(each[0], best) for solver, each in zip(solvers, held, strict=True))
        self.held_out = np.concatenate(list(parts))
        self._predict = partial(_Solver(given, wanted).predict, penalty=best)

    def __call__(self, faces: Faces) -> Faces:
        return self.pixels(self._predict(_terms(faces, READ) - self._centres[0]))

    def pixels(self, terms: Floats) -> Faces:
        grid = (terms + self._centres[1]).transpose(0, 2, 1).reshape(-1, *WRITTEN, 3)
        rows = scipy.fft.idct(grid.astype(np.float32), n=self._shape[1], axis=2, norm="ortho")
        down = _cosines(self._shape[0], WRITTEN[0])
        return np.asarray(down @ rows.reshape(*rows.shape[:2], -1)).reshape(-1, *self._shape)


class _Solver:
    def __init__(self, given: Floats, wanted: Floats) -> None:
        given, wanted = (each.reshape(-1, each.shape[-1]) for each in (given, wanted))
        self._values, self._vectors = np.linalg.eigh(given.T @ given)
        self._projected = self._vectors.T @ (given.T @ wanted)
        self._unit = max(self._values.mean(), 1e-6)

    def errors(self, given: Floats, wanted: Floats) -> Floats:
        """The squared error at each of `PENALTIES`, less a constant, without predicting."""
        rows = given.reshape(-1, given.shape[-1]) @ self._vectors
        squares = (rows.T @ rows) * (self._projected @ self._projected.T)
        products = ((rows.T @ wanted.reshape(-1, WRITTEN_TERMS)) * self._projected).sum(axis=1)
        gains = 1 / (self._values + PENALTIES[:, None] * self._unit)
        return np.asarray(((gains @ squares - 2 * products) * gains).sum(axis=1))

    def predict(self, given: Floats, penalty: float) -> Floats:
        rows = given.reshape(-1, given.shape[-1]) @ self._vectors
        shrunk = rows / (self._values + penalty * self._unit)
        return np.asarray(shrunk @ self._projected).reshape(*given.shape[:2], WRITTEN_TERMS)


def _tensor(faces: Faces) -> Tensor:
    return torch.from_numpy(faces - 0.5).permute(0, 3, 1, 2)


def _trained(filtered: Faces, recoloured: Faces, sources: Faces) -> nn.Module:
    """It starts as no change, and learns what the filter can't: noise, blocks' edges, tone."""
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(0)
        last = nn.Conv2d(WIDTH, 3 * CELL**2, 3, padding=1)
        network = nn.Sequential(
            nn.PixelUnshuffle(CELL),
            nn.Conv2d(6 * CELL**2, WIDTH, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(WIDTH, WIDTH, 3, padding=2, dilation=2),
            nn.GELU(),
            last,
            nn.PixelShuffle(CELL),
        )
        for parameter in last.parameters():
            nn.init.zeros_(parameter)
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload, unused-ignore]
        optimiser, rough = _Adam(list(network.parameters())), has_bfloat16(torch.device("cpu"))
        steps = min(MOST_STEPS, -(-EPOCHS * len(sources) // BATCH))
        for step in range(steps):
            rows = torch.randint(len(sources), (BATCH,)).numpy()
            start, given, wanted = (_tensor(each[rows]) for each in (filtered, recoloured, sources))
            with torch.autocast("cpu", enabled=rough):
                change = network(torch.cat([start, given], 1))
            rate = LEARNING_RATE * (1 + math.cos(math.pi * step / steps)) / 2
            optimiser.step(nn.functional.mse_loss(start + change, wanted), rate)
    return network


class _Adam:
    """PyTorch's class imports its compiler, which takes longer than a small run's training."""

    def __init__(self, weights: list[Tensor]) -> None:
        self._weights, self._steps = weights, [torch.zeros(()) for _ in weights]
        self._means, self._squares = ([torch.zeros_like(w) for w in weights] for _ in range(2))

    def step(self, loss: Tensor, rate: float) -> None:
        gradients = list(torch.autograd.grad(loss, self._weights))
        with torch.no_grad():
            adam(
                self._weights, gradients, self._means, self._squares, [], self._steps, lr=rate,
                beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0, amsgrad=False, maximize=False,
            )  # fmt: skip
