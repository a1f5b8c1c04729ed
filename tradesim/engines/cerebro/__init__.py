"""The Backtrader engine."""
