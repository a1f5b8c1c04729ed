"""Backtrader strategies: the RL adapter and the baselines."""
