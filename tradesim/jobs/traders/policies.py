"""Testing a policy, whichever library trained it."""

from dataclasses import dataclass, replace
from functools import cached_property

from tradesim.evidence.backtest import Backtest, ModelUsed
from tradesim.features.windows import first_tradable_bar
from tradesim.jobs.context import Context
from tradesim.jobs.ranges import Values
from tradesim.jobs.traders.conduct import conduct_notes, feature_notes
from tradesim.jobs.traders.findings import finding
from tradesim.jobs.traders.records import backtest_of
from tradesim.market.spans import shortfalls, span_to_test, warmed_up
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
        market, size = context.market, {"risk": rules.risk_pct} if rules.risk_pct else {"max_lots": rules.max_lots}
        limits = {**size, "max_drawdown": interface.settings.max_drawdown, "side": interface.settings.side}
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
