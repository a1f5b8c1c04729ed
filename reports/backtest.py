"""The description of one test's report."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tradesim.account.run import Run
from tradesim.base.text import assignments
from tradesim.evidence.backtest import Backtest, Candles
from tradesim.evidence.record import CONFIDENCE_PCT, SymbolResult
from tradesim.evidence.verdict import p_text, p_value_among
from tradesim.reports import wording
from tradesim.reports.deals import drawdown_tile, figures_section, profit_tile, trade_tiles
from tradesim.reports.document import Cell, Document, Key, Section, Tile, Widget
from tradesim.reports.evidence import (
    evidence_sections,
    held_profit,
    hour_lines,
    luck_basis,
    verdict_labels,
    yardstick_rows,
)
from tradesim.reports.figures import Metrics, run_metrics
from tradesim.reports.figures.trades import period_returns_pct, trade_columns
from tradesim.reports.finding import agent_sections, brief_finding, linear_curves, linear_sentence
from tradesim.reports.widgets import MOST_POINTS, Curve, Marks, as_label, curves_widget, drawdown_curve
from tradesim.reports.wording import Sections, number, percent

MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_CANDLE_KEYS = (
    Key("Long entry", "blue", "up"),
    Key("Short entry", "orange", "down"),
    Key("Exit in profit", "green", "dots"),
    Key("Exit at a loss", "red", "dots"),
    Key("Stop", "red", "dashes"),
    Key("Target", "green", "dashes"),
)


_BRIEF_NOTES, _MOST_CORRELATED = 3, 30


def backtest_document(backtest: Backtest, marks: Marks = ()) -> Document:
    """Describe a test: its curve, then all the details."""
    run, evidence, metrics = backtest.run, backtest.evidence, run_metrics(backtest.run)
    details = agent_sections(backtest.finding, run) if backtest.finding else []
    details += _symbols(backtest.symbols)
    if backtest.candles:
        details.append(_candles(run, backtest.candles))
    details.append(_months(run))
    if evidence:
        if hours := evidence.profit_by_hour if evidence.turnovers else None:
            caption = "On the bars' own clock. A profit made at the rollover is suspect."
            data = {"x": [f"{hour:02}" for hour in range(len(hours))], "y": hours, "suffix": ":00"}
            columns = Widget("columns", lambda: data, in_characters=lambda *_: hour_lines(hours))
            details.append(Section("Profit by hour", caption, columns, is_half=True))
        details.append(Section("Skill or luck", sentences=evidence_sections(evidence), is_half=bool(hours)))
    details += [figures_section(metrics), Section("Costs and notes", sentences=wording.context_of(backtest, metrics))]
    if run.deals.details and metrics.total_trades:
        details.append(_trades(run))

    subject = wording.subject_lines(backtest)
    subject.append(": ".join(filter(None, [backtest.id and f"Result {backtest.id}", wording.caveats(backtest)])))
    money, trades = wording.headline_rows(metrics)
    yardsticks = yardstick_rows(evidence, backtest.other_trials) if evidence else []
    return Document(
        wording.title_of(backtest),
        list(filter(None, subject)),
        [*verdict_labels(backtest.verdict), *wording.labels_of(backtest)],
        _tiles(backtest, metrics),
        [_equity(backtest, marks), *(replace(section, is_detail=True) for section in details)],
        headline=[*money, *yardsticks[:1], *trades, *yardsticks[1:]],
        brief=_brief(backtest),
    )


def _brief(backtest: Backtest) -> Sections:
    """Return the finding, any setting that was changed, and the first notes, which are those on the trader."""
    notes = wording.notes_on(backtest)
    shown = [note for note in notes if not note.startswith(wording.IN_TRAINING)][:_BRIEF_NOTES]
    more = f"And {len(notes) - len(shown)} more." if len(notes) > len(shown) > 0 else ""
    return {
        "Finding": [*brief_finding(backtest.finding), linear_sentence(backtest.finding, backtest.run)]
        if backtest.finding
        else [],
        "Symbols": [_extremes(backtest.symbols)] if backtest.symbols else [],
        "Parameters": [assignments(backtest.parameters)],
        "Notes": [*shown, more],
    }


def _extremes(symbols: Sequence[SymbolResult]) -> str:
    ranked = sorted(symbols, key=lambda one: one.net_profit)
    worst, best = (f"{one.symbol} {number(one.net_profit, signed=True)}" for one in (ranked[0], ranked[-1]))
    return f"{sum(one.net_profit > 0 for one in symbols)} of {len(symbols)} made money: from {worst} to {best}."


def _symbols(symbols: Sequence[SymbolResult]) -> list[Section]:
    """Describe what each symbol of a basket came to, and how their profits went together."""
    if not symbols:
        return []
    rows = [["Symbol", "Net profit", "Trades", "Spread", "Commission", "Swap", "Long", "Short", "Lots"]]
    for one in symbols:
        costs, shares = (
            map(number, (one.spread, one.commission, one.swap)),
            (f"{pct:.0f}%" for pct in (one.long_pct, one.short_pct)),
        )
        rows.append(
            [
                one.symbol,
                number(one.net_profit, signed=True),
                f"{one.trades:,}",
                *costs,
                *shares,
                f"{one.average_lots:,.4g}",
            ]
        )
    profits = {"x": [as_label(one.symbol) for one in symbols], "y": [one.net_profit for one in symbols]}
    caption = "Each one's net profit. Costs are paid. Long and short are shares of the bars, and lots their average."
    sections = [Section("Symbols", caption, Widget("columns", lambda: profits), rows)]
    if len(symbols) <= _MOST_CORRELATED:
        table: list[list[str | Cell]] = [["", *(one.symbol for one in symbols)]]
        table += [[one.symbol, *(Cell(number(value), value or 0) for value in one.correlations)] for one in symbols]
        sections.append(Section("Correlations", "Of the symbols' profits, bar by bar.", table=table))
    return sections


def _trades(run: Run) -> Section:
    def data() -> dict[str, object]:
        return {
            "columns": {name: _listed(column) for name, column in trade_columns(run.deals).items()},
            "digits": run.digits,
        }

    caption = (
        "A row for each exit, with its share of the entry's commission, so the rows add up to the net profit. "
        "Click a heading to sort, or click a row, or press Enter on it, to see it among the candles."
    )
    return Section("Trades", caption, Widget("trades", data))


def _tiles(backtest: Backtest, m: Metrics) -> list[Tile]:
    fall = drawdown_tile("Equity drawdown", m.equity_dd_relative_pct, m.equity_dd_relative, m.equity_dd_maximal)
    tiles = [profit_tile(m), fall, *trade_tiles(m)]
    if evidence := backtest.evidence:
        interval, doubled = evidence.return_pct_interval, evidence.at_double_costs
        chance = p_text(p_value_among(evidence, backtest.other_trials))
        ends = interval and [number(end, 1, signed=True, unit="%") for end in (interval.low, interval.high)]
        tiles += [
            Tile("Luck test", chance, luck_basis(evidence, backtest.other_trials)),
            Tile(f"Return, {CONFIDENCE_PCT}% interval", " to ".join(ends or [wording.UNDEFINED]), "by block bootstrap"),
            Tile(
                "At twice the costs", number(doubled.net_profit, signed=True), percent(doubled.return_pct, signed=True)
            ),
            Tile("Buy and hold", percent(evidence.price_change_pct, signed=True), f"in price; {held_profit(evidence)}"),
        ]
    return tiles


def _equity(backtest: Backtest, marks: Marks) -> Section:
    run, traders = backtest.run, backtest.evidence and backtest.evidence.random_traders
    # The deposit stands a second before the first bar, whose own stamp carries the money at its close.
    time = np.append(run.time[0] - 1, run.time)
    balance, equity = (np.append(run.deals.deposit, money) for money in (run.balance, run.equity))
    curves = [Curve("Balance", time, balance, "orange", "steps"), Curve("Equity", time, equity)]
    widget = curves_widget(
        [*curves, *linear_curves(backtest.finding), drawdown_curve(time, equity)],
        marks=marks,
        band=traders.band if traders else None,
        main=Curve("Equity", time.clip(min=run.time[0]), equity),
    )
    caption = "At each bar's close. The headline's drawdown also sees inside the bars."
    return Section("Balance and equity", caption, widget)


def _candle_data(run: Run, candles: Candles) -> dict[str, object]:
    merged = -(-len(run.time) // MOST_POINTS)
    starts = np.arange(0, len(run.time), merged)
    prices = {
        "open": candles.open[starts],
        "high": np.maximum.reduceat(candles.high, starts),
        "low": np.minimum.reduceat(candles.low, starts),
        "close": candles.close[np.append(starts[1:], len(run.time)) - 1],
    }
    return {
        **{name: column.round(run.digits).tolist() for name, column in prices.items()},
        "steps": np.diff(run.time[starts], prepend=0).tolist(),
        "merged": merged,
        "digits": run.digits,
    }


def _candles(run: Run, candles: Candles) -> Section:
    caption = (
        "Bid prices, so a purchase lies a spread above them. A dotted line joins the level at entry to that at exit."
    )
    return Section(
        "Prices and deals",
        caption,
        Widget("candles", partial(_candle_data, run, candles), _CANDLE_KEYS if run.deals.details else ()),
    )


def _months(run: Run) -> Section:
    months, years = period_returns_pct(run, "M"), period_returns_pct(run, "Y")

    def cell(returns: dict[str, float | None], period: str) -> Cell:
        if period not in returns:
            return Cell("")
        largest = max(abs(each or 0) for each in returns.values())
        return Cell(number(returns[period], signed=True), (returns[period] or 0) / (largest or 1))

    rows: list[list[str | Cell]] = [
        [year, *(cell(months, f"{year}-{month:02}") for month in range(1, 13)), cell(years, year)] for year in years
    ]
    caption = "The change in equity, in percent. The first and last month may be partial."
    return Section("Monthly returns", caption, table=[["", *MONTHS, "Year"], *rows], main_column=13)


def _listed(column: NDArray[Any]) -> object:
    if column.dtype.kind == "f":
        return np.where(np.isnan(column), np.array(None), column.round(10)).tolist()
    return (column.astype(np.int64) if column.dtype.kind == "M" else column).tolist()
