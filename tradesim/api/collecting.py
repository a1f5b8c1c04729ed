"""Adding passes to the replay store."""

import os
import time
import zlib
from collections.abc import Mapping

from tradesim.agents import AgentName, find_agent
from tradesim.api.checks import check_range, check_seed
from tradesim.api.sizes import check_actor
from tradesim.market.features import first_tradable_bar
from tradesim.market.market import Market
from tradesim.market.spans import Moment, training_span, warmed_up
from tradesim.progress import SILENT, Progress
from tradesim.replay.collection import Collection
from tradesim.replay.passes import MAX_PASS_BARS, Pass, profitable
from tradesim.replay.store import Origin, PassStore
from tradesim.training.collecting import fresh_passes, policy_passes
from tradesim.training.devices import find_device, seeded
from tradesim.training.inputs import Inputs
from tradesim.training.models import newest_model, outdated_note
from tradesim.training.settings import MAX_PASSES, split_limits
from tradesim.workspace.folder import Workspace

LEAST_BARS = 10
_STORED_TOGETHER = 500
"""Passes are played and stored this many at a time, which bounds both memory and what an interruption loses."""


def collect(
    market: Market,
    passes: int = 300,
    *,
    agent: "AgentName | None" = None,
    start: Moment = None,
    end: Moment = None,
    min_profit: float | None = None,
    keep: int | None = None,
    recipe: str | None = None,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    device: str = "auto",
    workspace: str | os.PathLike[str] | None = None,
    progress: Progress = SILENT,
) -> Collection:
    """Play passes with the agent's newest model, or with fresh random networks if it has none or none is named."""
    check_range("--passes", passes, 1, MAX_PASSES)
    check_range("--keep", keep, 1, MAX_PASSES)
    check_range("--min-profit", min_profit, -(10**12), 10**12)
    check_seed(seed)
    kind, runs_on, folder = find_agent(agent or "bac"), find_device(device, progress), Workspace(workspace)
    model = newest_model(folder, kind, market, recipe, split_limits(settings or {})[0]) if agent else None
    chosen = model.policy.settings if model else kind.settings(recipe or "default", settings or {})
    span = training_span(market, start, end)
    span = warmed_up(market, span, first_tradable_bar(chosen.window_bars), LEAST_BARS, "collecting")
    rules = (model.policy.rules if model else chosen.action_rules(market, span)).unlimited()
    store = PassStore(folder, market)
    check_actor(kind, chosen)
    store.check_room(passes, span, rules, keep)
    for note in [
        *market.notes(span),
        *(model.differences(market) if model else outdated_note(folder, kind, market, chosen)),
    ]:
        progress.say(note)

    origin = Origin(model.id, model.card.learned_to, model.card.trained_to) if model else Origin()
    # Only the bars before validation may decide which passes are kept, or they would leak into learning.
    judged = chosen.learning_span(span)
    if min_profit is not None:
        origin = origin._replace(learned_to=max(origin.learned_to or 0, market.end_time(judged)))
        progress.say(f"Profit is judged on the first {len(judged):,} of {len(span):,} bars: those before validation.")

    profits: list[float] = []
    steps = kept = dropped = 0
    # What is stored is part of the seed, or collecting twice would add the same passes twice. So two take turns.
    with (
        folder.locked(f"collect-{market.name}", lambda: progress.say("Waiting for another collect on this market.")),
        seeded(runs_on, seed, zlib.crc32("".join(entry.id for entry, _ in store.cards()).encode())),
    ):
        began = time.perf_counter()
        while count := min(passes - len(profits), _STORED_TOGETHER):
            progress.advance("Collecting", len(profits), passes)
            if model:
                inputs, actor = Inputs(market, span, model.policy, runs_on), model.policy.actor.to(runs_on)
                groups = iter([policy_passes(market, inputs, actor, rules, count, MAX_PASS_BARS)])
            else:
                groups = fresh_passes(market, span, kind, chosen, runs_on, count, MAX_PASS_BARS)
            worthy: list[Pass] = []
            for group in groups:
                profits += [one.profit for one in group]
                steps += sum(map(len, group))
                worthy += profitable(group, min_profit, judged)
                progress.advance("Collecting", len(profits), passes)
            dropped += store.add(worthy, span, rules, origin, keep, earlier=kept)
            kept += len(worthy)
    if keep and not kept:
        progress.say("No pass was stored, so --keep changed nothing.")
    profits.sort()
    return Collection(
        market=market.name,
        player=origin.player,
        passes=passes,
        steps=steps,
        seconds=round(time.perf_counter() - began, 3),
        kept=kept,
        dropped=dropped,
        stored=sum(card.passes for _, card in store.cards()),
        median_profit=round((profits[passes // 2] + profits[(passes - 1) // 2]) / 2, 2),
        best_profit=round(profits[-1], 2),
    )
