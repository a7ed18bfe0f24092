"""Calls a plug-in metric, recogniser or attack, and checks what it returns.

`worker.py` runs this file beside the user's code, so it imports nothing of deidbench.
"""

import copy
import hashlib
import inspect
import math
import sys
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

DECLARABLE = ("name", "label", "higher_is_better", "range", "distance", "threshold", "lineage")


def _is_module(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def _networks(plugin: Any) -> Iterator[Any]:
    """The PyTorch modules that it is, holds or names."""
    near = [plugin, *getattr(plugin, "__dict__", {}).values()]
    if inspect.isfunction(plugin):
        found = inspect.getclosurevars(plugin)
        near += [*found.nonlocals.values(), *found.globals.values()]
    return filter(_is_module, near)


def _as_array(value: Any) -> Any:
    return value.detach().cpu().double().numpy() if hasattr(value, "detach") else value


class PluginHost:
    def __init__(self, target: Any, device: str, own_process: bool) -> None:
        """A module that the user passed from Python stays on its device."""
        self._plugin: Any = target() if inspect.isclass(target) else target
        if not callable(self._plugin):
            raise TypeError(f"{type(self._plugin).__name__} can't be called")
        self._device = device
        if _is_module(self._plugin):
            if own_process or inspect.isclass(target):
                self._plugin.to(device)
            self._device = next((p.device for p in self._plugin.parameters()), device)

    def describe(self) -> dict[str, Any]:
        plugin, weights = self._plugin, hashlib.sha256()
        for network in _networks(plugin):
            for tensor in filter(
                lambda each: hasattr(each, "detach"), network.state_dict().values()
            ):
                weights.update(_as_array(tensor).tobytes())
        documented = plugin if inspect.isroutine(plugin) else type(plugin)
        return {
            "declared": {key: getattr(plugin, key) for key in DECLARABLE if hasattr(plugin, key)},
            "summary": inspect.cleandoc(documented.__doc__ or "").partition("\n")[0],
            "weights": weights.hexdigest(),
        }

    def measure(self, source: Image.Image, output: Image.Image) -> float:
        value = _as_array(self._plugin(source.copy(), output.copy()))
        if isinstance(value, np.ndarray | np.generic) and value.size == 1:
            value = value.item()
        if not isinstance(value, Real):
            raise TypeError(f"it returned {type(value).__name__}, not a number")
        if not math.isfinite(value):
            raise ValueError(f"it returned {value}")
        return float(value)

    def keep_examples(self, examples: list[Any]) -> None:
        self._examples = examples

    def attack(self, probes: list[Any], gallery: list[Any]) -> NDArray[np.float32]:
        returned = _as_array(self._plugin(*copy.deepcopy((self._examples, probes, gallery))))
        if not isinstance(returned, np.ndarray | list):
            raise TypeError(f"it returned {type(returned).__name__}, not a tensor or an array")
        scores = np.asarray(returned, float)
        if scores.shape != (wanted := (len(probes), len(gallery))):
            raise ValueError(
                f"it returned the shape {scores.shape}, not probes x gallery: {wanted}"
            )
        if not np.isfinite(scores).all():
            raise ValueError("it returned NaN or infinity")
        # Single precision would lose small differences between large scores.
        return np.asarray(scores - scores.mean(axis=1, keepdims=True), np.float32)

    def embed(self, faces: NDArray[np.uint8]) -> NDArray[np.float32]:
        """From N x H x W x RGB."""
        import torch

        pixels = torch.from_numpy(faces).permute(0, 3, 1, 2).contiguous().to(self._device) / 255
        training = [
            m for network in _networks(self._plugin) for m in network.modules() if m.training
        ]
        try:
            for module in training:  # or dropout and batch statistics would reach the embeddings
                module.training = False
            with torch.no_grad():
                returned = _as_array(self._plugin(pixels))
        finally:
            for module in training:
                module.training = True
        if not isinstance(returned, np.ndarray | list):
            raise TypeError(f"it returned {type(returned).__name__}, not a tensor or an array")
        rows = np.asarray(returned, np.float32)
        if rows.ndim != 2 or len(rows) != len(faces) or rows.shape[1] < 2:
            raise ValueError(
                f"it returned the shape {rows.shape} for {len(faces)} faces, not N x D"
            )
        if not (np.isfinite(rows).all() and rows.any(axis=1).all()):
            raise ValueError("it returned NaN, infinity or an embedding of zeros")
        return rows
