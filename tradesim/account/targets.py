"""What a trader wants to hold, and the deals that bring an account there."""

from typing import NamedTuple

from tradesim.account.layout import BAD_STOP, ORDER
from tradesim.account.tickets import exit_price, nearer, open_ticket, quote_for, reduce, refuse
from tradesim.base.arrays import Record, Records
from tradesim.base.jit import inlined
from tradesim.market.tape import NO_PRICE


class Target(NamedTuple):
    volume: int
    """In lot steps, negative when short."""
    stop_points: int
    """From the price of entry, as is the take-profit. 0 is none."""
    take_profit_points: int


@inlined
def allowed_volume(account: Record, volume: int) -> int:
    """Return a wanted position, cut down to the one that is held if the account may only reduce it."""
    if not account.only_reduces:
        return volume
    held: int = account.side * account.volume
    return min(max(volume, min(held, 0)), max(held, 0))


@inlined
def rebalance(account: Record, tickets: Records, deals: Records, wanted: Target) -> None:
    """Bring the position to what is ``wanted``, at the current quote."""
    position = allowed_volume(account, wanted.volume)
    side, volume = (position > 0) - (position < 0), abs(position)
    stop_points, target_points = wanted.stop_points, wanted.take_profit_points
    surplus = account.volume - (volume if side == account.side else 0)
    if surplus > 0:
        reduce(account, tickets, deals, surplus, account.slippage, ORDER)
    if not side:
        return

    entry = quote_for(side, account.bid, account.spread)
    stop = max(entry - side * stop_points, NO_PRICE) if stop_points else NO_PRICE
    target = max(entry + side * target_points, NO_PRICE) if target_points else NO_PRICE
    if account.side:
        new_stop = stop if side * (exit_price(account) - stop) > 0 else NO_PRICE
        for index in range(account.ticket_count):
            ticket = tickets[index]
            ticket.stop, ticket.target = nearer(ticket.stop, new_stop, -side), target
        account.nearest_stop, account.nearest_target = nearer(account.nearest_stop, new_stop, -side), target
    if surplus < 0 or not account.side:
        if 0 < stop_points <= account.spread:
            refuse(account, BAD_STOP)
        else:
            open_ticket(account, tickets, deals, side, volume - account.volume, account.slippage, stop, target)
