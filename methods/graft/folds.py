"""Keep a change of shape from folding the mesh, which would tear a lip or a nostril."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from facemodels.mesh.layout import Layout
from facemodels.mesh.points import EYES, MOUTH, SURFACE, Array

LEAST_AREA_SHARE, MOST_ROUNDS = 0.3, 12
LEAST_FACING = 0.5  # a cosine: from the front, the sides of a face have hardly any area to lose


def _areas(points: Array, triangles: NDArray[np.intp]) -> Array:
    """Signed, as seen from the front."""
    first, second, third = (points[:, :2] @ [1, 1j])[triangles].T
    return np.asarray(((second - first).conj() * (third - first)).imag / 2)


@lru_cache(maxsize=1)
def _skin(layout: Layout) -> tuple[NDArray[np.intp], Array]:
    """The triangles that face forward and span no eye or mouth; and each point's neighbours."""
    triangles = layout.triangles[(layout.triangles < SURFACE).all(1)]
    for opening in (*EYES, MOUTH):
        triangles = triangles[~np.isin(triangles, opening).all(1)]
    near = np.eye(SURFACE)
    near[triangles[:, :, None], triangles[:, None]] = 1
    first, second, third = layout.mean[triangles.T]
    normals = np.cross(second - first, third - first)
    facing = np.abs(normals[:, 2]) > LEAST_FACING * np.linalg.norm(normals, axis=1)
    return triangles[facing], near / near.sum(1, keepdims=True)


def without_folds(change: Array, shape: Array, layout: Layout) -> Array:
    """Where `change` would crush a triangle of `shape`, its points move with their neighbours."""
    triangles, near = _skin(layout)
    usual = _areas(layout.mean, triangles)
    # An expression may have crushed one already.
    triangles = triangles[_areas(shape, triangles) / usual > LEAST_AREA_SHARE]
    before, change = _areas(shape, triangles), change.copy()
    for _ in range(MOST_ROUNDS):
        crushed = np.unique(
            triangles[_areas(shape + change, triangles) / before < LEAST_AREA_SHARE]
        )
        if not len(crushed):
            break
        change[crushed] = near[crushed] @ change
    return change
