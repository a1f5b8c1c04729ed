"""Steps a second of our Gymnasium environments beside gym-anytrading's, with random actions and a 20-bar window.

python benchmarks/environment.py
"""

import time

import numpy as np
import pandas as pd
from gym_anytrading.envs import ForexEnv
from measuring import verdict

import tradesim
from tradesim.environments import TradingEnv, TradingVectorEnv

TARGET = 5


def rate(env, actions, accounts=1):
    """The best of five runs. A lone environment is reset when its episode ends; a vector does that itself."""
    best = 0
    for _ in range(5):
        env.reset(seed=0)
        began = time.perf_counter()
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if accounts == 1 and (terminated or truncated):
                env.reset()
        best = max(best, accounts * len(actions) / (time.perf_counter() - began))
    return best


def main():
    market, random = tradesim.load_market(), np.random.default_rng(0)
    frame = pd.DataFrame({"Close": market.bars.close})
    peer = rate(ForexEnv(frame, 20, (20, len(frame))), random.integers(2, size=50_000).tolist())
    print(f"gym-anytrading, no account   {peer:12,.0f} steps/s")
    single = rate(TradingEnv(market), random.uniform(-1, 1, (10_000, 6)).astype(np.float32))
    print(f"TradingEnv                   {single:12,.0f} steps/s  {single / peer:5.2f}x")
    for accounts in (16, 64, 256, 1_024):
        actions = random.uniform(-1, 1, (1_200, accounts, 6)).astype(np.float32)
        ours = rate(TradingVectorEnv(market, accounts), actions, accounts)
        met = verdict(ours >= TARGET * peer, f"{TARGET}x") if accounts == 256 else ""
        print(f"TradingVectorEnv of {accounts:<8,} {ours:12,.0f} steps/s  {ours / peer:5.2f}x  {met}".rstrip())


if __name__ == "__main__":
    main()
