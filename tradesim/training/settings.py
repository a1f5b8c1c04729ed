"""The settings that every agent has: what it sees, what its actions mean, and how it is trained."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, Self

from pydantic import Field

from tradesim.account.actions import ActionRules
from tradesim.account.layout import LONG, SHORT
from tradesim.account.lineup import Lineup
from tradesim.base.errors import TradesimError
from tradesim.base.own_code import Code, with_code
from tradesim.base.settings import Settings
from tradesim.base.text import assignments
from tradesim.evidence.trials.origins import split_origins
from tradesim.features import company
from tradesim.features.extra import ExtraFeature, check_extra_feature, extra_values
from tradesim.features.windows import (
    FEATURE_SETS,
    Features,
    FeatureSetName,
    TimeInputs,
    compute_features,
    first_tradable_bar,
)
from tradesim.market.market import Market
from tradesim.replay.passes import MAX_PASS_BARS

MAX_PASSES = 10_000
MAX_WINDOW_BARS = 500
REFERENCE_DEPOSIT = 10_000
"""The deposit that a symbol's ``max_lots`` is meant for."""
LIMITS = ("risk", "max_drawdown", "side")
"""The settings that are rules of the account, so that any model can be tested under others."""
SCALE_FREE = {"forecast": True, "features": "long_memory", "max_stop_volatilities": 50}
"""Settings under which an agent's inputs and stops mean the same on any symbol."""
_RECENT_BARS = 500
_BARRED_SIDES = {"both": 0, "long": SHORT, "short": LONG}


