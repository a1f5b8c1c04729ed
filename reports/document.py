"""One description of a report, which a page and the terminal both draw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tradesim.reports.wording import Label, Rows, Sections


class Tile(NamedTuple):
    """A headline figure."""

    name: str
    value: str
    remark: str = ""
    sign: float = 0


class Key(NamedTuple):
    """An entry of a chart's legend."""

    name: str
    colour: str
    """One of the style sheet's."""
    shape: str = "line"


class Cell(NamedTuple):
    text: str
    heat: float = 0
    """From -1, deep red, to 1, deep green."""


@dataclass(frozen=True)
class Widget:
    """Something that the page's script draws: ``curves``, ``columns``, ``heat``, ``candles`` or ``trades``."""

    kind: str
    data: Callable[[], Mapping[str, object]]
    """Called only for a page."""
    legend: Sequence[Key] = ()
    in_characters: Callable[[int, bool], Sequence[str]] | None = None
    """Draws it for a terminal, given the width and whether only ASCII will do."""


@dataclass(frozen=True)
class Section:
    """A card. It shows whichever parts it is given, in this order."""

    title: str
    caption: str = ""
    widget: Widget | None = None
    table: Sequence[Sequence[str | Cell]] = ()
    """A header, then rows that begin with a label."""
    figures: Rows | None = None
    sentences: Sections | None = None
    main_column: int = 1
    """The table's, which a phone keeps in view."""
    is_half: bool = False
    is_detail: bool = False
    """The terminal shows it only with ``--full``."""


@dataclass(frozen=True)
class Document:
    title: str
    subject: Sequence[str] = ()
    labels: Sequence[Label] = ()
    tiles: Sequence[Tile] = ()
    sections: Sequence[Section] = ()
    headline: Rows | None = None
    """Compact figures, which a terminal shows in place of the tiles."""
    brief: Sections | None = None
    """What a terminal says in place of the details."""
    opens_with_verdict: bool = False
    """A terminal then prints the labels first, as a page does."""
