"""Collecting and testing beside the plain way: stock Backtrader calling the same actor once a bar.

    python benchmarks/agents.py [EURUSD_H1_FILE]

It runs on January to May 2023 of the file, or on as many synthetic bars. Start-up and reading are left out. Ours is
timed through the public functions, storing the passes included. The plain way gets its features for nothing, and
places no stops.
"""

import sys
import tempfile
from functools import partial

import backtrader as bt
import numpy as np
import pandas as pd
import torch
from measuring import best_seconds, verdict
from plain import cerebro_on

import tradesim
from tradesim.account.lineup import Lineup
from tradesim.market.spans import dated_span
from tradesim.strategies.adapter import run_agent
from tradesim.training.devices import tuned_for

PASSES = 300
TARGETS = {"bac": (200, 40, 4), "smac": (80, 40, 2.5)}


class PlainAgent(bt.Strategy):
    params = (("policy", None), ("observations", None), ("sample", True))

    def next(self):
        policy, size = self.p.policy, self.position.size / 100_000
        cash, value = self.broker.getcash(), self.broker.getvalue()
        account = np.array([[0, value / cash, 0, max(size, 0), max(-size, 0), 0, 0, 0]], np.float32)
        with torch.no_grad():
            code = policy.actor.encode(torch.from_numpy(self.p.observations[len(self) - 1][None]))
            action = policy.actor.act(code, torch.from_numpy(policy.scaler.accounts(account)), self.p.sample)[0].numpy()
        wish = float(action[0] - action[3])
        lots = round(wish * policy.rules.max_lots, 2) if abs(wish) >= policy.rules.dead_zone else 0
        if not lots or abs(lots - size) >= policy.rules.rebalance_step:
            self.order_target_size(target=round(lots * 100_000))


def plain_way(market, span, policy, sample):
    bars, rows = market.bars, slice(span.start, span.stop)
    columns = {name: getattr(bars, name)[rows] for name in ("open", "high", "low", "close", "volume")}
    frame = pd.DataFrame(columns, index=pd.to_datetime(bars.time[rows], unit="s"))
    observations = policy.features(Lineup(market, span)).inputs(np.array(span) + 1)

    def run():
        cerebro = cerebro_on(frame)
        cerebro.addstrategy(PlainAgent, policy=policy, observations=observations, sample=sample)
        with tuned_for(policy.actor):
            cerebro.run()

    return run


def main():
    market = tradesim.load_market(*sys.argv[1:2])
    start, end = ("2020-02-03", "2020-07-02") if market.synthetic else ("2023-01-01", "2023-06-01")
    span = dated_span(market, start, end)
    for agent, targets in TARGETS.items():
        with tempfile.TemporaryDirectory() as trained, tempfile.TemporaryDirectory() as empty:
            policy = tradesim.train(market, agent, start=start, end=end, workspace=trained).policy
            collect = partial(tradesim.collect, market, PASSES, agent=agent, start=start, end=end, keep=PASSES)
            sampled, mean = (
                len(span) / best_seconds(plain_way(market, span, policy, sample)) for sample in (True, False)
            )
            rates = {
                "300 passes, trained": (
                    collect(workspace=trained).steps / best_seconds(partial(collect, workspace=trained)),
                    sampled,
                ),
                "300 passes, fresh networks": (
                    collect(workspace=empty).steps / best_seconds(partial(collect, workspace=empty)),
                    sampled,
                ),
                "one test through Cerebro": (
                    len(span) / best_seconds(partial(policy.test, market, span, engine=run_agent)),
                    mean,
                ),
            }
        for (name, (ours, plain)), target in zip(rates.items(), targets, strict=True):
            met = verdict(ours >= target * plain, f"{target}x")
            print(f"{agent:5}{name:27}{ours:10,.0f} / {plain:,.0f} steps/s = {ours / plain:.1f}x  {met}")


if __name__ == "__main__":
    main()
