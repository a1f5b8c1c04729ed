"""Drawing a report in a terminal. The headline and the verdict come last, so that they stay in view."""

import math
from collections.abc import Sequence
from dataclasses import replace

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tradesim.base.text import printable
from tradesim.reports.document import Document, Section
from tradesim.reports.wording import Label, Rows, Sections

WIDEST = 140
GUTTER = 4
WIDEST_COLUMN = 44


def show_document(document: Document, console: Console, *, full: bool = False) -> None:
    """Print a report, with its details only if ``full``."""
    printer = Printer(console)
    sign = document.tiles[0].sign if document.tiles else 0
    colour = "green" if sign > 0 else "red" if sign < 0 else ""
    printer.line(document.title, "bold")
    for line in document.subject:
        printer.line(line)
    if document.opens_with_verdict:
        printer.labels(document.labels)
        document = replace(document, labels=())
    for section in document.sections:
        if full or not section.is_detail:
            printer.section(section, colour)
    if document.brief and not full:
        printer.sentences(document.brief)
    # What qualifies a test's figures comes before them.
    closing = [label for label in document.labels if label.name == "VERDICT" or not document.headline]
    printer.labels([label for label in document.labels if label not in closing])
    if document.headline:
        printer.figures(document.headline, most=2, style="bold", first_style=f"bold {colour}")
    else:
        printer.sentences(
            {name: [f"{value} ({remark})" if remark else value] for name, value, remark, _ in document.tiles}
        )
    printer.labels(sorted(closing, key=lambda label: label.name == "VERDICT"))
    if not full and any(section.is_detail for section in document.sections):
        printer.line("--full shows the rest.", "dim")


class Printer:
    """The parts of a report. All text goes through ``_text``, so none is read as markup or as an escape code."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._width = min(console.width, WIDEST)

    def line(self, text: str, style: str = "") -> None:
        self._print(self._text(text, style))

    def unfolded(self, text: str, style: str = "") -> None:
        """Print a line that holds something to copy, and so is never broken."""
        self._console.print(self._text(text.rstrip(), style), soft_wrap=True)

    def labels(self, labels: Sequence[Label]) -> None:
        if labels:
            self._console.line()
        for name, sentence, colour in labels:
            self._print(
                Text.assemble(self._text(f"[{name}]", f"bold reverse {colour}"), self._text(f" {sentence}", colour))
            )

    def section(self, section: Section, colour: str = "") -> None:
        """Print whichever parts of a section a terminal can show."""
        draw = section.widget and section.widget.in_characters
        drawing = draw(self._width, self._console.options.ascii_only) if draw else ()
        has_words = bool(section.table or section.figures or any(map(any, (section.sentences or {}).values())))
        if section.title and (drawing or has_words):
            self._console.line()
            self.line(section.title, "bold")
        if section.caption and section.table:
            self.line(section.caption)
        for line in drawing:
            text = Text(line)
            text.highlight_regex(r"[*▀-▟]+", colour)
            self._print(text)
        if section.table:
            self.table([[cell if isinstance(cell, str) else cell.text for cell in row] for row in section.table])
        if section.figures:
            self.figures(section.figures, most=3)
        self.sentences(section.sentences or {})

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        """Print a header, then labelled figures. Columns that do not fit go to another table below, so none is cut."""
        columns = [[self._text(cell).plain for cell in column] for column in zip(*rows, strict=True)]
        labels, *columns = columns
        labels = [label.ljust(max(map(len, labels))) for label in labels]
        blocks = [labels]
        for column in columns:
            cells = [cell.rjust(2 + max(map(len, column))) for cell in column]
            if blocks[-1] is not labels and len(blocks[-1][0]) + len(cells[0]) > self._width:
                blocks.append(labels)
            blocks[-1] = [line + cell for line, cell in zip(blocks[-1], cells, strict=True)]
        for block in blocks:
            self._console.line()
            for index, line in enumerate(block):
                self.unfolded(line, "" if index else "bold")

    def sentences(self, sections: Sections) -> None:
        """Print sentences under their labels. A label with nothing to say is left out."""
        table = Table.grid(padding=(0, 2))
        table.add_column(style="bold", no_wrap=True)
        table.add_column(overflow="fold")
        for label, sentences in sections.items():
            for index, sentence in enumerate(filter(None, sentences)):
                table.add_row(self._text("" if index else label), self._text(sentence))
        if table.row_count:
            self._console.line()
            self._print(table)

    def figures(self, rows: Rows, most: int, style: str = "", first_style: str = "") -> None:
        """Print labelled figures in as many columns as fit. A figure is never cut short to make room."""
        self._console.line()
        for count in range(most, 0, -1):
            height = math.ceil(len(rows) / count)
            columns = [rows[start : start + height] for start in range(0, len(rows), height)]
            widths = [max(len(label) + 2 + len(value) for label, value in column) for column in columns]
            spare = self._width - sum(widths) - GUTTER * (len(columns) - 1)
            if spare >= 0:
                break
        even = min((self._width + GUTTER) // count - GUTTER, WIDEST_COLUMN)
        if max(widths) <= even:
            widths = [even] * len(columns)
        for index in range(height):
            cells = []
            for column, width in zip(columns, widths, strict=True):
                for label, value in column[index : index + 1]:
                    emphasis = first_style if first_style and (label, value) == rows[0] else style
                    cells.append(self._text(label.ljust(width - len(value))) + self._text(value, emphasis))
            self._print(Text(" " * GUTTER).join(cells))

    def _text(self, text: str, style: str = "") -> Text:
        # A Windows pipe has a legacy code page, on which a name in another script would raise.
        encoding = self._console.encoding
        return Text(printable(text).encode(encoding, "backslashreplace").decode(encoding), style)

    def _print(self, item: Text | Table) -> None:
        # Line by line, since rich pads tables and wrapped text with blanks.
        for segments in self._console.render_lines(item, self._console.options.update_width(self._width), pad=False):
            line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            line.rstrip()
            self._console.print(line, soft_wrap=True)
