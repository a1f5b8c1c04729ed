"""What followed in similar states: a random encoder, and a table of its embeddings with their rewards."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from tradesim.agents.layers import Convolutions, Dense
from tradesim.training.devices import products

EMBEDDING_SIZE = 16
_CPU_BLOCK_ROWS, _GPU_BLOCK_ROWS = 8_192, 524_288
"""Rows compared at a time, so that the closenesses stay in a CPU's cache, or within a GPU's memory."""
_FAR = -1e30


class RandomEncoder(nn.Module):
    """Never trained, so that distances between states mean the same throughout."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.first = Dense(inputs, width)
        self.convolutions = Convolutions(width, ((16, 16, 4), (8, 8, 4), (4, 4, 2)))
        self.last = Dense(self.convolutions.outputs, EMBEDDING_SIZE)
        self.requires_grad_(False)

    def forward(self, market: Tensor, account: Tensor) -> Tensor:
        # The account's few numbers get as much say as the market's many.
        balanced = torch.cat([market, account * (market.shape[1] / account.shape[1]) ** 0.5], dim=1)
        return self.last.forward(self.convolutions((0.5 * self.first(balanced)).tanh()))


class NeighbourTable:
    """An exact search by matrix products, so it stays on the device. In sixteen dimensions a k-d tree is slower."""

    def __init__(self, embeddings: Tensor, rewards: Tensor, count: int) -> None:
        """Hold each state's embedding, with the rewards of the step that led to it. A search finds ``count`` states."""
        self._rewards, self._count = rewards, count
        self._group = max(math.isqrt(len(embeddings) // (2 * count)), 1)
        # With this last column, a row times (query, 1) rises as the distance between the two falls.
        rows = torch.cat([embeddings, -0.5 * embeddings.square().sum(1, keepdim=True)], dim=1)
        self._rows = pad(rows, (0, 0, 0, -len(rows) % self._group))
        self._rows[len(rows) :, -1] = _FAR
        block_rows = _CPU_BLOCK_ROWS if rows.is_cpu else _GPU_BLOCK_ROWS
        self._blocks = torch.split(self._rows, block_rows // self._group * self._group)

    def nearest(self, queries: Tensor) -> tuple[Tensor, Tensor]:
        """Return the embeddings and rewards of each query's nearest states.

        Ranking costs far more than comparing, so groups of rows are ranked first, each by its closest row. The
        nearest states must lie within as many of the nearest groups.
        """
        queries, group = pad(queries.nan_to_num(0, 0, 0), (0, 1), value=1.0), self._group
        with products(bfloat16=False):
            closest = torch.cat([(block @ queries.T).view(-1, group, len(queries)).amax(1) for block in self._blocks])
            groups = closest.T.topk(self._count, sorted=False).indices
            candidates = self._rows.view(-1, group * self._rows.shape[1]).index_select(0, groups.flatten())
            closeness = queries[:, None] @ candidates.view(len(queries), -1, self._rows.shape[1]).mT
        places = closeness[:, 0].topk(self._count, sorted=False).indices
        rows = groups.gather(1, places // group) * group + places % group
        return self._rows[rows][..., :-1], self._rewards[rows]


def neighbour_reward(queries: Tensor, embeddings: Tensor, rewards: Tensor) -> Tensor:
    """Return the neighbours' rewards, averaged with weights that fall with the square of distance and sum to one."""
    weights = 1 / ((embeddings - queries[:, None]).square().sum(-1, keepdim=True) + 1e-8)
    return (weights * rewards).sum(1) / weights.sum(1)
