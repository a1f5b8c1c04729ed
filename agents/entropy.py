"""Measures of spread: the nuclear norm, and the estimators for a policy with a latent variable."""

import math

import torch
from torch import Tensor

from tradesim.agents.gaussians import Gaussian, squash_log_slope
from tradesim.training.devices import products


def _polar_steps(smallest: float = 3e-4) -> list[tuple[float, float]]:
    """Return cubics that carry every singular value from ``smallest`` to 1 onto 1 (scaled Newton-Schulz)."""
    steps = []
    while smallest < 1 - 1e-4:
        scale = 0.995 * math.sqrt(3 / (1 + smallest + smallest**2)) if smallest < 0.9 else 1.0
        steps.append((1.5 * scale, -0.5 * scale**3))
        smallest *= steps[-1][0] + steps[-1][1] * smallest**2
    return steps


_POLAR_STEPS = _polar_steps()


def nuclear_diversity(matrices: Tensor) -> Tensor:
    """Return the nuclear norm over the Frobenius norm and the root of the longer side: low when all rows are alike.

    Matrix products alone find it, where a decomposition would be slower and make a GPU wait for the host.
    """
    wide = (matrices.mT if matrices.shape[1] > matrices.shape[2] else matrices).double()
    gram = wide @ wide.mT
    gram /= gram.diagonal(dim1=1, dim2=2).sum(1)[:, None, None] + 1e-30
    gram.diagonal(dim1=1, dim2=2).add_(1e-13)
    # The Gram matrix's Cholesky factor is small and square, and has the same singular values.
    polar = unit = torch.linalg.cholesky_ex(gram).L.to(torch.float32, memory_format=torch.contiguous_format)
    with products(bfloat16=False):
        for linear, cubic in _POLAR_STEPS:
            polar = torch.baddbmm(polar, polar @ polar.mT, polar, beta=linear, alpha=cubic)
    diversity: Tensor = (polar * unit).sum((1, 2)) / math.sqrt(wide.shape[2])
    return diversity


def log_mean_exp(values: Tensor) -> Tensor:
    """Return the log of the mean exponential over draws of the latent, which for values is the marginal Q."""
    return values.logsumexp(0) - math.log(len(values))


def nested_entropy(policies: Gaussian, unbounded_action: Tensor) -> Tensor:
    """Return an estimate whose mean is a lower bound on the entropy of the bounded action, and rises with the draws.

    ``policies`` has one for each draw of the latent along its first axis. The action must come from one of them:
    without that one, the estimate would be an upper bound that a learner could raise without limit.
    """
    return squash_log_slope(unbounded_action) - log_mean_exp(policies.log_density(unbounded_action))
