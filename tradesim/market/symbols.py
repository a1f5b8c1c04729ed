"""The table of symbols: contract sizes, lot limits, typical costs."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from tradesim.base.arrays import Floats, Ints
from tradesim.base.errors import TradesimError
from tradesim.base.settings import Settings, read_toml
from tradesim.market.terms import CURRENCY_PATTERN, MAX_SWAP_POINTS

BUILT_IN = Path(__file__).with_name("symbols.toml")
MAJORS = "USD|EUR|GBP|JPY|CHF|AUD|NZD|CAD"
CURRENCIES = f"{MAJORS}|SEK|NOK|DKK|PLN|HUF|CZK|TRY|ZAR|MXN|SGD|HKD|CNH|CNY|ILS|RUB|INR|BRL|THB"
_NO_COINS = (
    f"{CURRENCIES}|AED|ARS|CLP|COP|EGP|IDR|ISK|KES|KRW|KWD|KZT|MYR|NGN|PEN|PHP|PKR|QAR|RON|SAR|TWD|UAH|VND"
    "|XAU|XAG|XPT|XPD|XCU|XAL|XNI|XPB|XZN|XTI|XBR|XNG|GOLD|SILVER|COPPER|WTI|WTICO|BCO|BRENT|USO|UKO|(US|UK)?OIL|NATGAS"
    r"|CORN|WHEAT|SOYBN|SUGAR|SPX|NSX|UDX|[A-Z]{2,}(\d\d\d?Y?|2000)|.+(IDX|CMD|US)"
)
"""What else brokers quote against the dollar: currencies, commodities, indices and bonds."""
_COIN = re.compile(rf"([A-Z0-9]{{1,20}}USD[TC]|(?!(?:{_NO_COINS})USD)[A-Z0-9]{{1,20}}USD)M?")
_CAUTIOUS = {"rollover_spread_factor": 6, "swap_long_pct": -8, "swap_short_pct": -8}
"""For the costs that a new symbol leaves out: the dearest that a built-in one has, coins aside."""
_EXOTIC_COSTS = {**_CAUTIOUS, "spread_pct": 0.05, "swap_long_points": 0, "swap_short_points": 0}
_COIN_COSTS = ("exchange_fee_pct", "swap_long_pct", "swap_short_pct", "triple_swap_day")
_LOT_KEYS = {"contract_size", "lot_step", "min_lots", "lot_limit", "order_lots"}


class Symbol(Settings):
    """The terms on which one instrument trades. Points are those of ``digits``."""

    name: str = Field(pattern=r"^[\w.#^=&+ -]{1,40}$")
    aliases: tuple[str, ...] = ()
    base: str | None = Field(None, pattern=CURRENCY_PATTERN)
    """For a currency pair, the currency that is bought."""
    currency: str = Field(pattern=CURRENCY_PATTERN)
    """The currency of prices, and so of profit."""
    contract_size: float = Field(gt=0, le=1e12)
    """Units in one lot."""
    digits: int = Field(ge=0, le=10)
    digits_from_file: bool = False
    """The bars' own digits replace ``digits`` where they are finer."""
    lots_from_file: bool = False
    """The lot step, the lot limit and the size of an order are scaled to the bars' price."""
    lot_step: float = Field(0.01, ge=1e-8, le=1e6)
    min_lots: float = Field(0.01, gt=0, le=1e9)
    lot_limit: float = Field(500, gt=0, le=1e9)
    """The broker's largest position."""
    order_lots: float = Field(0.1, gt=0, le=1e9)
    """The size of a strategy's order that names none."""
    spread_points: int = Field(ge=0, le=10**9)
    """The typical all-in spread."""
    spread_pct: float = Field(0, ge=0, le=10)
    """The same as a percentage of the price, for symbols whose price moves manyfold. The wider of the two applies."""
    exchange_fee_pct: float = Field(0, ge=0, le=10)
    """The default commission on a file that is not a broker's, in percent of a deal's value."""
    rollover_spread_factor: float = Field(1, ge=1, le=100)
    swap_long_points: float = Field(0, ge=-MAX_SWAP_POINTS, le=MAX_SWAP_POINTS)
    """A night's swap, negative when paid."""
    swap_short_points: float = Field(0, ge=-MAX_SWAP_POINTS, le=MAX_SWAP_POINTS)
    swap_long_pct: float = Field(0, ge=-1000, le=1000)
    """Swap as a percentage of the price for 360 nights."""
    swap_short_pct: float = Field(0, ge=-1000, le=1000)
    triple_swap_day: Literal["monday", "tuesday", "wednesday", "thursday", "friday", "none"] = "wednesday"
    """The night that also pays for the weekend. With ``none``, all seven nights are charged."""
    max_lots: float = Field(gt=0, le=1e9)
    """An agent's largest position on a deposit of 10,000."""
    max_stop_points: int = Field(gt=1, le=10**10)
    """An agent's widest stop or target on hourly bars."""
    reference_price: float | None = Field(None, ge=1e-10)
    """The price at which ``max_lots`` and ``max_stop_points`` hold. Without one they hold at any price."""

    @model_validator(mode="after")
    def _lots_fit_the_step(self) -> Self:
        if not self.steps(self.min_lots) or abs(self.min_lots / self.lot_step - self.steps(self.min_lots)) > 1e-6:
            raise ValueError("min_lots must be a whole number of lot_step")
        if not self.min_lots <= self.max_lots <= self.lot_limit:
            raise ValueError("max_lots must lie between min_lots and lot_limit")
        return self

    @property
    def point(self) -> float:
        return 10.0**-self.digits

    def points(self, prices: Floats) -> Ints:
        whole: Ints = np.rint(prices * 10**self.digits).astype(np.int64)
        return whole

    def steps(self, lots: float) -> int:
        """Return whole lot steps in ``lots``, rounded down."""
        return int(lots / self.lot_step + 1e-6)

    def with_digits(self, digits: int) -> Self:
        """Return the same terms at a broker that quotes more or fewer decimal places."""
        in_points = {name: round(value * 10.0 ** (digits - self.digits), 9) for name, value in self if _in_points(name)}
        whole = {name: math.ceil(in_points[name]) for name in ("spread_points", "max_stop_points")}
        return self.model_copy(update={"digits": digits, **in_points, **whole})


