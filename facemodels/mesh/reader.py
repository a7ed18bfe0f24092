"""Read one face with the mesh network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from facemodels.class_names import AGE_BANDS
from facemodels.embedded.models import Embedded, load_tensors
from facemodels.fused import fuse_blocks, run
from facemodels.imaging.alignment import Placement, quick_crop
from facemodels.imaging.faces import FaceInImage
from facemodels.imaging.tensors import to_tensor
from facemodels.mesh import planes
from facemodels.mesh.layout import Layout
from facemodels.mesh.network import FRAME, KEY_POINTS, SIZE, MeshNetwork, expected_places, marginals
from facemodels.mesh.points import COUNT, Array, five_landmarks, rigid_fit
from facemodels.util.fingerprint import hash_values

SETTLED = 0.07  # of the crop's side: a crop that would move less is not cut again
MOST_PASSES = 3


@dataclass(frozen=True)
class Reading:
    points: Array
    """In the photo's pixels, with x right, y down and z away."""
    at: Placement
    regions: Tensor
    """The network's three planes of logits, for the crop at `at`."""
    male_logit: float
    age_years: float
    doubt: float
    """How widely its heatmaps are spread, as a share of the crop's side."""

    def regions_at(self, places: Tensor) -> Tensor:
        """The chances of face, glasses and opening, at two planes of the photo's x and y."""
        step = SIZE / self.at.edge
        x, y = places[0] - self.at.corner.real, places[1] - self.at.corner.imag
        within = torch.stack([step.real * x - step.imag * y, step.imag * x + step.real * y])
        return planes.sampled(self.regions.sigmoid(), within, beyond="zeros")


def in_mean_frame(keys: Array, mean: Array) -> tuple[Array, Array, Array]:
    """What the completion reads of the key points, and the turn and offset that it undid."""
    turn, offset = rigid_fit(keys, mean[list(KEY_POINTS), :2])
    moved = (keys - offset) @ np.linalg.inv(turn) - mean[list(KEY_POINTS), :2]
    return np.append(moved, 1), turn, offset


class KeyPointReader(Embedded[MeshNetwork]):
    def __init__(self, device: torch.device, twins: list[int]) -> None:
        super().__init__("mesh", MeshNetwork, device)
        fuse_blocks(self._network)
        self._twins = [KEY_POINTS.index(twins[point]) for point in KEY_POINTS]

    @torch.inference_mode()
    def key_points(self, image: Image.Image, at: Placement, mirror: bool = True) -> Reading:
        """Its points are the key points alone. `mirror` averages with the mirror image's."""
        pixels = to_tensor([quick_crop(image, at, SIZE)]).to(self._device)
        answer = self._network(torch.cat([pixels, pixels.flip(-1)]) if mirror else pixels)
        heatmaps, regions, looks = (each.cpu() for each in answer)
        if mirror:
            heatmaps = (heatmaps[:1] + heatmaps[1:, self._twins].flip(-1)) / 2
            regions, looks = (regions[:1] + regions[1:].flip(-1)) / 2, looks.mean(0, keepdim=True)
        along = marginals(heatmaps)[0]
        places = expected_places(along)
        cells = (torch.arange(along.shape[-1]) + 0.5) / along.shape[-1]
        spread = (along * (cells - places[..., None]) ** 2).sum(-1).sqrt().mean()
        found = places.double().numpy() @ [1, 1j] * at.edge + at.corner
        years = looks[0, 1:].softmax(0) @ torch.tensor(list(AGE_BANDS.values()))
        keys = np.column_stack([found.real, found.imag])
        return Reading(keys, at, regions[0], float(looks[0, 0]), float(years), float(spread))

    @torch.inference_mode()
    def shape(self, faces: Sequence[FaceInImage]) -> NDArray[np.float32]:
        pixels = to_tensor([face.aligned(FRAME, SIZE) for face in faces]).to(self._device)
        heatmaps = run(self._network.heatmaps_alone, pixels)
        places = expected_places(marginals(heatmaps)).cpu().numpy() @ [1, 1j]
        crops = [face.placement(FRAME) for face in faces]
        found = np.array([row * at.edge + at.corner for row, at in zip(places, crops, strict=True)])
        return found.astype(np.complex64).view(np.float32)


class EmbeddedMesh(KeyPointReader):
    def __init__(self, device: torch.device) -> None:
        stored, fingerprint = load_tensors("mesh-completion")
        self.layout = Layout(stored["mean"].double().numpy(), stored["twins"].tolist())
        self._completion = stored["completion"].double().numpy()
        super().__init__(device, self.layout.twins)
        self.fingerprint = hash_values(self.fingerprint, fingerprint)

    def read(self, image: Image.Image, landmarks: Array) -> Reading:
        """From five rough landmarks. The crop is cut again from the mesh, until it stays put."""
        at = Placement.fit(landmarks, FRAME)
        for _ in range(MOST_PASSES):
            reading = self._completed(self.key_points(image, at))
            earlier, at = at, Placement.fit(five_landmarks(reading.points), FRAME)
            moved = at.corner - earlier.corner + (at.edge - earlier.edge) * np.array([0, 1 + 1j])
            if np.abs(moved).max() < SETTLED * at.side_px:
                break
        return reading

    def _completed(self, reading: Reading) -> Reading:
        features, turn, offset = in_mean_frame(reading.points, self.layout.mean)
        mesh = self.layout.mean + (features @ self._completion).reshape(COUNT, 3)
        depth = mesh[:, 2] * np.linalg.norm(turn[0])
        return replace(reading, points=np.column_stack([mesh[:, :2] @ turn + offset, depth]))
