"""What every job is given: the keywords of the public calls, read once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self, TypedDict

from tradesim.base.errors import TradesimError
from tradesim.base.files import Folder
from tradesim.base.progress import SILENT, Progress
from tradesim.base.settings import check_range
from tradesim.data.bars import Source
from tradesim.evidence.trials.origins import Origin, split_origins
from tradesim.market.loading import Sources, load_market
from tradesim.market.market import Market
from tradesim.market.spans import Moment
from tradesim.workspace.folder import Workspace

MAX_SEED, MAX_SEEDS = 2**32 - 1, 1_000

type Data = Market | Sources | None
"""A market, or what ``load_market`` takes. None is the synthetic market."""


class Options(TypedDict, total=False):
    """The keywords that all jobs share. From ``symbol`` on, they are those of ``load_market``."""

    start: Moment
    end: Moment
    recipe: str | None
    settings: Mapping[str, object] | None
    risk: float | None
    max_drawdown: float | None
    side: str | None
    seed: int | None
    device: str
    workspace: Folder | None
    progress: Progress
    symbol: str | None
    like: str | None
    symbols: Folder | None
    timezone: str | None
    timeframe: str | None
    higher_timeframe: str | None
    date_order: str | None
    column_order: str | Sequence[str] | None
    columns: Sequence[str]
    detail: Source | None
    rate: str | None
    deposit: float | None
    currency: str | None
    account: str | None
    leverage: float | None
    stop_out_pct: float | None
    spread: float | str | None
    commission: float | str | None
    swap: tuple[float, float] | None
    slippage: int | None


@dataclass(frozen=True, eq=False)
class Context:
    market: Market
    workspace: Workspace
    settings: Mapping[str, object]
    """An agent's, or a strategy's parameters."""
    origins: Sequence[Origin]
    """The tunings that chose them."""
    start: Moment = None
    end: Moment = None
    recipe: str | None = None
    seed: int | None = None
    device: str = "auto"
    progress: Progress = SILENT

    @classmethod
    def of(cls, data: Data, options: Options) -> Self:
        """Check a call's keywords, and load its market."""
        given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        check_range("--seed", given.get("seed"), 0, MAX_SEED)
        workspace, (settings, origins) = (
            Workspace(given.pop("workspace", None)),
            split_origins(given.pop("settings", {})),
        )
        settings |= {name: given.pop(name) for name in ("risk", "max_drawdown", "side") if name in given}
        own = {field.name: given.pop(field.name) for field in fields(cls)[4:] if field.name in given}
        if isinstance(data, Market) and given:
            raise TradesimError(f"A market has its own terms. Give {', '.join(given)} to load_market instead.")
        return cls(
            data if isinstance(data, Market) else load_market(data, **given), workspace, settings, origins, **own
        )

    def seeds(self, count: int) -> range:
        """Return a study's seeds, counted from the one given."""
        check_range("--seeds", count, 1, MAX_SEEDS)
        check_range("--seed", self.seed, 0, MAX_SEED + 1 - count)
        return range(self.seed or 0, (self.seed or 0) + count)
