"""Figures as labelled text, the same for every renderer."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from tradesim.base.text import assignments, counted
from tradesim.data.bars import format_time
from tradesim.evidence.backtest import Backtest
from tradesim.reports.figures.metrics import Metrics

IN_TRAINING = "In training: "
"""How a note on bars before the test begins."""
UNDEFINED = "-"
Rows = list[tuple[str, str]]
Sections = Mapping[str, Sequence[str]]
"""Sentences under their labels."""


class Label(NamedTuple):
    """A sentence that stands out."""

    name: str
    sentence: str
    colour: str
    """``red``, ``yellow``, ``green`` or ``blue``."""


IN_SAMPLE = Label(
    "IN-SAMPLE",
    "It was trained or tuned on bars of this test or on later ones, so these figures are no evidence of an edge.",
    "red",
)
SYNTHETIC = Label(
    "SYNTHETIC",
    "These bars are generated and hold a planted edge, so the figures say nothing about a real market. "
    "Test on your own bars with --data FILE.",
    "yellow",
)


def number(value: float | None, decimals: int = 2, *, signed: bool = False, unit: str = "") -> str:
    if value is None:
        return UNDEFINED
    # A tiny loss keeps its minus sign. Only an exact zero has none.
    return f"{value + 0.0:{'+' if signed and value else ''},.{decimals}f}{unit}"


def percent(value: float | None, *, signed: bool = False) -> str:
    return number(value, signed=signed, unit="%")


def clock_span(span: timedelta | None) -> str:
    """Spell a span as MetaTrader does a holding time: ``94:15:48``."""
    if span is None:
        return UNDEFINED
    minutes, seconds = divmod(int(span.total_seconds()), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def moment(time: int) -> str:
    """Return a stamp without the zeros at its end."""
    return format_time(time).removesuffix(":00").removesuffix(" 00:00")


def _pair(first: str, second: str) -> str:
    return first if UNDEFINED in (first, second) else f"{first} ({second})"


def _fall(steepest_pct: float | None, its_money: float | None, largest: float | None) -> str:
    """Return the steepest fall with its own money, or the largest in money where shares are undefined."""
    return number(largest) if steepest_pct is None else _pair(number(its_money), percent(steepest_pct))


def gain(money: float, return_pct: float | None) -> str:
    """Spell money with its return: ``+120.00 (+1.20%)``."""
    return _pair(number(money, signed=True), percent(return_pct, signed=True))


def headline_rows(m: Metrics) -> tuple[Rows, Rows]:
    """Return the figures to read first: the money, and the short ones that fit beside it."""
    return [
        ("Net profit", gain(m.total_net_profit, m.return_pct)),
        ("Equity drawdown", _fall(m.equity_dd_relative_pct, m.equity_dd_relative, m.equity_dd_maximal)),
        ("Balance drawdown", _fall(m.balance_dd_relative_pct, m.balance_dd_relative, m.balance_dd_maximal)),
        ("Average win / loss", f"{number(m.average_profit_trade)} / {number(m.average_loss_trade)}"),
        ("Largest win / loss", f"{number(m.largest_profit_trade)} / {number(m.largest_loss_trade)}"),
    ], [
        ("Profit factor", number(m.profit_factor)),
        ("Recovery factor", number(m.recovery_factor)),
        ("Win rate", percent(m.profit_trades_pct)),
        ("Trades", number(m.total_trades, 0)),
        ("Round trips", number(m.round_trips, 0)),
    ]


def detail_rows(m: Metrics) -> Rows:
    """Return the rest of MetaTrader's table. Figures that need bars are left out for a deal list."""

    def with_bars(*rows: tuple[str, str]) -> Rows:
        return [] if m.bars is None else list(rows)

    def counted_with(count: int, text: str) -> str:
        return _pair(number(count, 0), text)

    return [
        ("Deposit", number(m.initial_deposit)),
        ("Final balance", number(m.final_balance)),
        ("Gross profit", number(m.gross_profit)),
        ("Gross loss", number(m.gross_loss)),
        ("Expected payoff", number(m.expected_payoff)),
        ("Balance DD absolute", number(m.balance_dd_absolute)),
        ("Balance DD maximal", _pair(number(m.balance_dd_maximal), percent(m.balance_dd_maximal_pct))),
        ("Balance DD relative", _pair(percent(m.balance_dd_relative_pct), number(m.balance_dd_relative))),
        *with_bars(
            ("Equity DD absolute", number(m.equity_dd_absolute)),
            ("Equity DD maximal", _pair(number(m.equity_dd_maximal), percent(m.equity_dd_maximal_pct))),
            ("Equity DD relative", _pair(percent(m.equity_dd_relative_pct), number(m.equity_dd_relative))),
            ("Lowest margin level", percent(m.margin_level_pct)),
            ("Sharpe ratio", number(m.sharpe_ratio)),
            ("Sortino ratio", number(m.sortino_ratio)),
        ),
        ("AHPR", _pair(number(m.ahpr, 4), percent(m.ahpr_pct))),
        ("GHPR", _pair(number(m.ghpr, 4), percent(m.ghpr_pct))),
        ("LR correlation", number(m.lr_correlation)),
        ("LR standard error", number(m.lr_standard_error)),
        ("Z-score", _pair(number(m.z_score), percent(m.z_score_pct))),
        ("Deals", number(m.total_deals, 0)),
        ("Long trades (won)", counted_with(m.long_trades, percent(m.long_won_pct))),
        ("Short trades (won)", counted_with(m.short_trades, percent(m.short_won_pct))),
        ("Winning trades", counted_with(m.profit_trades, percent(m.profit_trades_pct))),
        ("Losing trades", counted_with(m.loss_trades, percent(m.loss_trades_pct))),
        ("Most wins in a row", counted_with(m.max_consecutive_wins, number(m.max_consecutive_wins_money))),
        ("Most losses in a row", counted_with(m.max_consecutive_losses, number(m.max_consecutive_losses_money))),
        ("Best streak", _pair(number(m.maximal_consecutive_profit), number(m.maximal_consecutive_profit_count, 0))),
        ("Worst streak", _pair(number(m.maximal_consecutive_loss), number(m.maximal_consecutive_loss_count, 0))),
        ("Average wins in a row", number(m.average_consecutive_wins, 0)),
        ("Average losses in a row", number(m.average_consecutive_losses, 0)),
        ("Shortest holding", clock_span(m.shortest_holding_time)),
        ("Average holding", clock_span(m.average_holding_time)),
        ("Longest holding", clock_span(m.maximal_holding_time)),
        *with_bars(
            ("Average MFE / MAE", f"{number(m.average_mfe)} / {number(m.average_mae)}"),
            ("Correlation profit, MFE", number(m.corr_profits_mfe)),
            ("Correlation profit, MAE", number(m.corr_profits_mae)),
            ("Correlation MFE, MAE", number(m.corr_mfe_mae)),
        ),
    ]


