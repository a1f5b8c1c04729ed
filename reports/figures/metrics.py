"""The figures of a report, under the names of MetaTrader's tester. docs/reports.md gives each formula."""

from dataclasses import dataclass
from datetime import timedelta


@dataclass(frozen=True, kw_only=True)
class Metrics:
    """Money is in the account's currency and losses are negative. ``_pct`` is in percent. None is undefined."""

    initial_deposit: float
    final_balance: float | None
    total_net_profit: float
    return_pct: float | None
    gross_profit: float
    gross_loss: float
    profit_factor: float | None
    expected_payoff: float | None
    total_commission: float
    total_swap: float

    balance_dd_absolute: float
    balance_dd_maximal: float
    balance_dd_maximal_pct: float | None
    balance_dd_relative_pct: float | None
    balance_dd_relative: float | None

    ahpr: float | None
    ahpr_pct: float | None
    ghpr: float | None
    ghpr_pct: float | None
    lr_correlation: float | None
    lr_standard_error: float | None
    z_score: float | None
    z_score_pct: float | None

    total_deals: int
    total_trades: int
    """Deals that close volume, so each partial close is one."""
    round_trips: int | None
    """Times that a symbol's position went from flat back to flat."""
    short_trades: int
    short_won_pct: float | None
    long_trades: int
    long_won_pct: float | None
    profit_trades: int
    """A trade of exactly zero counts here, as in MetaTrader."""
    profit_trades_pct: float | None
    loss_trades: int
    loss_trades_pct: float | None
    largest_profit_trade: float | None
    largest_loss_trade: float | None
    average_profit_trade: float | None
    average_loss_trade: float | None

    max_consecutive_wins: int
    max_consecutive_wins_money: float | None
    max_consecutive_losses: int
    max_consecutive_losses_money: float | None
    maximal_consecutive_profit: float | None
    maximal_consecutive_profit_count: int
    maximal_consecutive_loss: float | None
    maximal_consecutive_loss_count: int
    average_consecutive_wins: int | None
    average_consecutive_losses: int | None

    minimal_holding_time: timedelta | None
    """As MetaTrader prints it: the shortest since the last position that was held for no time at all."""
    shortest_holding_time: timedelta | None
    """The shortest of all."""
    maximal_holding_time: timedelta | None
    average_holding_time: timedelta | None

    # The rest need the prices between the deals, so a deal list leaves them undefined.
    bars: int | None = None
    ticks: int | None = None
    """Always None: tests run on bars."""
    equity_dd_absolute: float | None = None
    equity_dd_maximal: float | None = None
    equity_dd_maximal_pct: float | None = None
    equity_dd_relative_pct: float | None = None
    equity_dd_relative: float | None = None
    recovery_factor: float | None = None
    margin_level_pct: float | None = None
    sharpe_ratio: float | None = None
    sortino_ratio: float | None = None
    bars_per_year: float | None = None
    """The frequency by which the two ratios above are annualised."""
    average_mfe: float | None = None
    average_mae: float | None = None
    corr_profits_mfe: float | None = None
    corr_profits_mae: float | None = None
    corr_mfe_mae: float | None = None
