"""The kernel, first half: opening, valuing and closing tickets at the account's current quote."""

import math

from tradesim.account.layout import ACCEPTED, LONG, NO_MARGIN, ORDER, SHORT, TOO_LARGE, TOO_SMALL
from tradesim.base.arrays import Record, Records
from tradesim.base.jit import compiled, inlined
from tradesim.data.bars import DAY
from tradesim.market.tape import NO_PRICE


@compiled
def whole(amount: float) -> int:
    """Round half away from zero, as money is. The nudge settles halves that binary floats hold a hair short."""
    return int(amount + math.copysign(0.5000001, amount))


@compiled
def cents(account: Record, point_steps: float, price: int) -> float:
    """Return what ``point_steps`` (points times lot steps) are worth in the account's currency, at ``price``."""
    rate = 1.0 / (price * account.point) if account.converts_at_own_price else account.rate
    worth: float = point_steps * account.point_cents * rate
    return worth


@compiled
def quote_for(side: int, bid: int, spread: int) -> int:
    """Return the price of a deal: buying is at the ask."""
    return bid + spread if side == LONG else bid


@compiled
def exit_price(account: Record) -> int:
    return quote_for(-account.side, account.bid, account.spread)


@compiled
def floating_profit(account: Record, price: int) -> float:
    return cents(account, account.side * (price * account.volume - account.cost), price)


@compiled
def equity_at(account: Record, price: int) -> float:
    equity: float = account.balance + account.swap + floating_profit(account, price)
    return equity


@compiled
def margin_for(account: Record, volume: int, price: int) -> float:
    margin: float = cents(account, volume * price, price) / account.leverage
    return margin


@compiled
def commission_for(account: Record, volume: int, price: int) -> float:
    """Return a deal's commission in cents. One in percent is at least a cent, or tiny deals would be free."""
    commission: float = account.commission * volume
    if account.commission_share:
        commission += max(account.commission_share * cents(account, float(volume) * price, price), 1.0)
    return commission


@compiled
def swap_points(account: Record) -> float:
    """Return a night's swap on the open side, negative when paid."""
    if account.side == LONG:
        points: float = account.swap_long + account.swap_long_share * account.bid
    else:
        points = account.swap_short + account.swap_short_share * account.bid
    return points


@inlined
def track_equity(account: Record, equity: float) -> None:
    account.equity = equity
    # Not max and min, whose care for NaN is slower.
    account.peak_equity = peak = equity if equity > account.peak_equity else account.peak_equity
    account.lowest_equity = equity if equity < account.lowest_equity else account.lowest_equity
    fall = peak - equity
    if fall > account.maximal_fall:
        account.maximal_fall, account.maximal_fall_peak = fall, peak
    if fall * account.relative_fall_peak > account.relative_fall * peak:
        account.relative_fall, account.relative_fall_peak = fall, peak


@inlined
def track_position(account: Record, tickets: Records, deals: Records, worst: int, best: int) -> None:
    """Note the worst and the best exit price of a stretch in which no ticket opened or closed."""
    equity = equity_at(account, worst)
    if equity < account.lowest_margin_level * account.margin:
        account.lowest_margin_level = equity / account.margin
    side = account.side
    for index in range(account.ticket_count if len(deals) else 0):
        ticket = tickets[index]
        ticket.best_price = side * max(side * ticket.best_price, side * best)
        ticket.worst_price = side * min(side * ticket.worst_price, side * worst)


@inlined
def mark(account: Record, tickets: Records, deals: Records) -> None:
    """Value the account at its current quote, and keep the extremes that the report needs."""
    equity = float(account.balance)
    if account.side:
        price = exit_price(account)
        equity = equity_at(account, price)
        track_position(account, tickets, deals, price, price)
    track_equity(account, equity)


@compiled
def nearer(level: int, other: int, direction: int) -> int:
    """Return whichever of two levels a price moving in ``direction`` meets first."""
    if level == NO_PRICE or other == NO_PRICE:
        return max(level, other)
    return direction * min(direction * level, direction * other)


@inlined
def tally(account: Record, tickets: Records) -> None:
    """Drop emptied tickets and total the rest."""
    count = volume = cost = 0
    swap = margin = 0.0
    stop = target = NO_PRICE
    for index in range(account.ticket_count):
        ticket = tickets[index]
        if ticket.volume:
            volume += ticket.volume
            cost += ticket.volume * ticket.price
            swap += ticket.swap
            margin += ticket.margin
            stop = nearer(stop, ticket.stop, -account.side)
            target = nearer(target, ticket.target, account.side)
            if count != index:
                tickets[count] = ticket
            count += 1
    account.ticket_count, account.volume, account.cost = count, volume, cost
    account.swap, account.margin = swap, margin
    account.nearest_stop, account.nearest_target = stop, target
    if not count:
        account.side = 0


