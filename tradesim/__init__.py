"""Train reinforcement-learning traders and test them honestly."""
