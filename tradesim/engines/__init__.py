"""The two loops that drive the account: Backtrader's, and a batch of many accounts."""
