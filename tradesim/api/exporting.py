"""Exporting a model as ONNX."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from tradesim.account.actions import ActionRules
from tradesim.account.observation import ACCOUNT_SIZE
from tradesim.agents import AgentName, find_agent
from tradesim.api.agent_testing import span_to_test
from tradesim.api.models import model_by_id
from tradesim.arrays import Ints, Singles
from tradesim.engines.batch import Decide, run_policy
from tradesim.errors import TradesimError
from tradesim.forecast.prospects import expected_costs
from tradesim.market.bars import format_time
from tradesim.market.features import TIME_SIZE, first_tradable_bar
from tradesim.market.market import Market
from tradesim.market.spans import Moment, warmed_up
from tradesim.out_folder import check_folder, write_folder
from tradesim.results import Run
from tradesim.training.export_guide import export_guide
from tradesim.training.models import Model, newest_model, outdated_note
from tradesim.training.policy import Policy
from tradesim.training.settings import split_limits
from tradesim.workspace.folder import Workspace

TOLERANCE = 1e-5
_CHECKED_BARS = 3_000
_SAMPLES = 16


@dataclass(frozen=True)
class Export:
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


def export(
    market: Market,
    agent: "AgentName | None" = None,
    *,
    model: str | None = None,
    out: str | os.PathLike[str] = ".",
    start: Moment = None,
    end: Moment = None,
    recipe: str | None = None,
    settings: Mapping[str, object] | None = None,
    workspace: str | os.PathLike[str] | None = None,
) -> Export:
    """Write the agent's newest model for this market, or ``model``, into the folder ``out``.

    Nothing is written unless onnxruntime repeats a backtest's actions, on up to 3,000 of the bars that it would test.
    """
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise TradesimError('Exporting needs onnx and onnxruntime. Install them with: pip install "tradesim[export]"')
    from tradesim.training.onnx_graph import onnx_bytes, run_onnx

    folder = Path(out).expanduser()
    settings, limits = split_limits(settings or {})
    chosen = _stored_model(Workspace(workspace), market, agent, model, recipe, settings)
    names = [f"{chosen.id}{suffix}" for suffix in (".onnx", ".md", ".samples.csv")]
    check_folder(folder, names)
    first_bar = first_tradable_bar(chosen.policy.settings.window_bars)
    span = warmed_up(market, span_to_test(market, start, end), first_bar, 1, "checking an export")[:_CHECKED_BARS]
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
    notes = tuple(chosen.differences(market))
    return Export(chosen.id, files[0], files[1], files[2], len(span), difference, market.synthetic, notes)


def _stored_model(
    workspace: Workspace,
    market: Market,
    agent: "AgentName | None",
    model_id: str | None,
    recipe: str | None,
    settings: Mapping[str, object],
) -> Model:
    if model_id:
        return model_by_id(workspace, model_id, market, agent, recipe, settings)
    if not agent:
        raise TradesimError("Say what to export: --agent or --model.")
    kind = find_agent(agent)
    found = newest_model(workspace, kind, market, recipe, settings)
    if found is None:
        why = outdated_note(workspace, kind, market, kind.settings(recipe or "default", settings))
        advice = "Train one first, or pass the --data that it was trained on."
        raise TradesimError(" ".join([f"{kind.name} has no such model for {market.name}.", *why, advice]))
    return found


def recorded_test(policy: Policy, market: Market, span: range) -> tuple[dict[str, Singles], Singles]:
    """A backtest's unscaled inputs, by their names in ONNX, and its actions."""
    accounts = np.zeros((len(span), ACCOUNT_SIZE), np.float32)

    def recording(market: Market, span: range, rules: ActionRules, decide: Decide) -> Run:
        def recorded(step: int, vectors: Singles) -> Singles:
            accounts[step] = vectors
            return decide(step, vectors)

        return run_policy(market, span, rules, recorded)

    actions = policy.test(market, span, engine=recording).actions
    rows = policy.settings.market_features(market, span).inputs(np.arange(span.start, span.stop))
    window = rows[:, :-TIME_SIZE].reshape(len(span), policy.settings.window_bars, -1)
    inputs = {"window": window, "time": rows[:, -TIME_SIZE:], "account": accounts}
    if policy.forecaster:
        inputs["costs"] = np.stack(expected_costs(market, span), axis=1, dtype=np.float32)[:-1]
    return inputs, actions


def _samples_text(times: Ints, vectors: Mapping[str, Singles]) -> str:
    """Nine digits, which give a float32 back exactly."""
    places = {name: np.ndindex(values.shape[1:]) for name, values in vectors.items()}
    lines = [["bar", *("_".join([name, *map(str, place)]) for name in places for place in places[name])]]
    for row in np.unique(np.linspace(0, len(times) - 1, _SAMPLES).astype(int)).tolist():
        numbers = (f"{value:.9g}" for values in vectors.values() for value in values[row].ravel())
        lines.append([format_time(times[row]), *numbers])
    return "".join(",".join(line) + "\n" for line in lines)
