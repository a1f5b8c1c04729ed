"""An article's test, over several seeds."""

import time
from collections.abc import Mapping
from functools import partial
from itertools import product
from typing import Unpack

import numpy as np

from tradesim.account.actions import ActionRules
from tradesim.account.books import read_run
from tradesim.account.run import Run
from tradesim.agents import find_agent
from tradesim.base.errors import TradesimError
from tradesim.base.progress import Progress
from tradesim.engines.batch import replay
from tradesim.evidence.studies.reproduction import ARTICLE_MARKET, ARTICLES, Article, Case, Chance, Reproduction, Seed
from tradesim.features.windows import first_tradable_bar
from tradesim.jobs.context import Context, Data, Options
from tradesim.jobs.workers.executors import Job, JobResult
from tradesim.jobs.workers.gpus import check_device, job_device
from tradesim.jobs.workers.resuming import find_executor, job_id, run_study
from tradesim.market.market import Market, at_recorded_spread, check_single
from tradesim.market.spans import LEAST_TRAINING_BARS, dated_span, shortfalls, warmed_up
from tradesim.reports.figures import figures_of
from tradesim.training.limits import check_training
from tradesim.training.settings import TrainingSettings
from tradesim.training.trainer import train_policy

COIN_FLIPPERS = 1_000


def reproduce(
    data: Data, agent: str, *, seeds: int = 5, jobs: int = 1, cluster: str | None = None, **options: Unpack[Options]
) -> Reproduction:
    """Train ``seeds`` seeds from ``seed`` on, as the agent's article does, and test each on the article's spans."""
    context, kind, executor = Context.of(data, options), find_agent(agent), find_executor(jobs, cluster)
    market, settings, device, progress = context.market, context.settings, context.device, context.progress
    numbers, recipe = context.seeds(seeds), context.recipe or "article"
    check_single(market, "An article's test")
    if kind.name not in ARTICLES:
        raise TradesimError(f"There is no article on {kind.name}. Choose from: {', '.join(ARTICLES)}.")
    check_device(device, progress, on_cluster=cluster is not None)
    article, chosen = ARTICLES[kind.name], kind.settings(recipe, settings)
    spans = _spans(market, article, chosen)
    check_training(kind, chosen, market, spans["in_sample"])
    markets = {"default": market}
    notes = market.notes(range(spans["in_sample"].start, spans["out_of_sample"].stop))
    if market.bars.spread is None:
        notes.append(f"{market.bars.source} records no spread, so there are figures at the default costs only.")
    else:
        markets["recorded"] = at_recorded_spread(market)
    if market.name != ARTICLE_MARKET:
        notes.append(f"The article tested {ARTICLE_MARKET}, so its figures say nothing about {market.name}.")
    if settings:
        notes.append(f"The recipe was changed: {', '.join(f'{name}={value}' for name, value in settings.items())}.")

    end_bar = spans["out_of_sample"].stop
    facts = (kind.name, chosen.model_dump(mode="json"))
    planned = {
        number: Job(
            f"{kind.name} {recipe} seed {number}",
            job_id("reproduce", market, end_bar, *facts, number),
            partial(_run_seed, markets, spans, kind.name, chosen, number, device),
        )
        for number in numbers
    }
    outcomes, failures = run_study(list(planned.values()), executor, context.workspace, market, progress)
    lots = chosen.with_limits({"risk": None}).action_rules(market, spans["in_sample"]).max_lots
    return Reproduction(
        agent=kind.name,
        recipe=recipe,
        article=article,
        market=market.name,
        source=market.bars.source,
        samples_seen=chosen.rounds * chosen.round_updates * chosen.batch_size,
        times={name: market.bars.time[span.start : span.stop] for name, span in spans.items()},
        seeds=tuple(_seed(n, outcomes[job.name], markets) for n, job in planned.items() if job.name in outcomes),
        failures=failures,
        chance=tuple(_chance(costs, one, spans["out_of_sample"], lots, article) for costs, one in markets.items()),
        cost_lines=market.cost_lines(),
        notes=tuple(notes),
    )


def _spans(market: Market, article: Article, settings: TrainingSettings) -> dict[str, range]:
    spans = {}
    for name, (start, end) in article.dates.items():
        span = dated_span(market, start, end)
        if shortfalls(market, span, start, end):
            raise TradesimError(
                f"The article's test needs bars from {start} to {end}, and {market.bars.source} lacks some."
            )
        least_bars = LEAST_TRAINING_BARS if name == "in_sample" else 1
        spans[name] = warmed_up(
            market, span, first_tradable_bar(settings.window_bars), least_bars, "the article's test"
        )
    return spans


def _cases(markets: Mapping[str, Market]) -> list[Case]:
    return [Case(*parts) for parts in product(("in_sample", "out_of_sample"), ("mean", "sampled"), markets)]


def _run_seed(
    markets: Mapping[str, Market],
    spans: Mapping[str, range],
    agent: str,
    settings: TrainingSettings,
    seed: int,
    device: str,
    progress: Progress,
) -> JobResult:
    """Train at the default costs, since at the recorded spread an agent would learn the rollover's false edge."""
    began = time.perf_counter()
    runs_on = job_device(device)
    policy = train_policy(markets["default"], spans["in_sample"], find_agent(agent), settings, seed, runs_on, progress)
    runs = {
        case.key: policy.test(
            markets[case.costs], spans[case.span], sample_seed=None if case.policy == "mean" else seed
        ).run
        for case in _cases(markets)
    }
    values = {"seconds": round(time.perf_counter() - began, 1), **{key: figures_of(run) for key, run in runs.items()}}
    return JobResult(values, {key: run.equity for key, run in runs.items()})


def _seed(number: int, outcome: JobResult, markets: Mapping[str, Market]) -> Seed:
    figures = {case: outcome.values[case.key] for case in _cases(markets)}
    return Seed(number, outcome.values["seconds"], figures, {case: outcome.arrays[case.key] for case in figures})


def _chance(costs: str, market: Market, span: range, lots: float, article: Article) -> Chance:
    reported = article.figures["out_of_sample"]
    flipped = [figures_of(run) for run in coin_flippers(market, span, lots, int(reported["trades"]))]
    # A profit factor is undefined when nothing was lost, which beats any.
    values = {
        name: np.array([np.inf if one[name] is None else one[name] for one in flipped])
        for name in ("return_pct", "profit_factor")
    }
    reached = {name: float((column >= reported[name]).mean()) for name, column in values.items()}
    return Chance(costs, lots, len(flipped), round(float(values["return_pct"].std()), 2), reached)


def coin_flippers(market: Market, span: range, lots: float, trades: int) -> list[Run]:
    """Return traders who cut the span at random into ``trades`` turns, long and short from a tossed first side."""
    random = np.random.default_rng(0)
    turns = np.zeros((COIN_FLIPPERS, len(span)), np.int64)
    turns[:, 1:trades] = 1
    turns[:, 1:] = random.permuted(turns[:, 1:], axis=1)
    turns[:, 0] = random.integers(2, size=COIN_FLIPPERS)
    is_long = turns.cumsum(axis=1) % 2 == 1
    actions = np.where(
        is_long[..., None], np.array([1, 1, 1, 0, 0, 0], np.float32), np.array([0, 0, 0, 1, 1, 1], np.float32)
    )
    out_of_reach = float(market.bars.open[span.start]) / 2
    book = replay(market, span.start, ActionRules(lots, out_of_reach), actions)
    return [read_run(market, book, index) for index in range(COIN_FLIPPERS)]
