"""The rows of a deal list, checked against each other and turned into deals."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tradesim.account.run import Deals, TicketDetails
from tradesim.base.errors import TradesimError
from tradesim.base.text import counted
from tradesim.data.bars import Source
from tradesim.data.deals.rows import DealRows, read_deal_rows
from tradesim.reports.figures import Metrics, deal_metrics
from tradesim.reports.figures.curves import MONEY_DECIMALS
from tradesim.reports.figures.positions import groups, open_units, side_numbers
from tradesim.reports.wording import Sections, costs_paid, deal_list_notes, moment, number

BALANCE_TOLERANCE = 0.006
"""Rounding to a cent, and no more: a missing row or cost must show."""
MOST_SYMBOLS_NAMED = 4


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
        """Return the list in a few words: ``2 deals in EURUSD, 2024-03-01 to 2024-03-04``."""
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


def read_deal_list(file: Source, *, deposit: float | None = None, date_order: str | None = None) -> DealList:
    """Return a file's deals. ``deposit`` serves a list that has neither a deposit row nor balances."""
    listed, source, notes = read_deal_rows(file, date_order)
    listed = _without_credit(_oldest_first(listed, source))
    opening = _opening_balance(listed, source)
    listed = _with_charges(listed)
    is_deal = np.isin(listed.kind, ("buy", "sell"))
    before_trading = np.cumsum(is_deal) == 0
    in_file = opening + float(listed.result[before_trading].sum())
    if before_trading.any() or not np.isnan(listed.balance).all():
        if deposit is not None and abs(deposit - in_file) > BALANCE_TOLERANCE:
            raise TradesimError(f"{source} shows a deposit of {number(in_file)}, so leave out --deposit.")
        deposit = round(in_file, MONEY_DECIMALS)
        if not before_trading.any():
            notes = [*notes, f"There is no deposit row. The balances show that it was {number(deposit)}."]
    elif deposit is None:
        raise TradesimError(f"{source} has neither a deposit row nor balances. Give the deposit with --deposit.")
    if not 0 < deposit < np.inf:
        raise TradesimError(f"The deposit of {source} is {number(deposit)}. Figures need one above zero.")

    deals = _deals(_split_reversals(listed.take(is_deal), source), deposit, int(listed.time[0]))
    transfers = listed.result[~is_deal & ~before_trading & (listed.result != 0)]
    if len(transfers):
        moved = (
            f"The figures leave out {counted(len(transfers), 'later balance row')} (deposits, withdrawals or "
            f"charges) totalling {number(float(transfers.sum()), signed=True)}. Shares of the balance are undefined."
        )
        notes = [*notes, moved]
    return DealList(deals, source, int(is_deal.sum()), bool(len(transfers)), (*notes, *_position_notes(deals)))


def _oldest_first(listed: DealRows, source: str) -> DealRows:
    if not np.isnan(listed.number).any():
        listed = listed.take(np.lexsort((listed.number, listed.time)))
        if (twice := np.flatnonzero((np.diff(listed.number) == 0) & (np.diff(listed.time) == 0))).size:
            first, second = listed.line[twice[0] : twice[0] + 2]
            raise TradesimError(f"{source}: lines {first} and {second} are the same deal. Remove one.")
        return listed
    if listed.time[0] > listed.time[-1]:
        listed = listed.take(np.arange(len(listed.time))[::-1])
    if (back := np.flatnonzero(np.diff(listed.time) < 0)).size:
        raise TradesimError(
            f"{source}, line {listed.line[back[0] + 1]}: the deals are out of order. Sort them by time."
        )
    return listed


def _without_credit(listed: DealRows) -> DealRows:
    """Leave credit out. A broker's credit is lent, so it counts only as far as the listed balance moves by it."""
    moved = np.nan_to_num(np.diff(listed.balance, prepend=np.nan))
    return replace(listed, profit=np.where((listed.kind == "credit") & (moved == 0), 0, listed.profit))


