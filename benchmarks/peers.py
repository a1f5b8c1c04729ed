"""BAC and SMAC beside Stable-Baselines3's PPO and SAC, on the same account, observations and bars.

    python benchmarks/peers.py [--jobs N]

Every learner runs on one thread, is timed by its own processor time with scoring left out, and trades at most one
lot. The peers keep the checkpoint that is best on the last fifth of the training bars, and their defaults, but for a
discount tuned once on another market.
"""

import argparse
import math
import time
from functools import partial
from statistics import median

import numpy as np
import torch
from exams import Exam
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv

from tradesim.agents import find_agent
from tradesim.base.progress import SILENT
from tradesim.data.bars import format_time
from tradesim.engines.batch import run_policy
from tradesim.environments import TradingEnv
from tradesim.jobs.workers.executors import Failure, Job, local_executor
from tradesim.training.devices import CPU
from tradesim.training.interface import to_shares
from tradesim.training.rewards import Outcome
from tradesim.training.settings import TrainingSettings
from tradesim.training.trainer import Trainer

SEEDS, RULES, DISCOUNTS = (1, 2, 3), ("momentum", "hours"), (0.5, 0.9, 0.99)
TUNING_SEED = 100
PEER_SECONDS, CHECKPOINT_SECONDS = 30, 3
PEERS = {"ppo": (PPO, 8, {"n_steps": 256}), "sac": (SAC, 4, {})}
"""The class, its environments and its arguments. PPO's rollout stays the default 2,048 steps."""


class Curve:
    """The test score of the checkpoint chosen so far, against the seconds spent learning."""

    def __init__(self):
        self.points, self.validation = [], -math.inf
        self._began = time.process_time()

    @property
    def seconds(self):
        return time.process_time() - self._began

    def add(self, validation_profit, score):
        """Both are called with the clock stopped."""
        seconds = self.seconds
        profit = validation_profit()
        if profit is None or profit >= self.validation:
            self.validation = self.validation if profit is None else profit
            self.points.append((seconds, score()))
        self._began += self.seconds - seconds


def our_curve(name, exam, seed):
    agent = find_agent(name)
    settings = agent.settings("default", {})
    warm_up = Trainer(
        exam.market, exam.training[:500], agent, agent.settings("default", {"round_updates": 1}), [], 0, CPU
    )
    list(warm_up.run_round())  # Loads compiled code and lazy imports, as building a peer does before its clock starts.
    curve, chosen = Curve(), None
    trainer = Trainer(exam.market, exam.training, agent, settings, [], seed, CPU)
    for _ in range(settings.rounds):
        for _ in trainer.run_round():
            if trainer.best != chosen:
                chosen = trainer.best
                curve.add(lambda: None, lambda: exam.score(trainer.policy))
    return curve


def peer_curve(name, exam, seed, discount):
    torch.set_num_threads(1)
    market, learning = exam.market, TrainingSettings().learning_span(exam.training)
    dates = {
        "start": format_time(market.bars.time[learning.start]),
        "end": format_time(market.bars.time[learning.stop]),
    }
    kind, count, arguments = PEERS[name]
    envs = DummyVecEnv([partial(TradingEnv, market, **dates, settings={"max_lots": 1, "max_drawdown": None})] * count)
    model = kind("MlpPolicy", envs, gamma=discount, seed=seed, device="cpu", **arguments)
    interface, curve = envs.envs[0].interface, Curve()

    def run(span):
        features = interface.features(market, span)

        def decide(step, accounts):
            observation = features.inputs(np.array([span.start + step]), interface.scaler.accounts(accounts))
            return to_shares(model.predict(observation, deterministic=True)[0])

        return run_policy(market, span, interface.rules, decide)

    class Checkpoints(BaseCallback):
        due = CHECKPOINT_SECONDS

        def _on_step(self):
            if curve.seconds >= self.due:
                self.due += CHECKPOINT_SECONDS
                curve.add(
                    lambda: run(exam.training[len(learning) :]).net_profit,
                    lambda: run(exam.test).net_profit / exam.oracle_profit,
                )
            return self.due <= PEER_SECONDS

    model.learn(10**9, Checkpoints())
    return curve


def learn(name, rule, seed, discount, progress):
    exam = Exam.of(rule, seed)
    curve = peer_curve(name, exam, seed, discount) if name in PEERS else our_curve(name, exam, seed)
    return Outcome({"points": curve.points, "validation": curve.validation})


def run_all(keys, jobs):
    planned = {Job(str(key), str(key), partial(learn, *key)): key for key in keys}
    results = {}
    for job, outcome in local_executor(jobs).run(list(planned), SILENT):
        if isinstance(outcome, Failure):
            raise SystemExit(f"{job.name}: {outcome.cause}")
        results[planned[job]] = outcome.values
    return results


def seconds_to(score, points):
    return next((seconds for seconds, reached in points if reached >= score), math.inf)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=2)
    jobs = parser.parse_args().jobs
    tuning = run_all([(name, "momentum", TUNING_SEED, discount) for name in PEERS for discount in DISCOUNTS], jobs)
    discounts = {"bac": None, "smac": None}
    for name in PEERS:
        profits = {key[3]: round(result["validation"]) for key, result in tuning.items() if key[0] == name}
        discounts[name] = max(profits, key=profits.get)
        print(f"{name}: validation profit by discount {profits}", flush=True)

    results = run_all([(n, rule, seed, d) for n, d in discounts.items() for rule in RULES for seed in SEEDS], jobs)
    for rule in RULES:
        curves = {name: [results[name, rule, seed, d]["points"] for seed in SEEDS] for name, d in discounts.items()}
        finals = {name: [points[-1][1] for points in by_seed] for name, by_seed in curves.items()}
        best_peer = max(PEERS, key=lambda name, finals=finals: median(finals[name]))
        # Seed by seed, since each has its own market: the time at which a learner first held the best peer's score.
        times = {name: median(map(seconds_to, finals[best_peer], by_seed)) for name, by_seed in curves.items()}
        for name, scores in finals.items():
            text = f"{rule:9}{name:5}" + "".join(f"{score:6.2f}" for score in scores) + f"  median {median(scores):.2f}"
            text += f"  {best_peer}'s score after {times[name]:.1f} s"
            if name not in PEERS:
                share = times[name] / times[best_peer]
                met = median(scores) > median(finals[best_peer]) and share <= 0.5
                text += f" ({share:.2f} of its time)  {'met' if met else 'MISSED'}"
            print(text)


if __name__ == "__main__":
    main()
