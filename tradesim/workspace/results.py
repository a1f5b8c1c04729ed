"""Past backtests, stored whole so that they can be shown again."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import numpy as np

from tradesim.account.run import Deals, Run, TicketDetails
from tradesim.base.errors import TradesimError
from tradesim.evidence.backtest import Backtest, Candles
from tradesim.workspace.cards import ResultCard, result_shelf
from tradesim.workspace.folder import Entry, Workspace, content_id

_CONTEXT = [field.name for field in fields(Backtest) if field.name not in ("run", "candles", "id")]
_PRICES = [field.name for field in fields(Candles)]
_RUN_TOTALS = [field.name for field in fields(Run) if field.name in ResultCard.model_fields]
_CURVES = ("time", "balance", "equity", "lots")
_DEAL_COLUMNS = ("time", "is_buy", "is_entry", "lots", "price", "commission", "swap", "profit", "balance")
_TICKET_COLUMNS = [field.name for field in fields(TicketDetails) if field.name != "reason"]


def _picked(source: object, names: Iterable[str], prefix: str = "") -> dict[str, Any]:
    return {prefix + name: getattr(source, name) for name in names}


def save_result(workspace: Workspace, backtest: Backtest) -> str:
    """Store a test and return its id. The same test run twice is stored once."""
    run, deals = backtest.run, backtest.run.deals
    card = ResultCard(
        **_picked(backtest, _CONTEXT),
        **_picked(run, _RUN_TOTALS),
        deposit=deals.deposit,
        net_profit=run.net_profit,
        first_time=deals.deposit_time,
        end_time=int(run.time[-1]) + run.timeframe_seconds,
    )
    arrays = _picked(run, _CURVES) | _picked(deals, _DEAL_COLUMNS, "deal.")
    if backtest.symbols:
        places = {one.symbol: place for place, one in enumerate(backtest.symbols)}
        arrays["deal.symbol"] = np.array([places[name] for name in deals.symbol.tolist()], np.int32)
    if backtest.candles:
        arrays |= _picked(backtest.candles, _PRICES, "bar.")
    if deals.details:
        arrays |= _picked(deals.details, _TICKET_COLUMNS, "ticket.")
        arrays["ticket.reason"] = np.frombuffer(" ".join(deals.details.reason.tolist()).encode(), np.uint8)
    result_id = content_id("test", card.model_copy(update={"other_trials": 0}), arrays)
    result_shelf(workspace).add(f"{backtest.symbol}-{backtest.timeframe}", result_id, card, arrays)
    return result_id


def load_result(workspace: Workspace, result_id: str) -> Backtest:
    """Return the stored result that has this id."""
    with workspace.unchanging():
        entry = result_shelf(workspace).find(result_id)
        if entry is None:
            raise TradesimError(f"There is no result {result_id} in {workspace.folder}. `tradesim results` lists them.")
        return read_result(workspace, entry)


def read_result(workspace: Workspace, entry: Entry) -> Backtest:
    """Return the result in a file, as it was stored."""
    card, arrays = result_shelf(workspace).read(entry)
    details = None
    if "ticket.reason" in arrays:
        reason = np.array(arrays["ticket.reason"].tobytes().decode().split(), np.str_)
        details = TicketDetails(reason=reason, **{name: arrays[f"ticket.{name}"] for name in _TICKET_COLUMNS})
    columns = {name: arrays[f"deal.{name}"] for name in _DEAL_COLUMNS}
    symbol = np.full(len(columns["time"]), card.symbol)
    if card.symbols:
        symbol = np.array([one.symbol for one in card.symbols])[arrays["deal.symbol"]]
    deals = Deals(card.deposit, card.first_time, symbol=symbol, details=details, **columns)
    curves: dict[str, Any] = {name: arrays[name] for name in _CURVES}
    run = Run(deals, **curves, **_picked(card, _RUN_TOTALS))
    candles = Candles(*(arrays[f"bar.{name}"] for name in _PRICES)) if "bar.open" in arrays else None
    return Backtest(run, **_picked(card, _CONTEXT), candles=candles, id=entry.id)