def _with_charges(listed: DealRows) -> DealRows:
    """Book a commission or a dividend that has its own row to the deal before it, so that the figures include it."""
    is_deal = np.isin(listed.kind, ("buy", "sell"))
    last_deal = np.maximum.accumulate(np.where(is_deal, np.arange(len(is_deal)), -1))
    charged = np.isin(listed.kind, ("commission", "swap")) & (last_deal >= 0)
    commission, swap = (
        np.bincount(last_deal[charged], (listed.result * (listed.kind == kind))[charged], len(is_deal))
        for kind in ("commission", "swap")
    )
    return replace(listed, commission=listed.commission + commission, swap=listed.swap + swap).take(~charged)


def _opening_balance(listed: DealRows, source: str) -> float:
    """Return the balance before the first row. Every listed balance must follow from it and the rows between."""
    stated = np.flatnonzero(~np.isnan(listed.balance))
    if not stated.size:
        return 0.0
    change = np.cumsum(listed.result)
    opening = float(listed.balance[stated[0]] - change[stated[0]])
    if (wrong := np.flatnonzero(np.abs(listed.balance - change - opening) > BALANCE_TOLERANCE)).size:
        row = wrong[0]
        raise TradesimError(
            f"{source}, line {listed.line[row]}: the balance is {number(listed.balance[row])}, but the rows up to it "
            f"give {number(opening + change[row])}. A row or a cost is missing or was changed; export the list again."
        )
    return opening


def _split_reversals(listed: DealRows, source: str) -> DealRows:
    """Split each in/out deal into an exit, which takes all its money, and an entry."""
    reverses = listed.direction == "inout"
    if not reverses.any():
        return listed
    sign = np.where(listed.kind == "buy", 1, -1)
    position = np.zeros(len(sign))
    for rows in groups(np.unique(listed.symbol, return_inverse=True)[1]):
        position[rows] = np.cumsum((sign * listed.lots)[rows])
    opened = np.round(sign * position, MONEY_DECIMALS)
    if (wrong := np.flatnonzero(reverses & ((opened <= 0) | (opened >= listed.lots)))).size:
        raise TradesimError(
            f"{source}, line {listed.line[wrong[0]]}: this in/out deal does not reverse the position that the "
            "deals before it leave. The list must begin with no position open."
        )
    rows = np.repeat(np.arange(len(sign)), 1 + reverses)
    split, second = listed.take(rows), np.append(False, np.diff(rows) == 0)
    first = reverses[rows] & ~second
    return replace(
        split,
        direction=np.where(first, "out", np.where(second, "in", split.direction)),
        lots=np.where(first, split.lots - opened[rows], np.where(second, opened[rows], split.lots)),
        commission=np.where(second, 0.0, split.commission),
        swap=np.where(second, 0.0, split.swap),
        profit=np.where(second, 0.0, split.profit),
    )


def _deals(listed: DealRows, deposit: float, deposit_time: int) -> Deals:
    deals = Deals(
        deposit=deposit,
        deposit_time=deposit_time,
        time=listed.time,
        symbol=listed.symbol,
        is_buy=listed.kind == "buy",
        is_entry=listed.direction == "in",
        lots=listed.lots,
        price=listed.price,
        commission=listed.commission,
        swap=listed.swap,
        profit=listed.profit,
        balance=np.round(deposit + np.cumsum(listed.result), MONEY_DECIMALS),
    )
    if np.isnan(listed.ticket).any():
        return deals
    tickets = listed.ticket.astype(np.int64)
    held = open_units(deals, tickets)
    if (held < 0).any():
        return deals  # the column numbers something else, such as the deals themselves
    _, first_rows, ticket_of_row = np.unique(tickets, return_index=True, return_inverse=True)
    unknown = np.full(len(deals), np.nan)
    details = TicketDetails(
        ticket=tickets,
        stop=listed.stop,
        target=listed.target,
        reason=listed.reason,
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
