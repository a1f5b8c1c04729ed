"""Networks as plain named arrays, which is all that is ever stored of them."""

from collections.abc import Mapping
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tradesim.base.arrays import Arrays


def weights_of(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def load_weights(module: nn.Module, arrays: Mapping[str, NDArray[Any]]) -> None:
    module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})


def ungrouped(groups: Mapping[str, Arrays]) -> Arrays:
    """Return ``{"a": {"b": x}}`` as ``{"a.b": x}``."""
    return {f"{group}.{name}": array for group, arrays in groups.items() for name, array in arrays.items()}


def grouped(arrays: Mapping[str, NDArray[Any]]) -> dict[str, Arrays]:
    groups: dict[str, Arrays] = {}
    for key, array in arrays.items():
        group, _, name = key.partition(".")
        groups.setdefault(group, {})[name] = array
    return groups