class TrainingSettings(Settings):
    window_bars: int = Field(20, ge=1, le=MAX_WINDOW_BARS)
    """Closed bars in each observation."""
    features: FeatureSetName = "article"
    """The articles' nine for each bar, or the scale_free or long_memory set, which suit any price level."""
    extra_features: tuple[ExtraFeature, ...] = Field((), max_length=64)
    """Your own, after those: functions of the bars as FILE.py:function, or columns read with --column."""
    time_inputs: TimeInputs = "pairs"
    """Sine and cosine of the day and the week, or the articles' four lone waves."""
    forecast: bool = False
    """Fit a forecast to the features first. The agent then sees it and the costs, and learns from expected rewards."""
    risk: float | None = Field(15, gt=0, le=1_000)
    """The largest position's yearly volatility, in percent of present equity. With none, lots are fixed."""
    max_drawdown: float | None = Field(25, gt=0, le=100)
    """Past this fall from its peak equity, in percent, the agent goes flat for good."""
    side: Literal["both", "long", "short"] = "both"
    """The side that the agent may hold."""
    max_lots: float | None = Field(None, gt=0)
    """A fixed largest position, in place of risk. If neither is set, the symbol's, in proportion to the deposit."""
    max_stop_points: int | None = Field(None, gt=1, le=10**9)
    """A fixed widest stop or target, in place of max_stop_volatilities. If neither is set, the symbol's."""
    max_stop_volatilities: float | None = Field(None, gt=0, le=10_000)
    """The widest stop or target, in a bar's present volatility."""
    stop_floor: float = Field(0, ge=0, le=1)
    """The nearest stop or target that an action can ask for, as a share of the widest."""
    dead_zone: float = Field(0.2, ge=0, lt=1)
    """A wish for less than this share of the largest position means flat."""
    rebalance_step: float = Field(0.15, ge=0, lt=1)
    """A change of position below this share of the largest position is skipped."""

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
        """Check settings and load the code that they name. They must therefore be the user's own."""
        return cls.checked(with_code(split_origins(values)[0]), owner)

    @property
    def risk_pct(self) -> float:
        """Return the risk that sets the size, or 0 where lots are fixed."""
        return 0.0 if self.max_lots else float(self.risk or 0)

    def with_limits(self, limits: Mapping[str, object]) -> Self:
        """Return these settings under the user's ``LIMITS``. A risk among them replaces fixed lots."""
        checked = TrainingSettings.checked(limits, "Risk")
        changes = {name: getattr(checked, name) for name in limits}
        return self.model_copy(update=changes | {"max_lots": None} if changes.get("risk") else changes)

    def limiting(self, rules: ActionRules) -> ActionRules:
        """Return ``rules`` with this drawdown limit and side."""
        return replace(rules, max_drawdown_pct=self.max_drawdown or 0.0, barred_side=_BARRED_SIDES[self.side])

    @property
    def is_scale_free(self) -> bool:
        """Tell whether inputs, sizes and stops all count in volatilities, and so mean the same on any symbol."""
        stops_follow = self.max_stop_volatilities and not self.max_stop_points
        return bool(self.forecast and self.features != "article" and self.risk_pct and stops_follow)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """Return what an agent sees of each bar, in order."""
        return self.names_of_features(pooled=False)

    def names_of_features(self, *, pooled: bool) -> tuple[str, ...]:
        """Return the same. An agent that is ``pooled``, or trained on a basket, also sees the basket's features."""
        return (
            *FEATURE_SETS[self.features].formulas,
            *(company.NAMES if pooled else ()),
            *map(str, self.extra_features),
        )

    def market_features(self, market: Market, span: range, *, pooled: bool = False) -> Features:
        """Return one symbol's unscaled features. The user's own are NaN where unknown."""
        extra = company.basket_columns(market, span.stop) if pooled else []
        extra += [extra_values(feature, market.bars, span.stop) for feature in self.extra_features]
        return compute_features(market.bars, span, self.window_bars, self.time_inputs, self.features, extra)

    def checked_features(self, market: Market, span: range, *, pooled: bool = False) -> Features:
        """Return the features to trade on, once the user's own have passed the look-ahead check."""
        for feature in self.extra_features if span else ():
            check_extra_feature(feature, market.bars, span)
        return self.market_features(market, span, pooled=pooled)

    def lineup(self, market: Market, span: range) -> Lineup:
        """Return the bars of ``span`` that can be traded: in a basket, each symbol's after its own warm-up."""
        return Lineup(market, span, first_tradable_bar(self.window_bars))

    def action_rules(self, market: Market, span: range) -> ActionRules:
        """Return rules that suit the bars just before ``span``, so that no bar within it has a say."""
        if market.is_basket:
            if not self.is_scale_free:
                raise TradesimError(
                    "One agent for a basket needs settings that suit any symbol, as the default recipe has: "
                    f"{assignments(SCALE_FREE)}, and a risk in place of fixed lots."
                )
            return self.action_rules(market.parts(span)[0][0], range(0))
        symbol = market.symbol
        usual_lots, usual_stop = market.agent_limits(range(max(span.start - _RECENT_BARS, 0), max(span.start, 1)))
        suited = max(usual_lots * market.terms.deposit / REFERENCE_DEPOSIT, symbol.min_lots)
        max_lots = self.max_lots or min(suited, symbol.lot_limit)
        if not symbol.min_lots <= max_lots <= symbol.lot_limit:
            raise TradesimError(f"max_lots must be from {symbol.min_lots:g} to {symbol.lot_limit:g} on {symbol.name}.")
        stop = self.max_stop_points * symbol.point if self.max_stop_points else usual_stop
        stop_volatilities = 0.0 if self.max_stop_points else float(self.max_stop_volatilities or 0)
        rules = ActionRules(
            max_lots=0.0 if self.risk_pct else round(symbol.steps(max_lots) * symbol.lot_step, 8),
            max_stop_distance=0.0 if stop_volatilities else round(stop, symbol.digits),
            dead_zone=self.dead_zone,
            rebalance_step=self.rebalance_step,
            risk_pct=self.risk_pct,
            stop_volatilities=stop_volatilities,
            stop_floor=self.stop_floor,
        )
        return self.limiting(rules)

    def learning_span(self, span: range) -> range:
        """Return the part of a training span before validation."""
        return span[: len(span) - round(len(span) * self.validation_share)]


def split_limits(values: Mapping[str, object]) -> tuple[dict[str, object], dict[str, object]]:
    """Return the user's settings that shape a model, and those that only limit its account."""
    if values.get("risk") and values.get("max_lots"):
        raise TradesimError("--risk and max_lots both set the size. Give one of them.")
    # Having no risk is no limit: it asks for a model that was trained on fixed lots.
    limits = {name: value for name, value in values.items() if name in LIMITS and (name, value) != ("risk", None)}
    TrainingSettings.checked(limits, "Risk")
    return {name: value for name, value in values.items() if name not in limits}, limits
