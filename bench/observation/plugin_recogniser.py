"""`--attacker FILE.py:OBJECT`: the user's own recogniser, in the place of a loaded model."""

import hashlib
from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError

from facemodels.errors import ModelError
from facemodels.imaging.alignment import ARCFACE
from facemodels.imaging.faces import FaceInImage
from facemodels.util.fingerprint import hash_values
from methods.external.hosted import Hosted
from methods.external.processes import ExternalError

SIZE = 112
REPEATABLE_WITHIN = 1e-2  # of an embedding's length, which leaves room for half precision


class _Declared(BaseModel):
    distance: Literal["cosine", "euclidean"] = "cosine"
    threshold: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    lineage: list[str] = []


class PluginRecogniser:
    def __init__(self, name: str, hosted: Hosted) -> None:
        self._name, self._hosted, self._width = name, hosted, 0
        try:
            self.declared = _Declared.model_validate(hosted.declared)
        except ValidationError as error:
            raise self.error("`{loc[0]}`: {msg}".format_map(error.errors()[0])) from None
        self.fingerprint = hash_values(hosted.fingerprint, self.declared.distance, SIZE)
        # Its code may read weights that the fingerprint can't see, but its answers show them.
        self.cache_key = hash_values(self.fingerprint, self._probe())

    @property
    def model(self) -> Self:
        return self

    def embed(self, faces: Sequence[FaceInImage]) -> NDArray[np.float32]:
        return self._ask(np.stack([np.asarray(face.aligned(ARCFACE, SIZE)) for face in faces]))

    def error(self, why: str) -> ModelError:
        return ModelError(f"The attacker {self._name} failed: {why}.")

    def _probe(self) -> str:
        coarse = np.random.default_rng(0).integers(256, size=(3, 14, 14, 3), dtype=np.uint8)
        pictures = coarse.repeat(SIZE // 14, axis=1).repeat(SIZE // 14, axis=2)
        together, alone = self._ask(pictures), self._ask(pictures[-1:])
        if np.linalg.norm(together[-1] - alone[0]) > REPEATABLE_WITHIN * np.linalg.norm(alone[0]):
            raise self.error("a face's embedding is random, or depends on the others in its batch")
        return hashlib.sha256(together.tobytes()).hexdigest()

    def _ask(self, faces: NDArray[np.uint8]) -> NDArray[np.float32]:
        try:
            rows: NDArray[np.float32] = self._hosted.ask("embed", faces)
        except ExternalError as error:
            raise self.error(str(error)) from None
        self._width = self._width or rows.shape[1]
        if rows.shape[1] != self._width:
            raise self.error(f"its embeddings had {self._width} values, and now {rows.shape[1]}")
        return rows
