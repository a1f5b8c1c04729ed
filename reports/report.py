"""What jobs return: a report that prints, saves, and displays in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from tradesim.base.files import Folder
from tradesim.base.out_folder import JSON_FILE, PAGE_FILE, write_folder
from tradesim.reports.document import Document
from tradesim.reports.files import json_text
from tradesim.reports.html.page import render, render_card
from tradesim.reports.terminal import show_document

if TYPE_CHECKING:
    import pandas


def data_frame(columns: Mapping[str, Any]) -> pandas.DataFrame:
    """Return a DataFrame. Only now is pandas imported, which takes longer than most jobs."""
    import pandas

    return pandas.DataFrame(dict(columns))


class Report(ABC):
    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return what ``--json`` prints."""

    @abstractmethod
    def document(self) -> Document:
        """Describe what the terminal and the page show."""

    def more_files(self) -> dict[str, str]:
        """Return the files that are saved beside the page and the JSON, by name."""
        return {}

    def show(self, *, full: bool = False) -> None:
        """Print it as the command line does."""
        show_document(self.document(), Console(force_jupyter=False), full=full)

    def to_html(self) -> str:
        """Return one self-contained page."""
        return render(self.document())

    def save(self, folder: Folder) -> Path:
        """Write what ``--out`` writes, in place of an earlier job's files, and return the path of report.html."""
        path = Path(folder).expanduser()
        contents = {**self.more_files(), JSON_FILE: json_text(self.to_dict()) + "\n", PAGE_FILE: self.to_html()}
        write_folder(path, {name: content.encode() for name, content in contents.items()})
        return path / PAGE_FILE

    def _repr_html_(self) -> str:
        return render_card(self.document())
