"""Past backtests, stored whole so that they can be shown again."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import numpy as np

from tradesim.account.run import Deals, Run, TicketDetails
from tradesim.base.arrays import Arrays
from tradesim.base.errors import TradesimError
from tradesim.evidence.backtest import Backtest, Candles
from tradesim.evidence.studies.walk_forward import SeedWalk, WalkForward
from tradesim.workspace.cards import ResultCard, RunCard, SeedCard, WalkCard, result_shelf
from tradesim.workspace.folder import Entry, Workspace, content_id

_CONTEXT = [field.name for field in fields(Backtest) if field.name not in ("run", "candles", "id")]
_PRICES = [field.name for field in fields(Candles)]
_RUN_TOTALS = [field.name for field in fields(Run) if field.name in ResultCard.model_fields]
_SEED = ("seed", "figures", "p_value", "folds")
_WALK = [name for name in WalkCard.model_fields if name != "seeds"]
_CURVES = ("time", "balance", "equity", "lots")
_DEAL_COLUMNS = ("time", "is_buy", "is_entry", "lots", "price", "commission", "swap", "profit", "balance")
_TICKET_COLUMNS = [field.name for field in fields(TicketDetails) if field.name != "reason"]


def _picked(source: object, names: Iterable[str], prefix: str = "") -> dict[str, Any]:
    return {prefix + name: getattr(source, name) for name in names}


def save_result(workspace: Workspace, backtest: Backtest, walk: WalkForward | None = None) -> str:
    """Store a test, with the walk-forward that it is the first seed of, and return its id. A repeat is stored once."""
    names = [one.symbol for one in backtest.symbols]
    arrays, walk_card = _run_arrays(backtest.run, names), None
    if backtest.candles:
        arrays |= _picked(backtest.candles, _PRICES, "bar.")
    if walk:
        seeds = [SeedCard(**_picked(one, _SEED), **_totals(one.run)) for one in walk.seeds]
        walk_card = WalkCard(**_picked(walk, _WALK), seeds=tuple(seeds))
        for one in walk.seeds[1:]:
            arrays |= {f"seed {one.seed}.{name}": array for name, array in _run_arrays(one.run, names).items()}
    card = ResultCard(**_picked(backtest, _CONTEXT), **_totals(backtest.run), walk=walk_card)
    result_id = content_id("test", card.model_copy(update={"other_trials": 0}), arrays)
    result_shelf(workspace).add(f"{backtest.symbol}-{backtest.timeframe}", result_id, card, arrays)
    return result_id


def _totals(run: Run) -> dict[str, Any]:
    times = {"first_time": run.deals.deposit_time, "end_time": int(run.time[-1]) + run.timeframe_seconds}
    return _picked(run, _RUN_TOTALS) | times | {"deposit": run.deals.deposit, "net_profit": run.net_profit}


def _run_arrays(run: Run, symbols: list[str]) -> Arrays:
    deals = run.deals
    arrays = _picked(run, _CURVES) | _picked(deals, _DEAL_COLUMNS, "deal.")
    if symbols:
        places = {name: place for place, name in enumerate(symbols)}
        arrays["deal.symbol"] = np.array([places[name] for name in deals.symbol.tolist()], np.int32)
    if deals.details:
        arrays |= _picked(deals.details, _TICKET_COLUMNS, "ticket.")
        arrays["ticket.reason"] = np.frombuffer(" ".join(deals.details.reason.tolist()).encode(), np.uint8)
    return arrays


def load_result(workspace: Workspace, result_id: str) -> tuple[Backtest, WalkForward | None]:
    """Return the stored result that has this id, and its walk-forward if it is one."""
    with workspace.unchanging():
        entry = result_shelf(workspace).find(result_id)
        if entry is None:
            raise TradesimError(f"There is no result {result_id} in {workspace.folder}. `tradesim results` lists them.")
        card, arrays = result_shelf(workspace).read(entry)
    tested = _backtest(card, arrays, entry.id)
    if card.walk is None:
        return tested, None
    runs = [tested.run, *(_run(one, card, arrays, f"seed {one.seed}.") for one in card.walk.seeds[1:])]
    seeds = (SeedWalk(run=run, **_picked(one, _SEED)) for one, run in zip(card.walk.seeds, runs, strict=True))
    return tested, WalkForward(tested, seeds=tuple(seeds), **_picked(card.walk, _WALK))


def read_result(workspace: Workspace, entry: Entry) -> Backtest:
    """Return the result in a file, as it was stored."""
    return _backtest(*result_shelf(workspace).read(entry), entry.id)


def _backtest(card: ResultCard, arrays: Arrays, result_id: str) -> Backtest:
    candles = Candles(*(arrays[f"bar.{name}"] for name in _PRICES)) if "bar.open" in arrays else None
    return Backtest(_run(card, card, arrays), **_picked(card, _CONTEXT), candles=candles, id=result_id)


def _run(totals: RunCard, card: ResultCard, stored: Arrays, prefix: str = "") -> Run:
    arrays, details = {name.removeprefix(prefix): one for name, one in stored.items() if name.startswith(prefix)}, None
    if "ticket.reason" in arrays:
        reason = np.array(arrays["ticket.reason"].tobytes().decode().split(), np.str_)
        details = TicketDetails(reason=reason, **{name: arrays[f"ticket.{name}"] for name in _TICKET_COLUMNS})
    columns = {name: arrays[f"deal.{name}"] for name in _DEAL_COLUMNS}
    symbol = np.full(len(columns["time"]), card.symbol)
    if card.symbols:
        symbol = np.array([one.symbol for one in card.symbols])[arrays["deal.symbol"]]
    deals = Deals(totals.deposit, totals.first_time, symbol=symbol, details=details, **columns)
    curves: dict[str, Any] = {name: arrays[name] for name in _CURVES}
    return Run(deals, **curves, **_picked(totals, _RUN_TOTALS))
