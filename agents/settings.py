"""The settings that BAC and SMAC share."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from tradesim.training.settings import TrainingSettings

Width = Annotated[int, Field(ge=1, le=4_096)]
Widths = Annotated[tuple[Width, ...], Field(min_length=1, max_length=8)]
Weight = Annotated[float, Field(ge=0)]


class ActorCriticSettings(TrainingSettings):
    convolutions: tuple[tuple[Width, Width, Width], ...] = Field(((9, 9, 8),), max_length=4)
    """The encoder's (window, stride, filters). By default, eight filters over each bar's features, however many."""
    by_indicator: bool = False
    """Lay the window out feature by feature for the convolutions, not bar by bar."""
    encoder_widths: Widths = (32, 16)
    """The encoder's dense layers."""
    latent_size: Width = 32
    """The state that the actor and the critics share."""
    actor_widths: Widths = (64,)
    """The actor's layers after the latent."""
    critic_widths: Widths = (64, 64)
    """Each critic's hidden layers."""
    position_terms: bool = True
    """Show the critics the position that an action asks for and its turnover, not the six raw numbers."""

    discount: float = Field(0.7, ge=0, lt=1)
    """The worth of a reward one bar later."""
    target_rate: float = Field(0.02, gt=0, le=1)
    """How far the target critics move towards the live ones in an update."""
    learning_rate: float = Field(3e-3, gt=0)
    """Adam's step size."""
    weight_decay: Weight = 0.1
    """Adam's decoupled decay."""
    action_divergence: Weight = 0.002
    """The pull of the action's distribution towards a standard Gaussian, which keeps it exploring."""
    caution: Weight = 2.0
    """A position must be worth this many standard errors of the training span's mean move. Without it, stay out."""
    move_forecast: Weight = 1.0
    """The weight of a side task for the encoder: forecasting the coming bar's move."""
    input_rent: Weight = 0.5
    """What each input's scale costs; the fewer the bars, the more. Inputs that cannot pay fade out."""
    rent_updates: int = Field(300, ge=1)
    """Updates over which the rent rises from nothing."""
    encoder_decay: Weight = 1.5
    """The decay of the encoder's weights, which stops them from undoing the rent."""

    equity_reward: Weight = 1.0
    """The weight of the change in equity, after costs."""
    balance_reward: Weight = 0.0
    """The weight of realised profit."""
    idle_penalty: Weight = 0.001
    """Charged for each flat bar, as a share of the ATR on the largest position."""

    @model_validator(mode="after")
    def _convolution_follows_the_features(self) -> Self:
        if "convolutions" not in self.model_fields_set:
            count = len(self.feature_names)
            vars(self)["convolutions"] = ((count, count, 8),)  # Past the freeze, since the settings are being made.
        return self


FORECASTING: dict[str, object] = {
    "forecast": True,
    "features": "long_memory",
    "window_bars": 24,
    "max_stop_volatilities": 50,
    "stop_floor": 0.3,  # A near stop only adds costs to an expected reward, too few for a critic to learn to shun it.
    "dead_zone": 0.1,
    "rebalance_step": 0.1,
    "validation_share": 0,
}
"""What the default recipes of all built-in agents have in common."""

DEFAULT = FORECASTING | {
    "rounds": 4,
    "round_updates": 200,
    "averaging_updates": 100,
    "discount": 0.85,
    "caution": 0,
    "move_forecast": 0,
    "input_rent": 0,
    "encoder_decay": 0.1,
}
"""What the default recipes of BAC and SMAC have in common."""

CLASSIC: dict[str, object] = {"risk": None}
"""The agent learns from raw features and real rewards, on fixed lots: every setting's own default."""

ARTICLE: dict[str, object] = {
    "risk": None,
    "max_drawdown": None,
    "time_inputs": "article",
    "dead_zone": 0,
    "rebalance_step": 0,
    "round_min_profit": 10,
    "pass_bars": 6_500,
    "own_passes": 500,
    "validation_share": 0,
    "averaging_updates": 1,
    "checkpoint_updates": 500,
    "position_terms": False,
    "discount": 0.99,
    "learning_rate": 3e-4,
    "weight_decay": 1e-3,
    "action_divergence": 0.01,
    "caution": 0,
    "move_forecast": 0,
    "input_rent": 0,
    "encoder_decay": 1e-3,
    "balance_reward": 1,
    "idle_penalty": 0.01,
}
"""What the two articles' recipes have in common."""
