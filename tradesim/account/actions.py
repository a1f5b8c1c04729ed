"""An agent's six numbers, or a rule's signal, turned into a target."""

from dataclasses import asdict, dataclass, replace
from typing import Self

from tradesim.account.layout import LONG, SHORT, TOO_SMALL
from tradesim.account.targets import Target
from tradesim.account.tickets import refuse, whole
from tradesim.base.arrays import Floats, Record, Singles
from tradesim.base.jit import compiled, inlined

ACTION_SIZE = 6
BUY_LOTS, BUY_TARGET, BUY_STOP, SELL_LOTS, SELL_TARGET, SELL_STOP = range(ACTION_SIZE)
"""Each runs from 0 to 1: a share of ``max_lots`` or of ``max_stop_distance``."""

SIGNAL_SIZE = 3
POSITION, STOP_POINTS, TAKE_PROFIT_POINTS = range(SIGNAL_SIZE)
"""A rule's position counts in ``max_lots``, and is NaN where it gives no signal. With no stops, it stands alone."""

LARGEST_VOLUME, WIDEST_STOP = range(2)
"""The columns of a book's ``sizing``."""

_FLOAT32_SLACK = 1e-4


@dataclass(frozen=True)
class ActionRules:
    """What an action's numbers mean on one market."""

    max_lots: float
    """The largest position, or 0 where ``risk_pct`` sets it."""
    max_stop_distance: float
    """As a price difference, so that it means the same at a broker with other digits."""
    dead_zone: float = 0.0
    """A wish for less than this share of ``max_lots`` means flat."""
    rebalance_step: float = 0.0
    """A change of less than this share of ``max_lots`` is not worth its costs, and is skipped."""
    risk_pct: float = 0.0
    """The yearly volatility that the largest position gives on present equity."""
    stop_volatilities: float = 0.0
    """The widest stop in a bar's present volatility, in place of ``max_stop_distance``."""
    max_drawdown_pct: float = 0.0
    """Past this fall from its peak, the account goes flat for good. 0 is no limit."""
    barred_side: float = 0
    stop_floor: float = 0.0
    """The nearest stop or target, as a share of the widest."""
    earlier_peak: float = 0.0
    """The highest equity before this run, if it continues another. The drawdown limit counts from that too."""

    follows_signals: bool = False
    """The trader is a rule. Its ``max_lots`` of 0 stands for each symbol's usual order."""

    def unlimited(self) -> Self:
        """Return the rules that passes are played under. A limit would record actions that were never carried out."""
        return replace(self, max_drawdown_pct=0.0, barred_side=0)

    def as_stored(self) -> dict[str, float]:
        """Return the rules that are in use, so that those stored by an earlier release still compare equal."""
        return {name: value for place, (name, value) in enumerate(asdict(self).items()) if place < 4 or value}


@inlined
def largest_volume(account: Record, sizing: Floats) -> int:
    """Return the largest position for the coming bar, in lot steps."""
    if not account.follows_risk:
        fixed: int = account.max_volume
        return fixed
    equity, row = max(account.equity + account.other_equity, 0), account.bar + account.offset
    return int(min(equity * sizing[row, LARGEST_VOLUME] + 1e-6, account.volume_limit))


@inlined
def apply_risk(account: Record, wallet: Record, sizing: Floats, time: int) -> None:
    """Set the limits for the bar that opens at ``time``, as the last one closed. A lone account is its own wallet."""
    account.max_volume = largest_volume(account, sizing)
    if account.follows_volatility:
        account.max_stop = sizing[account.bar + account.offset, WIDEST_STOP]
    has_fallen = wallet.relative_fall >= wallet.max_drawdown * wallet.relative_fall_peak
    is_past_limit = has_fallen or wallet.lowest_equity < (1 - wallet.max_drawdown) * wallet.earlier_peak
    if is_past_limit and not wallet.halted_time:
        wallet.halted_time = time
    account.halted_time = wallet.halted_time


@compiled
def _share(value: float) -> float:
    return 1.0 if value > 1 else value if value > 0 else 0.0


@inlined
def _distance(account: Record, value: float) -> float:
    points: float = (account.stop_floor + (1 - account.stop_floor) * _share(value)) * account.max_stop
    return points


@inlined
def decode(account: Record, action: Singles | Floats) -> Target:
    """Return what an action asks for, within the account's limits."""
    net = _share(action[BUY_LOTS]) - _share(action[SELL_LOTS])
    side = LONG if net >= 0 else SHORT
    stop = _distance(account, action[BUY_STOP if side == LONG else SELL_STOP])
    target = _distance(account, action[BUY_TARGET if side == LONG else SELL_TARGET])
    wanted = abs(net) * account.max_volume
    too_small = abs(net) < account.dead_zone or wanted + _FLOAT32_SLACK < account.min_volume
    is_barred = side == account.barred_side or account.halted_time != 0
    if too_small or is_barred or stop <= 1 + _FLOAT32_SLACK or target <= 1 + _FLOAT32_SLACK:
        return Target(0, 0, 0)
    volume = whole(wanted)
    if side == account.side and abs(volume - account.volume) < account.rebalance_step * account.max_volume:
        volume = account.volume
    return Target(side * volume, whole(stop), whole(target))


@inlined
def read_wish(account: Record, wish: Floats) -> tuple[bool, Target]:
    """Return whether an action or a signal asks for anything, and what."""
    if len(wish) == ACTION_SIZE:
        return True, decode(account, wish)
    position = wish[POSITION]
    if account.halted_time or position * account.barred_side > 0:
        return True, Target(0, 0, 0)
    if position != position:
        return False, Target(0, 0, 0)
    # One step over the limit, so that an order that is too large is refused, and counted.
    volume = int(min(abs(position) * account.max_volume + 1e-6, account.volume_limit + 1))
    if position and not volume:
        refuse(account, TOO_SMALL)
    stop, take_profit = (int(wish[STOP_POINTS]), int(wish[TAKE_PROFIT_POINTS])) if len(wish) > 1 else (0, 0)
    return True, Target(volume if position > 0 else -volume, stop, take_profit)
