"""Running every cell of a grid, and picking the top of its plateau."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from tradesim.base.arrays import Singles
from tradesim.base.errors import TradesimError
from tradesim.base.progress import SILENT, Progress
from tradesim.evidence.studies.sweeps import Blocks, GridEvidence, grid_evidence, plateau_scores
from tradesim.evidence.studies.tuning import Trial
from tradesim.jobs.ranges import Values, grid, in_whole_steps
from tradesim.jobs.traders.trader import Trader, TrialBars
from tradesim.jobs.tune.trials import TrialRunner, every_trial_failed
from tradesim.jobs.workers.executors import Executor, Failure, Job, JobResult
from tradesim.jobs.workers.resuming import run_and_store, stored_outcomes

_FEWEST_JOBS = 8


@dataclass(frozen=True, eq=False)
class Swept:
    trials: list[Trial]
    best: Trial
    evidence: GridEvidence
    cell_ids: list[str]
    """One for each way of trading, but the best's. Another sweep of the same bars gives the same ones."""


def sweep(runner: TrialRunner) -> Swept:
    cells = grid(in_whole_steps(runner.space), runner.trader.most_cells)
    scores, failures, gains = np.full(len(cells), np.nan), dict[int, str](), dict[int, Singles]()
    for first, count, end in _run_jobs(runner, cells):
        if isinstance(end, Failure):
            failures |= dict.fromkeys(range(first, first + count), end.cause)
            continue
        scores[first : first + count] = end.arrays["scores"]
        failures |= {first + place: cause for place, cause in end.values["failures"]}
        gains |= {first + place: one for place, one in enumerate(end.arrays["gains"]) if first + place not in failures}
    if not gains:
        raise every_trial_failed(Trial(1, cells[0], failure=failures[0]))
    plateau = plateau_scores(cells, scores)
    trials = [
        Trial(place + 1, values, failure=failures[place])
        if math.isnan(score)
        else Trial(place + 1, values, None, score, None, level)
        for place, (values, score, level) in enumerate(zip(cells, scores.tolist(), plateau.tolist(), strict=True))
    ]
    best, ids = int(np.nanargmax(plateau)), {place: _cell_id(one) for place, one in sorted(gains.items())}
    distinct = {cell_id: place for place, cell_id in ids.items()}
    evidence = grid_evidence(np.array([gains[place] for place in distinct.values()]), list(distinct).index(ids[best]))
    return Swept(trials, trials[best], evidence, [one for one in distinct if one != ids[best]])


def _cell_id(gains: Singles) -> str:
    return hashlib.sha256(gains[0].tobytes()).hexdigest()[:12]


def _run_jobs(runner: TrialRunner, cells: Sequence[Values]) -> Iterator[tuple[int, int, JobResult | Failure]]:
    """Yield the first cell and the count of cells of each job, with its end. Only trainings are worth storing."""
    trader, market, progress = runner.trader, runner.bars.market, runner.progress
    size = min(trader.cells_a_job, -(-len(cells) // _FEWEST_JOBS))
    if type(runner.executor) is Executor and not trader.learns:
        size = len(cells)  # So that all of them share their indicators.
    jobs = {
        Job(
            f"{trader.name} trial {first + 1}",
            runner.job_id("cells", some),
            partial(_run_cells, trader, runner.bars, some, runner.seed),
        ): (first, len(some))
        for first in range(0, len(cells), size)
        for some in [cells[first : first + size]]
    }
    stored = stored_outcomes(list(jobs), runner.workspace, market) if trader.learns else {}
    left, done = [job for job in jobs if job.name not in stored], 0
    with runner.executor.started(len(left)):
        ends = run_and_store(left, runner.executor, runner.workspace, market, progress, stores=trader.learns)
        for job, end in chain(((job, stored[job.name]) for job in jobs if job.name in stored), ends):
            yield *jobs[job], end
            progress.advance("Trials", done := done + jobs[job][1], len(cells))


def _run_cells(trader: Trader, bars: TrialBars, cells: Sequence[Values], seed: int, progress: Progress) -> JobResult:
    blocks, failures = Blocks(bars.market, bars.validation), []
    scores, gains = np.full(len(cells), np.nan), np.zeros((len(cells), 2, blocks.count), np.float32)
    ends = trader.sweep(bars, cells, seed, lambda run: (trader.objective(run), blocks.gains(run)), SILENT)
    for place, end in enumerate(ends):
        if isinstance(end, TradesimError):
            failures.append((place, str(end)))
        else:
            scores[place], gains[place] = end
        if len(cells) > 1:
            progress.advance("Trials", place, len(cells))
    return JobResult({"failures": failures}, {"scores": scores, "gains": gains})
