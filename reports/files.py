"""A test as JSON and CSV files."""

import csv
import io
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import timedelta

import numpy as np

from tradesim.account.run import Deals, Run
from tradesim.base.arrays import Floats, Ints
from tradesim.base.text import printable
from tradesim.data.bars import format_time
from tradesim.evidence.backtest import Backtest
from tradesim.reports.evidence import evidence_json
from tradesim.reports.figures import Metrics, run_metrics
from tradesim.reports.figures.curves import MONEY_DECIMALS
from tradesim.reports.wording import clock_span, notes_on

FORMAT_VERSION = 1
FORMULA_STARTS = ("=", "+", "-", "@")


def report_json(backtest: Backtest) -> dict[str, object]:
    """Return the figures and their context, as values that strict JSON can hold."""
    run, model, metrics = backtest.run, backtest.model, run_metrics(backtest.run)
    return json_object(
        {
            "format_version": FORMAT_VERSION,
            "id": backtest.id,
            "trader": backtest.trader,
            "symbol": backtest.symbol,
            "timeframe": backtest.timeframe,
            "currency": backtest.currency,
            "source": backtest.source,
            "engine": backtest.engine,
            "first_bar": format_time(run.time[0]),
            "last_bar": format_time(run.time[-1]),
            "synthetic": backtest.synthetic,
            "in_sample": backtest.in_sample,
            "model": model
            and {
                "id": model.id,
                "trained_from": format_time(model.trained_from),
                "trained_to": format_time(model.trained_to),
            },
            "parameters": backtest.parameters,
            "metrics": metrics_json(metrics),
            "verdict": backtest.verdict,
            "other_trials": backtest.other_trials,
            "evidence": backtest.evidence and evidence_json(backtest.evidence),
            "finding": backtest.finding and asdict(backtest.finding),
            "halted_time": run.halted_time and format_time(run.halted_time),
            "symbols": list(map(asdict, backtest.symbols)),
            "costs": backtest.costs,
            "costs_paid": {
                "spread": round(run.spread_paid, MONEY_DECIMALS),
                "commission": 0.0 - metrics.total_commission,
                "swap": 0.0 - metrics.total_swap,
            },
            "refused_orders": run.refused_orders,
            "ambiguous_bars": run.ambiguous_bars,
            "unknown_range_trades": backtest.unknown_range_trades,
            "notes": notes_on(backtest),
        }
    )


def metrics_json(metrics: Metrics) -> dict[str, object]:
    return json_object(asdict(metrics))


def json_text(report: Mapping[str, object]) -> str:
    """Return JSON in ASCII, so that it survives any pipe."""
    return json.dumps(report, indent=2, allow_nan=False)


def deals_csv(deals: Deals, digits: int) -> str:
    """Return MetaTrader's deal list, whose first row is the deposit, then what we know of each deal's ticket."""
    deposit = _decimals(np.array([deals.deposit]), 2)[0]
    stamps = [stamp.replace("-", ".") for stamp in _stamps(np.append(deals.deposit_time, deals.time))]
    as_text = {symbol: _spreadsheet_text(symbol) for symbol in set(deals.symbol.tolist())}
    columns = {
        "time": stamps,
        "deal": [str(number) for number in range(1, len(deals) + 2)],
        "symbol": ["", *(as_text[symbol] for symbol in deals.symbol.tolist())],
        "type": ["balance", *np.where(deals.is_buy, "buy", "sell").tolist()],
        "direction": ["", *np.where(deals.is_entry, "in", "out").tolist()],
        "volume": ["", *_decimals(deals.lots, 2)],
        "price": ["", *_decimals(deals.price, digits)],
        "commission": ["0.00", *_decimals(deals.commission, 2)],
        "swap": ["0.00", *_decimals(deals.swap, 2)],
        "profit": [deposit, *_decimals(deals.profit, 2)],
        "balance": [deposit, *_decimals(deals.balance, 2)],
    }
    if details := deals.details:
        columns |= {
            "ticket": ["", *map(str, details.ticket.tolist())],
            "stop": ["", *_decimals(details.stop, digits)],
            "target": ["", *_decimals(details.target, digits)],
            "reason": ["", *details.reason.tolist()],
        }
    return _csv(columns)


def equity_csv(run: Run) -> str:
    """Return a row a bar, under the bar's own stamp, with the account as it stood at the bar's close."""
    return _csv({"time": _stamps(run.time), "balance": _decimals(run.balance, 2), "equity": _decimals(run.equity, 2)})


def _csv(columns: Mapping[str, Iterable[str]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))
    return text.getvalue()


def _stamps(time: Ints) -> list[str]:
    return [stamp.replace("T", " ") for stamp in np.datetime_as_string(time.astype("datetime64[s]")).tolist()]


def _decimals(values: Floats, at_least: int) -> list[str]:
    """Return a column with as many decimals as it needs to be read back unchanged. NaN is an empty cell."""
    finest = max(at_least, MONEY_DECIMALS)
    exact = np.round(values, finest) + 0.0
    places = next(
        (n for n in range(at_least, finest) if np.array_equal(np.round(exact, n), exact, equal_nan=True)), finest
    )
    return ["" if math.isnan(value) else f"{value:.{places}f}" for value in exact.tolist()]


def _spreadsheet_text(text: str) -> str:
    """Return a name as a cell. A leading apostrophe stops a spreadsheet from running a name as a formula."""
    text = printable(text).strip()
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def json_object(mapping: Mapping[str, object]) -> dict[str, object]:
    """Return a mapping as values that strict JSON can hold."""
    return {str(key): _json_value(value) for key, value in mapping.items()}


def _json_value(value: object) -> object:
    match value:
        case np.generic() | np.ndarray():
            return _json_value(value.tolist())
        case float():
            return value if math.isfinite(value) else None
        case None | int() | str():
            return value
        case timedelta():
            return clock_span(value)
        case Mapping():
            return json_object(value)
        case list() | tuple():
            return [_json_value(item) for item in value]
        case _:
            return str(value)  # a strategy's parameter can be anything, such as a class
