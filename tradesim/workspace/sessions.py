"""A trading session's store: one SQLite file, in which its state and what it did change together or not at all."""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from tradesim.base.errors import TradesimError
from tradesim.evidence.backtest import ModelUsed
from tradesim.market.symbols import Symbol
from tradesim.workspace.container import DamagedFileError
from tradesim.workspace.folder import Workspace

_FORMAT_VERSION, _KEPT_EVENTS = 1, 200
_TABLES = """
    CREATE TABLE IF NOT EXISTS state (one INTEGER PRIMARY KEY, value TEXT);
    CREATE TABLE IF NOT EXISTS rows (kind TEXT, symbol TEXT, number INTEGER, value TEXT,
        PRIMARY KEY (kind, symbol, number)) WITHOUT ROWID;
"""


class _Record(BaseModel):
    model_config = ConfigDict(defer_build=True)


class NextTarget(_Record):
    """What a trader wants of one symbol, after its latest closed bar."""

    symbol: str
    bar_time: int
    held_lots: float
    lots: float
    """Negative when short."""
    stop: float | None = None
    """From the price of entry, as a price difference. So is ``take_profit``."""
    take_profit: float | None = None
    is_signal: bool = True
    """Otherwise a rule has said nothing, and the position stays as it is."""
    why: str = ""


class Work(_Record):
    """A target that the broker has not yet been brought to."""

    target: NextTarget
    has_opened: bool = False
    levelled: list[int] = []
    """The positions that have been given its stop and take-profit."""
    not_before: float = 0


class Sent(_Record):
    """An order whose deal has not been seen. It is stored before it is sent."""

    clock: float
    asked_price: float


class Link(_Record):
    """What a session knows of its account at a broker."""

    account: str
    """A digest of the login and the server."""
    magic: int
    names: dict[str, str]
    """Each symbol's name at the terminal."""
    deals_from: int = 0
    known_deals: dict[int, int] = {}
    """The time of each deal since then that has been taken in, by its ticket."""
    open_lots: dict[int, float] = {}
    """What its deals have left open, by the position's id."""
    dealt_lots: dict[str, float] = {}
    """The position that its own deals add up to."""
    realised: float = 0
    work: dict[str, Work] = {}
    sent: dict[str, Sent] = {}
    rows: dict[str, list[float]] = {}
    """Each symbol's account at the last decision."""
    peak_equity: float = 0
    max_drawdown: float = 25
    halted_time: int | None = None


class SessionState(_Record):
    name: str
    broker: str
    data: list[str]
    """Its files or sources. None are kept for tables that were handed over in Python."""
    options: dict[str, Any]
    """The keywords that it was begun with."""
    contracts: dict[str, Symbol] = {}
    trader: str = ""
    trader_id: str = ""
    """A model's id, or a digest of a rule and its parameters."""
    parameters: dict[str, Any] = {}
    model: ModelUsed | None = None
    deposit: float = 0
    equity: float = 0
    start_time: int = 0
    """It trades the bars that open from here on."""
    last_time: int = 0
    """Of the latest bar that it has handled."""
    has_traded: bool = False
    deal_count: int = 0
    seen: dict[str, str] = {}
    """A digest of each symbol's latest bars."""
    waiting_since: float | None = None
    revision: str | None = None
    pause: str | None = None
    """Why it takes no new risk."""
    daily_loss: float | None = None
    day: tuple[int, float] = (0, 0)
    """The day in progress, and the equity with which it began."""
    lost_day: int | None = None
    is_stopped: bool = False
    targets: list[NextTarget] = []
    carried: dict[str, dict[str, Any]] = {}
    link: Link | None = None
    events: list[str] = []


class SessionStore:
    def __init__(self, workspace: Workspace, name: str) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,59}", name):
            raise TradesimError(f"A session's name has up to 60 letters, digits, dots, - and _, not {name!r}.")
        self.workspace, self.name = workspace, name.lower()  # Windows would not tell the cases apart.
        self.folder = workspace.folder / "sessions" / self.name
        self.stop_file, self._file = self.folder / "stop", self.folder / "session.sqlite"

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._file, timeout=30)) as connection, connection:
                version = connection.execute("PRAGMA user_version").fetchone()[0]
                if version > _FORMAT_VERSION:
                    raise TradesimError(f"{self._file} was written by a newer tradesim. Upgrade to open it.")
                if not version:
                    connection.executescript(f"{_TABLES} PRAGMA user_version = {_FORMAT_VERSION};")
                yield connection
        except (sqlite3.OperationalError, OSError) as error:
            raise TradesimError(f"Cannot use {self._file}: {error}. What was stored before is unchanged.") from error
        except (sqlite3.DatabaseError, ValidationError) as error:
            raise DamagedFileError(self._file, "it is not a session's store") from error

    def load(self) -> SessionState | None:
        if not self._file.exists():
            return None
        with self._opened() as connection:
            row = connection.execute("SELECT value FROM state").fetchone()
            return SessionState.model_validate(json.loads(row[0])) if row else None

    def save(self, state: SessionState, rows: Iterable[tuple[str, str, int, object]] = ()) -> None:
        """Store the state, with any new rows: each has its kind, its symbol, a number that orders it, and a value."""
        state.events = state.events[-_KEPT_EVENTS:]
        with self._opened() as connection:
            connection.execute("REPLACE INTO state VALUES (1, ?)", [json.dumps(state.model_dump(), default=str)])
            connection.executemany(
                "REPLACE INTO rows VALUES (?, ?, ?, ?)", ((*row[:3], json.dumps(row[3])) for row in rows)
            )

    def rows(self, kind: str, symbol: str, first: int = -(2**62)) -> dict[int, Any]:
        """Return a symbol's rows from the number ``first`` on, in order."""
        query = "SELECT number, value FROM rows WHERE kind = ? AND symbol = ? AND number >= ? ORDER BY number"
        with self._opened() as connection:
            return {number: json.loads(value) for number, value in connection.execute(query, (kind, symbol, first))}
