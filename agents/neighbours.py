"""What followed in similar states: a random encoder, and a table of its embeddings with their rewards."""

import torch
from scipy.spatial import KDTree
from torch import Tensor, nn

from tradesim.agents.layers import Convolutions, Dense

EMBEDDING_SIZE = 16
_TREE_ROWS = 8_192
"""Beyond this many rows a k-d tree beats comparing with them all, on a CPU."""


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
    def __init__(self, embeddings: Tensor, rewards: Tensor) -> None:
        """Each state's embedding, with the rewards of the step that led to it."""
        self.embeddings, self.rewards = embeddings, rewards
        self._tree = KDTree(embeddings.numpy()) if embeddings.is_cpu and len(embeddings) > _TREE_ROWS else None
        self._half_norms = 0.5 * embeddings.square().sum(1)

    def nearest(self, queries: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """The embeddings and rewards of each query's ``count`` nearest states."""
        if self._tree:
            rows = torch.as_tensor(self._tree.query(queries.nan_to_num(0, 0, 0).numpy(), count)[1]).view(
                len(queries), count
            )
        else:
            closeness = torch.addmm(self._half_norms, queries, self.embeddings.T, beta=-1)
            rows = closeness.topk(count, sorted=False).indices
        return self.embeddings[rows], self.rewards[rows]


def neighbour_reward(queries: Tensor, embeddings: Tensor, rewards: Tensor) -> Tensor:
    """The neighbours' rewards, averaged with weights that fall with the square of distance and sum to one."""
    weights = 1 / ((embeddings - queries[:, None]).square().sum(-1, keepdim=True) + 1e-8)
    return (weights * rewards).sum(1) / weights.sum(1)
