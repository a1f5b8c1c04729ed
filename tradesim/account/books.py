"""Opening a book of accounts on a market, and reading a finished account out of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tradesim.account.actions import ActionRules
from tradesim.account.layout import (
    ACCOUNT,
    BALANCE,
    DEAL,
    EQUITY,
    HISTORY_COLUMNS,
    LOTS,
    REASONS,
    REFUSALS,
    TICKET,
    Book,
)
from tradesim.account.run import Deals, Drawdown, Run, TicketDetails
from tradesim.account.sizing import sizing
from tradesim.base.arrays import Floats, Ints, Record, Records
from tradesim.base.errors import TradesimError
from tradesim.market.conversion import check_rates
from tradesim.market.costs import SWAP_NIGHTS_A_YEAR
from tradesim.market.market import Market
from tradesim.market.symbols import Symbol
from tradesim.market.tape import MAX_PRICE_POINTS, NO_PRICE

DEALS_PER_ORDER = 3
"""An order makes at most an entry, that ticket's final exit some time later, and one partial exit."""


class Room(NamedTuple):
    """What each account of a book must be able to hold."""

    bars: int
    orders: int
    keeps_deals: bool = True
    keeps_history: bool = True


def open_book(
    market: Market,
    first_bars: Sequence[int] | Ints,
    bars: int,
    rules: ActionRules | None = None,
    *,
    keep_deals: bool = True,
    keep_history: bool = True,
) -> Book:
    """Return one fresh account for each of ``first_bars``, with room for an action on each of ``bars`` bars.

    Compiled code checks no bounds, so callers that place their own orders must use ``with_room``.
    """
    if bars < 1 or min(first_bars) < 0 or max(first_bars) + bars > len(market.tape):
        raise ValueError("The accounts would run past the market's bars.")
    accounts = np.repeat(new_account(market, range(min(first_bars), max(first_bars) + bars), rules), len(first_bars))
    accounts["first_bar"] = accounts["bar"] = first_bars
    accounts["end_bar"] = accounts["first_bar"] + bars
    room = Room(bars, bars if rules else 1, keep_deals, keep_history)
    return book_of(accounts, market.tape, market.fine, sizing(market, rules or ActionRules(0, 0)), room)


def new_account(market: Market, span: range, rules: ActionRules | None) -> Records:
    """Return an array of one fresh account, for the bars of ``span``."""
    if span:
        check_rates(market.conversion, market.bars, span)
    account = np.zeros(1, ACCOUNT)
    bars = {"first_bar": span.start, "bar": span.start, "end_bar": span.stop}
    for name, value in (_opening_values(market, rules) | bars).items():
        account[name] = value
    return account


def book_of(accounts: Records, tape: Records, fine: Records, sizes: Floats, room: Room) -> Book:
    history = np.zeros((len(accounts), room.bars + 1 if room.keeps_history else 0, HISTORY_COLUMNS))
    history[:, :1, [BALANCE, EQUITY]] = accounts["balance"][0] / 100
    tickets = np.zeros((len(accounts), room.orders + 1), TICKET)
    deals = np.zeros((len(accounts), DEALS_PER_ORDER * room.orders if room.keeps_deals else 0), DEAL)
    return Book(tape, fine, accounts, tickets, deals, history, sizes)


def with_room(book: Book) -> Book:
    """Return a book of one account with room for one more order: the same object, unless it had to grow."""
    account = book.accounts[0]
    open_tickets = int(account["ticket_count"])
    tickets = _grown(book.tickets, open_tickets + 1)
    deals = _grown(book.deals, int(account["deal_count"]) + open_tickets + DEALS_PER_ORDER)
    return book if tickets is book.tickets and deals is book.deals else book._replace(tickets=tickets, deals=deals)


def _grown(records: Records, room: int) -> Records:
    if room <= records.shape[1]:
        return records
    larger = np.zeros((len(records), 2 * room), records.dtype)
    larger[:, : records.shape[1]] = records
    return larger


def _opening_values(market: Market, rules: ActionRules | None) -> dict[str, float]:
    symbol, terms = market.symbol, market.terms
    deposit = round(terms.deposit * 100)
    swap_long, swap_short = market.swap_points
    swap_long_pct, swap_short_pct = market.swap_yearly_pct
    values = {
        "point": symbol.point,
        "lot_step": symbol.lot_step,
        "point_cents": symbol.contract_size * symbol.lot_step * 100 / 10**symbol.digits,
        "converts_at_own_price": market.conversion.at_own_price,
        "bar_seconds": market.bars.timeframe_seconds,
        "min_volume": symbol.steps(symbol.min_lots),
        "volume_limit": symbol.steps(symbol.lot_limit),
        "leverage": terms.leverage,
        "stop_out_level": terms.stop_out_pct / 100,
        "commission": terms.commission * symbol.lot_step * 100,
        "commission_share": market.commission_pct / 100,
        "slippage": terms.slippage,
        "swap_long": swap_long,
        "swap_short": swap_short,
        "swap_long_share": swap_long_pct / 100 / SWAP_NIGHTS_A_YEAR,
        "swap_short_share": swap_short_pct / 100 / SWAP_NIGHTS_A_YEAR,
        "lowest_margin_level": np.inf,
        "last_ambiguous_bar": -1,
    }
    money = ("balance", "equity", "peak_equity", "lowest_equity", "maximal_fall_peak", "relative_fall_peak")
    values |= dict.fromkeys(money, deposit)
    return values | _action_values(symbol, rules) if rules else values


