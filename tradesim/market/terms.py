"""The account's terms and the costs that a user can set."""

from typing import Annotated, Literal

from pydantic import Field, field_validator, model_validator

from tradesim.base.settings import Settings

CURRENCY_PATTERN = r"^[A-Z]{3,4}$"
MAX_SWAP_POINTS = 10**7
_SwapPoints = Annotated[float, Field(ge=-MAX_SWAP_POINTS, le=MAX_SWAP_POINTS)]


class Terms(Settings):
    deposit: float = Field(default=10_000, ge=1, le=1e12)
    currency: str = Field(default="USD", pattern=CURRENCY_PATTERN)
    """The account's currency."""
    account: Literal["netting", "hedging"] = "netting"
    """Whether a symbol's longs and shorts cancel out, or are held side by side."""
    leverage: float = Field(default=100, ge=1, le=10_000)
    stop_out_pct: float = Field(default=50, ge=0, le=100)
    """The margin level at which the broker starts closing tickets."""
    spread: Literal["default", "recorded"] | int = "default"
    """A fixed number of points, the file's recorded spread, or the cautious default."""
    commission: float = Field(default=0, ge=0, le=1e6)
    """Money for one lot, each way."""
    commission_pct: float | None = Field(default=None, ge=0, le=10)
    """Percent of a deal's value, each way, also given as ``commission="0.05%"``. By default an exchange's fee."""
    swap: tuple[_SwapPoints, _SwapPoints] | None = None
    """Points a night for longs and for shorts, negative when paid. By default the symbol's."""
    slippage: int = Field(default=0, ge=0, le=1_000_000)
    """Points lost on each market order and stop."""

    @model_validator(mode="before")
    @classmethod
    def _commission_is_money_or_percent(cls, values: object) -> object:
        """Sort a commission by its form. Either form replaces the default fee."""
        if not isinstance(values, dict) or "commission" not in values:
            return values
        given = values["commission"]
        if isinstance(given, str):
            figure = given.strip().removesuffix("%")
            try:
                amount = float(figure)
            except ValueError:
                raise ValueError(f"commission cannot be {given!r}. Give money a lot (3.5) or percent (0.05%)") from None
            if figure != given.strip():
                return values | {"commission": 0, "commission_pct": amount}
        return {"commission_pct": 0} | values

    @field_validator("currency", mode="before")
    @classmethod
    def _currency_in_capitals(cls, currency: object) -> object:
        return currency.upper() if isinstance(currency, str) else currency

    @field_validator("spread", mode="before")
    @classmethod
    def _spread_is_a_word_or_points(cls, spread: object) -> object:
        text = str(spread).lower().removesuffix(".0")
        if text in ("default", "recorded"):
            return text
        if not (text.isascii() and text.isdigit() and len(text) < 10):
            raise ValueError("Give a whole number of points (ten to a pip on EURUSD), 'recorded' or 'default'")
        return int(text)
