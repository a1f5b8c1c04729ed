"""The rows of a deal list, checked against each other and turned into deals."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tradesim.arrays import Flags, Floats, Ints
from tradesim.errors import TradesimError
from tradesim.reports.curves import MONEY_DECIMALS
from tradesim.reports.figures import Metrics, deal_metrics
from tradesim.reports.positions import groups, open_units, side_numbers
from tradesim.reports.wording import Sections, costs_paid, deal_list_notes, moment, number
from tradesim.results import Deals, TicketDetails
from tradesim.text import counted

BALANCE_TOLERANCE = 0.006
"""Rounding to a cent, and no more: a missing row or cost must show."""
MOST_SYMBOLS_NAMED = 4


@dataclass(frozen=True, eq=False)
class Ledger:
    """A deal list's rows as read. An empty cell is NaN, but zero for the three kinds of money."""

    line: Ints
    time: Ints
    number: Floats
    symbol: NDArray[np.str_]
    kind: NDArray[np.str_]
    """``buy``, ``sell``, ``balance``, ``credit``, or a ``commission`` or ``swap`` in a row of its own."""
    direction: NDArray[np.str_]
    """``in``, ``out`` or ``inout``, for buys and sells."""
    lots: Floats
    price: Floats
    commission: Floats
    swap: Floats
    profit: Floats
    balance: Floats
    ticket: Floats
    stop: Floats
    target: Floats
    reason: NDArray[np.str_]

    def take(self, rows: Ints | Flags) -> "Ledger":
        return Ledger(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def result(self) -> Floats:
        return self.profit + self.swap + self.commission


@dataclass(frozen=True, eq=False)
class DealList:
    """The deals of a file, with what a reader must know about them."""

    deals: Deals
    """A reversal is two of these, and ``balance`` leaves out later deposits and withdrawals."""
    source: str
    listed_deals: int
    has_transfers: bool
    notes: tuple[str, ...]

    @property
    def symbols(self) -> list[str]:
        return sorted(set(self.deals.symbol.tolist()) - {""})

    @property
    def description(self) -> str:
        """``2 deals in EURUSD, 2024-03-01 to 2024-03-04``."""
        symbols, time = self.symbols, np.append(self.deals.deposit_time, self.deals.time)
        named = ", ".join(symbols) if len(symbols) <= MOST_SYMBOLS_NAMED else counted(len(symbols), "symbol")
        return (
            f"{counted(self.listed_deals, 'deal')}{named and ' in ' + named}, {moment(time[0])} to {moment(time[-1])}"
        )

    @property
    def curve_name(self) -> str:
        return f"{'Deposit plus trading results' if self.has_transfers else 'Balance'}, deal by deal"

    @property
    def context(self) -> Sections:
        return {
            "Costs paid": [f"{costs_paid(self.metrics, None)}; the spread is inside the profits"],
            "Notes": [*self.notes, *deal_list_notes(self.metrics)],
        }

    @cached_property
    def metrics(self) -> Metrics:
        metrics = replace(deal_metrics(self.deals), total_deals=self.listed_deals)
        if not self.has_transfers:
            return metrics
        # Money moved in or out, so there is no one capital for a percentage to be a share of.
        return replace(
            metrics,
            final_balance=None,
            return_pct=None,
            balance_dd_maximal_pct=None,
            balance_dd_relative_pct=None,
            balance_dd_relative=None,
            ahpr=None,
            ahpr_pct=None,
            ghpr=None,
            ghpr_pct=None,
        )


def deal_list(ledger: Ledger, source: str, deposit: float | None, notes: list[str]) -> DealList:
    """``deposit`` serves a list that has neither a deposit row nor balances."""
    ledger = _without_credit(_oldest_first(ledger, source))
    opening = _opening_balance(ledger, source)
    ledger = _with_charges(ledger)
    is_deal = np.isin(ledger.kind, ("buy", "sell"))
    before_trading = np.cumsum(is_deal) == 0
    in_file = opening + float(ledger.result[before_trading].sum())
    if before_trading.any() or not np.isnan(ledger.balance).all():
        if deposit is not None and abs(deposit - in_file) > BALANCE_TOLERANCE:
            raise TradesimError(f"{source} shows a deposit of {number(in_file)}, so leave out --deposit.")
        deposit = round(in_file, MONEY_DECIMALS)
        if not before_trading.any():
            notes = [*notes, f"There is no deposit row. The balances show that it was {number(deposit)}."]
    elif deposit is None:
        raise TradesimError(f"{source} has neither a deposit row nor balances. Give the deposit with --deposit.")
    if not 0 < deposit < np.inf:
        raise TradesimError(f"The deposit of {source} is {number(deposit)}. Figures need one above zero.")

    deals = _deals(_split_reversals(ledger.take(is_deal), source), deposit, int(ledger.time[0]))
    transfers = ledger.result[~is_deal & ~before_trading & (ledger.result != 0)]
    if len(transfers):
        moved = (
            f"The figures leave out {counted(len(transfers), 'later balance row')} (deposits, withdrawals or "
            f"charges) totalling {number(float(transfers.sum()), signed=True)}. Shares of the balance are undefined."
        )
        notes = [*notes, moved]
    return DealList(deals, source, int(is_deal.sum()), bool(len(transfers)), (*notes, *_position_notes(deals)))


def _oldest_first(ledger: Ledger, source: str) -> Ledger:
    if not np.isnan(ledger.number).any():
        ledger = ledger.take(np.lexsort((ledger.number, ledger.time)))
        if (twice := np.flatnonzero((np.diff(ledger.number) == 0) & (np.diff(ledger.time) == 0))).size:
            first, second = ledger.line[twice[0] : twice[0] + 2]
            raise TradesimError(f"{source}: lines {first} and {second} are the same deal. Remove one.")
        return ledger
    if ledger.time[0] > ledger.time[-1]:
        ledger = ledger.take(np.arange(len(ledger.time))[::-1])
    if (back := np.flatnonzero(np.diff(ledger.time) < 0)).size:
        raise TradesimError(
            f"{source}, line {ledger.line[back[0] + 1]}: the deals are out of order. Sort them by time."
        )
    return ledger


def _without_credit(ledger: Ledger) -> Ledger:
    """A broker's credit is lent, so it counts only as far as the listed balance moves by it."""
    moved = np.nan_to_num(np.diff(ledger.balance, prepend=np.nan))
    return replace(ledger, profit=np.where((ledger.kind == "credit") & (moved == 0), 0, ledger.profit))


def _with_charges(ledger: Ledger) -> Ledger:
    """Book a commission or a dividend that has its own row to the deal before it, so that the figures include it."""
    is_deal = np.isin(ledger.kind, ("buy", "sell"))
    last_deal = np.maximum.accumulate(np.where(is_deal, np.arange(len(is_deal)), -1))
    charged = np.isin(ledger.kind, ("commission", "swap")) & (last_deal >= 0)
    commission, swap = (
        np.bincount(last_deal[charged], (ledger.result * (ledger.kind == kind))[charged], len(is_deal))
        for kind in ("commission", "swap")
    )
    return replace(ledger, commission=ledger.commission + commission, swap=ledger.swap + swap).take(~charged)


def _opening_balance(ledger: Ledger, source: str) -> float:
    """The balance before the first row. Every listed balance must follow from it and the rows between."""
    listed = np.flatnonzero(~np.isnan(ledger.balance))
    if not listed.size:
        return 0.0
    change = np.cumsum(ledger.result)
    opening = float(ledger.balance[listed[0]] - change[listed[0]])
    if (wrong := np.flatnonzero(np.abs(ledger.balance - change - opening) > BALANCE_TOLERANCE)).size:
        row = wrong[0]
        raise TradesimError(
            f"{source}, line {ledger.line[row]}: the balance is {number(ledger.balance[row])}, but the rows up to it "
            f"give {number(opening + change[row])}. A row or a cost is missing or was changed; export the list again."
        )
    return opening


def _split_reversals(ledger: Ledger, source: str) -> Ledger:
    """An in/out deal becomes an exit, which takes all its money, and an entry."""
    reverses = ledger.direction == "inout"
    if not reverses.any():
        return ledger
    sign = np.where(ledger.kind == "buy", 1, -1)
    position = np.zeros(len(sign))
    for rows in groups(np.unique(ledger.symbol, return_inverse=True)[1]):
        position[rows] = np.cumsum((sign * ledger.lots)[rows])
    opened = np.round(sign * position, MONEY_DECIMALS)
    if (wrong := np.flatnonzero(reverses & ((opened <= 0) | (opened >= ledger.lots)))).size:
        raise TradesimError(
            f"{source}, line {ledger.line[wrong[0]]}: this in/out deal does not reverse the position that the "
            "deals before it leave. The list must begin with no position open."
        )
    rows = np.repeat(np.arange(len(sign)), 1 + reverses)
    split, second = ledger.take(rows), np.append(False, np.diff(rows) == 0)
    first = reverses[rows] & ~second
    return replace(
        split,
        direction=np.where(first, "out", np.where(second, "in", split.direction)),
        lots=np.where(first, split.lots - opened[rows], np.where(second, opened[rows], split.lots)),
        commission=np.where(second, 0.0, split.commission),
        swap=np.where(second, 0.0, split.swap),
        profit=np.where(second, 0.0, split.profit),
    )


def _deals(ledger: Ledger, deposit: float, deposit_time: int) -> Deals:
    deals = Deals(
        deposit=deposit,
        deposit_time=deposit_time,
        time=ledger.time,
        symbol=ledger.symbol,
        is_buy=ledger.kind == "buy",
        is_entry=ledger.direction == "in",
        lots=ledger.lots,
        price=ledger.price,
        commission=ledger.commission,
        swap=ledger.swap,
        profit=ledger.profit,
        balance=np.round(deposit + np.cumsum(ledger.result), MONEY_DECIMALS),
    )
    if np.isnan(ledger.ticket).any():
        return deals
    tickets = ledger.ticket.astype(np.int64)
    held = open_units(deals, tickets)
    if (held < 0).any():
        return deals  # the column numbers something else, such as the deals themselves
    _, first_rows, ticket_of_row = np.unique(tickets, return_index=True, return_inverse=True)
    unknown = np.full(len(deals), np.nan)
    details = TicketDetails(
        ticket=tickets,
        stop=ledger.stop,
        target=ledger.target,
        reason=ledger.reason,
        closes_ticket=held == 0,
        opened_time=deals.time[first_rows][ticket_of_row],
        best_profit=unknown,
        worst_profit=unknown,
    )
    return replace(deals, details=details)


def _position_notes(deals: Deals) -> list[str]:
    sides = side_numbers(deals)
    held = open_units(deals, sides)
    if (held < 0).any():
        return ["Some exits have no entry in the list, so their entry costs are missing from the figures."]
    if any(held[rows[-1]] for rows in groups(sides)):
        return ["Positions are still open at the end. Their floating profit or loss is in none of the figures."]
    return []
