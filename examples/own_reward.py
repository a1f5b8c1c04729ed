"""Your own reward. The agent learns from it, but the checkpoint is chosen, and the report is made, in money.

tradesim backtest --agent bac --set reward=examples/own_reward.py:loss_averse
"""

import numpy as np

import tradesim


def loss_averse(outcome):
    """A loss hurts a fifth more than a gain pleases."""
    return np.where(outcome.equity_change < 0, 1.2, 1) * outcome.equity_change


if __name__ == "__main__":
    settings = {"reward": loss_averse, "rounds": 1}
    print(tradesim.backtest(agent="bac", settings=settings).verdict)
