"""One session at work: it takes each bar as it closes, and leaves the dealing to its broker."""

import secrets
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from tradesim.base.errors import TradesimError
from tradesim.base.progress import Progress
from tradesim.brokers.metatrader import MetaTraderBroker, account_digest
from tradesim.brokers.paper import PaperBroker
from tradesim.brokers.pilot import Broker, Pilot
from tradesim.data.bars import DAY, format_time
from tradesim.jobs.context import Context
from tradesim.jobs.download import METATRADER
from tradesim.jobs.trade.backtests import expectation, longest_test, unproven
from tradesim.jobs.trade.bars import BarSource, digests, ready_bars
from tradesim.jobs.traders import find_trader
from tradesim.jobs.traders.records import backtest_of
from tradesim.market.market import Market
from tradesim.market.spans import parse_moment
from tradesim.reports.report import Report
from tradesim.reports.session import SessionResult, SessionStatus
from tradesim.workspace.counting import CountedTest
from tradesim.workspace.sessions import Link, SessionState, SessionStore

DAILY_LOSS_PCT = 5.0
"""At a broker. Paper has no limit of its own, so that it deals as a backtest does."""


@dataclass(eq=False)
class Session:
    state: SessionState
    store: SessionStore
    source: BarSource
    progress: Progress

    @cached_property
    def broker(self) -> Broker:
        if self.state.broker == METATRADER:
            return MetaTraderBroker(self.state, self.store, self.progress, self.source.downloader.terminal)
        return PaperBroker(self.state, self.store, self.progress)

    @cached_property
    def market(self) -> Market:
        return self.source.load(self.state)

    def reload(self) -> None:
        """Forget what a step that failed had not stored."""
        self.state = self.store.load() or self.state
        vars(self).pop("broker", None)

    def link(self) -> None:
        """Tie a new session to the terminal's account, and take its currency, leverage and contracts."""
        state, terminal, reading = self.state, self.source.downloader.terminal, self.source.reading
        account = terminal.ask("account_info")
        if reading.get("deposit", 0) > account.equity:
            raise TradesimError(
                f"--deposit is the session's share of the account, which has only {account.equity:,.2f}."
            )
        terms = {
            "deposit": reading.get("deposit", account.equity),
            "currency": account.currency,
            "leverage": account.leverage,
        }
        reading |= terms
        state.options["adopted"] = terms
        listed = {one.plain_name: one.symbol for one in self.source.listings}
        names = listed or {
            member.symbol.name: reading.get("symbol", member.symbol.name) for member in self.source.load(state).members
        }
        state.contracts = {name: terminal.contract(at_terminal) for name, at_terminal in names.items()}
        now = max(terminal.ask("symbol_info_tick", name).time for name in names.values())
        names = {state.contracts[name].name: at_terminal for name, at_terminal in names.items()}
        state.link = Link(
            account=account_digest(account), magic=1 + secrets.randbelow(2**31 - 1), names=names, deals_from=now - DAY
        )
        state.daily_loss = state.daily_loss or DAILY_LOSS_PCT

    def begin(self, context: Context, trader: dict[str, Any]) -> Pilot:
        """Fix a new session's first bar, contracts and trader. Without a start, it waits for the next bar."""
        state, market = self.state, context.market
        first = (
            len(market.bars) if context.start is None else market.bars.index_at(parse_moment(context.start, "--from"))
        )
        pilot = find_trader(context, **trader).pilot(context, range(first, len(market.bars)))
        if (first := max(first, pilot.first_bar)) > len(market.bars):
            raise TradesimError(f"Too few bars: the indicators need {first:,}, and there are {len(market.bars):,}.")
        state.start_time = int(market.bars.time[first - 1]) + 1 if first else int(market.bars.time[0])
        if context.start is not None:
            state.start_time = max(state.start_time, parse_moment(context.start, "--from"))
        state.last_time, state.deposit = (
            int(market.bars.time[first - 1]) if first else state.start_time - 1,
            market.terms.deposit,
        )
        state.contracts |= {member.symbol.name: member.symbol for member in market.members}
        state.equity, state.seen = state.deposit, digests(market, state.last_time)
        return pilot

    def pin(self, pilot: Pilot) -> None:
        state = self.state
        if state.trader_id and pilot.id != state.trader_id:
            self.broker.tell(f"{pilot.id} took over from {state.trader_id}.")
        state.trader, state.trader_id, state.parameters = pilot.name, pilot.id, pilot.parameters
        # A model that takes over trades only bars that it has not seen, so the first one decides what is in-sample.
        state.model = replace(state.model, id=pilot.id) if state.model else pilot.model

    def check_account(self, *, real_money: bool, is_unproven_allowed: bool) -> None:
        """Refuse a real account that the user has not asked for, and on one a trader with no favourable verdict."""
        terminal = self.source.downloader.terminal
        if terminal.ask("account_info").trade_mode != terminal.api.ACCOUNT_TRADE_MODE_REAL:
            return
        if not real_money:
            raise TradesimError(
                "The terminal's account holds real money. Log in to a demo account, or pass --real-money."
            )
        if not is_unproven_allowed and (
            cause := unproven(self.store.workspace, self.state.trader_id, self.market.name)
        ):
            raise TradesimError(
                f"{self.state.trader} may not trade real money: {cause}. To overrule that, pass --unproven."
            )

    def step(self, pilot: Pilot, end: str | None, *, is_first: bool = False) -> bool:
        """Handle the bars that are new, then any work at the broker. Tell whether the session has reached ``end``."""
        state = self.state
        if not is_first and self.source.is_new():
            self.market = self.source.load(state)
        market, broker = self.market, self.broker
        self._check_bars(market)
        stop = len(market.bars) if end is None else market.bars.index_at(parse_moment(end, "--to"))
        span = ready_bars(market, state, stop)
        if span or is_first or not state.targets:
            broker.reconcile()  # It stores the state, in which no bar may count as handled before its orders are.
            if span:
                market.check(span)
                state.last_time = int(market.bars.time[span.stop - 1])
            for note in market.notes(span) if span and state.has_traded else ():
                broker.tell(note)
            state.seen = digests(market, state.last_time)
            if span.stop and (span or not state.link or not state.has_traded):
                broker.handle(market, span, pilot)
        broker.work()
        return stop < len(market.bars)

    def _check_bars(self, market: Market) -> None:
        state, seen = self.state, digests(market, self.state.last_time)
        if seen.keys() != state.seen.keys():
            raise TradesimError(f"The session trades {', '.join(state.seen)}, but these bars are of {', '.join(seen)}.")
        changed = [name for name in seen if seen[name] != state.seen[name]]
        cause = (
            f"bars of {', '.join(changed)} have been revised since they were traded" if changed else self.source.revised
        )
        if cause and not state.revision:
            state.revision = f"{cause}. If the new ones are right, pass --accept-revision"
            self.broker.guard(state.last_time + market.bars.timeframe_seconds, state.equity)
            self.store.save(state)

    def status(self) -> SessionStatus:
        return SessionStatus(self.state.model_copy(deep=True), self.market.name, self.market.terms.currency)

    def report(self) -> Report:
        """Return a backtest's report of the bars so far, or before the first just the status."""
        state, market, workspace = self.state, self.market, self.store.workspace
        span = market.span_between(state.start_time, state.last_time + 1)
        if not span:
            return self.status()
        if market.bars.time[0] > state.start_time:
            raise TradesimError(
                f"The session has traded, but its report needs the bars from {format_time(state.start_time)} on."
            )
        run = self.broker.run(market, span)
        notes = (
            [] if state.is_stopped else ["Any open position is shown as if closed at the last close. It stays open."]
        )
        tested = backtest_of(market, span, run, state.trader, state.broker, state.parameters, notes, state.model)
        expected = expectation(longest_test(workspace, state.trader_id, market.name, int(run.time[0])), run)
        counted = CountedTest(workspace, market, tested, state.parameters).backtest
        return SessionResult(counted, self.status(), expected, self.broker.slippage(market))
