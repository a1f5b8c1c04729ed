"""Where tuned settings came from. It travels with them, so that any workspace knows where they are in-sample."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator

from tradesim.base.errors import TradesimError
from tradesim.base.settings import Settings
from tradesim.evidence.trials.prices import PriceRanges, Stretch

ORIGINS_KEY = "tuned-on"
"""Where a file of settings holds its origins. No setting or parameter can have this name."""
_MOST_PERIODS = 32

_Time = Annotated[int, Field(gt=-(10**11), lt=10**11)]


class Origin(Settings):
    """One tuning: what it picked, from how many trials, and on which bars."""

    id: str = Field(pattern=r"^tuning-\d{1,9}-[0-9a-f]{8}$")
    """Of the tuning's record, in the workspace that made it."""
    trader: str
    picked: dict[str, str]
    """Each value as JSON, since TOML cannot say none."""
    trials: int = Field(ge=1, lt=10**9)
    symbol: str
    first_time: _Time
    end_time: _Time
    prices: list[tuple[_Time, float, float]] = Field(min_length=1)
    """Each period's first day, lowest price and highest price."""

    @field_validator("prices")
    @classmethod
    def _in_order(cls, prices: list[tuple[int, float, float]]) -> list[tuple[int, float, float]]:
        return sorted(prices)

    @classmethod
    def of(cls, record_id: str, trader: str, picked: dict[str, str], trials: int, bars: Stretch) -> Self:
        ranges = bars.prices.joined(_MOST_PERIODS)
        return cls(
            id=record_id,
            trader=trader,
            picked=picked,
            trials=trials,
            symbol=bars.symbol,
            first_time=bars.first_time,
            end_time=bars.end_time,
            prices=[
                (int(day), float(f"{low:.7g}"), float(f"{high:.7g}"))
                for day, low, high in zip(ranges.days, ranges.low, ranges.high, strict=True)
            ],
        )

    @property
    def bars(self) -> Stretch:
        days, low, high = map(np.array, zip(*self.prices, strict=True))
        return Stretch(self.symbol, self.first_time, self.end_time, PriceRanges(days, low, high))


class TunedSettings(dict[str, object]):
    """Settings that know their origins, and keep them through ``|`` and ``copy``."""

    def __init__(self, values: Mapping[str, object], origins: Sequence[Origin]) -> None:
        super().__init__(values)
        self.origins = tuple(origins)

    def copy(self) -> TunedSettings:
        return TunedSettings(self, self.origins)

    def __or__(self, other: Any) -> Any:
        return TunedSettings({**self, **other}, (*self.origins, *getattr(other, "origins", ())))

    def __ror__(self, other: Any) -> Any:
        return TunedSettings({**other, **self}, self.origins)


def picked_values(values: Mapping[str, object]) -> dict[str, str]:
    """Return each value as JSON, in which 10 and 10.0 are alike."""
    plain = json.loads(json.dumps(dict(values), default=repr, skipkeys=True), parse_float=_shortest)
    return {name: json.dumps(value) for name, value in plain.items()}


def _shortest(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def split_origins(settings: Mapping[str, object] | None) -> tuple[dict[str, object], tuple[Origin, ...]]:
    """Return the plain settings, and the origins that they carry from a file or from ``Tuning.settings``."""
    values = dict(settings or {})
    written = values.pop(ORIGINS_KEY, [])
    if not (isinstance(written, list) and all(isinstance(one, Mapping) for one in written)):
        raise TradesimError(f"{ORIGINS_KEY} must be a list of tables, as tradesim tune wrote it.")
    read = [Origin.checked(one, f"{ORIGINS_KEY} is not as tradesim tune wrote it") for one in written]
    return values, (*read, *getattr(settings, "origins", ()))
