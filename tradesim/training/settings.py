"""The settings that every agent has: what it sees, what its actions mean, and how it is trained."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field

from tradesim.account.actions import ActionRules
from tradesim.errors import TradesimError
from tradesim.market.extra_features import ExtraFeature, check_extra_feature, extra_values
from tradesim.market.features import FEATURE_SETS, Features, FeatureSetName, TimeInputs, compute_features
from tradesim.market.market import Market
from tradesim.own_code import Code, with_code
from tradesim.replay.passes import MAX_PASS_BARS
from tradesim.settings import Settings

MAX_PASSES = 10_000
MAX_WINDOW_BARS = 500
REFERENCE_DEPOSIT = 10_000
"""The deposit that a symbol's ``max_lots`` is meant for."""
_RECENT_BARS = 500


class TrainingSettings(Settings):
    window_bars: int = Field(20, ge=1, le=MAX_WINDOW_BARS)
    """Closed bars in each observation."""
    features: FeatureSetName = "article"
    """The articles' nine for each bar, or sixteen that mean the same at any price level and volatility."""
    extra_features: tuple[ExtraFeature, ...] = Field((), max_length=64)
    """Your own, after those: functions of the bars as FILE.py:function, or columns read with --column."""
    time_inputs: TimeInputs = "pairs"
    """Sine and cosine of the day and the week, or the articles' four lone waves."""
    max_lots: float | None = Field(None, gt=0)
    """The largest position. By default the symbol's, in proportion to the deposit."""
    max_stop_points: int | None = Field(None, gt=1, le=10**9)
    """The widest stop or target. By default the symbol's."""
    dead_zone: float = Field(0.2, ge=0, lt=1)
    """A wish for less than this share of max_lots means flat."""
    rebalance_step: float = Field(0.15, ge=0, lt=1)
    """A change of position below this share of max_lots is skipped."""

    reward: Code | None = None
    """Your own, as FILE.py:function. It is only learned from: checkpoints and reports count money."""
    rounds: int = Field(5, ge=1, le=10_000)
    """Rounds of collecting and learning."""
    first_passes: int = Field(300, ge=1, le=MAX_PASSES)
    """The passes to start from. Fresh random networks play as many as the store lacks."""
    round_passes: int = Field(128, ge=0, le=MAX_PASSES)
    """Passes that the policy plays before each later round."""
    round_min_profit: float | None = None
    """Keep only those of them that made this much."""
    pass_bars: int = Field(500, ge=10, le=MAX_PASS_BARS)
    """The length of training's own passes."""
    own_passes: int = Field(1_000, ge=1, le=MAX_PASSES)
    """How many of its own passes training keeps; the oldest go first."""
    round_updates: int = Field(400, ge=1, le=10**7)
    """Learning updates in each round."""
    batch_size: int = Field(256, ge=1, le=16_384)
    """Steps in each update."""
    validation_share: float = Field(0.2, ge=0, le=0.5)
    """The end of the training span that only chooses the checkpoint. With 0, the last checkpoint is kept."""
    checkpoint_updates: int = Field(200, ge=1)
    """Updates between checkpoints."""
    settling_updates: int = Field(600, ge=0)
    """An earlier checkpoint is chosen only if there is no later one: it still fits noise, and may just be lucky."""
    averaging_updates: int = Field(200, ge=1)
    """A checkpoint averages the weights over about this many updates."""

    @classmethod
    def chosen(cls, values: Mapping[str, object], owner: str) -> Self:
        """As ``checked``, but it runs the code that ``values`` name, so they must be the user's own."""
        return cls.checked(with_code(values), owner)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """What an agent sees of each bar, in order."""
        return (*FEATURE_SETS[self.features].formulas, *map(str, self.extra_features))

    def market_features(self, market: Market, span: range) -> Features:
        """Not scaled. The user's own are NaN where unknown."""
        extra = [extra_values(feature, market.bars, span.stop) for feature in self.extra_features]
        return compute_features(market.bars, span, self.window_bars, self.time_inputs, self.features, extra)

    def checked_features(self, market: Market, span: range) -> Features:
        """Those that are traded on: the user's own must pass the look-ahead check."""
        for feature in self.extra_features:
            check_extra_feature(feature, market.bars, span)
        return self.market_features(market, span)

    def action_rules(self, market: Market, span: range) -> ActionRules:
        """They suit the bars just before ``span``, so that no bar within it has a say."""
        symbol = market.symbol
        usual_lots, usual_stop = market.agent_limits(range(max(span.start - _RECENT_BARS, 0), max(span.start, 1)))
        suited = max(usual_lots * market.terms.deposit / REFERENCE_DEPOSIT, symbol.min_lots)
        max_lots = self.max_lots or min(suited, symbol.lot_limit)
        if not symbol.min_lots <= max_lots <= symbol.lot_limit:
            raise TradesimError(f"max_lots must be from {symbol.min_lots:g} to {symbol.lot_limit:g} on {symbol.name}.")
        stop = self.max_stop_points * symbol.point if self.max_stop_points else usual_stop
        return ActionRules(
            max_lots=round(symbol.steps(max_lots) * symbol.lot_step, 8),
            max_stop_distance=round(stop, symbol.digits),
            dead_zone=self.dead_zone,
            rebalance_step=self.rebalance_step,
        )

    def learning_span(self, span: range) -> range:
        """The part of a training span before validation."""
        return span[: len(span) - round(len(span) * self.validation_share)]
