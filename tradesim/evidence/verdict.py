"""One plain sentence on what a test proves."""

import math

from tradesim.account.run import Run
from tradesim.base.text import counted
from tradesim.data.bars import DAY
from tradesim.evidence.record import Evidence

EDGE = "Evidence of an edge"
"""How the one favourable verdict begins."""
SIGNIFICANCE = 0.05
FEWEST_TURNOVERS, FEWEST_BARS, FEWEST_DAYS = 30, 100, 20
_FINEST_P_VALUE = 0.001


def verdict(evidence: Evidence, run: Run, *, in_sample: bool, other_trials: int) -> str:
    """Say in one sentence what a test proves.

    ``other_trials`` counts the other models and strategies that were already tested on these bars.
    """
    tried = counted(other_trials, "other model or strategy", "other models or strategies")
    trials = f"{tried if other_trials else 'no other model or strategy'} in this workspace"
    trials += f" {'were' if other_trials > 1 else 'was'} tested on these bars"
    return f"{_finding(evidence, run, in_sample, other_trials)}; {trials}."


def p_value_among(evidence: Evidence, other_trials: int) -> float:
    """Return the chance that luck makes the best of all the trials look this good (Bonferroni's bound)."""
    # A rank cannot fall below one in the number of random traders, which would bar any edge after 24 trials.
    beat_all = evidence.random_traders is not None and not evidence.random_traders.as_good
    alone = evidence.timing_p_value if beat_all else evidence.p_value
    return min(max(evidence.p_value, alone * (1 + other_trials)), 1.0)


def p_text(p_value: float) -> str:
    """Spell a p-value, rounded up so that it never flatters: ``p = 0.012``."""
    places = 3 if p_value < 0.1 else 2
    rounded = math.ceil(max(p_value, _FINEST_P_VALUE) * 10**places - 1e-9) / 10**places
    return f"p {'<' if p_value < _FINEST_P_VALUE else '='} {rounded:.{places}f}"


def _finding(evidence: Evidence, run: Run, in_sample: bool, other_trials: int) -> str:
    faults = list(evidence.flaws)
    if in_sample:
        faults.append("the test is in-sample")
    if not len(run.deals):
        return f"Nothing to judge: {_listed([*faults, 'no trades were made'])}"
    if shortness := _shortness(evidence, run):
        faults.append(f"the test is too short ({shortness})")
    if (profit := run.net_profit) <= 0:
        faults.append("it loses money" if profit else "it makes no money")
    alone, among = p_text(evidence.p_value), p_value_among(evidence, other_trials)
    if evidence.p_value >= SIGNIFICANCE:
        faults.append(f"luck could explain the result ({alone})")
    elif among >= SIGNIFICANCE:
        faults.append(f"luck could explain the best of so many trials ({alone} alone, {p_text(among)} among them)")
    if faults:
        return f"No evidence of an edge: {_listed(faults)}"

    chance = f"{p_text(among)}, allowing for the other trials" if other_trials else alone
    if doubts := _doubts(evidence):
        return f"Not a safe edge: luck hardly explains the timing ({chance}), but {_listed(doubts)}"
    return f"{EDGE}: luck hardly explains the timing ({chance}), and the profit survives twice the costs"


def _shortness(evidence: Evidence, run: Run) -> str | None:
    days = int(run.time[-1] + run.timeframe_seconds - run.time[0]) // DAY
    measures = (
        (int(evidence.turnovers), FEWEST_TURNOVERS, "full-size trade"),
        (len(run.time), FEWEST_BARS, "bar"),
        (days, FEWEST_DAYS, "whole day"),
    )
    return next((f"{counted(have, noun)}, under {need}" for have, need, noun in measures if have < need), None)


def _doubts(evidence: Evidence) -> list[str]:
    costs = {"twice the costs": evidence.at_double_costs, "the symbol's default spread": evidence.at_default_spread}
    fatal = [name for name, outcome in costs.items() if outcome and outcome.net_profit <= 0]
    doubts = [f"the profit is gone at {' or at '.join(fatal)}"] if fatal else []
    if evidence.return_pct_interval is None or evidence.return_pct_interval.low <= 0:
        doubts.append("a loss is within the return's interval")
    return doubts


def _listed(clauses: list[str]) -> str:
    return clauses[0] if len(clauses) == 1 else f"{', '.join(clauses[:-1])}, and {clauses[-1]}"
