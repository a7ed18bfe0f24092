"""Trained layers as one oneDNN call each, with weights that are laid out for it once.

Eager PyTorch lays the weights out again at every call, and makes a pass over the features for
each normalisation, sum and ReLU. The operators here are those that `torch.compile` emits.
"""

from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from facemodels.precision import may_be_rough

SHAPES_KEPT = 3  # each holds a copy of the weights
ROUGH_BATCH = 8
USUAL_ROWS = 400  # what a linear layer's weights are laid out for; any other count works too


def has_onednn(device: torch.device) -> bool:
    on_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return device.type == "cpu" and on_x86 and bool(torch.backends.mkldnn.is_available())  # type: ignore[no-untyped-call, unused-ignore]


def has_bfloat16(device: torch.device) -> bool:
    """Whether this is a CPU on which bfloat16 is twice as fast. On others it is far slower."""
    wide = has_onednn(device) and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return wide and torch.cpu._is_avx512_bf16_supported()


def run(layers: Callable[[Tensor], Tensor], pixels: Tensor) -> Tensor:
    """Fused layers, in bfloat16 where that is allowed and quicker. They give float32 either way."""
    if not (may_be_rough() and has_bfloat16(pixels.device)):
        return layers(pixels)
    # Another batch size may choose a kernel that sums otherwise, and bfloat16 would magnify that.
    filled = pixels.to(torch.bfloat16, memory_format=torch.channels_last)
    if lacking := -len(pixels) % ROUGH_BATCH:
        filled = torch.cat([filled, *[filled[:1]] * lacking])
    return torch.cat([layers(part) for part in filled.split(ROUGH_BATCH)])[: len(pixels)].float()


def max_pooled(features: Tensor, window: int, before: int = 0, after: int = 0) -> Tensor:
    """With a stride of 2. Windows may reach that many places past the edges.

    With channels last it is several times as fast as PyTorch's own, which also finds the indices.
    """
    for axis in (2, 3):
        lines, length = features.movedim(axis, 0), features.shape[axis]
        count = (before + length + after - window) // 2 + 1
        offsets = [each for each in range(-before, window - before) if each]
        pooled = lines[: 2 * count : 2]
        if 2 * count <= length:  # the first comparison can make the copy
            pooled = torch.maximum(pooled, lines[1 : 2 * count : 2])
            offsets.remove(1)
        else:
            pooled = pooled.clone()
        for offset in offsets:
            further = lines[offset % 2 if offset < 0 else offset :: 2]
            within = pooled[int(offset < 0) :][: len(further)]
            torch.maximum(within, further[: len(within)], out=within)
        features = pooled.movedim(0, axis)
    return features


class MaxPool(nn.Module):
    """Of 3 × 3 places, with a stride of 2."""

    def __init__(self, padding: int) -> None:
        super().__init__()
        self._padding = padding

    def forward(self, features: Tensor) -> Tensor:
        if features.requires_grad or features.is_cuda:
            return torch.max_pool2d(features, 3, 2, self._padding)
        return max_pooled(features, 3, self._padding, self._padding)


def _laid_out(
    weight: Tensor, bias: Tensor, geometry: tuple[object, ...], shape: torch.Size, kind: torch.dtype
) -> tuple[Any, Tensor]:
    """For inputs of exactly that shape. In another's layout a call can be fifty times as slow."""
    laid_out = torch.ops.mkldnn._reorder_convolution_weight(weight.to(kind), *geometry, shape)
    return laid_out, bias.to(kind)


class FusedConvolution(nn.Module):
    """With an optional shortcut added to its output, and an optional ReLU. It does not learn."""

    def __init__(self, weight: Tensor, bias: Tensor, stride: int, padding: int, relu: bool) -> None:
        super().__init__()
        self._weight = weight.detach().contiguous(memory_format=torch.channels_last)
        self._bias, self.stride, self._padding, self._relu = bias.detach(), stride, padding, relu
        self._geometry = [padding] * 2, [stride] * 2, [1, 1], 1
        self._fusing = has_onednn(weight.device)
        self._laid_out_for = lru_cache(SHAPES_KEPT)(
            partial(_laid_out, self._weight, self._bias, self._geometry)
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
        layer = *self._laid_out_for(features.shape, features.dtype), *self._geometry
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


class FusedLinear:
    """With an optional GELU, for inference. On AMD processors oneDNN is twice as fast as MKL."""

    def __init__(self, weight: Tensor, bias: Tensor, kind: torch.dtype, gelu: bool = False) -> None:
        self._weight, self._bias, self._gelu = weight.to(kind), bias.to(kind), gelu
        self._fusing = has_onednn(weight.device)
        if self._fusing:
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, USUAL_ROWS)

    def __call__(self, values: Tensor) -> Tensor:
        layer = values.to(self._bias.dtype), self._weight, self._bias
        if self._fusing:
            last, kind = ("gelu", "none") if self._gelu else ("none", "")
            return torch.as_tensor(torch.ops.mkldnn._linear_pointwise(*layer, last, [], kind))
        out = functional.linear(*layer)
        return functional.gelu(out) if self._gelu else out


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
