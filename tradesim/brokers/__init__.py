"""Where a session deals, and where bars come from: paper, MetaTrader 5, and exchanges."""
