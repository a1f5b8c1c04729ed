"""An agent's six numbers, turned into deals."""

from dataclasses import dataclass

from tradesim.account.layout import BAD_STOP, LONG, NO_PRICE, ORDER, SHORT
from tradesim.account.tickets import exit_price, nearer, open_ticket, quote_for, reduce, refuse, whole
from tradesim.arrays import Record, Records, Singles
from tradesim.jit import compiled, inlined

ACTION_SIZE = 6
BUY_LOTS, BUY_TARGET, BUY_STOP, SELL_LOTS, SELL_TARGET, SELL_STOP = range(ACTION_SIZE)
"""Each runs from 0 to 1: a share of ``max_lots`` or of ``max_stop_distance``."""

_FLOAT32_SLACK = 1e-4


@dataclass(frozen=True)
class ActionRules:
    """What an action's numbers mean on one market."""

    max_lots: float
    max_stop_distance: float
    """As a price difference, so that it means the same at a broker with other digits."""
    dead_zone: float = 0.0
    """A wish for less than this share of ``max_lots`` means flat."""
    rebalance_step: float = 0.0
    """A change of less than this share of ``max_lots`` is not worth its costs, and is skipped."""


@compiled
def _share(value: float) -> float:
    return 1.0 if value > 1 else value if value > 0 else 0.0


@inlined
def decode(account: Record, action: Singles) -> tuple[int, int, int, int]:
    """The side and volume to hold, with the distances of the stop and the target in points."""
    net = _share(action[BUY_LOTS]) - _share(action[SELL_LOTS])
    side = LONG if net >= 0 else SHORT
    stop = _share(action[BUY_STOP if side == LONG else SELL_STOP]) * account.max_stop
    target = _share(action[BUY_TARGET if side == LONG else SELL_TARGET]) * account.max_stop
    wanted = abs(net) * account.max_volume
    too_small = abs(net) < account.dead_zone or wanted + _FLOAT32_SLACK < account.min_volume
    if too_small or stop <= 1 + _FLOAT32_SLACK or target <= 1 + _FLOAT32_SLACK:
        return 0, 0, 0, 0
    volume = whole(wanted)
    if side == account.side and abs(volume - account.volume) < account.rebalance_step * account.max_volume:
        volume = account.volume
    return side, volume, whole(stop), whole(target)


@inlined
def rebalance(account: Record, tickets: Records, deals: Records, action: Singles) -> None:
    """Bring the position to what ``action`` asks for, at the current quote."""
    side, volume, stop_points, target_points = decode(account, action)
    surplus = account.volume - (volume if side == account.side else 0)
    if surplus > 0:
        reduce(account, tickets, deals, surplus, account.slippage, ORDER)
    if not side:
        return

    entry = quote_for(side, account.bid, account.spread)
    stop = max(entry - side * stop_points, NO_PRICE)
    target = max(entry + side * target_points, NO_PRICE)
    if account.side:
        new_stop = stop if side * (exit_price(account) - stop) > 0 else NO_PRICE
        for index in range(account.ticket_count):
            ticket = tickets[index]
            ticket.stop, ticket.target = nearer(ticket.stop, new_stop, -side), target
        account.nearest_stop, account.nearest_target = nearer(account.nearest_stop, new_stop, -side), target
    if surplus < 0 or not account.side:
        if stop_points <= account.spread:
            refuse(account, BAD_STOP)
        else:
            open_ticket(account, tickets, deals, side, volume - account.volume, account.slippage, stop, target)