@inlined
def _settle(
    account: Record, ticket: Record, deals: Records, side: int, volume: int, slippage: int, swap: int, reason: int
) -> None:
    """Move the money of one deal in direction ``side``, and log it."""
    price = quote_for(side, account.bid, account.spread) + side * slippage
    is_entry = side == account.side
    profit = 0 if is_entry else whole(cents(account, account.side * (price - ticket.price) * volume, price))
    commission = -whole(commission_for(account, volume, price))
    account.balance += profit + swap + commission
    account.spread_paid += cents(account, abs(price - account.bid) * volume, price)
    if len(deals):
        deal = deals[account.deal_count]
        deal.time, deal.opened_time, deal.ticket, deal.reason = account.time, ticket.time, ticket.number, reason
        deal.volume, deal.price, deal.stop, deal.target = side * volume, price, ticket.stop, ticket.target
        deal.commission, deal.swap, deal.profit, deal.balance = commission, swap, profit, account.balance
        deal.is_entry, deal.closes_ticket = is_entry, not is_entry and volume == ticket.volume
        held = account.side * volume
        deal.best_profit = whole(cents(account, held * (ticket.best_price - ticket.price), ticket.best_price))
        worst = whole(cents(account, held * (ticket.worst_price - ticket.price), ticket.worst_price))
        deal.worst_profit = min(worst, profit)
    account.deal_count += 1


@inlined
def close_ticket(account: Record, ticket: Record, deals: Records, volume: int, slippage: int, reason: int) -> None:
    """Close all or part of a ticket. Call ``tally`` once all such closes are done."""
    share = volume / ticket.volume
    swap = paid = whole(ticket.swap * share)
    if account.is_past_open and account.bar_seconds > DAY:
        # A week's bar does not tell on which day the ticket closed, so the worse is taken.
        nights = account.bar_seconds // DAY
        paid += whole(cents(account, nights * min(swap_points(account), 0.0) * volume, account.bid))
    _settle(account, ticket, deals, -account.side, volume, slippage, paid, reason)
    ticket.volume -= volume
    ticket.swap -= swap
    ticket.margin *= 1 - share


@inlined
def reduce(account: Record, tickets: Records, deals: Records, volume: int, slippage: int, reason: int) -> None:
    """Close ``volume`` of the position, oldest ticket first."""
    for index in range(account.ticket_count):
        part = min(volume, tickets[index].volume)
        if not part:
            break
        close_ticket(account, tickets[index], deals, part, slippage, reason)
        volume -= part
    tally(account, tickets)
    mark(account, tickets, deals)


@compiled
def refuse(account: Record, refusal: int) -> int:
    account.refusals[refusal] += 1
    return refusal


@inlined
def open_ticket(
    account: Record, tickets: Records, deals: Records, side: int, volume: int, slippage: int, stop: int, target: int
) -> int:
    """Add a ticket to a flat account or to its open side. Returns ACCEPTED or the refusal."""
    if volume < account.min_volume:
        return refuse(account, TOO_SMALL)
    if account.volume + volume > account.volume_limit:
        return refuse(account, TOO_LARGE)
    price = quote_for(side, account.bid, account.spread) + side * slippage
    margin = margin_for(account, volume, price)
    instant_loss = cents(account, (account.spread + slippage) * volume, price) + commission_for(account, volume, price)
    if account.margin + account.other_margin + margin > account.equity + account.other_equity - instant_loss:
        return refuse(account, NO_MARGIN)

    ticket = tickets[account.ticket_count]
    account.side = side
    account.ticket_count += 1
    account.tickets_opened += 1
    ticket.number, ticket.time, ticket.volume = account.tickets_opened, account.time, volume
    ticket.price = ticket.best_price = ticket.worst_price = price
    ticket.stop, ticket.target, ticket.swap, ticket.margin = stop, target, 0.0, margin
    _settle(account, ticket, deals, side, volume, slippage, 0, ORDER)
    tally(account, tickets)
    mark(account, tickets, deals)
    return ACCEPTED


@compiled
def trade(account: Record, tickets: Records, deals: Records, volume: int, slippage: int) -> int:
    """Buy ``volume``, or sell if it is negative, closing before opening. A refusal concerns the opening part only."""
    side = LONG if volume > 0 else SHORT
    closing = min(abs(volume), account.volume) if account.side == -side else 0
    if closing:
        reduce(account, tickets, deals, closing, slippage, ORDER)
        if closing == abs(volume):
            return ACCEPTED
    return open_ticket(account, tickets, deals, side, abs(volume) - closing, slippage, NO_PRICE, NO_PRICE)