def _action_values(symbol: Symbol, rules: ActionRules) -> dict[str, float]:
    """Return the account's fields for an agent's rules.

    Rules under which no action could ever trade are refused, or the result would pass for a careful agent's.
    """
    if rules.follows_signals and not rules.max_lots:
        rules = replace(rules, max_lots=symbol.order_lots)
    if not rules.risk_pct and not symbol.min_lots * (1 - 1e-9) <= rules.max_lots <= symbol.lot_limit:
        raise TradesimError(
            f"max_lots cannot be {rules.max_lots:g}: {symbol.name} trades {symbol.min_lots:g} to "
            f"{symbol.lot_limit:g} lots."
        )
    has_fixed_stop = not (rules.stop_volatilities or rules.follows_signals)
    if has_fixed_stop and not 1.5 < rules.max_stop_distance / symbol.point <= MAX_PRICE_POINTS:
        raise TradesimError(
            f"The widest stop cannot be {rules.max_stop_distance:g}: a point of {symbol.name} is {symbol.point:g}."
        )
    return {
        "max_volume": symbol.steps(rules.max_lots),
        "max_stop": round(rules.max_stop_distance / symbol.point),
        "stop_floor": rules.stop_floor,
        "dead_zone": rules.dead_zone,
        "rebalance_step": rules.rebalance_step,
        "follows_risk": rules.risk_pct > 0,
        "follows_volatility": rules.stop_volatilities > 0,
        "earlier_peak": 100 * rules.earlier_peak,
        "barred_side": rules.barred_side,
        "max_drawdown": rules.max_drawdown_pct / 100 or np.inf,
    }


def read_run(market: Market, book: Book, index: int = 0) -> Run:
    """Return the record of an account that has been closed out."""
    account = book.accounts[index]
    first, end = int(account["first_bar"]), int(account["bar"])
    history = book.history[index, : end - first + 1]
    deposit = float(history[0, BALANCE])
    margin_level = float(account["lowest_margin_level"])
    return Run(
        deals=_read_deals(market, book.deals[index, : account["deal_count"]], deposit, int(market.bars.time[first])),
        time=market.bars.time[first:end],
        balance=history[1:, BALANCE],
        equity=history[1:, EQUITY].round(2),
        lots=history[1:, LOTS].round(8),
        timeframe_seconds=market.bars.timeframe_seconds,
        digits=market.symbol.digits,
        equity_drawdown=read_drawdown(account, deposit),
        lowest_margin_level_pct=100 * margin_level if np.isfinite(margin_level) else None,
        ambiguous_bars=int(account["ambiguous_bars"]),
        refused_orders={why: int(count) for why, count in zip(REFUSALS, account["refusals"], strict=True) if count},
        spread_paid=round(float(account["spread_paid"])) / 100,
        halted_time=int(account["halted_time"]) or None,
        peak_equity=float(account["peak_equity"]) / 100,
    )


def read_drawdown(account: Record, deposit: float) -> Drawdown:
    maximal, relative = float(account["maximal_fall"]), float(account["relative_fall"])
    return Drawdown(
        absolute=round(100 * deposit - float(account["lowest_equity"])) / 100,
        maximal=round(maximal) / 100,
        maximal_pct=100 * maximal / float(account["maximal_fall_peak"]),
        relative_pct=100 * relative / float(account["relative_fall_peak"]),
        relative=round(relative) / 100,
    )


def _read_deals(market: Market, log: Records, deposit: float, deposit_time: int) -> Deals:
    symbol = market.symbol

    def price(field: str) -> Floats:
        return np.where(log[field] == NO_PRICE, np.nan, log[field] / 10**symbol.digits)

    return Deals(
        deposit=deposit,
        deposit_time=deposit_time,
        time=log["time"].copy(),
        symbol=np.full(len(log), symbol.name),
        is_buy=log["volume"] > 0,
        is_entry=log["is_entry"].copy(),
        lots=(np.abs(log["volume"]) * symbol.lot_step).round(8),
        price=price("price"),
        commission=log["commission"] / 100,
        swap=log["swap"] / 100,
        profit=log["profit"] / 100,
        balance=log["balance"] / 100,
        details=TicketDetails(
            ticket=log["ticket"].copy(),
            stop=price("stop"),
            target=price("target"),
            reason=np.array(REASONS)[log["reason"]],
            closes_ticket=log["closes_ticket"].copy(),
            opened_time=log["opened_time"].copy(),
            best_profit=log["best_profit"] / 100,
            worst_profit=log["worst_profit"] / 100,
        ),
    )
