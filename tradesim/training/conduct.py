"""Plain words for an agent that did little: never traded, always held, or sat at a bound."""

import numpy as np

from tradesim.account.actions import BUY_LOTS, BUY_STOP, BUY_TARGET, SELL_LOTS, SELL_STOP, SELL_TARGET, ActionRules
from tradesim.arrays import Singles
from tradesim.results import Run
from tradesim.training.models import Model

_NEARLY_ALWAYS = 0.95
_NEAR_BOUND = 0.03


def conduct_notes(run: Run, actions: Singles, model: Model) -> list[str]:
    """What a reader of the figures should know about how the agent behaved, and why."""
    behaviour, validation = behaviour_notes(run, actions, model.policy.rules), _validation_note(model)
    return [*validation, *behaviour] if len(run.deals) else [*behaviour, *validation]


def behaviour_notes(run: Run, actions: Singles, rules: ActionRules) -> list[str]:
    wish = actions[:, BUY_LOTS] - actions[:, SELL_LOTS]
    notes = []
    if not len(run.deals):
        return [f"The agent never traded: {_why_flat(run, float(np.abs(wish).max()), rules)}."]

    is_long = wish >= 0
    wants_position = np.abs(wish) >= rules.dead_zone
    for side, on_side in (("long", is_long), ("short", ~is_long)):
        if (share := (on_side & wants_position).mean()) >= _NEARLY_ALWAYS:
            notes.append(
                f"The agent held {side} on {share:.0%} of the bars, whatever they showed. It learned the training "
                "span's drift, not a signal, so this result is the market's own move."
            )
    distances = {
        "stop": np.where(is_long, actions[:, BUY_STOP], actions[:, SELL_STOP])[wants_position],
        "target": np.where(is_long, actions[:, BUY_TARGET], actions[:, SELL_TARGET])[wants_position],
    }
    bounds = [(np.abs(wish) >= 1 - _NEAR_BOUND, "the largest position", "max_lots, not the agent, sets the risk")]
    for name, distance in distances.items():
        bounds.append((distance >= 1 - _NEAR_BOUND, f"the widest {name}", "it would rather have none within reach"))
        bounds.append((distance <= _NEAR_BOUND, f"the tightest {name}", "the result hangs on moves inside the bars"))
    for at_bound, bound, meaning in bounds:
        if len(at_bound) and at_bound.mean() >= _NEARLY_ALWAYS:
            notes.append(f"The agent sat at a bound, {bound}, in {at_bound.mean():.0%} of its decisions: {meaning}.")
    return notes


def _why_flat(run: Run, strongest_wish: float, rules: ActionRules) -> str:
    if run.refused_orders:
        return f"every order was refused ({', '.join(run.refused_orders)})"
    if strongest_wish < rules.dead_zone:
        return (
            f"it never wanted more than {strongest_wish:.0%} of its largest position, and under "
            f"{rules.dead_zone:.0%} counts as flat. It saw no edge that pays the costs; "
            "a faint one needs more training bars"
        )
    return "it asked only for positions below the smallest lot, or for stops or targets of no width"


def _validation_note(model: Model) -> list[str]:
    card = model.card
    profit = next(validation for updates, _, validation in card.checkpoints if updates == card.chosen_updates)
    if profit is not None and profit < 0:
        return [
            f"Even this model's best checkpoint lost {-profit:,.2f} on its validation bars: training found no edge."
        ]
    return []
