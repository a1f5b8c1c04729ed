"""How much of an oracle's profit each agent earns on unseen bars of the planted markets, with the default recipe.

    python benchmarks/learning.py [--ablations] [--jobs N]

Each seed has a market of its own. The default recipe was developed on markets of other seeds (100 and up).
"""

import argparse
import time
from functools import partial
from statistics import median

from measuring import verdict

from tradesim.agents import find_agent
from tradesim.evidence.costs import net_profit
from tradesim.progress import SILENT
from tradesim.studies.executors import Failure, Job, Outcome, local_executor
from tradesim.studies.planted import Exam
from tradesim.training.devices import CPU
from tradesim.training.trainer import train_policy

SEEDS = (1, 2, 3)
TARGETS = {"momentum": 0.8, "reversal": 0.6, "hours": 0.6, "volume": 0.6, "trend": 0.6, "none": None}
MOST_COSTS = 0.2
WIDE = {"actor_widths": (384, 384), "critic_widths": (256, 256)}
ABLATIONS = [
    ("bac", "no behaviour bonus", {"behaviour_bonus": 0}),
    ("bac", "fixed temperature", {"adaptive_temperature": False}),
    ("bac", "no input rent", {"input_rent": 0}),
    ("smac", "no CAGrad", {"cagrad_radius": 0}),
    ("smac", "no neighbour reward", {"neighbour_weight": 0}),
    ("smac", "no novelty", {"novelty_reward": 0}),
    ("smac", "no latent entropy", {"entropy_reward": 0}),
    ("smac", "no account forecast", {"account_forecast": False}),
    ("bac", "wide enough for bfloat16", WIDE),
    ("smac", "wide enough for bfloat16", WIDE),
]


def examine(agent, rule, changes, seed, progress):
    exam, kind, began = Exam.of(rule, seed), find_agent(agent), time.process_time()
    policy = train_policy(exam.market, exam.training, kind, kind.settings("default", changes), seed, CPU)
    seconds, run = time.process_time() - began, policy.test(exam.market, exam.test).run
    figure = exam.score(run) if TARGETS[rule] else run.spread_paid / exam.random_run(policy.rules, seed).spread_paid
    return Outcome({"figure": figure, "seconds": seconds, "profit": net_profit(run)})


def measure(rows, jobs):
    """Each (agent, rule, changes) over the seeds: its figures, and the median seconds of training."""
    planned = [[Job("", f"{row}{seed}", partial(examine, *row, seed)) for seed in SEEDS] for row in rows]
    outcomes = {}
    for job, outcome in local_executor(jobs).run([job for row in planned for job in row], SILENT):
        if isinstance(outcome, Failure):
            raise SystemExit(f"{job.id}: {outcome.cause}")
        outcomes[job.id] = outcome.values
    for row in planned:
        yield [outcomes[job.id]["figure"] for job in row], median(outcomes[job.id]["seconds"] for job in row)


def line(label, figures, seconds):
    return (
        f"{label:36}"
        + "".join(f"{figure:6.2f}" for figure in figures)
        + f"  median {median(figures):5.2f} {seconds:4.0f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ablations", action="store_true", help="change one mechanism at a time, on momentum")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    if options.ablations:
        measured = measure([(agent, "momentum", changes) for agent, _, changes in ABLATIONS], options.jobs)
        for (agent, name, _), result in zip(ABLATIONS, measured, strict=True):
            print(line(f"{agent} {name}", *result))
        return
    rows = [(agent, rule, {}) for agent in ("bac", "smac") for rule in TARGETS]
    for (agent, rule, _), (figures, seconds) in zip(rows, measure(rows, options.jobs), strict=True):
        if target := TARGETS[rule]:
            wanted, met = (
                f"median {target}, each {target / 2}",
                median(figures) >= target and min(figures) >= target / 2,
            )
        else:
            wanted, met = f"at most {MOST_COSTS} of a random policy's costs", max(figures) <= MOST_COSTS
        print(line(f"{agent} {rule}", figures, seconds), f" {verdict(met, wanted)}")


if __name__ == "__main__":
    main()
