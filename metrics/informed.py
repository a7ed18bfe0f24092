"""An attacker who knows the method, and learns to undo what it does to embeddings."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from metrics.arrays import Floats

FOLDS = 5
FEWEST_PEOPLE = 25
PENALTIES = np.logspace(-3, 3, 13)  # in mean squared singular values
MOST_EXAMPLES = 10_000
EXAMPLES_AT_ONCE = 500


def held_out(people: NDArray[np.intp]) -> Iterator[NDArray[np.bool_]]:
    """Each fold's rows. A person's photos stay together."""
    folds = np.random.default_rng(0).permutation(people.max() + 1) % FOLDS
    return (folds[people] == fold for fold in range(FOLDS))


def undone(outputs: Floats, sources: Floats, held: NDArray[np.bool_]) -> Floats:
    """The `held` outputs, after a ridge regression from the other outputs to their sources.

    The map is shrunk towards zero, or towards leaving an embedding as it is. Which, and how far,
    is chosen by leave-one-out cross-validation on the training examples.
    """
    known = np.flatnonzero(~held)
    known = known[:: -(-len(known) // MOST_EXAMPLES)]
    centre, target = outputs[known].mean(axis=0), sources[known].mean(axis=0)
    left, singular, right = np.linalg.svd(outputs[known] - centre, full_matrices=False)
    wanted, squares = sources[known] - target, np.square(singular)
    # What the map has to add, in the basis `left`, if none or all of its input is kept.
    projected = [left.T @ wanted - kept * singular[:, None] * right for kept in (0, 1)]
    penalties = PENALTIES * (squares.mean() + 1e-12)
    errors = np.zeros((2, len(penalties)))
    for start in range(0, len(known), EXAMPLES_AT_ONCE):
        rows = slice(start, start + EXAMPLES_AT_ONCE)
        for kept in (0, 1):
            residual = wanted[rows] - kept * (outputs[known[rows]] - centre)
            for index, penalty in enumerate(penalties):
                shrunk = left[rows] * (squares / (squares + penalty))
                leverage = (shrunk * left[rows]).sum(axis=1, keepdims=True) + 1 / len(known)
                misses = (shrunk @ projected[kept] - residual) / (1 - leverage)
                errors[kept, index] += np.vdot(misses, misses)
    kept, index = divmod(int(errors.argmin()), len(penalties))
    weights = (singular / (squares + penalties[index]))[:, None] * projected[kept]
    asked = outputs[held] - centre
    mapped = kept * asked + asked @ right.T @ weights
    # Without rescaling, shrunk predictions would all be nearest to the most average face.
    spread = np.sqrt(np.vdot(wanted, wanted) / len(known))
    lengths = np.linalg.norm(mapped, axis=1, keepdims=True)
    return np.asarray(target + mapped * spread / np.maximum(lengths, 1e-9))
