"""MetaTrader's report figures, as pure functions of deals and runs."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tradesim.account.run import Deals, Run
from tradesim.base.arrays import Flags, Floats, Ints
from tradesim.evidence.studies.reproduction import FIGURES, Figures
from tradesim.reports.figures import curves
from tradesim.reports.figures.curves import MONEY_DECIMALS
from tradesim.reports.figures.holding import holding_times
from tradesim.reports.figures.metrics import Metrics
from tradesim.reports.figures.positions import round_trips

__all__ = ["Metrics", "deal_metrics", "deal_results", "figures_of", "run_metrics"]


def deal_results(deals: Deals) -> Floats:
    """Return what each deal did to the balance."""
    return np.round(deals.profit + deals.swap + deals.commission, MONEY_DECIMALS)


def deal_metrics(deals: Deals) -> Metrics:
    """Return every figure that the deals alone determine."""
    results, is_exit = deal_results(deals), ~deals.is_entry
    trades = results[is_exit]
    won, was_short = trades >= 0, deals.is_buy[is_exit]
    net, gross_profit, gross_loss = _total(results), _total(results[results > 0]), _total(results[results < 0])
    balance = np.round(deals.balance, MONEY_DECIMALS)
    drawdown = curves.drawdown(np.append(deals.deposit, balance))
    after_trades = np.append(deals.deposit, balance[is_exit])
    ahpr, ghpr = curves.holding_period_returns(after_trades)
    lr_correlation, lr_standard_error = curves.regression(after_trades)
    wins, losses = _streaks(trades, won), _streaks(trades, ~won)
    z_score = _z_score(won)
    holding = holding_times(deals)
    return Metrics(
        initial_deposit=float(deals.deposit),
        final_balance=round(deals.deposit + net, MONEY_DECIMALS),
        total_net_profit=net,
        return_pct=100 * net / deals.deposit,
        gross_profit=gross_profit,
        gross_loss=gross_loss,
        profit_factor=_ratio(gross_profit, -gross_loss),
        expected_payoff=_ratio(net, len(trades)),
        total_commission=_total(deals.commission),
        total_swap=_total(deals.swap),
        balance_dd_absolute=drawdown.absolute,
        balance_dd_maximal=drawdown.maximal,
        balance_dd_maximal_pct=drawdown.maximal_pct,
        balance_dd_relative_pct=drawdown.relative_pct,
        balance_dd_relative=drawdown.relative,
        ahpr=ahpr,
        ahpr_pct=None if ahpr is None else 100 * (ahpr - 1),
        ghpr=ghpr,
        ghpr_pct=None if ghpr is None else 100 * (ghpr - 1),
        lr_correlation=lr_correlation,
        lr_standard_error=lr_standard_error,
        z_score=z_score,
        z_score_pct=None if z_score is None else _confidence_pct(z_score),
        total_deals=len(deals),
        total_trades=len(trades),
        round_trips=round_trips(deals),
        short_trades=int(was_short.sum()),
        short_won_pct=_share_pct(won[was_short]),
        long_trades=int((~was_short).sum()),
        long_won_pct=_share_pct(won[~was_short]),
        profit_trades=int(won.sum()),
        profit_trades_pct=_share_pct(won),
        loss_trades=int((~won).sum()),
        loss_trades_pct=_share_pct(~won),
        largest_profit_trade=float(trades.max()) if won.any() else None,
        largest_loss_trade=None if won.all() else float(trades.min()),
        average_profit_trade=_mean(trades[won]),
        average_loss_trade=_mean(trades[~won]),
        max_consecutive_wins=wins.longest,
        max_consecutive_wins_money=wins.longest_money,
        max_consecutive_losses=losses.longest,
        max_consecutive_losses_money=losses.longest_money,
        maximal_consecutive_profit=wins.largest_money,
        maximal_consecutive_profit_count=wins.largest_length,
        maximal_consecutive_loss=losses.largest_money,
        maximal_consecutive_loss_count=losses.largest_length,
        average_consecutive_wins=wins.mean_length,
        average_consecutive_losses=losses.mean_length,
        minimal_holding_time=holding.metatrader_minimal,
        shortest_holding_time=holding.shortest,
        maximal_holding_time=holding.longest,
        average_holding_time=holding.mean,
    )


def run_metrics(run: Run) -> Metrics:
    """Return the deals' figures, and those that need the equity between the deals."""
    metrics, drawdown = deal_metrics(run.deals), run.equity_drawdown
    frequency = curves.bars_per_year(run.time, run.timeframe_seconds)
    sharpe, sortino = curves.sharpe_and_sortino(np.append(run.deals.deposit, run.equity), frequency)
    return replace(
        _with_excursions(metrics, run.deals),
        bars=len(run.time),
        equity_dd_absolute=drawdown.absolute,
        equity_dd_maximal=drawdown.maximal,
        equity_dd_maximal_pct=drawdown.maximal_pct,
        equity_dd_relative_pct=drawdown.relative_pct,
        equity_dd_relative=drawdown.relative,
        recovery_factor=_ratio(metrics.total_net_profit, round(drawdown.maximal, MONEY_DECIMALS)),
        margin_level_pct=run.lowest_margin_level_pct,
        sharpe_ratio=sharpe,
        sortino_ratio=sortino,
        bars_per_year=frequency,
    )


