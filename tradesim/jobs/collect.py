"""Adding passes to the replay store."""

import time
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Unpack

from tradesim.account.lineup import Lineup
from tradesim.agents import AgentName, find_agent
from tradesim.base.settings import check_range
from tradesim.base.text import counted
from tradesim.features.windows import first_tradable_bar
from tradesim.jobs.context import Context, Data, Options
from tradesim.jobs.models import stored_model
from tradesim.market.market import Market
from tradesim.market.spans import training_span, warmed_up
from tradesim.replay.passes import MAX_PASS_BARS, Pass, profitable
from tradesim.replay.store import PassStore, Player
from tradesim.reports.document import Document, Section
from tradesim.reports.report import Report
from tradesim.reports.wording import SYNTHETIC
from tradesim.training.collecting import fresh_passes, policy_passes, shares_of
from tradesim.training.devices import find_device, seeded
from tradesim.training.inputs import Inputs
from tradesim.training.limits import check_actor
from tradesim.training.models import outdated_note
from tradesim.training.settings import MAX_PASSES, split_limits

LEAST_BARS = 10
_STORED_TOGETHER = 500
"""Passes are played and stored this many at a time, which bounds both memory and what an interruption loses."""


@dataclass(frozen=True)
class Collection(Report):
    market: str
    player: str
    """A model's id, or ``random``."""
    passes: int
    steps: int
    seconds: float
    kept: int
    """The passes that met ``min_profit``, and so were stored."""
    dropped: int
    """The oldest passes on the same terms, which made way."""
    stored: int
    """All that the store now holds for this market."""
    median_profit: float
    best_profit: float
    synthetic: bool

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def document(self) -> Document:
        player = "fresh random networks" if self.player == "random" else self.player
        dropped = f"; the oldest {self.dropped:,} made way (--keep holds more)" if self.dropped else ""
        sentences = {
            "Steps": [f"{self.steps:,} in {self.seconds:.1f} s"],
            "Profit": [f"median {self.median_profit:,.2f}, best {self.best_profit:,.2f}"],
            "Stored": [f"{self.kept:,} of them. The store now holds {self.stored:,}{dropped}"],
        }
        title = f"Played {counted(self.passes, 'pass', 'passes')} on {self.market} with {player}"
        return Document(
            title, labels=[SYNTHETIC] if self.synthetic else [], sections=[Section("", sentences=sentences)]
        )


def collect(
    data: Data = None,
    passes: int = 300,
    *,
    agent: AgentName | None = None,
    min_profit: float | None = None,
    keep: int | None = None,
    **options: Unpack[Options],
) -> Collection:
    """Play passes with the agent's newest model, or with fresh random networks if it has none or none is named."""
    check_range("--passes", passes, 1, MAX_PASSES)
    check_range("--keep", keep, 1, MAX_PASSES)
    check_range("--min-profit", min_profit, -(10**12), 10**12)
    context, kind = Context.of(data, options), find_agent(agent or "bac")
    market, folder, progress = context.market, context.workspace, context.progress
    runs_on, seed = find_device(context.device, progress), context.seed or 0
    model = stored_model(context, agent, None, split_limits(context.settings)[0]) if agent else None
    chosen = model.policy.settings if model else kind.settings(context.recipe or "default", context.settings)
    span = training_span(market, context.start, context.end)
    span = warmed_up(market, span, first_tradable_bar(chosen.window_bars), LEAST_BARS, "collecting")
    rules = (model.policy.rules if model else chosen.action_rules(market, span)).unlimited()
    lineup = chosen.lineup(market, span)
    stores = [PassStore(folder, member) for member, _ in lineup.parts]
    shares = list(zip(stores, lineup.parts, shares_of(passes, lineup), strict=True))
    check_actor(kind, chosen)
    for store, (_, own), share in shares:
        store.check_room(share, own, rules, keep)
    for note in [
        *market.notes(span),
        *(model.differences(market) if model else outdated_note(folder, kind, market, chosen)),
    ]:
        progress.say(note)

    played_by = Player(model.id, model.card.learned_to, model.card.trained_to) if model else Player()
    # Only the bars before validation may decide which passes are kept, or they would leak into learning.
    judged = chosen.learning_span(span)
    if min_profit is not None:
        played_by = played_by._replace(learned_to=max(played_by.learned_to or 0, market.end_time(judged)))
        progress.say(f"Profit is judged on the first {len(judged):,} of {len(span):,} bars: those before validation.")

    profits: list[float] = []
    steps = kept = dropped = 0

    def played(member: Market, own: range, count: int) -> Iterator[list[Pass]]:
        if not model:
            return fresh_passes(member, own, kind, chosen, runs_on, count, MAX_PASS_BARS)
        inputs, actor = Inputs(Lineup(member, own), model.policy, runs_on), model.policy.actor.to(runs_on)
        return iter([policy_passes(inputs, actor, rules, count, MAX_PASS_BARS)])

    began = time.perf_counter()
    for store, (member, own), left in shares:
        kept_before = kept
        # What is stored is part of the seed, or collecting twice would add the same passes twice. So two take turns.
        with (
            folder.locked(
                f"collect-{member.name}", lambda: progress.say("Waiting for another collect on this market.")
            ),
            seeded(runs_on, seed, zlib.crc32("".join(entry.id for entry, _ in store.cards()).encode())),
        ):
            while count := min(left, _STORED_TOGETHER):
                progress.advance("Collecting", len(profits), passes)
                worthy: list[Pass] = []
                for group in played(member, own, count):
                    profits += [one.profit for one in group]
                    steps += sum(map(len, group))
                    worthy += profitable(group, min_profit, market.own_bars(member, judged))
                    progress.advance("Collecting", len(profits), passes)
                dropped += store.add(worthy, own, rules, played_by, keep, earlier=kept - kept_before)
                kept, left = kept + len(worthy), left - count
    if keep and not kept:
        progress.say("No pass was stored, so --keep changed nothing.")
    profits.sort()
    return Collection(
        market=market.name,
        player=played_by.player,
        passes=passes,
        steps=steps,
        seconds=round(time.perf_counter() - began, 3),
        kept=kept,
        dropped=dropped,
        stored=sum(card.passes for store in stores for _, card in store.cards()),
        median_profit=round((profits[passes // 2] + profits[(passes - 1) // 2]) / 2, 2),
        best_profit=round(profits[-1], 2),
        synthetic=market.synthetic,
    )
