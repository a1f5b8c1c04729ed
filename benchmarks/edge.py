"""The search for an edge on real hourly bars, at the default costs.

    python benchmarks/edge.py develop EURUSD_FILE USDJPY_FILE XAUUSD_FILE
    python benchmarks/edge.py test USDJPY_FILE XAUUSD_FILE

``develop`` walks each recipe forward through 2022 and 2023. The recipe to freeze is the one with the highest pooled t
among those that make at least 30 trades.

``test`` walks the frozen recipe forward from 2024, and is to be run once. Its one p-value is the larger of two, so an
edge must both make money and be more than a ride on the market:
- a one-sided t-test of weekly profit, summed over the markets and averaged over the seeds;
- the better market's test against luck over the seeds, times the number of markets.
"""

import argparse

import pandas as pd
from scipy import stats

import tradesim

AGENT, FOLDS, FEWEST_TRADES = "bac", 2, 30
_FREE = {"features": "scale_free", "window_bars": 8}
RECIPES = {
    "default": ({}, False),
    "scale-free": (_FREE, False),
    "scale-free, all history": (_FREE, True),
    "the same, bolder": (_FREE | {"input_rent": 0.25, "caution": 1, "discount": 0.9}, True),
    "the same, bolder still": (_FREE | {"input_rent": 0.12, "caution": 0.3, "discount": 0.95}, True),
    "the same, no caution": (_FREE | {"input_rent": 0.05, "caution": 0, "discount": 0.9}, True),
    "the same, hardly any rent": (_FREE | {"input_rent": 0.02, "caution": 0, "discount": 0.9}, True),
}
"""Settings, and whether each fold trains on all earlier bars instead of the last 12,000."""
FROZEN = "the same, no caution"


def walks(markets, recipe, jobs, **options):
    settings, anchored = RECIPES[recipe]
    return [
        tradesim.walk_forward(market, AGENT, folds=FOLDS, anchored=anchored, settings=settings, jobs=jobs, **options)
        for market in markets
    ]


def weekly_profit(studies):
    def weekly(run):
        equity = pd.Series(run.equity, pd.to_datetime(run.time, unit="s")).resample("W").last().ffill()
        return equity.diff().fillna(equity.iloc[0] - run.deals.deposit)

    shares = [weekly(seed.run) / len(study.seeds) for study in studies for seed in study.seeds]
    return pd.concat(shares, axis=1, sort=True).sum(axis=1)


def pooled_test(studies):
    weeks = weekly_profit(studies)
    return stats.ttest_1samp(weeks, 0, alternative="greater") if weeks.any() else None


def describe(seed):
    return f"{seed.figures['return_pct']:+7.1f}% in {seed.figures['trades']:5,} trades, p {seed.p_value:.2f}"


def develop(markets, jobs):
    eligible = {}
    for recipe in RECIPES:
        studies = walks(markets, recipe, jobs, start="2022-01-01", end="2024-01-01", seeds=1)
        pooled = pooled_test(studies)
        print(f"{recipe}: pooled t", f"{pooled.statistic:.2f}" if pooled else "-")
        for market, study in zip(markets, studies, strict=True):
            print(f"  {market.name:10}{describe(study.seeds[0])}", flush=True)
        if sum(study.seeds[0].figures["trades"] for study in studies) >= FEWEST_TRADES:
            eligible[recipe] = pooled.statistic
    print("To freeze:", max(eligible, key=eligible.get, default=None))


def test(markets, jobs):
    studies = walks(markets, FROZEN, jobs, start="2024-01-01", seeds=3)
    for market, study in zip(markets, studies, strict=True):
        for seed in study.seeds:
            print(f"{market.name:10} seed {seed.seed} {describe(seed)}", seed.figures)
    pooled, luck = pooled_test(studies), min(len(studies) * min(study.p_value_over_seeds for study in studies), 1)
    profit = pooled.pvalue if pooled else 1
    print(f"Pooled profit {weekly_profit(studies).sum():,.0f}: p {profit:.3f}. Against luck: p {luck:.3f}.")
    print("An edge." if max(profit, luck) < 0.05 else "No edge found.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("stage", choices=["develop", "test"])
    parser.add_argument("files", nargs="+")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    {"develop": develop, "test": test}[options.stage](
        [tradesim.load_market(file) for file in options.files], options.jobs
    )
