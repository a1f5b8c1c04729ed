"""The MetaTrader 5 terminal, through its official Python package: the connection, bars, and contracts."""

import os
import time
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np

from tradesim.base.arrays import Records
from tradesim.base.errors import TradesimError, Unreachable
from tradesim.data.bars import timeframe_name
from tradesim.market.symbols import Symbol, find_symbol

_LOGIN = {"LOGIN": "login", "PASSWORD": "password", "SERVER": "server"}
_FIRST_PAGE, _LARGEST_PAGE, _TRIES = 16, 5_000, 3
_WEEKDAYS = dict(enumerate(("monday", "tuesday", "wednesday", "thursday", "friday"), 1))


class Terminal:
    """Its times are whole seconds on the server's clock. ``api`` is the package, with all its constants."""

    def __init__(self) -> None:
        try:
            self.api: Any = import_module("MetaTrader5")
        except ImportError:
            raise TradesimError('MetaTrader needs its package, on Windows: pip install "tradesim[mt5]"') from None
        self._is_connected = False

    def connect(self) -> None:
        """Join the terminal's own login, unless the environment gives another."""
        login: dict[str, Any] = {
            key: value for name, key in _LOGIN.items() if (value := os.environ.get(f"TRADESIM_MT5_{name}"))
        }
        if not login.get("login", "0").isdecimal():
            raise TradesimError("TRADESIM_MT5_LOGIN must be the account's number.")
        login |= {"login": int(login["login"])} if "login" in login else {}
        if not self.api.initialize(*filter(None, [os.environ.get("TRADESIM_MT5_PATH")]), **login):
            raise Unreachable(f"Cannot connect to the MetaTrader terminal: {self.last_error()}.")
        self._is_connected = True

    def last_error(self) -> str:
        code, text = self.api.last_error()
        password = os.environ.get("TRADESIM_MT5_PASSWORD")
        return f"{text.replace(password, '...') if password else text} ({code})"

    def ask(self, call: str, *arguments: object, **keywords: object) -> Any:
        """Return the answer to a call that changes nothing. A failure is never taken for an empty answer."""
        if not self._is_connected:
            self.connect()
        answer = getattr(self.api, call)(*arguments, **keywords)
        if answer is None:
            self._is_connected = False
            raise Unreachable(f"The terminal did not answer {call}: {self.last_error()}.")
        return answer

    def symbol_info(self, name: str) -> Any:
        if not self.ask("symbol_select", name, True):
            if self.api.last_error()[0] <= self.api.RES_E_INTERNAL_FAIL:
                self._is_connected = False
                raise Unreachable(f"The terminal did not answer: {self.last_error()}.")
            raise TradesimError(f"The terminal has no symbol {name}. Spell it as in Market Watch.")
        return self.ask("symbol_info", name)

    def latest_bars(self, name: str, seconds: int, first: int, count: int) -> Records:
        """Return ``count`` bars, oldest first, that end ``first`` bars back. The one 0 back is unfinished."""
        if (timeframe := getattr(self.api, f"TIMEFRAME_{timeframe_name(seconds)}", None)) is None:
            raise TradesimError(f"MetaTrader has no {timeframe_name(seconds)} bars.")
        bars: Records = self.ask("copy_rates_from_pos", name, timeframe, first, count)
        return bars

    def closed_bars(self, name: str, seconds: int, since: int | None, most: int) -> Iterator[Records]:
        """Yield pages of closed bars, back from the newest: to ``since``, or else ``most`` of them."""
        self.symbol_info(name)
        first, count, failures = 1, _FIRST_PAGE, 0
        while since is not None or first <= most:
            try:
                page = self.latest_bars(name, seconds, first, count)
            except Unreachable:
                is_past_history = first > 1 and self.api.last_error()[0] > self.api.RES_E_INTERNAL_FAIL
                if is_past_history and count == 1:
                    return
                if is_past_history:  # It may refuse a page that reaches past its limit.
                    count //= 2
                    continue
                if (failures := failures + 1) == _TRIES:
                    raise
                time.sleep(failures)  # A terminal fetches history from its server when first asked.
                continue
            yield page
            if len(page) < count or (since is not None and page["time"][0] <= since):
                return
            first, count = first + count, min(4 * count, _LARGEST_PAGE)

    def contract(self, name: str) -> Symbol:
        """Return a symbol with the broker's own sizes and swaps. Its usual spread stays a cautious one."""
        info = self.symbol_info(name)
        try:
            known = find_symbol(name).with_digits(info.digits).model_dump()
        except TradesimError:
            stop = max(round(info.bid / info.point / 100), 2)
            known = {
                "name": name.upper(),
                "digits": info.digits,
                "spread_points": info.spread,
                "rollover_spread_factor": 6,
            }
            known |= {"max_stop_points": stop, "max_lots": info.volume_min, "order_lots": info.volume_min}
        lots = {key: float(np.clip(known[key], info.volume_min, info.volume_max)) for key in ("max_lots", "order_lots")}
        own = {
            "base": info.currency_base
            if info.currency_base != info.currency_profit and known.get("base", True)
            else None,
            "currency": info.currency_profit,
            "contract_size": info.trade_contract_size,
            "lot_step": info.volume_step,
            "min_lots": info.volume_min,
            "lot_limit": info.volume_max,
            "triple_swap_day": _WEEKDAYS.get(info.swap_rollover3days, "none"),
            "digits_from_file": False,
            "lots_from_file": False,
        }
        return Symbol.checked(known | lots | own | self._swaps(info), f"The terminal's {name}")

    def _swaps(self, info: Any) -> dict[str, float]:
        api, lot_point = self.api, info.trade_contract_size * info.point
        in_margin_currency = 1 if info.currency_margin == info.currency_profit else info.bid
        points = {
            api.SYMBOL_SWAP_MODE_DISABLED: 0,
            api.SYMBOL_SWAP_MODE_CURRENCY_SYMBOL: (1 if info.currency_base == info.currency_profit else info.bid)
            / lot_point,
            api.SYMBOL_SWAP_MODE_CURRENCY_MARGIN: in_margin_currency / lot_point,
            api.SYMBOL_SWAP_MODE_CURRENCY_DEPOSIT: info.trade_tick_size / info.point / (info.trade_tick_value or 1),
        }.get(info.swap_mode, 1)
        is_percent = info.swap_mode in (api.SYMBOL_SWAP_MODE_INTEREST_CURRENT, api.SYMBOL_SWAP_MODE_INTEREST_OPEN)
        swaps: dict[str, float] = {}
        for side, swap in (("long", info.swap_long), ("short", info.swap_short)):
            swaps |= {
                f"swap_{side}_points": 0 if is_percent else round(swap * points, 4),
                f"swap_{side}_pct": swap if is_percent else 0,
            }
        return swaps