def costs_paid(m: Metrics, spread_paid: float | None) -> str:
    """Return ``spread and slippage 120.00, commission 0.00, swap 3.10``. A credit is said to be one."""
    paid = {"spread and slippage": spread_paid, "commission": -m.total_commission, "swap": -m.total_swap}
    return ", ".join(
        f"{name} {number(abs(money))}{' received' if money < 0 else ''}"
        for name, money in paid.items()
        if money is not None
    )


def notes_on(backtest: Backtest) -> list[str]:
    """Return the test's own notes, after any that its deals call for."""
    details = backtest.run.deals.details
    stop_outs = 0 if details is None else int(np.sum(details.reason == "stop_out"))
    stopped = f"The account ran short of margin, and a stop-out closed {counted(stop_outs, 'position')}."
    return [*([stopped] if stop_outs else []), *backtest.notes]


def title_of(backtest: Backtest) -> str:
    market = f"{counted(len(backtest.symbols), 'symbol')}," if backtest.symbols else backtest.symbol
    return f"{backtest.trader} on {market} {backtest.timeframe}, in {backtest.currency}"


def subject_lines(backtest: Backtest) -> list[str]:
    """Return the bars tested, and the model."""
    time = backtest.run.time
    lines = [f"{counted(len(time), 'bar')} of {backtest.source}, {moment(time[0])} to {moment(time[-1])}"]
    if model := backtest.model:
        lines.append(f"Model {model.id}, trained from {moment(model.trained_from)} until {moment(model.trained_to)}")
    return lines


def labels_of(backtest: Backtest) -> list[Label]:
    """Return what a reader must know before believing any figure."""
    return [label for label, applies in ((IN_SAMPLE, backtest.in_sample), (SYNTHETIC, backtest.synthetic)) if applies]


def differing(settings: Sequence[Mapping[str, object]]) -> list[str]:
    """Return the names whose values are not the same in all of these."""
    names = dict.fromkeys(name for one in settings for name in one)
    return [name for name in names if any(one.get(name) != settings[0].get(name) for one in settings)]


def context_of(backtest: Backtest, m: Metrics) -> Sections:
    """Return what the test assumed, and what else qualifies its figures."""
    run = backtest.run
    refused = ", ".join(f"{reason.replace('_', ' ')}: {count:,}" for reason, count in run.refused_orders.items())
    ambiguous = f"{run.ambiguous_bars:,} left the order of fills unknown; the worse was taken (see --detail)"
    return {
        "Parameters": [assignments(backtest.parameters)],
        "Costs assumed": backtest.cost_lines,
        "Costs paid": [costs_paid(m, run.spread_paid)],
        "Refused orders": [refused or "none"],
        "Ambiguous bars": [ambiguous if run.ambiguous_bars else "none"],
        "Notes": notes_on(backtest),
    }


def caveats(backtest: Backtest) -> str:
    """Return ``2 notes, 3 refused orders``: what a summary has no room for. Empty when there is none."""
    counts = {
        "note": len(notes_on(backtest)),
        "refused order": sum(backtest.run.refused_orders.values()),
        "ambiguous bar": backtest.run.ambiguous_bars,
    }
    return ", ".join(counted(count, noun) for noun, count in counts.items() if count)


def deal_list_notes(m: Metrics) -> list[str]:
    """Return what a reader who compares with MetaTrader's own report would otherwise miss or wonder about."""
    notes = [
        "Deals do not show floating losses, so the equity drawdown is unknown and can be far deeper than the "
        "balance's. Recovery factor, Sharpe ratio and margin level are unknown too."
    ]
    if m.minimal_holding_time not in (None, m.shortest_holding_time):
        notes.append(
            f"MetaTrader prints {clock_span(m.minimal_holding_time)} as the minimal holding time, because it starts "
            "afresh after a position that was held for no time."
        )
    return notes
