"""What a test proves, as plain values that JSON can hold. Money is in the account's currency; undefined is None."""

from dataclasses import dataclass

CONFIDENCE_PCT = 95


@dataclass(frozen=True)
class Interval:
    """The middle ``CONFIDENCE_PCT`` percent of a figure over resampled tests."""

    low: float
    high: float | None
    """None when there is no upper limit, as for a profit factor with too few losses."""


@dataclass(frozen=True)
class Band:
    """Percentiles of the random traders' equity, at the close of some of the tested bars."""

    time: tuple[int, ...]
    """Those bars' opening times."""
    p5: tuple[float, ...]
    p25: tuple[float, ...]
    median: tuple[float, ...]
    p75: tuple[float, ...]
    p95: tuple[float, ...]


@dataclass(frozen=True)
class RandomTraders:
    """Copies of the trader that place the same orders at other times, and pay the costs of those times."""

    count: int
    as_good: int
    """How many made as much as the trader, or more."""
    return_pct_percentiles: tuple[float, ...]
    """Percentiles 0 to 100, so that ``[50]`` is the median."""
    band: Band

    @property
    def p_value(self) -> float:
        """Return the chance that luck ranks the trader this high among them."""
        return (1 + self.as_good) / (1 + self.count)


@dataclass(frozen=True)
class Profit:
    net_profit: float
    return_pct: float


@dataclass(frozen=True)
class SymbolResult:
    """What one symbol of a basket came to."""

    symbol: str
    net_profit: float
    trades: int
    spread: float
    """Money paid, as are ``commission`` and ``swap``."""
    commission: float
    swap: float
    long_pct: float
    short_pct: float
    """Shares of its own bars."""
    average_lots: float
    """While it had a position."""
    correlations: tuple[float | None, ...]
    """Of its profit on each bar with that of each symbol."""


@dataclass(frozen=True)
class Evidence:
    p_value: float
    """The larger of ``timing_p_value`` and the trader's rank among the random traders. 1 with no trades, never 0."""
    timing_p_value: float
    """The chance of forecasting this well by luck, before costs and with the market's drift taken out."""
    turnovers: float
    """The volume opened, over the average position. With one size throughout, the number of round trips."""
    random_traders: RandomTraders | None
    buy_and_hold: Profit
    buy_and_hold_lots: float
    """The trader's average position while it had one."""
    return_pct_interval: Interval | None
    profit_factor_interval: Interval | None
    equity_drawdown_interval: Interval | None
    """Of the largest fall, in money."""
    at_double_costs: Profit
    at_default_spread: Profit | None
    """None when the test itself paid the default spread."""
    break_even_spread_points: float | None
    """The constant spread at which the same deals make nothing. Negative if they lose even at a spread of zero."""
    paid_spread_points: float | None
    """The average spread that they did pay."""
    profit_by_hour: tuple[float, ...] | None
    """The change in equity over the bars that open in each hour, 0 to 23 on the bars' clock. None for daily bars."""
    price_change_pct: float | None = None
    """The price's own return, from the first open to the last close. None in results stored without it."""
    flaws: tuple[str, ...] = ()
    """Why nobody could have made these deals, as clauses. Any one of them bars an edge."""