def find_symbol(name: str, *, like: str | None = None, table_file: Path | None = None) -> Symbol:
    """Look a symbol up by name or alias, ignoring case and a broker's suffix. ``like`` borrows another's terms."""
    table = _table(table_file)
    names = {alias.upper(): key for key, row in table.items() for alias in row.get("aliases", ())}
    names |= {key: key for key in table}
    wanted = (like or name).upper()
    key = next((names[spelling] for spelling in _spellings(wanted) if spelling in names), None)
    if key is None and (coin := next(filter(None, map(_COIN.fullmatch, _spellings(wanted)[1:])), None)):
        key = coin[1]
        table[key] = table.get(key, table["COIN"])
    if key is None:
        raise TradesimError(
            f"Unknown symbol {wanted}. Name a known one with --symbol, borrow its terms with --like (--like SHARE for "
            f"a plain share), or describe yours in a TOML file given by --symbols. Known: {', '.join(sorted(table))}, "
            "and coins against USD, USDT or USDC."
        )
    name = name.upper().replace("/", "") if like else key
    return Symbol.checked({**(_borrowed(table[key], name) if like else table[key]), "name": name}, f"Symbol {name}")


def _spellings(name: str) -> list[str]:
    """Return ``name`` as given, without separators (EUR/USD), and without a suffix (US500.cash, EURUSDm)."""
    stem, *suffixes = re.split(r"[/_.:#+=-]", name)
    if suffixes and re.match(CURRENCIES, suffixes[0]):  # BTC-EUR is not BTC with a suffix.
        stem += suffixes[0]
    return [name, stem, re.sub(r"(?<=^[A-Z]{6})M$", "", stem)]


def _in_points(key: str) -> bool:
    return key.endswith("_points")


def _borrowed(row: Mapping[str, Any], name: str) -> dict[str, Any]:
    """Return another symbol's terms.

    A name such as USDMXN keeps its own currencies, or profit would be in the wrong one.
    """
    pair = re.fullmatch(rf"(?:({CURRENCIES})|[A-Z]{{3}})({CURRENCIES})", _spellings(name)[-1])
    borrowed = {**row, "aliases": (), **({"base": pair[1], "currency": pair[2]} if pair else {})}
    if pair and pair[1] and row.get("base") and not re.fullmatch(f"({MAJORS}){{2}}", pair[0]):
        # A major pair's points are next to nothing on a peso or a rand.
        borrowed |= _EXOTIC_COSTS
    if row.get("exchange_fee_pct") and row.get("digits_from_file"):
        # One coin's lots and least spread say nothing of another's, whose price may be a millionth of it.
        borrowed |= {"spread_points": 0, "lots_from_file": True}
    return borrowed


def _table(table_file: Path | None) -> dict[str, dict[str, Any]]:
    table: dict[str, dict[str, Any]] = {}
    for path in (BUILT_IN, table_file) if table_file else (BUILT_IN,):
        for heading, row in read_toml(path).items():
            if not isinstance(row, dict):
                raise TradesimError(f"{path}: {heading} must stand under a symbol's heading, such as [EURUSD].")
            name, owner = heading.upper(), f"{path}, symbol {heading}"
            if dotted := next((key for key, value in row.items() if isinstance(value, dict)), None):
                raise TradesimError(f'{owner}: a name with a dot needs quotes, as in ["{heading}.{dotted}"].')
            table[name] = _filled_in(name, row, table, owner)
            if path is table_file:
                Symbol.checked({**table[name], "name": name}, owner)
    return table


def _filled_in(name: str, row: dict[str, Any], table: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """Complete a row from the symbol that it is like, from the one that it amends, or with cautious costs."""
    before = table.get(name, _CAUTIOUS)
    if name not in table and _COIN.fullmatch(name) and "COIN" in table:
        coin = table["COIN"]
        before = {key: coin[key] for key in _COIN_COSTS if key in coin} if "digits" in row else coin
    if "like" in row:
        like = str(row.pop("like")).upper()
        if like not in table:
            raise TradesimError(f"{owner}: it cannot be like {like}, which is not defined above it.")
        before = _borrowed(table[like], name)
    # A cost that the row states in one form replaces the inherited one in both.
    restated = {key.rpartition("_")[0] for key in row if key.endswith(("_points", "_pct"))}
    kept = {key: value for key, value in before.items() if key.rpartition("_")[0] not in restated}
    if "spread" in restated and "spread_points" in before:
        kept["spread_points"] = 0
    stale = [key for key, value in kept.items() if _in_points(key) and value]
    if stale and row.get("digits", before["digits"]) != before["digits"]:
        raise TradesimError(f"{owner}: digits changes the size of a point, so it must also give {', '.join(stale)}.")
    # Points and lots that the row states must keep their size.
    if "digits" in row or any(_in_points(key) and value for key, value in row.items()):
        kept |= {"digits_from_file": False, "lots_from_file": False}
    elif _LOT_KEYS & row.keys():
        kept["lots_from_file"] = False
    return {**kept, **row}
