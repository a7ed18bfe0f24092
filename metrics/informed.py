"""An attacker who knows the method, and learns to undo what it does to embeddings."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from metrics.fluid import Floats

FOLDS = 5
FEWEST_PEOPLE = 25
PENALTIES = np.logspace(-3, 3, 13)  # in mean squared singular values
MOST_EXAMPLES = 10_000


def held_out(people: NDArray[np.intp]) -> Iterator[NDArray[np.bool_]]:
    """Each fold's rows. A person's photos stay together."""
    folds = np.random.default_rng(0).permutation(people.max() + 1) % FOLDS
    return (folds[people] == fold for fold in range(FOLDS))


def undone(outputs: Floats, known_outputs: Floats, known_sources: Floats) -> Floats:
    """Ridge regression from outputs' embeddings to their sources'.

    The map is shrunk towards zero, or towards leaving an embedding as it is. Which, and how far,
    is decided by leaving out one known example at a time.
    """
    step = -(-len(known_outputs) // MOST_EXAMPLES)
    centre, target = known_outputs[::step].mean(axis=0), known_sources[::step].mean(axis=0)
    inputs, wanted = known_outputs[::step] - centre, known_sources[::step] - target
    left, singular, right = np.linalg.svd(inputs, full_matrices=False)
    squares, fits = np.square(singular), []
    for kept in (0, 1):
        residual = wanted - kept * inputs
        projected = left.T @ residual
        for penalty in PENALTIES * (squares.mean() + 1e-12):
            shrink = squares / (squares + penalty)
            leverage = np.square(left) @ shrink + 1 / len(inputs)
            misses = left @ (shrink[:, None] * projected)
            misses -= residual  # in place, as each of these is as large as all the examples
            misses /= 1 - leverage[:, None]
            fits.append((np.vdot(misses, misses), kept, penalty))
    _, kept, penalty = min(fits)
    weights = (singular / (squares + penalty))[:, None] * (left.T @ (wanted - kept * inputs))
    mapped = kept * (outputs - centre) + (outputs - centre) @ right.T @ weights
    # Shrunk guesses would all be nearest to the most average face.
    spread = np.sqrt(np.square(wanted).sum(axis=1).mean())
    lengths = np.linalg.norm(mapped, axis=1, keepdims=True)
    return np.asarray(target + mapped * spread / np.maximum(lengths, 1e-9))
