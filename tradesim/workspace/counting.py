"""Placing a backtest among a workspace's trials: how many others there were, and whether a tuning picked it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tradesim.data.bars import format_time
from tradesim.evidence.backtest import Backtest
from tradesim.evidence.studies.walk_forward import WalkForward
from tradesim.evidence.trials.origins import Origin, picked_values
from tradesim.evidence.trials.prices import Stretch
from tradesim.market.market import Market
from tradesim.workspace.folder import Workspace
from tradesim.workspace.results import save_result
from tradesim.workspace.trials import Pick, TrialLog


class CountedTest:
    """A new backtest among the trials. ``settings`` are all that it ran with, and ``origins`` those they carried."""

    def __init__(
        self,
        workspace: Workspace,
        market: Market,
        tested: Backtest,
        settings: Mapping[str, object],
        origins: Sequence[Origin] = (),
    ) -> None:
        self._log, self._market = TrialLog(workspace), market.name
        self._log.add_origins(market.name, origins)
        self._record = self._log.record_of(tested)
        (trial_id,), values = self._record.trial_ids, picked_values(settings).items()
        carried = {origin.id for origin in origins}

        def is_ours(pick: Pick, record_id: str) -> bool:
            if record_id in carried and pick.values.items() & values:
                return True
            if pick.trial_id == trial_id and len(tested.run.deals):
                return True
            return _short_name(pick.trader) == _short_name(tested.trader) and pick.values.items() <= values

        whole = Stretch.of(market, range(len(market.bars)))
        picks = [
            (record, pick)
            for record_id, record in self._log.records.items()
            for pick in record.picks
            if is_ours(pick, record_id) and tested.run.time[0] < record.bars.end_time
            if record.bars.is_same_market(whole)
        ]
        # A pick that came without its positions is the first trial here that has its values.
        claimed = {one for record in self._log.records.values() if record.sketches for one in record.trial_ids}
        for _, pick in picks:
            if pick.trial_id and pick.trial_id not in claimed and pick.values.items() <= values:
                self._record = replace(self._record, trial_ids=[pick.trial_id])
        notes = [*tested.notes, *self._log.damage_notes()]
        if picks:
            until = format_time(max(record.bars.end_time for record, _ in picks))
            notes.insert(0, f"A tuning picked these settings on the bars before {until}. Test on later ones.")
        self.backtest = replace(
            tested,
            other_trials=self._log.count(self._record.bars, besides=self._record.trial_ids),
            in_sample=tested.in_sample or bool(picks),
            notes=tuple(notes),
        )

    def stored(self, walk: WalkForward | None = None) -> Backtest:
        """Store the result and the record of its trial, and return the result with its id."""
        with self._log.workspace.locked():
            result_id = save_result(self._log.workspace, self.backtest, walk)
            if result_id not in self._log.records:
                self._log.add(self._market, result_id, self._record)
        return replace(self.backtest, id=result_id)


def _short_name(trader: str) -> str:
    """Return a trader's name without the folders of its file."""
    return re.split(r"[\\/]", trader)[-1].lower()


def recounted(log: TrialLog, tested: Backtest) -> Backtest:
    """Return a result with the trials made since: whoever comes back to it may have picked it from among them."""
    record = log.records.get(tested.id or "") or log.record_of(tested)
    return replace(
        tested,
        other_trials=max(tested.other_trials, log.count(record.bars, besides=record.trial_ids)),
        notes=tuple(dict.fromkeys([*tested.notes, *log.damage_notes()])),
    )
