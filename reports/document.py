"""One description of a report, which a page and the terminal both draw. Only a page draws its charts."""

from rich.console import Console

from tradesim.reports.html.page import Document, Section, Tile
from tradesim.reports.terminal import Page

__all__ = ["Document", "Section", "Tile", "show_document"]


def show_document(document: Document, console: Console) -> None:
    """Print a document. Its headline and its labels come last, so that they stay in view."""
    page = Page(console)
    page.line(document.title, "bold")
    for line in document.subject:
        page.line(line)
    for section in document.sections:
        _show_section(section, page, console)
    if document.tiles:
        page.context({tile.name: [_tile_text(tile)] for tile in document.tiles})
    for label in document.labels:
        page.warning(*label)


def _show_section(section: Section, page: Page, console: Console) -> None:
    sentences = {name: [value] for name, value in section.figures or ()} | dict(section.sentences or {})
    has_sentences = any(map(any, sentences.values()))
    if not (section.table or has_sentences):
        return
    console.line()
    page.line(section.title, "bold")
    if section.caption:
        page.line(section.caption)
    if section.table:
        page.table([[cell if isinstance(cell, str) else cell.text for cell in row] for row in section.table])
    if has_sentences:
        page.context(sentences)


def _tile_text(tile: Tile) -> str:
    return f"{tile.value} ({tile.remark})" if tile.remark else tile.value
