"""From an output's face box to its source's: a colour map, a ridge filter and a small network."""

import math
import threading
from functools import partial

import numpy as np
import scipy
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim.adam import adam

from facemodels.fused import has_bfloat16
from metrics.arrays import Floats, blocks

READ, WRITTEN = (22, 18), (36, 30)  # the lowest cosine terms, down and across
WRITTEN_TERMS = WRITTEN[0] * WRITTEN[1]
PENALTIES = np.logspace(-9, 1, 21)  # in mean eigenvalues
INNER_FOLDS = 4
LEVELLED_ERROR = 0.8  # as a share of the error without levelling
WIDTH, CELL = 48, 4
EPOCHS, MOST_STEPS, BATCH, LEARNING_RATE = 4, 400, 12, 2e-3
Faces = NDArray[np.float32]
"""N x height x width x RGB, from 0 to 1."""
Colours = NDArray[np.float32]
_SEEDING = threading.Lock()  # PyTorch's layers draw from one generator for all threads


class Restorer:
    """It overwrites the outputs that it is given, since a copy of them takes 150 MB."""

    def __init__(self, outputs: Faces, sources: Faces) -> None:
        self._recoloured = _ColourMap(outputs, sources)
        recoloured = self._recoloured(outputs)
        self._ridge = _Ridge(recoloured, sources)
        # The network must see the filter's errors on faces that the filter has not seen.
        filtered = recoloured.copy()
        for rows in blocks(len(filtered), filtered[0].size):
            filtered[rows] += self._ridge.pixels(self._ridge.held_out[rows])
        self._network = _trained(filtered, recoloured, sources)

    def __call__(self, outputs: Faces) -> Faces:
        recoloured = self._recoloured(outputs)
        filtered = recoloured + self._ridge(recoloured)
        with torch.no_grad():
            change = self._network(_given(filtered, recoloured))
        return np.asarray(filtered + _from_cells(change))


class _ColourMap:
    """A face's mean colour is mapped apart from the rest: a change of contrast keeps the mean."""

    def __init__(self, outputs: Faces, sources: Faces) -> None:
        means = [_means(each) for each in (outputs, sources)]
        self._mean_map = np.linalg.lstsq(_with_ones(means[0]), means[1], rcond=1e-3)[0]
        plain, own = (
            (each[:, ::7, ::7] - mean[:, None, None]).reshape(len(each), -1, 3)
            for each, mean in zip((outputs, sources), means, strict=True)
        )
        maps, errors = [], []
        for offsets in (plain, plain / _contrasts(outputs, means[0])[:, None, None]):
            given, wanted = offsets.reshape(-1, 3), own.reshape(-1, 3)
            maps.append(np.linalg.lstsq(given, wanted, rcond=1e-3)[0])
            errors.append(np.square(given @ maps[-1] - wanted).sum())
        # Levelling undoes a contrast that differs by photo, but spoils an exact filter.
        self._levelled = bool(errors[1] < LEVELLED_ERROR * errors[0])
        self._offset_map = maps[self._levelled]

    def __call__(self, outputs: Faces) -> Faces:
        """In place."""
        means = _means(outputs)
        contrasts = _contrasts(outputs, means) if self._levelled else np.ones(len(outputs))
        mapped = _with_ones(means) @ self._mean_map
        for face, mean, contrast, new_mean in zip(outputs, means, contrasts, mapped, strict=True):
            offsets = _plus(face, -mean).reshape(-1, 3) @ (self._offset_map / float(contrast))
            face[:] = _plus(offsets.reshape(face.shape), new_mean)
        return outputs


def _with_ones(colours: Colours) -> Floats:
    return np.column_stack([colours, np.ones(len(colours))])


def _means(faces: Faces) -> Colours:
    """An axis at a time: NumPy is slow wherever its inner loop covers only three colours."""
    return np.asarray(faces.mean(axis=1, dtype=float).mean(axis=1), np.float32)


def _plus(face: Faces, colour: Colours) -> Faces:
    """A row at a time, for the same reason."""
    return np.asarray(face + np.tile(colour.astype(np.float32), (face.shape[1], 1)))


def _contrasts(faces: Faces, means: Colours) -> NDArray[np.float32]:
    spreads = [_plus(face, -mean).std() for face, mean in zip(faces, means, strict=True)]
    return np.array(spreads).clip(1 / 255)


def _cosines(length: int, count: int) -> NDArray[np.float32]:
    return np.asarray(scipy.fft.dct(np.eye(length, dtype=np.float32), norm="ortho")[:, :count])


def _across(width: int, count: int) -> NDArray[np.float32]:
    """The cosines, for a row whose pixels' colours lie side by side."""
    return np.kron(_cosines(width, count), np.eye(3, dtype=np.float32))


def _terms(faces: Faces, lowest: tuple[int, int]) -> Floats:
    """N x RGB x terms. One filter serves the three channels."""
    bands = _cosines(faces.shape[1], lowest[0]).T @ faces.reshape(*faces.shape[:2], -1)
    terms = (bands @ _across(faces.shape[2], lowest[1])).reshape(len(faces), -1, 3)
    return np.ascontiguousarray(terms.transpose(0, 2, 1), float)


def _signs(lowest: tuple[int, int]) -> Floats:
    """What mirroring a face does to its terms."""
    return np.tile((-1.0) ** np.arange(lowest[1]), lowest[0])


