"""DeepFace's attribute classifiers and recognisers (Serengil and Ozpinar), in PyTorch."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import cv2
import numpy as np
import torch
from deepface.config.threshold import thresholds
from deepface.models.demography.pytorch import Age, Gender, Race
from deepface.models.demography.pytorch.Emotion import EmotionModel
from deepface.models.facial_recognition.pytorch.ArcFace import ArcFaceModel
from deepface.models.facial_recognition.pytorch.Facenet import InceptionResNetV1
from deepface.models.facial_recognition.pytorch.VGGFace import VggFaceBaseModel
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from facemodels.fused import FusedConvolution, max_pooled
from facemodels.imaging.faces import FaceInImage
from facemodels.protocols import OperatingPoint
from facemodels.published import deepface_crops
from facemodels.published.checkpoints import Network, load_network
from facemodels.published.dlib_network import DlibNetwork
from facemodels.published.strengths import DEEPFACE_DLIB
from facemodels.store.hub import loading
from facemodels.store.lookup import Weights
from facemodels.util.fingerprint import hash_values

Rows = NDArray[np.float32]
ANALYSIS_SIZE, EMOTION_SIZE = 224, 48


class _Vgg:
    """`VggFaceBaseModel.embed`, with fused convolutions."""

    def __init__(self, trunk: nn.Module) -> None:
        layers = dict(trunk.named_children())
        self._stages = [
            nn.Sequential(
                *(FusedConvolution.of(v) for k, v in layers.items() if k.startswith(f"conv{stage}"))
            )
            for stage in range(1, 6)
        ]
        self._dense = [
            (trunk.get_parameter(f"{k}.weight").flatten(1), trunk.get_parameter(f"{k}.bias"))
            for k in ("fc6", "fc7")
        ]

    def __call__(self, pixels: Tensor) -> Tensor:
        # One face's features fit in the processor's cache, while the dense layers' weights don't.
        rows = torch.cat([self._convolved(each).flatten(1) for each in pixels.split(1)])
        for layer in self._dense:
            rows = functional.linear(rows, *layer).relu_()
        return rows

    def _convolved(self, features: Tensor) -> Tensor:
        for stage in self._stages:
            features = max_pooled(stage(features), 2)
        return features


def _load_vgg(build: Callable[[], Network], weights: Weights, device: torch.device) -> Network:
    network = load_network(build, weights, device)
    [trunk] = (each for each in network.modules() if isinstance(each, VggFaceBaseModel))
    trunk.embed = _Vgg(trunk)
    return network


class _DeepFace:
    def __init__(self, device: torch.device, *weights: Weights) -> None:
        self._device = device
        hashes = [each.sha256 for each in weights]
        self.fingerprint = hash_values(hashes, deepface_crops.fingerprint())

    def _run(self, network: Callable[[Tensor], Tensor], batch: Rows) -> Rows:
        return network(torch.from_numpy(batch).permute(0, 3, 1, 2).to(self._device)).cpu().numpy()


class Demographics(_DeepFace):
    def __init__(self, device: torch.device, gender: Weights, race: Weights, age: Weights) -> None:
        super().__init__(device, gender, race, age)
        self._networks = [
            _load_vgg(module.base_model, weights, device)
            for module, weights in ((Gender, gender), (Race, race), (Age, age))
        ]

    def demographics(self, faces: Sequence[FaceInImage]) -> Rows:
        batch = deepface_crops.inputs(faces, ANALYSIS_SIZE)
        gender, race, age = (self._run(network, batch) for network in self._networks)
        years = np.trunc(age @ np.arange(age.shape[1]))
        return np.column_stack([gender, race, years]).astype(np.float32)


class Emotion(_DeepFace):
    def __init__(self, device: torch.device, weights: Weights) -> None:
        super().__init__(device, weights)
        self._network = load_network(EmotionModel, weights, device)

    def emotion(self, faces: Sequence[FaceInImage]) -> Rows:
        grey = [
            cv2.resize(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), (EMOTION_SIZE, EMOTION_SIZE))
            for bgr in deepface_crops.inputs(faces, ANALYSIS_SIZE)
        ]
        return self._run(self._network, np.array(grey, np.float32)[..., None])


class _Recogniser(_DeepFace):
    NAME: ClassVar[str]
    SIZE: ClassVar[int]

    def __init__(self, device: torch.device, weights: Weights) -> None:
        super().__init__(device, weights)
        self._network = self._load(weights)

    def _load(self, weights: Weights) -> Callable[[Tensor], Tensor]:
        raise NotImplementedError

    def embed(self, faces: Sequence[FaceInImage]) -> Rows:
        return self._run(self._network, deepface_crops.inputs(faces, self.SIZE))

    def operating_point(self) -> OperatingPoint:
        return OperatingPoint(thresholds[self.NAME]["cosine"])


class Facenet512(_Recogniser):
    NAME, SIZE = "Facenet512", 160

    def _load(self, weights: Weights) -> Callable[[Tensor], Tensor]:
        network: nn.Module = load_network(lambda: InceptionResNetV1(512), weights, self._device)
        return network


class ArcFace(_Recogniser):
    """A ResNet-34, and not insightface's network."""

    NAME, SIZE = "ArcFace", 112

    def _load(self, weights: Weights) -> Callable[[Tensor], Tensor]:
        network: nn.Module = load_network(ArcFaceModel, weights, self._device)
        return network


class VggFace(_Recogniser):
    NAME, SIZE = "VGG-Face", 224

    def _load(self, weights: Weights) -> Callable[[Tensor], Tensor]:
        embed: Callable[[Tensor], Tensor]
        embed = _load_vgg(VggFaceBaseModel, weights, self._device).embed
        return embed


class Dlib(_DeepFace):
    """dlib's network without dlib's own alignment, which makes it weaker."""

    SIZE = 150

    def __init__(self, device: torch.device, weights: Weights) -> None:
        super().__init__(device, weights)
        self._official = weights.trust == "verified"
        with loading(weights.path, "dlib's recogniser"):
            self._network = DlibNetwork(weights.path)

    def embed(self, faces: Sequence[FaceInImage]) -> Rows:
        rgb = (deepface_crops.inputs(faces, self.SIZE)[..., ::-1] * 255).astype(np.uint8)
        return self._network.embed(np.ascontiguousarray(rgb))

    def operating_point(self) -> OperatingPoint:
        threshold = thresholds["Dlib"]["cosine"]
        measured = self._official and threshold == DEEPFACE_DLIB.threshold
        return DEEPFACE_DLIB if measured else OperatingPoint(threshold)
