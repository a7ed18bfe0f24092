"""Random people, as codes of the stand-ins' model. Each method takes and gives a row a person."""

import numpy as np
import torch
from torch import Tensor

from facemodels.embedded.models import load_tensors
from facemodels.mesh.stand_ins import EmbeddedStandIns

DRAW_LENGTH = 9.5  # in the space of white noise, where a real face's is about 14
TELLING_DIRECTIONS, OTHER_DIRECTIONS_SHARE = 20, 0.6
MOST_CODE, MOST_PROPORTION = 3.1, 1.9  # in deviations; beyond them lie caricatures


class People:
    def __init__(self, model: EmbeddedStandIns) -> None:
        self._model = model
        stored, self.fingerprint = load_tensors("stand-in-responses")
        # How an output responds to each code. Its bearing is its pitch, smile, gender and age.
        identity, bearing = stored["identity"].double(), stored["bearing"].double()
        root = torch.from_numpy(model.root(0.5))
        undo = torch.linalg.pinv(bearing @ root)
        self._bearing, self._undo_bearing = bearing.float(), (root @ undo).float()
        keeping_bearing = torch.eye(len(root)) - undo @ bearing @ root
        self._keeping_bearing, responses = (
            keeping_bearing.float(),
            identity @ root @ keeping_bearing,
        )
        self.usual_head, self.usual_face = stored["usual_head"], stored["usual_face"]
        """The mean identity of outputs, in each view."""
        self.responses = responses.float()
        """How white noise changes whom a face looks like, once its bearing is kept."""
        self.directions = torch.linalg.svd(responses, False).Vh.float()
        """Rows of white noise, the most telling first."""

    def drawn(self, rng: np.random.Generator, count: int) -> Tensor:
        """As white noise. All are equally far from the average, so none is a nobody."""
        directions = self.directions[:TELLING_DIRECTIONS]
        white = torch.from_numpy(rng.standard_normal((count, directions.shape[1]))).float()
        telling = white @ directions.T @ directions
        scale = DRAW_LENGTH / telling.norm(dim=1, keepdim=True)
        return torch.add(scale * telling, OTHER_DIRECTIONS_SHARE * (white - telling))

    def keeping_bearing(self, white: Tensor) -> Tensor:
        return torch.matmul(white, self._keeping_bearing)

    def natural(self, codes: Tensor, drift: Tensor, emphasis: float = 1) -> Tensor:
        """With the source's bearing, and no caricature."""
        codes = emphasis * MOST_CODE * (codes / MOST_CODE).tanh()
        codes = codes - (codes @ self._bearing.T + drift) @ self._undo_bearing.T
        return self._model.in_proportion(codes, emphasis * MOST_PROPORTION)
