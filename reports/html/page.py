"""Drawing a report as one file that needs no network."""

import base64
import json
import zlib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from tradesim.base.text import printable
from tradesim.reports.document import Document

if TYPE_CHECKING:
    import jinja2


def render(document: Document) -> str:
    widgets = [section.widget for section in document.sections if section.widget]
    values = json.dumps(
        [{"kind": each.kind, **each.data()} for each in widgets], allow_nan=False, separators=(",", ":")
    )
    scripts = [_asset(name) for name in ("charts.js", "candles.js", "trades.js", "page.js")]
    if widgets:
        scripts.insert(0, files("plotly").joinpath("package_data", "plotly.min.js").read_text(encoding="utf-8"))
    # Packed, the data is a quarter of the size, and no name in it can end its script element.
    packed = base64.b64encode(zlib.compress(values.encode(), 4)).decode()
    return _render("page.html", document, scripts=scripts, data=packed)


def render_card(document: Document, outline: Mapping[str, object] | None = None) -> str:
    """Return the top of the page and its tables, for a notebook: small, with no script, and styling only itself."""
    return _render("card.html", document, outline=outline)


def _render(template: str, document: Document, **values: object) -> str:
    return _templates().get_template(template).render(page=document, style=_asset("page.css"), **values)


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


@cache
def _templates() -> jinja2.Environment:
    import jinja2

    def spelled(value: Any) -> Any:
        return printable(value) if type(value) is str else value

    return jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=spelled,
        trim_blocks=True,
        lstrip_blocks=True,
    )
