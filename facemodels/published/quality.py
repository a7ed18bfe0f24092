"""LPIPS from its authors' package, and FID and KID from torch-fidelity, on the store's weights."""

import io
import warnings

import lpips
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch_fidelity import metric_fid, metric_kid
from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3

from facemodels.imaging.tensors import to_tensor
from facemodels.published.checkpoints import read_checkpoint
from facemodels.store.hub import loading
from facemodels.store.lookup import Weights
from facemodels.util.fingerprint import hash_values

SMALLEST_SIDE = 32  # AlexNet's pooling leaves nothing of less
INCEPTION_SIZE = 299
KID_SUBSET = 1000


class Lpips:
    def __init__(self, device: torch.device, alexnet: Weights) -> None:
        with warnings.catch_warnings(action="ignore"):  # it calls torchvision in an old way
            network = lpips.LPIPS(net="alex", pnet_rand=True, verbose=False)
        with loading(alexnet.path, "the weights of AlexNet"):
            state = read_checkpoint(alexnet)
            network.net.load_state_dict(
                {
                    key: state[f"features.{key.partition('.')[2]}"]
                    for key in network.net.state_dict()
                }
            )
        self._network, self._device = network.eval().requires_grad_(False).to(device), device
        self.fingerprint = hash_values("lpips", alexnet.sha256)

    def distance(self, first: Image.Image, second: Image.Image) -> float | None:
        if min(first.size) < SMALLEST_SIDE:
            return None
        return float(self._network(*to_tensor([first, second]).to(self._device).split(1)))


class Inception:
    def __init__(self, device: torch.device, weights: Weights) -> None:
        with loading(weights.path, "the weights of Inception"):
            # Its own loader would run any code in the file, so it gets the tensors alone.
            torch.save(dict(read_checkpoint(weights)), tensors := io.BytesIO())
            tensors.seek(0)
            network = FeatureExtractorInceptionV3("inception", ["2048"], tensors)
        self._network, self._device = network.eval().requires_grad_(False).to(device), device
        self.fingerprint = hash_values("inception", weights.sha256)

    def features(self, image: Image.Image) -> NDArray[np.float32]:
        # Antialiased, as clean-fid advises; the network's own resizing is not.
        pixels = np.array(image.resize((INCEPTION_SIZE,) * 2, Image.Resampling.BICUBIC))
        [features] = self._network(torch.from_numpy(pixels).permute(2, 0, 1)[None].to(self._device))
        return np.asarray(features[0].cpu())

    def set_distance(
        self, kind: str, first: NDArray[np.float32], second: NDArray[np.float32]
    ) -> float:
        sets = [torch.tensor(each, dtype=torch.float64) for each in (first, second)]
        if kind == "fid":
            statistics = map(metric_fid.fid_features_to_statistics, sets)
            found = metric_fid.fid_statistics_to_metric(*statistics, verbose=False)
            return float(found[metric_fid.KEY_METRIC_FID])
        found = metric_kid.kid_features_to_metric(
            *sets,
            kid_subsets=100 if len(first) > KID_SUBSET else 1,
            kid_subset_size=min(len(first), KID_SUBSET),
            verbose=False,
        )
        return float(found[metric_kid.KEY_METRIC_KID_MEAN])
