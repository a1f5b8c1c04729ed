"""``tradesim export``: a model as ONNX, for MetaTrader 5."""

from pathlib import Path
from typing import Any

import click

from tradesim.commands.loading import lasting_imports
from tradesim.commands.options import FILE, choice_options, json_option, market_options, read_settings, workspace_option


@click.command()
@click.option("--agent", metavar="NAME", help="bac, smac, linear, or your own as FILE.py:Class.")
@click.option("--model", metavar="ID", help="A stored model.  [default: the agent's newest for this market]")
@click.option("--out", type=FILE, default=".", metavar="DIR", help="Where to write.  [default: this folder]")
@market_options
@choice_options
@workspace_option
@json_option
def export(
    agent: str | None,
    model: str | None,
    out: Path,
    start: str | None,
    end: str | None,
    recipe: str | None,
    config: Path | None,
    assignments: tuple[str, ...],
    workspace: Path | None,
    as_json: bool,
    **market_arguments: Any,
) -> None:
    """Write a trained model as ONNX, with a guide to its inputs and outputs, and sample vectors.

    The file is first checked against a backtest, through onnxruntime. It has not been run in a MetaTrader terminal.

    \b
    Example:
      tradesim export --agent bac --data EURUSD_H1.csv --out exported
    """
    with lasting_imports():
        from tradesim.api.markets import load_market

    settings, market = read_settings(config, assignments), load_market(**market_arguments)

    from dataclasses import asdict

    with lasting_imports():
        from tradesim.api.exporting import export as export_model
        from tradesim.reports.files import json_text
        from tradesim.text import counted, printable

    done = export_model(
        market, agent, model=model, out=out, start=start, end=end, recipe=recipe, settings=settings, workspace=workspace
    )
    if as_json:
        click.echo(json_text({key: str(one) if isinstance(one, Path) else one for key, one in asdict(done).items()}))
        return
    lines = [
        f"Exported {done.model} for {market.name}",
        f"  Model    {done.onnx_file}",
        f"  Guide    {done.guide_file}",
        f"  Samples  {done.samples_file}",
        f"On {counted(done.checked_bars, 'bar')}, onnxruntime gave the backtest's actions within "
        f"{done.largest_difference:.1e}.",
        "It has not been run in a MetaTrader terminal.",
        *done.notes,
        *["It learned from made-up bars. Train on your own with --data FILE."] * done.synthetic,
    ]
    click.echo(printable("\n".join(lines)))
