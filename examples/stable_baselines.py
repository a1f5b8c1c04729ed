"""Train with Stable-Baselines3, and get the same report as any agent. It needs: pip install stable-baselines3"""

from stable_baselines3 import PPO

import tradesim
from tradesim.environments import TradingEnv

market = tradesim.load_market()
env = TradingEnv(market, settings={"window_bars": 2})  # The first 80% of the bars.
model = PPO("MlpPolicy", env, gamma=0.5, n_epochs=4, seed=0, device="cpu").learn(4_096)  # Far too few to learn much.

test = tradesim.backtest(market, policy=model, env=env)  # The last 20%.
print(f"In-sample: {test.in_sample}. {test.verdict}")
