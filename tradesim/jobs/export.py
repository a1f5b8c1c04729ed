"""Exporting a model as ONNX."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from tradesim.agents import AgentName, find_agent
from tradesim.base.arrays import Ints, Singles
from tradesim.base.errors import TradesimError
from tradesim.base.files import Folder
from tradesim.base.out_folder import check_folder, write_folder
from tradesim.base.text import counted
from tradesim.data.bars import format_time
from tradesim.features.windows import TIME_SIZE
from tradesim.jobs.context import Context, Data, Options
from tradesim.jobs.models import stored_model
from tradesim.jobs.trade.backtests import unproven
from tradesim.jobs.traders.policies import PolicyTest
from tradesim.market.market import Market, check_single
from tradesim.reports.document import Document, Section
from tradesim.reports.files import json_object
from tradesim.reports.report import Report
from tradesim.reports.wording import SYNTHETIC
from tradesim.training.export.guide import export_guide
from tradesim.training.forecast.prospects import expected_costs
from tradesim.training.models import outdated_note
from tradesim.training.policy import Policy
from tradesim.training.settings import split_limits

TOLERANCE = 1e-5
_CHECKED_BARS = 3_000
_SAMPLES = 16


@dataclass(frozen=True)
class Export(Report):
    model: str
    onnx_file: Path
    guide_file: Path
    """Its inputs and outputs, and how to trade its actions."""
    samples_file: Path
    checked_bars: int
    largest_difference: float
    """Between the actions of onnxruntime and those of the backtest."""
    synthetic: bool
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return json_object(asdict(self))

    def document(self) -> Document:
        checked = (
            f"On {counted(self.checked_bars, 'bar')}, onnxruntime gave the backtest's actions within "
            f"{self.largest_difference:.1e}. It has not been run in a MetaTrader terminal."
        )
        files = {"Model": [str(self.onnx_file)], "Guide": [str(self.guide_file)], "Samples": [str(self.samples_file)]}
        sections = [Section("", sentences={**files, "Checked": [checked], "Notes": self.notes})]
        return Document(f"Exported {self.model}", labels=[SYNTHETIC] if self.synthetic else [], sections=sections)


def export(
    data: Data = None,
    agent: AgentName | None = None,
    *,
    model: str | None = None,
    out: Folder = ".",
    **options: Unpack[Options],
) -> Export:
    """Write the agent's newest model for this market, or ``model``, into the folder ``out``.

    Nothing is written unless onnxruntime repeats a backtest's actions, on up to 3,000 of the bars that it would test.
    """
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise TradesimError('Exporting needs onnx and onnxruntime. Install them with: pip install "tradesim[export]"')
    from tradesim.training.export.graph import onnx_bytes, run_onnx

    if not (agent or model):
        raise TradesimError("Say what to export: --agent or --model.")
    context, folder = Context.of(data, options), Path(out).expanduser()
    check_single(context.market, "An exported model")
    market, (settings, limits) = context.market, split_limits(context.settings)
    if (chosen := stored_model(context, agent, model, settings)) is None:
        kind = find_agent(agent or "")
        why = outdated_note(context.workspace, kind, market, kind.settings(context.recipe or "default", settings))
        advice = "Train one first, or pass the --data that it was trained on."
        raise TradesimError(" ".join([f"{kind.name} has no such model for {market.name}.", *why, advice]))
    if chosen.policy.is_pooled:
        raise TradesimError(f"{chosen.id} reads a whole basket, so it cannot be exported. Run it with tradesim trade.")
    names = [f"{chosen.id}{suffix}" for suffix in (".onnx", ".md", ".samples.csv")]
    check_folder(folder, names)
    span = PolicyTest(context, chosen.policy.settings.window_bars, "batch").span[:_CHECKED_BARS]
    policy = chosen.policy.limited(market, span, limits, chosen.card.costs["deposit"])
    inputs, actions = recorded_test(policy, market, span)
    guide = export_guide(replace(chosen, policy=policy), market)
    content = onnx_bytes(policy, guide)
    difference = float(np.abs(run_onnx(content, inputs) - actions).max())
    if not difference <= TOLERANCE:
        raise TradesimError(
            f"As ONNX, {chosen.id} acts up to {difference:.2g} away from its backtest, so it was not written. An "
            "agent's act must use tensor operations only: no NumPy, no .item() and no if on a value."
        )

    samples = _samples_text(market.bars.time[span.start : span.stop], inputs | {"action": actions})
    write_folder(folder, dict(zip(names, (content, guide.encode(), samples.encode()), strict=True)))
    files = [folder / name for name in names]
    cause = unproven(context.workspace, chosen.id, market.name)
    notes = (*([f"It has no favourable verdict: {cause}."] if cause else []), *chosen.differences(market))
    return Export(chosen.id, files[0], files[1], files[2], len(span), difference, market.synthetic, notes)


def recorded_test(policy: Policy, market: Market, span: range) -> tuple[dict[str, Singles], Singles]:
    """Return a backtest's unscaled inputs, by their names in ONNX, and its actions."""
    _, actions, accounts, _ = policy.test(market, span)
    rows = policy.settings.market_features(market, span).inputs(np.arange(span.start, span.stop))
    window = rows[:, :-TIME_SIZE].reshape(len(span), policy.settings.window_bars, -1)
    inputs = {"window": window, "time": rows[:, -TIME_SIZE:], "account": accounts}
    if policy.forecaster:
        inputs["costs"] = np.stack(expected_costs(market, span), axis=1, dtype=np.float32)[:-1]
    return inputs, actions


def _samples_text(times: Ints, vectors: Mapping[str, Singles]) -> str:
    """Return some decisions as CSV, with the nine digits that give a float32 back exactly."""
    places = {name: np.ndindex(values.shape[1:]) for name, values in vectors.items()}
    lines = [["bar", *("_".join([name, *map(str, place)]) for name in places for place in places[name])]]
    for row in np.unique(np.linspace(0, len(times) - 1, _SAMPLES).astype(int)).tolist():
        numbers = (f"{value:.9g}" for values in vectors.values() for value in values[row].ravel())
        lines.append([format_time(times[row]), *numbers])
    return "".join(",".join(line) + "\n" for line in lines)
