"""The kernel, second half: moving an account through a bar, with swap, stops, targets and stop-out.

A bar is ``open_bar``, then any market orders, then ``finish_bar``.
"""

from tradesim.account.layout import BALANCE, DISCOUNT, EQUITY, FLOATING, LONG, LOTS, STOP, STOP_OUT, TARGET
from tradesim.account.tickets import (
    cents,
    close_ticket,
    equity_at,
    exit_price,
    floating_profit,
    margin_for,
    mark,
    quote_for,
    reduce,
    swap_points,
    tally,
    track_equity,
    track_position,
)
from tradesim.base.arrays import Floats, Record, Records
from tradesim.base.jit import compiled, inlined
from tradesim.market.tape import NO_PRICE

DISCOUNT_SECONDS = 36_000
"""The age at which the position discount counts a winner as nothing and a loser as double."""


@compiled
def fill_price(level: int, direction: int, start: int, end: int) -> int:
    """Return where an order fills that waits for the price to reach ``level`` going in ``direction``, or NO_PRICE.

    The price moves from ``start`` to ``end``. One that starts beyond the level, as after a gap, fills there.
    """
    if level == NO_PRICE:
        return NO_PRICE
    if direction * (start - level) >= 0:
        return start
    return level if direction * (end - level) >= 0 else NO_PRICE


@compiled
def _is_stopped_out(account: Record, price: int) -> bool:
    stopped: bool = equity_at(account, price) + account.other_equity <= account.stop_out_level * (
        account.margin + account.other_margin
    )
    return stopped


@compiled
def _stop_out_price(account: Record, start: int, end: int) -> int:
    """Return the first price from ``start`` to ``end`` with too low a margin level, given that it is so at ``end``."""
    if _is_stopped_out(account, start):
        return start
    while abs(end - start) > 1:
        middle = (start + end) // 2
        if _is_stopped_out(account, middle):
            end = middle
        else:
            start = middle
    return end


@inlined
def _close_triggered(account: Record, tickets: Records, deals: Records, reason: int) -> None:
    side, price = account.side, exit_price(account)
    if reason == STOP_OUT:
        worst, worst_result = 0, 0.0
        for index in range(account.ticket_count):
            ticket = tickets[index]
            result = cents(account, side * (price - ticket.price) * ticket.volume, price) + ticket.swap
            if index == 0 or result < worst_result:
                worst, worst_result = index, result
        close_ticket(account, tickets[worst], deals, tickets[worst].volume, account.slippage, reason)
    else:
        for index in range(account.ticket_count):
            ticket = tickets[index]
            if reason == STOP and fill_price(ticket.stop, -side, price, price):
                close_ticket(account, ticket, deals, ticket.volume, account.slippage, reason)
            elif reason == TARGET and fill_price(ticket.target, side, price, price):
                close_ticket(account, ticket, deals, ticket.volume, 0, reason)
    tally(account, tickets)


@inlined
def _closes_nothing(account: Record, worst: int, best: int) -> bool:
    """Tell whether every ticket survives exit prices from ``worst`` to ``best``, as on most bars."""
    side = account.side
    return not (
        fill_price(account.nearest_stop, -side, worst, worst)
        or fill_price(account.nearest_target, side, best, best)
        or _is_stopped_out(account, worst)
    )


@compiled
def move(account: Record, tickets: Records, deals: Records, bid: int, spread: int, gap: bool) -> None:
    """Move the quote in a straight line, or in one jump if ``gap``, closing whatever is hit on the way."""
    if not gap:
        account.is_past_open = True
    while account.side:
        side = account.side
        end = quote_for(-side, bid, spread)
        start = end if gap else exit_price(account)
        price, reason = fill_price(account.nearest_stop, -side, start, end), STOP
        if price == NO_PRICE:
            price, reason = fill_price(account.nearest_target, side, start, end), TARGET
        if _is_stopped_out(account, price or end):
            stop_out_price = _stop_out_price(account, start, price or end)
            if stop_out_price != price:
                price, reason = stop_out_price, STOP_OUT
        if price == NO_PRICE:
            break
        account.bid, account.spread = bid + price - end, spread
        mark(account, tickets, deals)
        _close_triggered(account, tickets, deals, reason)
    account.bid, account.spread = bid, spread
    mark(account, tickets, deals)


@compiled
def _charge_swap(account: Record, tickets: Records, nights: int) -> None:
    points = swap_points(account)
    for index in range(account.ticket_count):
        # Not rounded until it is paid, or a small ticket would be carried for nothing.
        tickets[index].swap += cents(account, nights * points * tickets[index].volume, account.bid)
    tally(account, tickets)


@inlined
def open_bar(account: Record, tickets: Records, deals: Records, quote: Record) -> None:
    """Charge the night's swap, then jump to the open of a bar or of a finer bar."""
    account.time, account.rate = quote.time, quote.rate
    if account.side:
        if quote.swap_nights:
            _charge_swap(account, tickets, quote.swap_nights)
        price = quote_for(-account.side, quote.open, quote.open_spread)
        if not _closes_nothing(account, price, price):
            move(account, tickets, deals, quote.open, quote.open_spread, True)
    account.bid, account.spread = quote.open, quote.open_spread
    if account.side:
        mark(account, tickets, deals)


