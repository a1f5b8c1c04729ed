"""All that the author of an Expert Advisor needs to know about an exported model."""

from collections.abc import Iterable, Iterator

from tradesim.account.actions import ActionRules
from tradesim.account.kernel import DISCOUNT_SECONDS
from tradesim.account.sizing import MOST_MARGIN_SHARE, STOP_RANGE_IN_SPREADS
from tradesim.data.bars import format_time
from tradesim.features.volatility import LONG_FACTOR, LONG_FLOOR, memory_bars, volatility
from tradesim.features.windows import FEATURE_SETS, TIME_WAVES
from tradesim.market.market import Market
from tradesim.training.forecast.prospects import USUAL_SPREAD_BARS
from tradesim.training.models import Model
from tradesim.training.settings import TrainingSettings

_ACCOUNT = (
    "(balance - previous balance) / previous balance",
    "equity / previous balance",
    "(equity - previous equity) / previous equity",
    "the long position, or 0",
    "the short position, as a positive number, or 0",
    "floating profit of the long tickets / previous balance",
    "floating profit of the short tickets / previous balance",
    f"(floating profit - sum over tickets of abs(profit) * age in seconds / {DISCOUNT_SECONDS}) / previous balance",
)
_ACTION = ("buy", "buy_target", "buy_stop", "sell", "sell_target", "sell_stop")
_COSTS = f"""## Input 3: costs, shaped [1, 4]

Each is a price difference, divided by the volatility that is defined below. `spread` and `nights` are the opening
spread of the bar a week before the coming one, and the swap nights charged at its end. `half` is half of the fading
mean of the bars' opening spreads, over {USUAL_SPREAD_BARS} bars. `fees` are the slippage and commission of one deal.

| Index | Value |
|---|---|
| 0 | spread - half + fees |
| 1 | half + fees |
| 2 | nights * what a long pays in swap for one night |
| 3 | nights * what a short pays in swap for one night |

"""


def export_guide(model: Model, market: Market) -> str:
    """Return the guide as Markdown."""
    card, settings, rules, symbol = model.card, model.policy.settings, model.policy.rules, market.symbol
    features = _features(settings)
    waves = [
        f"{wave.__name__}(2 pi * (t mod {period}) / {period})" for wave, period in TIME_WAVES[settings.time_inputs]
    ]
    definitions = "".join(f"- {line}\n" for line in FEATURE_SETS[settings.features].definitions)
    lots_unit = "as a share of max_lots" if rules.risk_pct else "in lots"
    limits = "".join(f"{line}\n" for line in _limits(rules))
    clock = "the synthetic market's" if market.synthetic else market.clock.description
    made_up = " These were made-up bars: do not trade this model." if market.synthetic else ""
    return f"""# {model.id}

For {card.market}, trained on bars from {format_time(card.trained_from)} until {format_time(card.trained_to)}, with a
deposit of {card.costs["deposit"]:,.2f} {card.costs["currency"]}.{made_up}

This file was checked with onnxruntime. **It has not been run in a MetaTrader terminal.** Have your EA reproduce the
sample vectors, and compare its deals in the Strategy Tester with those of `tradesim backtest`.

The rules below give each ticket its own stop, so they need a **hedging account**. Under netting, a deal's levels
replace the whole position's. `tradesim trade --broker mt5` handles both kinds, and needs no EA.

The Strategy Tester sees the file only if the EA embeds it, with `#resource "{model.id}.onnx" as uchar Model[]` and
`OnnxCreateFromBuffer`, or names it in `#property tester_file`.

Run it once for each bar, on the bar's first tick. Inputs and output are float32, in the order below. Pass the inputs
unscaled: the scaler is inside.

## Input 0: window, shaped [1, {settings.window_bars}, {len(features)}]

A row for each closed bar, newest first: row 0 is shift 1. Prices are bid prices, not points.

{_table(features)}
{definitions}
## Input 1: time, shaped [1, {len(waves)}]

t is the opening time of the newest closed bar, in seconds since 1970, on the clock of the training bars. Convert your
server's time if it differs. Clock of the bars used for this export: {clock}.

{_table(waves)}
## Input 2: account, shaped [1, {len(_ACCOUNT)}]

As it stood at the close of the newest closed bar, counting this EA's tickets only. "Previous" is one bar earlier; on
the first bar it is the same as now. Equity includes accrued swap, and floating profit does not. A ticket's age runs
from its opening to the bar's end. The position is {lots_unit}.

{_table(_ACCOUNT)}
{_COSTS if model.policy.forecaster else ""}## Output 0: action, shaped [1, {len(_ACTION)}]

Each is from 0 to 1.

{_table(_ACTION)}
| Constant | Value |
|---|---|
| max_lots | {_max_lots(rules, market)} |
| max_stop | {_max_stop(rules, market)} |
| stop_floor | {rules.stop_floor:.10g} |
| dead_zone | {rules.dead_zone:.10g} |
| rebalance_step | {rules.rebalance_step:.10g} |
| min_lots | {symbol.min_lots:.10g} |
| lot_step | {symbol.lot_step:.10g} |

{_volatility(market) if rules.risk_pct or rules.stop_volatilities or model.policy.forecaster else ""}\
1. net = buy - sell. The side is long if net >= 0, and otherwise short. Take that side's target and stop, each as
   (stop_floor + (1 - stop_floor) * value) * max_stop.
2. Be flat if |net| < dead_zone, if |net| * max_lots < min_lots, or if the stop or the target is one point or less.
3. Otherwise want |net| * max_lots, rounded to the nearest lot_step. If that side is held already and the change is
   under rebalance_step * max_lots, keep the volume held.
4. Close the other side, and any surplus on this one, oldest ticket first.
5. Round the stop and the target to whole points, and measure both from the ask for a long, the bid for a short. Give
   every ticket that remains the new target. Give it the new stop only if that is tighter than its own, and is still
   on the losing side of the price at which it would close.
6. Open any volume that is lacking as a new ticket with that stop and target, unless the stop is within the spread.
7. Keep every level at least SYMBOL_TRADE_STOPS_LEVEL points from the price at which the ticket would close. Leave a
   ticket alone while that price is within SYMBOL_TRADE_FREEZE_LEVEL points of a level. The backtest knows neither.
{limits}
## Sample vectors

The `.samples.csv` beside the model has some decisions of a backtest: the opening time of the bar
that it traded, the inputs flattened, and the backtest's action. Expect the same action within 1e-5.
"""