def _with_excursions(metrics: Metrics, deals: Deals) -> Metrics:
    if deals.details is None or np.isnan(deals.details.best_profit).any():  # A broker does not tell them.
        return metrics
    is_exit = ~deals.is_entry
    trades, best, worst = (
        np.round(money[is_exit], MONEY_DECIMALS)
        for money in (deal_results(deals), deals.details.best_profit, deals.details.worst_profit)
    )
    return replace(
        metrics,
        average_mfe=_mean(best),
        average_mae=_mean(worst),
        corr_profits_mfe=curves.correlation(trades, best),
        corr_profits_mae=curves.correlation(trades, worst),
        corr_mfe_mae=curves.correlation(best, worst),
    )


@dataclass(frozen=True)
class _Streaks:
    """Runs of wins, or runs of losses."""

    longest: int = 0
    longest_money: float | None = None
    largest_money: float | None = None
    largest_length: int = 0
    mean_length: int | None = None


def _streaks(trades: Floats, counts: Flags) -> _Streaks:
    if not counts.any():
        return _Streaks()
    starts = _run_starts(counts)
    wanted = counts[starts]
    lengths = np.diff(starts, append=len(trades))[wanted]
    money = np.round(np.add.reduceat(trades, starts)[wanted], MONEY_DECIMALS)
    # Of equally long streaks, MetaTrader shows the one with the most money.
    longest = int(np.where(lengths == lengths.max(), np.abs(money), -1).argmax())
    largest = int(np.abs(money).argmax())
    return _Streaks(
        longest=int(lengths[longest]),
        longest_money=float(money[longest]),
        largest_money=float(money[largest]),
        largest_length=int(lengths[largest]),
        mean_length=math.floor(lengths.mean() + 0.5),
    )


def _run_starts(flags: Flags) -> Ints:
    return np.flatnonzero(np.append(True, flags[1:] != flags[:-1]))


def _z_score(won: Flags) -> float | None:
    """Return the runs test, as MetaTrader states it. Negative means that wins and losses come in streaks."""
    count, wins = len(won), int(won.sum())
    pairs = 2 * wins * (count - wins)
    if pairs <= count:
        return None
    return (count * (len(_run_starts(won)) - 0.5) - pairs) / math.sqrt(pairs * (pairs - count) / (count - 1))


def _confidence_pct(z_score: float) -> float:
    """Return a Z-score's confidence.

    MetaTrader reads it from a table that has two decimals and ends at three standard deviations.
    """
    deviations = abs(round(z_score, 2))
    return 99.74 if deviations >= 3 else 100 * math.erf(deviations / math.sqrt(2))


def _total(money: Floats) -> float:
    return round(float(money.sum()), MONEY_DECIMALS) + 0.0  # adding zero turns -0.0 into 0.0


def _mean(money: Floats) -> float | None:
    return _ratio(_total(money), len(money))


def _share_pct(flags: Flags) -> float | None:
    return _ratio(100 * int(flags.sum()), len(flags))


def _ratio(amount: float, by: float) -> float | None:
    return amount / by if by else None


def figures_of(run: Run) -> Figures:
    """Return the few figures that studies compare runs by."""
    metrics = run_metrics(run)
    values = (
        100 * metrics.total_net_profit / run.deals.deposit,
        metrics.profit_factor,
        metrics.equity_dd_relative_pct,
        metrics.balance_dd_relative_pct,
        metrics.total_trades,
        metrics.profit_trades_pct,
    )
    return {name: None if value is None else round(value, 4) for name, value in zip(FIGURES, values, strict=True)}
