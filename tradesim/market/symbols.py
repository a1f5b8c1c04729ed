"""The table of symbols: contract sizes, lot limits, typical costs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from tradesim.errors import TradesimError
from tradesim.settings import Settings, read_toml

BUILT_IN = Path(__file__).with_name("symbols.toml")


class Symbol(Settings):
    """The terms on which one instrument trades. Points are those of ``digits``."""

    name: str = Field(pattern=r"^[\w.#^=&+ -]{1,40}$")
    aliases: tuple[str, ...] = ()
    base: str | None = None
    """For a currency pair, the currency that is bought."""
    currency: str
    """The currency of prices, and so of profit."""
    contract_size: float = Field(gt=0)
    """Units in one lot."""
    digits: int = Field(ge=0, le=10)
    lot_step: float = Field(0.01, gt=0)
    min_lots: float = Field(0.01, gt=0)
    lot_limit: float = Field(500, gt=0)
    """The broker's largest position."""
    order_lots: float = Field(0.1, gt=0)
    """The size of a strategy's order that names none."""
    spread_points: int = Field(ge=0)
    """The typical all-in spread."""
    rollover_spread_factor: float = Field(1, ge=1)
    swap_long_points: float = 0
    """A night's swap, negative when paid."""
    swap_short_points: float = 0
    triple_swap_day: Literal["monday", "tuesday", "wednesday", "thursday", "friday", "none"] = "wednesday"
    """The night that also pays for the weekend. With ``none``, all seven nights are charged."""
    max_lots: float = Field(gt=0)
    """An agent's largest position on a deposit of 10,000."""
    max_stop_points: int = Field(gt=1)
    """An agent's widest stop or target."""

    @model_validator(mode="after")
    def _lots_fit_the_step(self) -> Self:
        if abs(self.min_lots / self.lot_step - self.steps(self.min_lots)) > 1e-6:
            raise ValueError("min_lots must be a whole number of lot_step")
        return self

    @property
    def point(self) -> float:
        return 10.0**-self.digits

    def steps(self, lots: float) -> int:
        """Whole lot steps in ``lots``, rounded down."""
        return int(lots / self.lot_step + 1e-6)

    def with_extra_digit(self) -> Self:
        """The same terms at a broker that quotes one more decimal place."""
        in_points = {name: value * 10 for name, value in self if name.endswith("_points")}
        return self.model_copy(update={"digits": self.digits + 1, **in_points})


def find_symbol(name: str, *, like: str | None = None, table_file: Path | None = None) -> Symbol:
    """Look a symbol up by name or alias, ignoring case and a broker's suffix. ``like`` borrows another's terms."""
    table = _table(table_file)
    names = {alias.upper(): key for key, row in table.items() for alias in row.get("aliases", ())}
    names |= {key: key for key in table}
    wanted = (like or name).upper()
    plain = wanted.replace("/", "")
    stem = plain.replace("_", ".").replace("#", ".").partition(".")[0]
    key = next((names[spelling] for spelling in (wanted, plain, stem) if spelling in names), None)
    if key is None:
        raise TradesimError(
            f"Unknown symbol {wanted}. Name a known one with --symbol, borrow its terms with --like (--like SHARE for "
            f"a plain share), or describe yours in a TOML file given by --symbols. Known: {', '.join(sorted(table))}."
        )
    return Symbol.checked({**table[key], "name": name.upper() if like else key}, f"Symbol {key}")


def _table(table_file: Path | None) -> dict[str, dict[str, Any]]:
    table: dict[str, dict[str, Any]] = {}
    for path in (BUILT_IN, table_file) if table_file else (BUILT_IN,):
        for name, row in read_toml(path).items():
            if not isinstance(row, dict):
                raise TradesimError(f"{path}: {name} must stand under a symbol's heading, such as [EURUSD].")
            table[name.upper()] = _filled_in(row, table.get(name.upper(), {}), table, f"{path}, symbol {name}")
            if path is table_file:
                Symbol.checked({**table[name.upper()], "name": name}, f"{path}, symbol {name}")
    return table


def _filled_in(row: dict[str, Any], before: dict[str, Any], table: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """A row completed from the symbol that it is like, or from the built-in row that it amends."""
    if "like" in row:
        like = str(row.pop("like")).upper()
        if like not in table:
            raise TradesimError(f"{owner}: it cannot be like {like}, which is not defined above it.")
        before = {**table[like], "aliases": ()}
    return {**before, **row}
