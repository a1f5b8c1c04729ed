"""Plain words for how an agent behaved, and for what was odd about its inputs."""

import numpy as np

from tradesim.account.actions import BUY_LOTS, BUY_STOP, BUY_TARGET, SELL_LOTS, SELL_STOP, SELL_TARGET, ActionRules
from tradesim.account.lineup import Lineup
from tradesim.account.run import Run
from tradesim.account.sizing import lot_worth
from tradesim.base.arrays import Singles
from tradesim.features.windows import FEATURE_SETS
from tradesim.jobs.traders.records import halt_notes
from tradesim.market.market import Market
from tradesim.training.interface import Interface, Tested
from tradesim.training.scaling import INPUT_LIMIT
from tradesim.workspace.cards import ModelCard

_NEARLY_ALWAYS = 0.95
_NEAR_BOUND = 0.03
_REMARKABLE_SHARE = 0.05
_RUINED_PCT, _HIGH_LEVERAGE = 50, 2


def conduct_notes(lineup: Lineup, tested: Tested, rules: ActionRules) -> list[str]:
    """Return what a reader of the figures should know about how the agent behaved."""
    run, notes, parts = tested.run, [], tested.by_symbol(lineup)
    lots = np.concatenate([own.run.lots for _, _, own in parts])
    if not len(run.deals):
        return []
    notes += halt_notes(run, rules, "agent")
    if run.equity_drawdown.relative_pct >= _RUINED_PCT and not lineup.market.is_basket:
        notes.append(_ruin_note(lineup.market, lineup.span, run))
    for side, is_held in (("long", lots > 0), ("short", lots < 0)):
        if is_held.mean() >= _NEARLY_ALWAYS:
            notes.append(
                f"The agent held {side} on {is_held.mean():.0%} of the bars, so this result is mostly the market's own "
                "move, and no sign of timing."
            )
    return notes + _bound_notes(np.concatenate([own.actions for _, _, own in parts])[lots != 0], rules)


def _ruin_note(market: Market, span: range, run: Run) -> str:
    close, equity = market.bars.close[span.start : span.stop], np.r_[run.deals.deposit, run.equity[:-1]]
    leverage = np.max(np.abs(run.lots) * close * lot_worth(market, span.start, span.stop) / equity.clip(min=1))
    price_pct = 100 * (close[-1] / market.bars.open[span.start] - 1)
    fall = f"The account fell {run.equity_drawdown.relative_pct:.0f}% while the price moved {price_pct:+.1f}% in all."
    paid = run.spread_paid - float(run.deals.commission.sum() + run.deals.swap.sum())
    if paid >= run.equity_drawdown.maximal / 2:
        return f"{fall} Costs ruined it: they took {paid:,.2f}."
    if leverage >= _HIGH_LEVERAGE:
        return f"{fall} Leverage ruined it: its positions were worth up to {leverage:,.0f} times its equity."
    return fall


def _bound_notes(actions: Singles, rules: ActionRules) -> list[str]:
    """Return a note for each bound that the agent nearly always asked for while it held a position."""
    notes = []
    wish = actions[:, BUY_LOTS] - actions[:, SELL_LOTS]
    size = "--risk" if rules.risk_pct else "max_lots"
    bounds = [(np.abs(wish) >= 1 - _NEAR_BOUND, "the largest position", f"{size}, not the agent, sets the size")]
    for name, buying, selling in (("stop", BUY_STOP, SELL_STOP), ("target", BUY_TARGET, SELL_TARGET)):
        distance = np.where(wish >= 0, actions[:, buying], actions[:, selling])
        if not rules.stop_floor:
            bounds.append((distance <= _NEAR_BOUND, f"the tightest {name}", "the result hangs on moves within bars"))
        if not rules.stop_volatilities:  # Those are meant to be out of reach.
            bounds.append((distance >= 1 - _NEAR_BOUND, f"the widest {name}", "it would rather have none within reach"))
    for at_bound, bound, meaning in bounds:
        if len(at_bound) and at_bound.mean() >= _NEARLY_ALWAYS:
            notes.append(f"The agent sat at a bound, {bound}, in {at_bound.mean():.0%} of its positions: {meaning}.")
    return notes


def validation_notes(card: ModelCard) -> list[str]:
    """Say so if even the chosen checkpoint lost money on the bars that chose it."""
    profit = next(validation for updates, _, validation in card.checkpoints if updates == card.chosen_updates)
    if profit is not None and profit < 0:
        return ["Even this model's best checkpoint lost money on its validation bars: training found no edge."]
    return []


def feature_notes(interface: Interface, market: Market, span: range) -> list[str]:
    """Return what a reader of a test on ``span`` should know about its features."""
    settings, notes = interface.settings, []
    needed = FEATURE_SETS[settings.features].history_bars + settings.window_bars
    if span.start < needed and settings.features != "article":
        notes.append(
            f"The {settings.features} features look back {needed} bars, and only {span.start} come before the test. "
            "With more history, its first decisions could differ."
        )
    if not settings.extra_features:
        return notes
    values = settings.market_features(market, span, pooled=interface.is_pooled).values[-len(span) :]
    scaled, first = interface.scaler.features(values), values.shape[1] - len(settings.extra_features)
    for column, feature in enumerate(settings.extra_features, first):
        if np.isinf(interface.scaler.feature_spread[column]):
            notes.append(f"The feature {feature} never varied in training, so it is ignored.")
        elif (share := np.isnan(values[:, column]).mean()) > _REMARKABLE_SHARE:
            notes.append(f"The feature {feature} has no value on {share:.0%} of the bars, which got its training mean.")
        elif (share := (np.abs(scaled[:, column]) >= INPUT_LIMIT).mean()) > _REMARKABLE_SHARE:
            notes.append(f"The feature {feature} is far outside its training range on {share:.0%} of the bars.")
    return notes
