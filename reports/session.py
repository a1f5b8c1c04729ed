"""The reports of a signal and of a trading session."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from tradesim.data.bars import format_time
from tradesim.reports.document import Document, Section, Tile
from tradesim.reports.files import FORMAT_VERSION
from tradesim.reports.report import Report
from tradesim.reports.result import Result
from tradesim.reports.wording import SYNTHETIC, UNDEFINED, Label, moment, number, percent
from tradesim.workspace.sessions import NextTarget, SessionState

_SHOWN_EVENTS = 8


def targets_section(targets: Sequence[NextTarget]) -> Section:
    def plain(value: float | None) -> str:
        return UNDEFINED if value is None else f"{value:.10f}".rstrip("0").rstrip(".")

    rows = [
        [
            one.symbol,
            plain(one.lots),
            plain(one.held_lots),
            plain(one.stop),
            plain(one.take_profit),
            moment(one.bar_time),
        ]
        for one in targets
    ]
    caption = "In lots, negative when short. The stop and the take-profit are distances from the price of entry."
    table = [["Symbol", "Target", "Held", "Stop", "Take-profit", "After the bar of"], *rows]
    return Section("For the next bar", caption, table=table, sentences={one.symbol: [one.why] for one in targets})


def _targets_json(targets: Sequence[NextTarget]) -> list[dict[str, Any]]:
    return [one.model_dump() | {"bar_time": format_time(one.bar_time)} for one in targets]


@dataclass(frozen=True)
class Signal(Report):
    trader: str
    model: str | None
    market: str
    targets: Sequence[NextTarget]
    notes: Sequence[str]
    synthetic: bool

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **vars(self), "targets": _targets_json(self.targets)}

    def document(self) -> Document:
        sections = [targets_section(self.targets)]
        if self.notes:
            sections.append(Section("", sentences={"Notes": self.notes}))
        return Document(
            f"{self.model or self.trader} on {self.market}",
            labels=[SYNTHETIC] if self.synthetic else [],
            sections=sections,
        )


@dataclass(frozen=True)
class Expectation:
    """The return that a backtest leads one to expect over as many bars, 95 times in 100, and the session's own."""

    result_id: str
    low_pct: float
    high_pct: float
    return_pct: float

    @property
    def place(self) -> str:
        return "below" if self.return_pct < self.low_pct else "above" if self.return_pct > self.high_pct else "within"


@dataclass(frozen=True)
class SessionStatus(Report):
    """How a session stands now."""

    state: SessionState
    market: str
    currency: str

    def to_dict(self) -> dict[str, Any]:
        state = self.state
        about = state.model_dump(
            include={"name", "broker", "trader", "trader_id", "equity", "pause", "is_stopped", "events"}
        )
        more = {"last_bar": format_time(state.last_time), "magic": state.link and state.link.magic}
        return {"format_version": FORMAT_VERSION, "session": about | more | {"targets": _targets_json(state.targets)}}

    def document(self) -> Document:
        state = self.state
        labels = [Label("STOPPED", "The session has ended.", "yellow")] if state.is_stopped else []
        if state.pause and not state.is_stopped:
            labels.append(Label("NO NEW RISK", f"{state.pause[0].upper()}{state.pause[1:]}.", "red"))
        profit = state.equity - state.deposit
        tile = Tile(
            "Equity",
            f"{number(state.equity)} {self.currency}",
            percent(100 * profit / state.deposit, signed=True),
            profit,
        )
        sections = [targets_section(state.targets)]
        if state.events:
            sections.append(Section("", sentences={"Latest": state.events[-_SHOWN_EVENTS:]}))
        trader = state.model.id if state.model else state.trader
        return Document(
            f"Session {state.name}: {trader} on {self.market}, {state.broker}", (), labels, [tile], sections
        )


@dataclass(frozen=True, eq=False, repr=False)
class SessionResult(Result):
    """A backtest's report of what a session has done so far."""

    status: SessionStatus
    expectation: Expectation | None
    slippage: str

    def to_dict(self) -> dict[str, Any]:
        expected = self.expectation and asdict(self.expectation) | {"place": self.expectation.place}
        session = self.status.to_dict()["session"] | {"expectation": expected, "slippage": self.slippage}
        return super().to_dict() | {"session": session}

    def document(self) -> Document:
        whole, own, expected = super().document(), self.status.document(), self.expectation
        label = Label(
            "EXPECTED", "Unknown: no out-of-sample backtest of this trader on earlier bars is stored.", "yellow"
        )
        if expected:
            low, high, made = (
                percent(pct, signed=True) for pct in (expected.low_pct, expected.high_pct, expected.return_pct)
            )
            sentence = (
                f"Its {made} is {expected.place} the {low} to {high} that {expected.result_id} led one to expect."
            )
            label = Label("EXPECTED", sentence, "red" if expected.place == "below" else "blue")
        equity, *details = whole.sections
        sections = [equity, *own.sections, Section("", sentences={"Slippage": [self.slippage]}), *details]
        return replace(whole, title=own.title, labels=[*whole.labels, *own.labels, label], sections=sections)
