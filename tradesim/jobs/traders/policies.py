"""Testing a policy, whichever library trained it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from tradesim.account.actions import BUY_LOTS, SELL_LOTS
from tradesim.account.lineup import Lineup
from tradesim.base.arrays import Singles
from tradesim.brokers.pilot import Explain, Pilot
from tradesim.engines.batch import Decide
from tradesim.evidence.backtest import Backtest, ModelUsed
from tradesim.features.windows import first_tradable_bar
from tradesim.jobs.context import Context
from tradesim.jobs.ranges import Values
from tradesim.jobs.traders.conduct import conduct_notes, feature_notes
from tradesim.jobs.traders.findings import finding
from tradesim.jobs.traders.records import backtest_of
from tradesim.market.spans import shortfalls, span_to_test, warmed_up
from tradesim.training.forecast.forecaster import HORIZON_BARS
from tradesim.training.forecast.prospects import expected_costs, units
from tradesim.training.interface import Interface, Tested

_NOTED_SYMBOLS = 3


@dataclass(frozen=True, eq=False)
class PolicyTest:
    """The bars of a policy's test, and how its record is made."""

    context: Context
    window_bars: int
    engine_name: str

    @cached_property
    def asked(self) -> range:
        return span_to_test(self.context.market, self.context.start, self.context.end)

    @cached_property
    def span(self) -> range:
        """Return the bars asked for, less any that the indicators need."""
        return warmed_up(self.context.market, self.asked, first_tradable_bar(self.window_bars), 1, "a test")

    def record(
        self,
        interface: Interface,
        played: Tested,
        name: str,
        parameters: Values,
        notes: list[str],
        used: ModelUsed,
        bars: int,
    ) -> Backtest:
        """Return the test with its limits, its conduct and what the policy learned from its training ``bars``."""
        context, span, rules = self.context, self.span, interface.rules
        market, limits = context.market, _limits(interface)
        if span.start > self.asked.start:
            notes = [*notes, f"The first {span.start - self.asked.start} bars only warmed the indicators up."]
        notes = [*notes, *shortfalls(market, self.asked, context.start, context.end)]
        lineup = interface.settings.lineup(market, span)
        notes += conduct_notes(lineup, played, rules)
        notes += dict.fromkeys(
            note for part in lineup.parts[:_NOTED_SYMBOLS] for note in feature_notes(interface, *part)
        )
        test = backtest_of(market, span, played.run, name, self.engine_name, {**parameters, **limits}, notes, used)
        return replace(test, finding=finding(interface, lineup, played, bars))


def policy_pilot(
    interface: Interface,
    decider: Callable[[Lineup], tuple[Decide, Singles | None]],
    name: str,
    parameters: Values,
    used: ModelUsed,
) -> Pilot:
    """Return a policy as a pilot, which explains itself by its forecast and the costs."""

    def prepare(lineup: Lineup, is_resumed: bool) -> tuple[Decide, Explain]:
        decide, forecasts = decider(lineup)

        def explain(place: int, action: Singles) -> str:
            wish = f"It wants {action[BUY_LOTS] - action[SELL_LOTS]:+.0%} of its full position."
            if forecasts is None:
                return wish
            (market, own), row = lineup.parts[place], lineup.stretches[place].stop - lineup.rows.start
            costs = expected_costs(market, range(own.stop, own.stop))
            points = float(units(market, range(own.stop, own.stop + 1))[0]) / market.symbol.point
            first, *_, later = points * forecasts[row]
            return (
                f"It forecasts {first:+.1f} points for the next bar, and {later:+.1f} a bar over about "
                f"{HORIZON_BARS[-1]}. A round trip costs {points * (costs.buying + costs.selling)[0]:.1f}. {wish}"
            )

        return decide, explain

    first_bar = first_tradable_bar(interface.settings.window_bars)
    return Pilot(name, used.id, interface.rules, first_bar, prepare, parameters | _limits(interface), used)


def _limits(interface: Interface) -> Values:
    rules = interface.rules
    size = {"risk": rules.risk_pct} if rules.risk_pct else {"max_lots": rules.max_lots}
    return {**size, "max_drawdown": interface.settings.max_drawdown, "side": interface.settings.side}
