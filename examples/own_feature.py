"""Your own feature: a function of the bars.

tradesim backtest --agent bac --set extra_features=examples/own_feature.py:bollinger
"""

import tradesim


def bollinger(bars):
    """How many standard deviations the close is above its 20-bar mean."""
    recent = bars.close.rolling(20)
    return (bars.close - recent.mean()) / recent.std()


def centred(bars):
    """The same with a centred window, which reads ten bars of the future."""
    around = bars.close.rolling(21, center=True)
    return (bars.close - around.mean()) / around.std()


if __name__ == "__main__":
    brief = {"rounds": 1, "round_updates": 200}
    print(tradesim.backtest(agent="bac", settings=brief | {"extra_features": [bollinger]}).verdict)
    try:
        tradesim.backtest(agent="bac", settings=brief | {"extra_features": [centred]})
    except tradesim.TradesimError as refusal:
        print(refusal)