@compiled
def count_ambiguous(account: Record) -> None:
    """Count the bar in progress, once, as one whose order of stop and target is unknown."""
    if account.last_ambiguous_bar != account.bar:
        account.last_ambiguous_bar = account.bar
        account.ambiguous_bars += 1


@compiled
def _walk(account: Record, tickets: Records, deals: Records, quote: Record, adverse_first: bool) -> None:
    """Cross a bar that closes something, leg by leg."""
    side, now = account.side, exit_price(account)
    adverse, favourable = (quote.low, quote.high) if side == LONG else (quote.high, quote.low)
    if fill_price(account.nearest_target, side, now, quote_for(-side, favourable, quote.spread)):
        adverse_first = True  # No target is granted before the adverse extreme.
        worst = quote_for(-side, adverse, quote.spread)
        if fill_price(account.nearest_stop, -side, now, worst) or _is_stopped_out(account, worst):
            count_ambiguous(account)
    if quote.gap_to != NO_PRICE and side * (quote.gap_to - quote.open) < 0:
        # Unseen wicks spare some stops. To fill the others at their level as well would be a free option.
        move(account, tickets, deals, quote.gap_to, quote.spread, True)
    first, second = (adverse, favourable) if adverse_first else (favourable, adverse)
    for bid, spread in ((first, quote.spread), (second, quote.spread), (quote.close, quote.close_spread)):
        move(account, tickets, deals, bid, spread, False)


@inlined
def cross(account: Record, tickets: Records, deals: Records, quote: Record) -> None:
    """Go from the open to the close by way of both extremes."""
    side, account.is_past_open = account.side, True
    if side:
        # MetaTrader's path: a rising bar makes its low first.
        adverse_first = side * (quote.close - quote.open) >= 0
        adverse = quote.low if side == LONG else quote.high + quote.spread
        favourable = quote.high if side == LONG else quote.low + quote.spread
        now, close = exit_price(account), quote_for(-side, quote.close, quote.close_spread)
        worst = side * min(side * now, side * adverse, side * close)
        best = side * max(side * now, side * favourable, side * close)
        if _closes_nothing(account, worst, best):
            track_position(account, tickets, deals, worst, best)
            # Arithmetic, because a branch on the bar's direction would be mispredicted half the time.
            first = favourable + adverse_first * (adverse - favourable)
            second = adverse + favourable - first
            for equity in (equity_at(account, first), equity_at(account, second), equity_at(account, close)):
                track_equity(account, equity)
        else:
            _walk(account, tickets, deals, quote, adverse_first)
    account.bid, account.spread = quote.close, quote.close_spread


@compiled
def write_row(account: Record, tickets: Records, row: Floats) -> None:
    """Write the raw account as it stands."""
    price = exit_price(account)
    floating = discount = floating_profit(account, price) if account.side else 0.0
    for index in range(account.ticket_count):
        ticket = tickets[index]
        swing = cents(account, abs(price - ticket.price) * ticket.volume, price)
        discount -= swing * (account.time - ticket.time) / DISCOUNT_SECONDS
    row[BALANCE], row[EQUITY] = account.balance / 100, account.equity / 100
    row[LOTS] = account.side * account.volume * account.lot_step
    row[FLOATING], row[DISCOUNT] = floating / 100, discount / 100


@inlined
def close_bar(account: Record, tickets: Records, quote: Record, history: Floats) -> None:
    """End the bar in progress, whose close the quote has reached."""
    account.time = quote.time + account.bar_seconds
    account.bar += 1
    account.is_past_open = False
    bars_done = account.bar - account.first_bar
    can_trade = account.side or account.equity >= margin_for(account, account.min_volume, account.bid)
    if not can_trade and not account.ruined_after_bars:
        account.ruined_after_bars = bars_done
    if len(history):
        write_row(account, tickets, history[bars_done])


@compiled
def _cross_finely(account: Record, tickets: Records, deals: Records, quote: Record, fine: Records) -> None:
    for index in range(quote.first_fine, quote.first_fine + quote.fine_count):
        open_bar(account, tickets, deals, fine[index])
        cross(account, tickets, deals, fine[index])


@inlined
def finish_bar(
    account: Record, tickets: Records, deals: Records, quote: Record, fine: Records, history: Floats
) -> None:
    """Play the rest of an opened bar, through its finer bars if it has any."""
    if quote.fine_count and account.side:
        _cross_finely(account, tickets, deals, quote, fine)
    else:
        cross(account, tickets, deals, quote)
    close_bar(account, tickets, quote, history)


@compiled
def close_out(account: Record, tickets: Records, deals: Records, history: Floats, reason: int) -> None:
    """Close what is open after a bar has closed, as at the end of a test."""
    if account.side:
        account.time -= 1  # Inside the last bar, as MetaTrader stamps it.
        reduce(account, tickets, deals, account.volume, account.slippage, reason)
        if len(history):
            write_row(account, tickets, history[account.bar - account.first_bar])
