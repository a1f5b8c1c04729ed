"""A simulated MetaTrader 5 terminal, with the package's constants and the behaviour that its reference describes."""

import random
from types import SimpleNamespace

import numpy as np

RATES = np.dtype(
    [
        ("time", "i8"),
        *((name, "f8") for name in ("open", "high", "low", "close")),
        ("tick_volume", "u8"),
        ("spread", "i4"),
        ("real_volume", "u8"),
    ]
)
_CONSTANTS = {
    "TIMEFRAME_": {"H1": 16_385, "H4": 16_388},
    "POSITION_TYPE_": {"BUY": 0, "SELL": 1},
    "ORDER_": {"TYPE_BUY": 0, "TYPE_SELL": 1, "FILLING_FOK": 0, "FILLING_IOC": 1, "FILLING_RETURN": 2, "TIME_GTC": 0},
    "DEAL_": {
        "TYPE_BUY": 0,
        "TYPE_SELL": 1,
        "ENTRY_IN": 0,
        "REASON_EXPERT": 3,
        "REASON_SL": 4,
        "REASON_TP": 5,
        "REASON_SO": 6,
    },
    "TRADE_ACTION_": {"DEAL": 1, "SLTP": 6},
    "ACCOUNT_": {"TRADE_MODE_REAL": 2, "MARGIN_MODE_RETAIL_HEDGING": 2},
    "SYMBOL_": {"TRADE_EXECUTION_MARKET": 2},
    "SYMBOL_SWAP_MODE_": {
        "DISABLED": 0,
        "CURRENCY_SYMBOL": 2,
        "CURRENCY_MARGIN": 3,
        "CURRENCY_DEPOSIT": 4,
        "INTEREST_CURRENT": 5,
        "INTEREST_OPEN": 6,
    },
    "RES_E_": {"INVALID_PARAMS": -2, "AUTO_TRADING_DISABLED": -8, "INTERNAL_FAIL": -10_000},
    "TRADE_RETCODE_": {
        **{"REQUOTE": 10_004, "REJECT": 10_006, "PLACED": 10_008, "DONE": 10_009, "DONE_PARTIAL": 10_010},
        **{"TIMEOUT": 10_012, "INVALID_VOLUME": 10_014, "INVALID_STOPS": 10_016, "MARKET_CLOSED": 10_018},
        **{"NO_MONEY": 10_019, "NO_CHANGES": 10_025, "FROZEN": 10_029, "INVALID_FILL": 10_030, "CONNECTION": 10_031},
        "POSITION_CLOSED": 10_036,
    },
}
SPREAD = 0.0001
FAULTS = (
    "killed before",
    "killed after",
    "lost reply",
    "never arrived",
    "late",
    "requote",
    "reject",
    "partial",
    "link down",
    "killed reading",
)


class Killed(BaseException):
    """The process ends here."""


