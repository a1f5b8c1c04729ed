"""One wallet behind several of the kernel's accounts: one for each symbol, or under hedging for each side of it.

Every account opens with the whole deposit, and is told what the others have made and what margin they use.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from tradesim.account.books import read_drawdown, read_run
from tradesim.account.layout import LONG, Book
from tradesim.account.run import BySymbol, Run, joined_deals
from tradesim.account.tickets import track_equity
from tradesim.base.arrays import Ints, Records
from tradesim.base.jit import compiled
from tradesim.market.market import Market


@compiled
def share(accounts: Records, deposit: float, with_equity: bool) -> None:
    made = margin = 0.0
    for index in range(len(accounts)):
        made += accounts[index].equity - deposit
        margin += accounts[index].margin
    for index in range(len(accounts)):
        account = accounts[index]
        if with_equity:
            account.other_equity, account.other_margin = made - (account.equity - deposit), margin - account.margin
        else:  # Margin that was freed later in the bar must not pay for an order before that.
            account.other_margin = max(account.other_margin, margin - account.margin)


@compiled
def settle(accounts: Records, totals: Records, deposit: float) -> float:
    """Note the wallet's extremes in the bar just played, and return its equity with all at their worst at once."""
    equity = worst = deposit
    margin = lift = 0.0
    for index in range(len(accounts)):
        account = accounts[index]
        equity += account.equity - deposit
        worst += account.lowest_equity - deposit
        margin += account.margin
        lift = max(lift, account.peak_equity - account.equity)
        account.lowest_equity = account.peak_equity = account.equity
    wallet = totals[0]
    for value in (worst, equity + lift, equity):
        track_equity(wallet, value)
    wallet.margin = margin
    if worst < wallet.lowest_margin_level * margin and margin > 0:
        wallet.lowest_margin_level = worst / margin
    share(accounts, deposit, True)
    return worst if margin > 0 and worst <= wallet.stop_out_level * margin else np.inf


class Wallet:
    """``accounts`` are those of ``markets``, in one array. Money is in cents."""

    def __init__(self, markets: Sequence[Market], accounts: Records) -> None:
        self._markets, self.accounts = markets, accounts
        self.totals, self.deposit = accounts[:1].copy(), float(accounts[0]["balance"])

    def share(self, *, inside_bar: bool) -> None:
        """Tell each account how the others stand. Inside a bar their equity is unknown, so it stays as at the open."""
        share(self.accounts, self.deposit, not inside_bar)

    def settle(self) -> float:
        """End a bar. Return the worst equity in it, in cents, if that calls for a stop-out, and otherwise infinity."""
        return settle(self.accounts, self.totals, self.deposit)

    def stop_outs(self, playing: Iterable[int], worst_equity: float) -> Iterator[tuple[int, int, int]]:
        """Yield the largest losers, until the margin would have held with all at their worst in the last bar.

        Each comes with the bid and the spread at which the caller must close it.
        """
        losers = []
        for index in playing:
            if side := int((account := self.accounts[index])["side"]):
                quote = self._markets[index].tape[account["bar"] - 1]
                bid = int(quote["low" if side == LONG else "high"])
                points = side * (bid * int(account["volume"]) - int(account["cost"]))
                losers.append((points * account["point_cents"] * account["rate"], index, bid, int(quote["spread"])))
        for _, index, bid, spread in sorted(losers):
            if worst_equity <= self.totals[0]["stop_out_level"] * self.accounts["margin"].sum():
                yield index, bid, spread
        self.settle()

    @property
    def free_balance(self) -> float:
        """Return the balance less the margin in use, in cents."""
        return self.deposit + float(np.sum(self.accounts["balance"] - self.deposit - self.accounts["margin"]))

    def read_run(self, whole: Market, books: Sequence[Book], time: Ints, dealt_by: Sequence[int] = ()) -> Run:
        """Return the record of all the accounts as one. ``dealt_by`` gives each deal's account, or else times do."""
        started = [index for index, book in enumerate(books) if book.accounts[0]["bar"] > book.accounts[0]["first_bar"]]
        runs, deposit = [read_run(self._markets[index], books[index]) for index in started], self.deposit / 100
        names = tuple(member.symbol.name for member in whole.members)
        profit, lots, paid = np.zeros((len(time), len(names))), np.zeros((len(time), len(names))), np.zeros(len(names))
        balance = np.full(len(time), deposit)
        for index, run in zip(started, runs, strict=True):
            column, latest = names.index(self._markets[index].symbol.name), np.searchsorted(run.time, time, "right")
            balance += np.r_[0, run.balance - deposit][latest]
            profit[:, column] += np.r_[0, run.equity - deposit][latest]
            lots[:, column] += np.r_[0, run.lots][latest]
            paid[column] += run.spread_paid
        deals = joined_deals([run.deals for run in runs])
        deals = deals.taken(np.argsort(np.argsort(dealt_by, stable=True) if dealt_by else deals.time, stable=True))
        balances = (deposit + np.cumsum(deals.profit + deals.swap + deals.commission)).round(2)
        totals, is_basket = self.totals[0], len(names) > 1
        level = float(totals["lowest_margin_level"])
        return replace(
            runs[0],
            deals=replace(deals, balance=balances, deposit_time=int(time[0])),
            time=time,
            balance=balance.round(2),
            equity=(deposit + profit.sum(axis=1)).round(2),
            lots=(np.abs(lots).sum(axis=1) if is_basket else lots[:, 0]).round(8),
            digits=whole.symbol.digits,
            equity_drawdown=read_drawdown(totals, deposit),
            lowest_margin_level_pct=100 * level if np.isfinite(level) else None,
            ambiguous_bars=sum(run.ambiguous_bars for run in runs),
            refused_orders=dict(sum((Counter(run.refused_orders) for run in runs), Counter[str]())),
            spread_paid=round(float(paid.sum()), 2),
            halted_time=int(totals["halted_time"]) or None,
            peak_equity=float(totals["peak_equity"]) / 100,
            by_symbol=BySymbol(names, profit, lots.round(8), paid) if is_basket else None,
        )