def _products(first: Floats, second: Floats, mirrored: Floats) -> Floats:
    """Summed over the faces, their channels and their mirror images."""
    first, second = (each.reshape(-1, each.shape[-1]) for each in (first, second))
    return np.asarray((first.T @ second) * (1 + mirrored))


class _Ridge:
    def __init__(self, faces: Faces, sources: Faces) -> None:
        self._shape, read, written = faces.shape[1:], _signs(READ), _signs(WRITTEN)
        given, wanted = _terms(faces, READ), _terms(sources, WRITTEN)
        wanted -= _terms(faces, WRITTEN)
        # With the mirror images, the terms that change their sign have no mean.
        self._centres = (
            given.mean(axis=(0, 1)) * (read > 0),
            wanted.mean(axis=(0, 1)) * (written > 0),
        )
        given -= self._centres[0]
        wanted -= self._centres[1]
        # Neighbours in a dataset often show one person, so the folds are runs of rows.
        starts = [-(-fold * len(faces) // INNER_FOLDS) for fold in range(1, INNER_FOLDS)]
        held = list(zip(np.split(given, starts), np.split(wanted, starts), strict=True))
        squares = np.array([_products(x, x, np.outer(read, read)) for x, _ in held])
        products = np.array([_products(x, y, np.outer(read, written)) for x, y in held])
        others = ~np.eye(INNER_FOLDS, dtype=bool)
        solvers = [
            _Solver(squares[rows].sum(axis=0), products[rows].sum(axis=0)) for rows in others
        ]
        errors = [solver.errors(*each) for solver, each in zip(solvers, held, strict=True)]
        best = PENALTIES[np.sum(errors, axis=0).argmin()]
        parts = (solver.predict(each[0], best) for solver, each in zip(solvers, held, strict=True))
        self.held_out = np.concatenate(list(parts), dtype=np.float32)
        self._predict = partial(
            _Solver(squares.sum(axis=0), products.sum(axis=0)).predict, penalty=best
        )

    def __call__(self, faces: Faces) -> Faces:
        return self.pixels(self._predict(_terms(faces, READ) - self._centres[0]))

    def pixels(self, terms: NDArray[np.floating]) -> Faces:
        grid = (terms + self._centres[1]).astype(np.float32).reshape(len(terms), 3, *WRITTEN)
        across = _across(self._shape[1], WRITTEN[1])
        rows = grid.transpose(0, 2, 3, 1).reshape(len(terms), WRITTEN[0], -1) @ across.T
        return np.asarray(_cosines(self._shape[0], WRITTEN[0]) @ rows).reshape(-1, *self._shape)


class _Solver:
    def __init__(self, squares: Floats, products: Floats) -> None:
        """Those of the given terms with themselves, and with the wanted ones."""
        # With the mirror images, terms of unlike symmetry are uncorrelated: two small problems.
        self._values, self._vectors = np.empty(len(squares)), np.zeros_like(squares)
        for terms in (_signs(READ) > 0, _signs(READ) < 0):
            block = np.ix_(terms, terms)
            self._values[terms], self._vectors[block] = np.linalg.eigh(squares[block])
        self._projected = self._vectors.T @ products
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


def _in_cells(faces: Faces) -> Tensor:
    """The network reads each cell of pixels as one place."""
    count, height, width, _ = faces.shape
    cells = faces.reshape(count, height // CELL, CELL, width // CELL, -1).swapaxes(2, 3)
    return torch.from_numpy(cells.reshape(*cells.shape[:3], -1)).permute(0, 3, 1, 2)


def _from_cells(cells: Tensor) -> Faces:
    count, _, down, across = cells.shape
    lines = cells.permute(0, 2, 3, 1).numpy().reshape(count, down, across, CELL, -1)
    return np.asarray(lines.swapaxes(2, 3).reshape(count, down * CELL, across * CELL, 3))


def _given(filtered: Faces, recoloured: Faces) -> Tensor:
    return torch.cat([_in_cells(filtered), _in_cells(recoloured)], 1).sub_(0.5)


def _trained(filtered: Faces, recoloured: Faces, sources: Faces) -> nn.Module:
    """It starts as no change, and learns what the filter can't: noise, blocks' edges, tone."""
    steps = min(MOST_STEPS, -(-EPOCHS * len(sources) // BATCH))
    with _SEEDING, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        last = nn.Conv2d(WIDTH, 3 * CELL**2, 3, padding=1)
        network = nn.Sequential(
            nn.Conv2d(6 * CELL**2, WIDTH, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(WIDTH, WIDTH, 3, padding=2, dilation=2),
            nn.GELU(),
            last,
        )
        batches = torch.randint(len(sources), (steps, BATCH)).numpy()
    for parameter in last.parameters():
        nn.init.zeros_(parameter)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload, unused-ignore]
    optimiser, rough = _Adam(list(network.parameters())), has_bfloat16(torch.device("cpu"))
    with torch.enable_grad():
        for step, rows in enumerate(batches):
            start = filtered[rows]
            with torch.autocast("cpu", enabled=rough):
                change = network(_given(start, recoloured[rows]))
            loss = (change - _in_cells(sources[rows] - start)).square().mean()
            optimiser.step(loss, LEARNING_RATE * (1 + math.cos(math.pi * step / steps)) / 2)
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
