"""How much of an oracle's edge each learner finds on unseen bars of the planted markets.

    python benchmarks/learning.py [faint] [strong] [other] [ablations] [--jobs N] [--learners bac,ridge]

Each seed has a market of its own. The recipes were developed on markets of other seeds (100 and up). The faint
markets take their noise from real bars if TRADESIM_TEST_DATA names a folder of them.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median

import faint
import regressions
import torch
from exams import Exam
from measuring import verdict

from tradesim.agents import find_agent
from tradesim.training.devices import CPU
from tradesim.training.trainer import train_policy

SEEDS = (1, 2, 3)
AGENTS, PEERS = ("bac", "smac"), ("ridge", "lightgbm", "ppo")
FAINT_TARGETS = {"slow reversal": 0.85, "slow trend": 0.85, "conditional": 0.6, "sessions": 0.6}
STRONG_RULES, STRONG_TARGET = ("momentum", "reversal", "hours", "volume", "trend"), 0.85
MOST_BEHIND, MOST_SPREADS_PCT = 0.1, 1.0
MOST_SECONDS, MOST_MEGABYTES = 60, 1_500
ABLATIONS = [
    ("bac", "no behaviour bonus", {"behaviour_bonus": 0}),
    ("bac", "fixed temperature", {"adaptive_temperature": False}),
    ("smac", "no CAGrad", {"cagrad_radius": 0}),
    ("smac", "no neighbour reward", {"neighbour_weight": 0}),
    ("smac", "no novelty", {"novelty_reward": 0}),
    ("smac", "no latent entropy", {"entropy_reward": 0}),
    ("smac", "no account forecast", {"account_forecast": False}),
]


def examine(learner, rule, changes, seed):
    """Return the score, or with no edge to find the yearly spreads in percent, and training's seconds and megabytes."""
    torch.set_num_threads(1)
    exam = Exam.of(rule, seed) if rule in STRONG_RULES else Exam.faint(rule, seed)
    has_edge, began = exam.expected_move[exam.test.start :].any(), time.process_time()
    if learner in PEERS:
        position = regressions.POSITIONS[learner](exam, seed)
        figure = exam.sharpe(position) / exam.oracle_sharpe if has_edge else exam.position_spreads_pct(position)
        return figure, time.process_time() - began, 0
    agent = find_agent(learner)
    policy = train_policy(exam.market, exam.training, agent, agent.settings("default", changes), seed, CPU)
    spent = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1_024
    if rule in STRONG_RULES:
        return exam.score(policy), *spent
    run = policy.test(exam.market, exam.test).run
    return exam.faint_score(run) if has_edge else exam.yearly_spreads_pct(run), *spent


def measure(pool, rule, rows):
    """Print each (label, learner, changes) on one rule, and return the medians by label."""
    running = {
        label: [pool.submit(examine, one, rule, changes, seed) for seed in SEEDS] for label, one, changes in rows
    }
    medians = {}
    for label, futures in running.items():
        figures, seconds, megabytes = zip(*(future.result() for future in futures), strict=True)
        medians[label] = median(figures)
        line = f"{rule:16}{label:26}" + "".join(f"{figure:7.2f}" for figure in figures)
        line += f"  median {median(figures):6.2f} {median(seconds):4.0f} s"
        if label in AGENTS:
            is_light = max(seconds) <= MOST_SECONDS and max(megabytes) <= MOST_MEGABYTES
            line += f" {max(megabytes):5.0f} MB {verdict(is_light, f'{MOST_SECONDS} s, {MOST_MEGABYTES} MB')}"
        print(line, flush=True)
    return medians


def judge(rule, medians):
    best_peer = max(medians.get(name, 0) for name in ("ridge", "lightgbm"))
    for agent in set(AGENTS) & set(medians):
        score = medians[agent]
        if rule in STRONG_RULES:
            print(f"  {agent}: {verdict(score >= STRONG_TARGET, STRONG_TARGET)}")
        elif rule in FAINT_TARGETS:
            least = max(FAINT_TARGETS[rule], best_peer if rule == "conditional" else best_peer - MOST_BEHIND)
            print(f"  {agent}: {verdict(score >= least, f'{least:.2f}')}")
        elif rule in faint.RULES:
            print(f"  {agent}: {verdict(score < MOST_SPREADS_PCT, f'spreads under {MOST_SPREADS_PCT:g}% a year')}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["faint", "strong"])
    parser.add_argument("--learners", type=lambda text: text.split(","), default=[*AGENTS, "linear", *PEERS])
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    sets = {"faint": faint.RULES, "strong": STRONG_RULES, "other": faint.OTHER_RULES}
    with ProcessPoolExecutor(options.jobs, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in options.sets:
            if name == "ablations":
                rows = [(f"{agent} {label}", agent, changes) for agent, label, changes in ABLATIONS]
                measure(pool, "slow reversal", rows)
                continue
            learners = [one for one in options.learners if name != "strong" or one not in PEERS]
            for rule in sets[name]:
                judge(rule, measure(pool, rule, [(one, one, {}) for one in learners]))


if __name__ == "__main__":
    main()
