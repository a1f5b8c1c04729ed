"""A trader that is ready to run bar by bar, and what a session needs of a broker."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tradesim.account.actions import ActionRules
from tradesim.account.carrying import CarriedPortfolio
from tradesim.account.lineup import Lineup
from tradesim.account.run import Run
from tradesim.base.progress import Progress
from tradesim.data.bars import DAY, format_time
from tradesim.engines.batch import Decide
from tradesim.evidence.backtest import ModelUsed
from tradesim.market.market import Market
from tradesim.workspace.sessions import NextTarget, SessionState, SessionStore

_RECENT_EVENTS = 5

Explain = Callable[[int, Any], str]
"""Says why, given a symbol's place in the lineup and its wish after the last bar."""


@dataclass(frozen=True, eq=False)
class Pilot:
    name: str
    id: str
    rules: ActionRules
    first_bar: int
    prepare: Callable[[Lineup, bool], tuple[Decide, Explain]]
    """Readies it for a lineup's bars and the one after them. The flag tells that it has traded the bar before."""
    parameters: dict[str, object]
    model: ModelUsed | None = None

    def lineup(self, market: Market, span: range) -> Lineup:
        return Lineup(market, span, self.first_bar, keeps_idle=True)


def next_targets(portfolio: CarriedPortfolio, explain: Explain) -> list[NextTarget]:
    """Return what the portfolio's wish comes to, in the trader's units."""
    found = []
    for place, ((member, own), (target, largest)) in enumerate(
        zip(portfolio.lineup.parts, portfolio.targets(), strict=True)
    ):
        if not own.stop:
            continue
        symbol, account = member.symbol, portfolio.book.accounts[place]
        held = int(account["side"] * account["volume"])
        volume, *levels = target or (held, 0, 0)
        stop, take_profit = (
            round(points * symbol.point, symbol.digits) if volume and points else None for points in levels
        )
        size = f" A full position is {round(largest * symbol.lot_step, 8):g} lots." if target else ""
        found.append(
            NextTarget(
                symbol=symbol.name,
                bar_time=int(member.bars.time[own.stop - 1]),
                held_lots=round(held * symbol.lot_step, 8),
                lots=round(volume * symbol.lot_step, 8),
                stop=stop,
                take_profit=take_profit,
                is_signal=target is not None,
                why=explain(place, portfolio.wish[place]) + size,
            )
        )
    return found


class Broker(ABC):
    """Keeps all that it must remember in the session's state."""

    def __init__(self, state: SessionState, store: SessionStore, progress: Progress) -> None:
        self.state, self.store, self.progress = state, store, progress

    @abstractmethod
    def handle(self, market: Market, span: range, pilot: Pilot) -> None:
        """Take in the bars of ``span``, which have closed, decide on the next, and store the state."""

    def work(self) -> None:  # noqa: B027 (paper has none)
        """Do what can be done between bars."""

    @abstractmethod
    def flatten(self) -> bool:
        """Close all of the session's positions, and tell whether none is left."""

    @abstractmethod
    def run(self, market: Market, span: range) -> Run:
        """Return the record of the bars handled, as if all had been closed at the last close."""

    @abstractmethod
    def slippage(self, market: Market) -> str:
        """Say what was lost between the quote and the fill."""

    def tell(self, text: str) -> None:
        """Note an event. One that merely goes on is noted once."""
        if not any(event.endswith(text) for event in self.state.events[-_RECENT_EVENTS:]):
            self.state.events.append(f"{format_time(self.state.last_time)[:16]}  {text}")
            self.progress.say(text)

    def reconcile(self) -> None:  # noqa: B027
        """Take in what has happened at the broker, before ``handle``."""

    def guard(self, time: int, equity: float, fault: str | None = None) -> bool:
        """Tell whether new risk is barred in the bar that opens at ``time``, and say so when that changes."""
        state = self.state
        if time // DAY != state.day[0]:
            state.day = time // DAY, equity
        pause = fault or state.revision
        if state.daily_loss and (
            equity <= state.day[1] * (1 - state.daily_loss / 100) or state.lost_day == state.day[0]
        ):
            state.lost_day, pause = state.day[0], pause or f"the daily loss limit of {state.daily_loss:g}% was reached"
        if pause != state.pause:
            when = format_time(time)[:16]
            self.tell(f"No new risk from {when}: {pause}." if pause else f"New risk is allowed again from {when}.")
        state.pause = pause
        return pause is not None

    def ask(self, portfolio: CarriedPortfolio, wish: Any, time: int, equity: float, fault: str | None = None) -> None:
        """Put a trader's wish to the portfolio, under the guards. An action that is not a number means flat."""
        portfolio.wish[:] = wish
        if not portfolio.rules.follows_signals and np.isnan(portfolio.wish).any():
            portfolio.wish[:], fault = np.nan_to_num(portfolio.wish), "the model gave an action that is not a number"
        portfolio.book.accounts["only_reduces"] = self.guard(time, equity, fault)
