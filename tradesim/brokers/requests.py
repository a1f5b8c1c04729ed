"""The next request that brings a symbol's positions at MetaTrader nearer to a target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tradesim.workspace.sessions import Work

Request = dict[str, Any]
_DEVIATION_POINTS = 20
_FILL_OR_KILL, _IMMEDIATE_OR_CANCEL = 1, 2
"""The bits of a symbol's filling_mode, which the package does not name."""


@dataclass(frozen=True)
class Dealer:
    """One symbol, as the terminal shows it now. ``positions`` are the session's own, oldest first."""

    api: Any
    info: Any
    tick: Any
    positions: Sequence[Any]
    is_netting: bool

    def side_of(self, position: Any) -> int:
        return 1 if position.type == self.api.POSITION_TYPE_BUY else -1

    def next_request(self, work: Work) -> Request | None:
        """Close what is too much, then set the levels of what stays, then open what is lacking. None if all is done."""
        wanted = work.target.lots
        side = (wanted > 0) - (wanted < 0)
        held = sum(one.volume for one in self.positions if self.side_of(one) == side)
        for position in self.positions:
            surplus = position.volume if self.side_of(position) != side else min(held - abs(wanted), position.volume)
            if lots := (position.volume if surplus > position.volume - 1e-9 else self._dealable(surplus)):
                return self._deal(-self.side_of(position), min(lots, self.info.volume_max)) | {
                    "position": position.ticket
                }
        for position in self.positions:
            if position.ticket not in work.levelled or (work.target.stop and not position.sl):
                levels = self._levels(side, work, position.sl)
                if levels != {"sl": position.sl, "tp": position.tp} and not self.is_frozen(position):
                    return {
                        "action": self.api.TRADE_ACTION_SLTP,
                        "symbol": self.info.name,
                        "position": position.ticket,
                        **levels,
                    }
        if lots := self._dealable(abs(wanted) - held):
            # Under netting, an addition's levels replace the whole position's.
            return self._deal(side, lots) | self._levels(
                side, work, self.positions[0].sl if self.is_netting and self.positions else 0
            )
        return None

    def is_frozen(self, position: Any) -> bool:
        """Tell whether the price is so near a level that the broker allows no change."""
        price, distance = self._price(-self.side_of(position)), self.info.trade_freeze_level * self.info.point
        return any(level and abs(price - level) < distance for level in (position.sl, position.tp))

    def fillings(self) -> list[int]:
        """Return the ways of filling to try, those that the symbol allows first."""
        api, allowed = self.api, self.info.filling_mode
        ways = {api.ORDER_FILLING_FOK: allowed & _FILL_OR_KILL, api.ORDER_FILLING_IOC: allowed & _IMMEDIATE_OR_CANCEL}
        ways[api.ORDER_FILLING_RETURN] = self.info.trade_exemode != api.SYMBOL_TRADE_EXECUTION_MARKET
        return sorted(ways, key=lambda way: not ways[way])

    def _price(self, side: int) -> float:
        return float(self.tick.ask if side > 0 else self.tick.bid)

    def _dealable(self, lots: float) -> float:
        """Return whole volume steps, up to the largest order, or 0 if they are under the smallest."""
        info = self.info
        lots = round(math.floor(min(lots, info.volume_max) / info.volume_step + 1e-6) * info.volume_step, 8)
        return lots if lots >= info.volume_min - 1e-9 else 0.0

    def _deal(self, side: int, lots: float) -> Request:
        return {
            "action": self.api.TRADE_ACTION_DEAL,
            "symbol": self.info.name,
            "type": self.api.ORDER_TYPE_BUY if side > 0 else self.api.ORDER_TYPE_SELL,
            "volume": float(lots),
            "price": self._price(side),
            "deviation": _DEVIATION_POINTS,
            "type_time": self.api.ORDER_TIME_GTC,
            "comment": "tradesim",
        }

    def _levels(self, side: int, work: Work, old_stop: float) -> dict[str, float]:
        """Return the levels as near as the broker allows. A stop only ever tightens."""
        info, entry, closing = self.info, self._price(side), self._price(-side)
        tick = info.trade_tick_size or info.point
        least = info.trade_stops_level * info.point + tick

        def level(distance: float | None, direction: int) -> float:
            if not distance:
                return 0.0
            farther = max(direction * entry + distance, direction * closing + least)
            return max(round(direction * math.ceil(farther / tick - 1e-6) * tick, info.digits), 0.0)

        stops = [stop for stop in (old_stop, level(work.target.stop, -side)) if stop]
        return {
            "sl": float(max(stops, key=lambda stop: side * stop, default=0)),
            "tp": level(work.target.take_profit, side),
        }
