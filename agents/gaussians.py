"""Diagonal Gaussians, as the action sampler and SMAC's latent node use them."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import softplus

LOG_VARIANCE_RANGE = (-10.0, 2.0)


class Gaussian(NamedTuple):
    mean: Tensor
    log_variance: Tensor

    def draw(self, *count: int) -> Tensor:
        """Return one draw for each row, or ``count`` of them along new leading axes. Gradients pass through."""
        noise = torch.randn(*count, *self.mean.shape, device=self.mean.device)
        return torch.addcmul(self.mean, (0.5 * self.log_variance).exp(), noise)

    def log_density(self, value: Tensor) -> Tensor:
        distance = (value - self.mean).square() * (-self.log_variance).exp()
        return -0.5 * (distance + self.log_variance + math.log(2 * math.pi)).sum(-1)

    def divergence(self) -> Tensor:
        """Return the Kullback-Leibler divergence from a standard Gaussian, averaged over rows and dimensions."""
        return 0.5 * ((self.mean.square() + self.log_variance.exp() - self.log_variance).mean() - 1)

    def rows(self, which: slice) -> Gaussian:
        return Gaussian(self.mean[which], self.log_variance[which])


def gaussian(mean: Tensor, log_variance: Tensor) -> Gaussian:
    return Gaussian(mean, log_variance.clamp(*LOG_VARIANCE_RANGE))


def squash_log_slope(value: Tensor) -> Tensor:
    """Return how the sigmoid that bounds an action changes its log-density.

    This form stays finite where it saturates.
    """
    return -(softplus(value) + softplus(-value)).sum(-1)
