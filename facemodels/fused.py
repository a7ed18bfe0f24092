"""Trained convolutions as one oneDNN call each, with weights that are laid out for it once.

Eager PyTorch lays the weights out again at every call, and makes a pass over the features for
each normalisation, sum and ReLU. The operators here are those that `torch.compile` emits.
"""

from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

SHAPES_KEPT = 2  # each holds a copy of the weights


def has_onednn(device: torch.device) -> bool:
    on_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return device.type == "cpu" and on_x86 and bool(torch.backends.mkldnn.is_available())  # type: ignore[no-untyped-call, unused-ignore]


def _laid_out(weight: Tensor, geometry: tuple[object, ...], shape: torch.Size) -> Any:
    """For inputs of exactly that shape. In another's layout a call can be fifty times as slow."""
    return torch.ops.mkldnn._reorder_convolution_weight(weight, *geometry, shape)


class FusedConvolution(nn.Module):
    """With an optional shortcut added to its output, and an optional ReLU. It does not learn."""

    def __init__(self, weight: Tensor, bias: Tensor, stride: int, padding: int, relu: bool) -> None:
        super().__init__()
        self._weight = weight.detach().contiguous(memory_format=torch.channels_last)
        self._bias, self.stride, self._padding, self._relu = bias.detach(), stride, padding, relu
        self._geometry = [padding] * 2, [stride] * 2, [1, 1], 1
        self._fusing = has_onednn(weight.device)
        self._laid_out_for = lru_cache(SHAPES_KEPT)(
            partial(_laid_out, self._weight, self._geometry)
        )

    @classmethod
    def of(
        cls, layer: nn.Module, norm: nn.Module | None = None, relu: bool = True
    ) -> "FusedConvolution":
        assert isinstance(layer, nn.Conv2d)
        if isinstance(norm, nn.BatchNorm2d):
            layer = fuse_conv_bn_eval(layer, norm)
        assert layer.bias is not None
        return cls(layer.weight, layer.bias, layer.stride[0], int(layer.padding[0]), relu)

    def forward(self, features: Tensor, shortcut: Tensor | None = None) -> Tensor:
        if not self._fusing:
            return self.unfused(features, shortcut)
        if features.requires_grad and torch.is_grad_enabled():
            return torch.as_tensor(_WithGradient.apply(self, features, shortcut))  # type: ignore[no-untyped-call, unused-ignore]
        convolve, last = torch.ops.mkldnn._convolution_pointwise, "relu" if self._relu else "none"
        features = features.contiguous(memory_format=torch.channels_last)
        layer = self._laid_out_for(features.shape), self._bias, *self._geometry
        if shortcut is None:
            out = convolve(features, *layer, last, [], "")
        else:
            out = convolve.binary(features, shortcut, *layer, "add", None, last, [], "")
        return torch.as_tensor(out)

    def unfused(self, features: Tensor, shortcut: Tensor | None = None) -> Tensor:
        out = torch.conv2d(features, self._weight, self._bias, self.stride, self._padding)
        out = out if shortcut is None else out + shortcut
        return out.relu() if self._relu else out

    def gradients(self, by_out: Tensor, features: Tensor, out: Tensor) -> tuple[Tensor, Tensor]:
        """By the features, and by the shortcut."""
        by_sum = torch.ops.aten.threshold_backward(by_out, out, 0) if self._relu else by_out
        if self.stride == 1:
            return self._transposed(by_sum), by_sum
        padding, stride = self._geometry[:2]
        by_features, *_ = torch.ops.aten.convolution_backward(
            by_sum,
            features,
            self._weight,
            None,
            stride,
            padding,
            [1, 1],
            False,
            [0, 0],
            1,
            [True, False, False],
        )
        return by_features, by_sum

    @cached_property
    def _transposed(self) -> "FusedConvolution":
        weight = self._weight.transpose(0, 1).flip(2, 3)
        padding = weight.shape[-1] - 1 - self._padding
        return FusedConvolution(weight, weight.new_zeros(len(weight)), 1, padding, relu=False)


class _WithGradient(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, layer: FusedConvolution, features: Tensor, shortcut: Tensor | None
    ) -> Tensor:
        out = layer.forward(features, shortcut)
        ctx.layer = layer
        ctx.save_for_backward(features, out)
        return out

    @staticmethod
    def backward(ctx: Any, *by_outputs: Tensor) -> tuple[None, Tensor, Tensor | None]:
        by_features, by_shortcut = ctx.layer.gradients(*by_outputs, *ctx.saved_tensors)
        return None, by_features, by_shortcut if ctx.needs_input_grad[2] else None


class FusedBlock(nn.Module):
    """A residual block of two convolutions."""

    def __init__(self, first: nn.Module, second: nn.Module, shortcut: nn.Module | None) -> None:
        super().__init__()
        self.first, self.second, self.shortcut = first, second, shortcut

    def forward(self, features: Tensor) -> Tensor:
        shortcut = features if self.shortcut is None else self.shortcut(features)
        out: Tensor = self.second(self.first(features), shortcut)
        return out


def fuse_blocks(network: nn.Module) -> None:
    """In place, once training is over: each sequence of a convolution, a norm and a ReLU."""
    for name, block in list(network.named_modules()):
        match list(block.children()):
            case [nn.Conv2d() as layer, nn.BatchNorm2d() as norm, nn.ReLU()]:
                network.set_submodule(name, FusedConvolution.of(layer, norm))


def fold_norms(network: nn.Module) -> None:
    """In place, once training is over: each normalisation goes into the convolution before it."""
    for block in list(network.modules()):
        for (name, layer), (next_name, norm) in pairwise(list(block.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                block.add_module(name, fuse_conv_bn_eval(layer, norm))
                block.add_module(next_name, nn.Identity())
