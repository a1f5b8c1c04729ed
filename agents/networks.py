"""The actor and the twin critics, as both agents build them."""

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu_

from tradesim.account.actions import ACTION_SIZE, BUY_LOTS, SELL_LOTS
from tradesim.account.observation import ACCOUNT_SIZE, LONG_LOTS, SHORT_LOTS
from tradesim.agents.gaussians import Gaussian, gaussian
from tradesim.agents.layers import Convolutions, Dense, Stack, affine, leading
from tradesim.agents.settings import ActorCriticSettings
from tradesim.features.windows import TIME_SIZE
from tradesim.training.agent import Actor
from tradesim.training.scaling import market_size

TWINS = 2
_POSITION_TERMS = 5
_FIRST_LATENT_LOG_VARIANCE = -4.0


class MarketEncoder(nn.Module):
    """A learned scale for each input, convolutions over the window, then dense layers that also get the time."""

    def __init__(self, settings: ActorCriticSettings, copies: int | None) -> None:
        super().__init__()
        # A forecast has read the window already, which leaves nothing to slide over.
        self.by_indicator, self.window_bars = settings.by_indicator and not settings.forecast, settings.window_bars
        convolutions = () if settings.forecast else settings.convolutions
        self.gates = nn.Parameter(torch.ones(*leading(copies), market_size(settings)))
        self.convolutions = Convolutions(market_size(settings) - TIME_SIZE, convolutions, copies)
        self.dense = Stack([self.convolutions.outputs + TIME_SIZE, *settings.encoder_widths], copies)

    def forward(self, market: Tensor) -> Tensor:
        window, time = (market * self.gates).split_with_sizes([market.shape[-1] - TIME_SIZE, TIME_SIZE], dim=-1)
        if self.by_indicator:
            window = torch.unflatten(window, -1, (self.window_bars, -1)).transpose(-1, -2).flatten(-2)
        embedding: Tensor = self.dense(torch.cat([self.convolutions(window), time], dim=-1))
        return embedding


class LatentActor(Actor):
    """Market and account join in a latent state, from which a small head gives the action."""

    def __init__(
        self, settings: ActorCriticSettings, copies: int | None, *, latent_node: bool, stochastic: bool
    ) -> None:
        super().__init__()
        self.latent_node, self.stochastic = latent_node, stochastic
        joined = settings.latent_size * (2 if latent_node else 1)
        self.encoder = MarketEncoder(settings, copies)
        self.market_join = Dense(settings.encoder_widths[-1], joined, copies, gain=0.5)
        self.account_join = Dense(ACCOUNT_SIZE, joined, copies, gain=0.5).weight
        self.head = Stack([settings.latent_size, *settings.actor_widths, 2 * ACTION_SIZE], copies)
        with torch.no_grad():
            self.market_join.bias[..., settings.latent_size :] = _FIRST_LATENT_LOG_VARIANCE

    def encode(self, market: Tensor) -> Tensor:
        return self.market_join.forward(self.encoder(market))

    def latent_distribution(self, code: Tensor, account: Tensor) -> Gaussian:
        """Return the latent's Gaussian, for an actor with a latent node."""
        mean, log_variance = affine(account, self.account_join, code).chunk(2, dim=-1)
        return gaussian(mean.tanh(), log_variance)

    def latent(self, code: Tensor, account: Tensor, sample: bool) -> Tensor:
        """Return the latent state. The join's sigmoid is centred on zero, which makes it tanh."""
        if self.latent_node and sample:
            return self.latent_distribution(code, account).draw()
        joined = affine(account, self.account_join, code)
        return (joined.chunk(2, dim=-1)[0] if self.latent_node else joined).tanh()

    def action_distribution(self, latent: Tensor) -> Gaussian:
        """Return the action's Gaussian, before the sigmoid that bounds it."""
        return gaussian(*self.head.forward(latent).chunk(2, dim=-1))

    def action(self, latent: Tensor, sample: bool) -> Tensor:
        if sample and self.stochastic:
            return self.action_distribution(latent).draw().sigmoid()
        return self.head.forward(latent)[..., :ACTION_SIZE].sigmoid()

    def act(self, code: Tensor, account: Tensor, sample: bool) -> Tensor:
        return self.action(self.latent(code, account, sample), sample)


def position_terms(action: Tensor, account: Tensor) -> Tensor:
    """Return what an action comes to: the position wanted, its size, the turnover, and that side's target and stop."""
    buying, selling = action.chunk(2, dim=-1)
    position = action[:, BUY_LOTS, None] - action[:, SELL_LOTS, None]
    held = account[:, LONG_LOTS, None] - account[:, SHORT_LOTS, None]
    distances = torch.where(position >= 0, buying, selling)[:, 1:]
    return torch.cat([position, position.abs(), (position - held).abs(), distances], dim=-1)


class TwinCritics(nn.Module):
    """Two critics evaluated as one batch. Values are shaped (twins, rows, channels)."""

    def __init__(self, settings: ActorCriticSettings, channels: int) -> None:
        super().__init__()
        self.position_terms = settings.position_terms
        terms = _POSITION_TERMS if settings.position_terms else ACTION_SIZE
        self.first = Dense(settings.latent_size + terms, settings.critic_widths[0], TWINS, gain=2**0.5)
        self.rest = Stack([*settings.critic_widths, channels], TWINS, last_gain=0.1)
        # Profit is position times move, a product that rectifiers are slow to find.
        self.move = Dense(settings.latent_size, channels, TWINS, gain=0.1) if settings.position_terms else None

    def forward(
        self, latent: Tensor, account: Tensor, action: Tensor, frozen: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the values, and the first hidden layer.

        With ``frozen``, of those twins only, which then do not learn.
        """
        terms = position_terms(action, account) if self.position_terms else 2 * action - 1
        hidden = leaky_relu_(self.first(torch.cat([latent, terms], dim=-1), frozen))
        values = self.rest(hidden, frozen)
        if self.move:
            values = torch.addcmul(values, terms[:, :1], self.move(latent, frozen))
        return values, hidden
