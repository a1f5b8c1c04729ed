"""Paper trading: the backtest's own account, carried from bar to bar."""

import numpy as np

from tradesim.account.actions import ActionRules
from tradesim.account.carrying import CarriedPortfolio, fill, plain, restore
from tradesim.account.lineup import Lineup
from tradesim.account.portfolio import Portfolio
from tradesim.account.run import Run
from tradesim.base.progress import report_bars
from tradesim.brokers.pilot import Broker, Pilot, next_targets
from tradesim.market.market import Market

_DEAL, _BAR = "deal", "bar"


class PaperBroker(Broker):
    def handle(self, market: Market, span: range, pilot: Pilot) -> None:
        state, lineup = self.state, pilot.lineup(market, span)
        portfolio, (decide, explain) = (
            CarriedPortfolio(lineup, pilot.rules, state.carried),
            pilot.prepare(lineup, state.has_traded),
        )
        totals = (portfolio.wallet.totals if portfolio.wallet else portfolio.book.accounts)[0]
        for step, time in enumerate([*market.bars.time[span.start : span.stop].tolist(), None]):
            coming = time or state.last_time + market.bars.timeframe_seconds
            self.ask(portfolio, decide(step, portfolio.inputs), coming, float(totals["equity"]) / 100)
            if time is not None:
                portfolio.play_bar()
                report_bars(self.progress, step + 1, len(span))
        if totals["halted_time"]:
            self.tell(f"The drawdown limit of {pilot.rules.max_drawdown_pct:g}% was passed. It stays flat for good.")
        rows: list[tuple[str, str, int, object]] = []
        for place, ((member, own), book) in enumerate(zip(lineup.parts, portfolio.books, strict=True)):
            name, times = member.symbol.name, member.bars.time[own.start : own.stop].tolist()
            rows += [(_BAR, name, *row) for row in zip(times, portfolio.history(place)[2:].tolist(), strict=True)]
            deals = plain(book.deals[0, : book.accounts[0]["deal_count"]])
            rows += [(_DEAL, name, *row) for row in enumerate(deals, state.deal_count)]
            state.deal_count += len(deals)
        state.carried, state.targets = state.carried | portfolio.carried(), next_targets(portfolio, explain)
        state.equity, state.has_traded = round(float(totals["equity"])) / 100, state.has_traded or bool(span)
        self.store.save(state, rows)

    def flatten(self) -> bool:
        return True  # The record closes all at the last close.

    def run(self, market: Market, span: range) -> Run:
        lineup, carried = Lineup(market, span), self.state.carried
        deals = [list(self.store.rows(_DEAL, member.symbol.name).values()) for member, _ in lineup.parts]
        portfolio = Portfolio(lineup, ActionRules(0, 0, follows_signals=True), max(map(len, deals)))
        restore(portfolio, carried)
        for (member, own), book, dealt in zip(lineup.parts, portfolio.books, deals, strict=True):
            rows = self.store.rows(_BAR, member.symbol.name)
            # By time, since the file's bars may have been revised since.
            latest = np.searchsorted(list(rows), member.bars.time[own.start : own.stop], "right")
            book.history[0, 1 : len(own) + 1] = np.array([book.history[0, 0], *rows.values()])[latest]
            book.accounts["bar"], book.accounts["deal_count"] = own.stop, len(dealt)
            fill(book.deals[0], dealt)
        portfolio.bars_done = len(span)
        portfolio.close_out()
        return portfolio.run()

    def slippage(self, market: Market) -> str:
        return f"Not measured: paper fills at the next open, less the {market.terms.slippage} points that were assumed."
