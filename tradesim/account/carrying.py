"""A portfolio that goes on where an earlier one stopped, and what it wants at the next open."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tradesim.account.actions import ActionRules, apply_risk, read_wish
from tradesim.account.kernel import write_row
from tradesim.account.layout import ACCOUNT
from tradesim.account.lineup import Lineup
from tradesim.account.portfolio import Portfolio
from tradesim.account.targets import Target, allowed_volume
from tradesim.account.tickets import equity_at, exit_price, tally
from tradesim.base.arrays import Floats, Records

_FIELDS = ACCOUNT.names or ()
_CARRIED = [
    name for name in _FIELDS[_FIELDS.index("halted_time") :] if not name.endswith(("bar", "offset", "deal_count"))
]
WALLET = ""
"""The name under which a basket's totals are carried."""

Carried = dict[str, dict[str, Any]]
"""By symbol, as JSON values: its account, its open tickets, and its last two rows of history."""


class Holding(NamedTuple):
    """A ticket that is open somewhere else."""

    lots: float
    """Negative when short."""
    price: float
    time: int
    swap: float = 0


def plain(records: Records, names: Sequence[str] = ()) -> list[dict[str, Any]]:
    """Return records as JSON values by name, which a later layout can still read."""
    return [{name: record[name].tolist() for name in names or records.dtype.names or ()} for record in records]


def fill(records: Records, rows: Sequence[Mapping[str, Any]]) -> None:
    """Write what ``plain`` gave into the first of ``records``."""
    for record, row in zip(records[: len(rows)], rows, strict=True):
        for name, value in row.items():
            record[name] = value


def restore(portfolio: Portfolio, carried: Carried) -> None:
    """Put the accounts and their tickets back as they were."""
    for (member, _), book in zip(portfolio.lineup.parts, portfolio.books, strict=True):
        if own := carried.get(member.symbol.name):
            fill(book.accounts, own["account"])
            fill(book.tickets[0], own["tickets"])
    if portfolio.wallet and carried:
        fill(portfolio.wallet.totals, carried[WALLET]["account"])
        portfolio.wallet.share(inside_bar=False)


class CarriedPortfolio(Portfolio):
    """Its history begins a bar early, since an agent sees the change over the last one."""

    is_open_ended = True

    def __init__(self, lineup: Lineup, rules: ActionRules, carried: Carried, more_tickets: int = 0) -> None:
        tickets = max((len(own.get("tickets", ())) for own in carried.values()), default=0)
        super().__init__(lineup, rules, len(lineup.span) + tickets + more_tickets)
        restore(self, carried)
        self.book.accounts["first_bar"] -= 1
        for (member, _), history in zip(lineup.parts, self.book.history, strict=True):
            history[:2] = carried.get(member.symbol.name, {}).get("rows", history[0])
        self.observe()

    def carried(self) -> Carried:
        carried = {WALLET: {"account": plain(self.wallet.totals, _CARRIED)}} if self.wallet else {}
        for place, ((member, _), book) in enumerate(zip(self.lineup.parts, self.books, strict=True)):
            tickets, rows = book.tickets[0, : book.accounts[0]["ticket_count"]], self.history(place)[-2:].tolist()
            carried[member.symbol.name] = {
                "account": plain(book.accounts, _CARRIED),
                "tickets": plain(tickets),
                "rows": rows,
            }
        return carried

    def history(self, place: int) -> Floats:
        """Return a symbol's two carried rows, and then one for each bar played."""
        account = self.book.accounts[place]
        rows: Floats = self.book.history[place, : account["bar"] - account["first_bar"] + 1]
        return rows

    def hold(self, place: int, holdings: Sequence[Holding], equity: float, earlier_row: Sequence[float] = ()) -> None:
        """Make a fresh account hold what a broker or the user says that it does, valued at the last close."""
        (member, own), book = self.lineup.parts[place], self.books[place]
        account, quote, symbol = book.accounts[0], member.tape[own.start - 1], member.symbol
        account["bid"], account["spread"], account["rate"] = quote["close"], quote["close_spread"], quote["rate"]
        account["time"], account["side"] = (
            quote["time"] + member.bars.timeframe_seconds,
            np.sign(sum(one.lots for one in holdings)),
        )
        account["ticket_count"], account["other_equity"] = len(holdings), 0
        for ticket, holding in zip(book.tickets[0], holdings, strict=False):
            ticket["volume"], ticket["price"] = (
                round(abs(holding.lots) / symbol.lot_step),
                round(holding.price / symbol.point),
            )
            ticket["time"], ticket["swap"] = holding.time, 100 * holding.swap
        tally(account, book.tickets[0])
        floating = equity_at(account, exit_price(account)) - account["balance"]
        account["balance"], account["equity"] = round(100 * equity - floating), 100 * equity
        write_row(account, book.tickets[0], book.history[0, 1])
        book.history[0, 0] = earlier_row or book.history[0, 1]

    def targets(self) -> list[tuple[Target | None, int]]:
        """Return what ``wish`` comes to for each symbol, if it asks for anything, and the largest position."""
        accounts, found = self.book.accounts.copy(), []
        for account, wish in zip(accounts, self.wish.astype(np.float64), strict=True):
            wallet = self.wallet.totals.copy()[0] if self.wallet else account
            apply_risk(account, wallet, self.book.sizing, 1)
            is_given, target = read_wish(account, wish)
            allowed = target._replace(volume=allowed_volume(account, target.volume))
            found.append((allowed if is_given else None, int(account["max_volume"])))
        return found