class Terminal:
    """Stands in for the module. ``bar`` is the unfinished one, and the quote is its open."""

    def __init__(self, tables, bar, *, hedging=False, real=False, slippage=0.0, **info):
        vars(self).update({prefix + name: code for prefix, codes in _CONSTANTS.items() for name, code in codes.items()})
        self.rates = {name: _rates(table) for name, table in tables.items()}
        self.bar, self.slippage, self.clock, self.error = bar, slippage, 1_800_000_000.0, (1, "Success")
        self.account = SimpleNamespace(
            login=7,
            server="Demo",
            equity=10_000.0,
            currency="USD",
            leverage=100,
            trade_mode=2 * real,
            margin_mode=2 * hedging,
        )
        self.info = {
            **{
                "digits": 5,
                "point": 1e-5,
                "trade_tick_size": 1e-5,
                "trade_tick_value": 1.0,
                "trade_contract_size": 100_000.0,
            },
            **{
                "volume_min": 0.01,
                "volume_max": 100.0,
                "volume_step": 0.01,
                "trade_stops_level": 0,
                "trade_freeze_level": 0,
            },
            **{
                "filling_mode": 2,
                "trade_exemode": 2,
                "swap_mode": 1,
                "swap_long": -7.5,
                "swap_short": 1.5,
                "swap_rollover3days": 3,
            },
            **{"currency_base": "EUR", "currency_profit": "USD", "currency_margin": "EUR", "spread": 10},
            **info,
        }
        self.positions, self.deals, self.requests, self.late, self.faults, self.logins = [], [], [], [], [], []
        self.is_open, self.is_linked, self.chance = True, True, random.Random(0)

    # Time

    def sleep(self, seconds):
        self.clock += seconds
        self.is_linked = self.is_linked or seconds >= 1
        while self.late and self.late[0][0] <= self.clock:
            self._execute(self.late.pop(0)[1])

    def close_bar(self):
        """Play the unfinished bar against the levels, the stop first, and begin the next."""
        for position in list(self.positions):
            bar, side = self.rates[position.symbol][self.bar], 1 - 2 * position.type
            worst, best = (bar["low"], bar["high"]) if side > 0 else (bar["high"] + SPREAD, bar["low"] + SPREAD)
            if position.sl and side * (worst - position.sl) <= 0:
                self._close(position, position.volume, position.sl, reason=4)
            elif position.tp and side * (best - position.tp) >= 0:
                self._close(position, position.volume, position.tp, reason=5)
        self.bar += 1

    # The package's calls

    def initialize(self, *path, **login):
        self.logins.append(login)
        return self._answer(True) or False

    def last_error(self):
        return self.error

    def _answer(self, value):
        if self.faults[:1] == ["killed reading"] and self.chance.random() < 0.2:
            self.faults.pop(0)
            raise Killed
        self.error = (1, "Success") if self.is_linked else (-10_004, "No IPC connection")
        return value if self.is_linked else None

    def account_info(self):
        return self._answer(self.account)

    def terminal_info(self):
        return self._answer(SimpleNamespace(connected=True))

    def symbol_select(self, name, enable):
        return self._answer(name in self.rates)

    def symbol_info(self, name):
        return self._answer(SimpleNamespace(name=name, bid=self._tick(name).bid, **self.info))

    def _tick(self, name):
        bar = self.rates[name][self.bar]
        return SimpleNamespace(time=int(bar["time"]), bid=float(bar["open"]), ask=round(float(bar["open"]) + SPREAD, 5))

    def symbol_info_tick(self, name):
        return self._answer(self._tick(name))

    def copy_rates_from_pos(self, name, timeframe, first, count):
        if first > self.bar:
            self.error = (-1, "Call failed")
            return None
        return self._answer(self.rates[name][max(self.bar - first - count + 1, 0) : self.bar - first + 1].copy())

    def positions_get(self, symbol):
        for one in self.positions:
            tick = self._tick(one.symbol)
            one.profit = _profit(one, one.volume, tick.ask if one.type else tick.bid)
        return self._answer(tuple(SimpleNamespace(**vars(one)) for one in self.positions if one.symbol == symbol))

    def orders_get(self, symbol):
        return self._answer(())

    def history_deals_get(self, first, last):
        return self._answer(tuple(deal for deal in self.deals if first <= deal.time <= last))

    def order_send(self, request):
        assert all(type(value) in (int, float, str) for value in request.values())
        self.requests.append(request)
        if not self.is_linked:
            return self._answer(None)
        fault = self.faults.pop(0) if self.faults and self.faults[0] != "killed reading" else None
        retcode = {"requote": 10_004, "reject": 10_006, "never arrived": 10_012, "late": 10_012}.get(fault)
        if fault == "killed before":
            raise Killed
        if fault == "late":
            self.late.append((self.clock + self.chance.uniform(1, 60), request))
        if fault == "partial" and request.get("volume", 0) >= 0.02:
            halved = self._execute(request | {"volume": round(request["volume"] / 2 - 0.004, 2)})
            retcode = 10_010 if halved == 10_009 else halved
        retcode = retcode or self._execute(request)
        if fault == "killed after":
            raise Killed
        if fault in ("lost reply", "link down"):
            self.is_linked, self.error = fault == "lost reply", (-10_005, "IPC timeout")
            return None
        return SimpleNamespace(retcode=retcode)

    # The server

    def _execute(self, request):
        info, tick = SimpleNamespace(**self.info), self._tick(request["symbol"])
        named = next((one for one in self.positions if one.ticket == request.get("position")), None)
        if not self.is_open:
            return 10_018
        if "position" in request and not named:
            return 10_036
        kind = named.type if named else request["type"]
        side, closing = 1 - 2 * kind, tick.ask if kind else tick.bid
        if named and any(
            level and abs(closing - level) < info.trade_freeze_level * 1e-5 for level in (named.sl, named.tp)
        ):
            return 10_029
        for key, direction in (("sl", -side), ("tp", side)):
            level = request.get(key, 0)
            if (
                level
                and level != getattr(named, key, None)
                and direction * (level - closing) < info.trade_stops_level * 1e-5 + 1e-9
            ):
                return 10_016
        if request["action"] == 6:
            named.sl, named.tp = request["sl"], request["tp"]
            return 10_009
        lots, steps = request["volume"], request["volume"] / info.volume_step
        if (
            not info.volume_min <= lots <= info.volume_max
            or abs(steps - round(steps)) > 1e-6
            or (named and lots > named.volume)
        ):
            return 10_014
        if not info.filling_mode & {0: 1, 1: 2}.get(request["type_filling"], 0):
            return 10_030
        price = round(tick.bid - self.slippage if request["type"] else tick.ask + self.slippage, 5)
        if named:
            self._close(named, lots, price, reason=3)
        else:
            self.open(request["symbol"], side * lots, price, request["magic"], request["sl"], request["tp"])
        return 10_009

    def open(self, symbol, lots, price, magic, stop=0.0, take_profit=0.0):
        netted = [one for one in self.positions if one.symbol == symbol and not self.account.margin_mode]
        if netted:
            (position,) = netted
            assert position.type == (lots < 0), "The session closes a position by its ticket."
            position.price_open += (price - position.price_open) * abs(lots) / (position.volume + abs(lots))
            position.volume = round(position.volume + abs(lots), 2)
        else:
            ticket, time = 1_000 + len(self.deals), self._tick(symbol).time
            position = SimpleNamespace(
                ticket=ticket,
                identifier=ticket,
                time=time,
                type=int(lots < 0),
                symbol=symbol,
                volume=abs(lots),
                price_open=price,
                swap=0.0,
            )
            self.positions.append(position)
        position.sl, position.tp, position.magic = stop, take_profit, magic
        self._log(position, position.type, abs(lots), price, entry=0, reason=3 if magic else 0, profit=0.0)

    def _close(self, position, lots, price, reason):
        self._log(
            position, 1 - position.type, lots, price, entry=1, reason=reason, profit=_profit(position, lots, price)
        )
        position.volume = round(position.volume - lots, 2)
        if not position.volume:
            self.positions.remove(position)

    def _log(self, position, kind, lots, price, **more):
        time, magic = self._tick(position.symbol).time, position.magic if more["reason"] == 3 else 0
        about = {
            "position_id": position.identifier,
            "symbol": position.symbol,
            "magic": magic,
            "commission": 0.0,
            "fee": 0.0,
            "swap": 0.0,
        }
        self.deals.append(
            SimpleNamespace(ticket=len(self.deals) + 1, time=time, type=kind, volume=lots, price=price, **about, **more)
        )

    def lots(self, symbol="EURUSD"):
        return round(sum(one.volume * (1 - 2 * one.type) for one in self.positions if one.symbol == symbol), 2)


def _profit(position, lots, price):
    return round((1 - 2 * position.type) * lots * 100_000 * (price - position.price_open), 2)


def _rates(table):
    rates = np.zeros(len(table), RATES)
    rates["time"], rates["tick_volume"], rates["spread"] = table.index.as_unit("s").asi8, 100, 10
    for name in ("open", "high", "low", "close"):
        rates[name] = table[name].round(5)
    return rates


def installed(terminal, monkeypatch):
    """Put the terminal in the package's place, with its clock in place of the machine's."""
    import sys

    clock = SimpleNamespace(time=lambda: terminal.clock, sleep=terminal.sleep)
    monkeypatch.setitem(sys.modules, "MetaTrader5", terminal)
    for module in ("brokers.metatrader", "brokers.terminal", "jobs.trade.job", "jobs.trade.bars"):
        __import__(f"tradesim.{module}")
        monkeypatch.setattr(sys.modules[f"tradesim.{module}"], "time", clock)
    return terminal
