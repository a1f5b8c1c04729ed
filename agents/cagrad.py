"""Conflict-averse reweighting (Liu et al., arXiv 2110.14048), of a critic's output errors as in the articles."""

import torch
from torch import Tensor

_EPSILON = 1e-4
_STEP, _MOMENTUM = 0.8, 0.5


def _over_range(values: Tensor) -> Tensor:
    spread = values.amax(0) - values.amin(0)
    return values / (spread + (spread == 0))


def cagrad(errors: Tensor, radius: float, iterations: int) -> Tensor:
    """Reweight each row's channels, shaped (..., channels). Every error keeps its sign.

    The errors are scalars, so their Gram matrix has rank one and the objective depends on weights·errors alone.
    """
    channels = errors.shape[-1]
    flat = errors.reshape(-1, channels).T.contiguous()  # Reductions over a short last axis are slow.
    scaled = flat / (flat.square() + _EPSILON).sqrt().mean(0)
    mean = scaled.mean(0)
    reach = radius * (mean.square() + _EPSILON).sqrt()

    logits, velocity = torch.zeros_like(flat), torch.zeros_like(flat)
    best_logits, best_size = logits, torch.full_like(mean, torch.inf)
    for iteration in range(iterations):
        weights = logits.softmax(0)
        blend = (weights * scaled).sum(0)
        norm = (blend.square() + _EPSILON).sqrt()
        objective = torch.addcmul(blend * mean, reach, norm)
        size = objective.abs()
        best_logits, best_size = torch.where(size < best_size, logits, best_logits), size.minimum(best_size)
        if iteration < iterations - 1:
            slope = objective * torch.addcdiv(mean, reach * blend, norm)
            velocity = torch.add(_MOMENTUM * velocity, _over_range(slope * weights * (blend - scaled)), alpha=_STEP)
            logits = _over_range(logits + velocity)

    weights = best_logits.softmax(0)
    norm = ((weights * scaled).sum(0).square() + _EPSILON).sqrt()
    reweighted = flat * (1 / channels + weights * (reach / (norm + _EPSILON))) / (1 + radius**2)
    return reweighted.T.reshape(errors.shape)
