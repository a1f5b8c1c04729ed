"""From bars to a report. Give backtest a DataFrame or a file as its first argument to test on your own bars."""

import tradesim

result = tradesim.backtest(strategy="ma-cross", settings={"fast": 5, "slow": 20}, commission=3.5)
result.show()
print(result.trades.nsmallest(3, "net_profit")[["side", "entry_time", "exit_time", "net_profit"]])
result.save("ma-cross-report")