def _max_lots(rules: ActionRules, market: Market) -> str:
    if not rules.risk_pct:
        return f"{rules.max_lots:.10g}"
    return (
        f"equity * min({rules.risk_pct / 100:g} / (volatility * sqrt(bars_a_year)), "
        f"{MOST_MARGIN_SHARE * market.terms.leverage:g} / close) / (the money that one lot gains when the price rises "
        "by 1), rounded down to lot_step"
    )


def _max_stop(rules: ActionRules, market: Market) -> str:
    distance, digits = rules.max_stop_distance, market.symbol.digits
    if not rules.stop_volatilities:
        return f"{distance:.{digits}f} in price: {round(distance / market.symbol.point)} points at {digits} digits"
    return f"min({rules.stop_volatilities:g} * volatility, close / 2), and at least {STOP_RANGE_IN_SPREADS} spreads"


def _volatility(market: Market) -> str:
    bars = memory_bars(market.bars.timeframe_seconds)
    pace = volatility(market.bars).bars_a_year[-1]
    return f"""As of the newest closed bar, with r = ln(close / previous close):

- fading(x, n) is a mean in which each bar weighs 1 - 1/n of the next
- volatility = close * sqrt(max(fading(r^2, {bars}), {LONG_FLOOR**2:g} * fading(r^2, {LONG_FACTOR * bars})))
- bars_a_year is the pace of the last 364 days' bars: now {pace:,.0f}

"""


def _limits(rules: ActionRules) -> Iterator[str]:
    if rules.barred_side:
        yield f"\nBe flat whenever the side would be {'long' if rules.barred_side > 0 else 'short'}."
    if rules.max_drawdown_pct:
        yield f"\nOnce equity has been {rules.max_drawdown_pct:g}% below its peak, close all and never trade again."


def _features(settings: TrainingSettings) -> list[str]:
    lines = [f"{name}: {formula}" for name, formula in FEATURE_SETS[settings.features].formulas.items()]
    for feature in settings.extra_features:
        kind = "column" if isinstance(feature, str) else "function"
        lines.append(f"your {kind} {feature}, which the EA must supply; NaN where it has no value")
    return lines


def _table(meanings: Iterable[str]) -> str:
    rows = (f"| {index} | {meaning} |\n" for index, meaning in enumerate(meanings))
    return "| Index | Value |\n|---|---|\n" + "".join(rows)
