"""What each symbol of a basket added to a run."""

import math

import numpy as np

from tradesim.account.run import Run
from tradesim.evidence.record import SymbolResult
from tradesim.market.market import Market


def symbol_results(market: Market, span: range, run: Run) -> tuple[SymbolResult, ...]:
    """Return a result for each symbol that had bars. A single market has none."""
    if run.by_symbol is None:
        return ()
    parts = {
        one.symbol.name: run.of_symbol(one.symbol.name, one.bars.time[own.start : own.stop])
        for one, own in market.parts(span)
    }
    changes = np.diff(run.by_symbol.profit[:, list(map(run.by_symbol.names.index, parts))], axis=0, prepend=0)
    changes -= changes.mean(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        changes /= np.linalg.norm(changes, axis=0)
        correlations = (changes.T @ changes).round(3).tolist()
    return tuple(
        SymbolResult(
            symbol=name,
            net_profit=part.net_profit,
            trades=int(np.sum(~part.deals.is_entry)),
            spread=round(part.spread_paid, 2),
            commission=round(0.0 - float(part.deals.commission.sum()), 2),
            swap=round(0.0 - float(part.deals.swap.sum()), 2),
            long_pct=round(100 * float(np.mean(part.lots > 0)), 2),
            short_pct=round(100 * float(np.mean(part.lots < 0)), 2),
            average_lots=round(float(np.abs(part.lots).sum()) / max(int(np.count_nonzero(part.lots)), 1), 8),
            correlations=tuple(value if math.isfinite(value) else None for value in row),
        )
        for (name, part), row in zip(parts.items(), correlations, strict=True)
    )
