"""Layers that can hold several independent copies of themselves: twin critics, or a crowd of random actors."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu_

from tradesim.base.errors import TradesimError
from tradesim.training.devices import in_bfloat16

_RECTIFIER_GAIN = 2**0.5
_WIDE = 256
"""From this size on, rounding a layer's factors once is quicker than letting each of its three products do so."""


def leading(copies: int | None) -> tuple[int, ...]:
    """Return the axes that a bias needs in front of its own, to meet rows shaped (copies, rows, features)."""
    return () if copies is None else (copies, 1)


class Dense(nn.Module):
    """Rows times a matrix, plus a bias. With copies, rows are (copies, rows, inputs), or 2-D if shared by all."""

    def __init__(self, inputs: int, outputs: int, copies: int | None = None, gain: float = 1.0) -> None:
        super().__init__()
        self.is_wide = min(inputs, outputs) >= _WIDE
        bound = gain * (3 / inputs) ** 0.5
        self.weight = nn.Parameter(torch.empty(*leading(copies)[:1], inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(*leading(copies), outputs))

    def forward(self, rows: Tensor, frozen: Tensor | None = None) -> Tensor:
        """Apply the layer.

        ``frozen`` indexes the only copies to run. Gradients then reach the rows, but leave this layer alone.
        """
        weight: Tensor = self.weight
        bias: Tensor = self.bias
        if frozen is not None:
            weight, bias = weight.detach().index_select(0, frozen), bias.detach().index_select(0, frozen)
        if self.is_wide and weight.is_cpu and in_bfloat16():
            return affine(rows.bfloat16(), weight.bfloat16(), bias.bfloat16()).float()
        return affine(rows, weight, bias)


def affine(rows: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    if weight.ndim == 2:
        return torch.addmm(bias, rows, weight)
    return torch.baddbmm(bias, rows.expand(len(weight), -1, -1), weight)


class Stack(nn.Module):
    """Dense layers with leaky rectifiers between them, and none after the last."""

    def __init__(self, sizes: Sequence[int], copies: int | None = None, last_gain: float = 1.0) -> None:
        super().__init__()
        *hidden, last = pairwise(sizes)
        # A plain list, because walking a ModuleList costs as much as a small layer does.
        self.layers = [*(Dense(*size, copies, _RECTIFIER_GAIN) for size in hidden), Dense(*last, copies, last_gain)]
        for index, layer in enumerate(self.layers):
            self.add_module(str(index), layer)

    def forward(self, rows: Tensor, frozen: Tensor | None = None) -> Tensor:
        for layer in self.layers[:-1]:
            rows = leaky_relu_(layer.forward(rows, frozen))
        return self.layers[-1].forward(rows, frozen)


class Convolutions(nn.Module):
    """Each (window, stride, filters) slides over the flat vector and writes its filters position by position."""

    def __init__(self, size: int, shapes: Sequence[tuple[int, int, int]], copies: int | None = None) -> None:
        super().__init__()
        self.shapes = shapes
        self.filters = nn.ModuleList(Dense(window, count, copies, _RECTIFIER_GAIN) for window, _, count in shapes)
        for window, stride, count in shapes:
            if window > size:
                raise TradesimError(f"A convolution's window of {window} is wider than the {size} numbers it gets.")
            size = ((size - window) // stride + 1) * count
        self.outputs = size

    def forward(self, rows: Tensor) -> Tensor:
        for (window, stride, _), filters in zip(self.shapes, self.filters, strict=True):
            tiles = stride == window and rows.shape[-1] % window == 0  # Then a view does, with a far cheaper gradient.
            last = rows.ndim - 1  # The ONNX exporter unfolds a negative axis wrongly.
            patches = torch.unflatten(rows, last, (-1, window)) if tiles else rows.unfold(last, window, stride)
            rows = leaky_relu_(filters(patches.flatten(-3, -2))).view(*rows.shape[:-1], -1)
        return rows
