"""What another library's model remembers of the Gymnasium environments that it was trained in."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tradesim.base.arrays import Singles
from tradesim.base.errors import TradesimError
from tradesim.training.interface import Interface

STANCES = np.array([[-1, 1, 1, -1, 1, 1], [1, 1, 1, -1, 1, 1], [-1, 1, 1, 1, 1, 1]], np.float32)
"""The discrete actions: flat, long and short, each with the widest stop and target."""
SEEN_BARS = "tradesim_schooling"
"""The attribute of an observation space that holds it. Stable-Baselines3 saves the space with its model."""


@dataclass
class SeenBars:
    """The bars that environments with one interface have offered. Plain values, since other libraries store it."""

    market: str
    interface_digest: str
    costs: dict[str, object]
    first_time: int
    end_time: int

    def include(self, other: Self) -> None:
        if (other.market, other.interface_digest) != (self.market, self.interface_digest):
            raise TradesimError(
                "The policy was trained in an environment with another market, span or settings, so its observations "
                "would mean something else here. Make the environment as it was in training, and give any further "
                "one interface=env.interface. One that was trained on fixed lots needs settings={'risk': None}."
            )
        self.first_time, self.end_time = min(self.first_time, other.first_time), max(self.end_time, other.end_time)


Schooling = SeenBars
"""Its name in the models that Stable-Baselines3 saved with an earlier release."""


def interface_digest(interface: Interface) -> str:
    settings = interface.settings
    extra = [getattr(feature, "digest", feature) for feature in settings.extra_features]
    # Rounded, so that another processor's last bit is no change.
    scale = [f"{value:.4g}" for part in vars(interface.scaler).values() for value in part]
    rules = ", ".join(f"{name}={value!r}" for name, value in interface.rules.unlimited().as_stored().items())
    seen = repr([settings.window_bars, settings.features, extra, settings.time_inputs])[1:-1]
    facts = f"[{seen}, ActionRules({rules}), {scale}]"  # Other libraries' saved models hold a digest of this very text.
    return hashlib.sha256(facts.encode()).hexdigest()[:16]


def stances(choices: ArrayLike) -> Singles:
    """Return the six numbers of each discrete action."""
    chosen = np.asarray(choices)
    if chosen.dtype.kind not in "iu" or chosen.min() < 0 or chosen.max() >= len(STANCES):
        raise TradesimError(f"A discrete action is 0 for flat, 1 for long or 2 for short, not {chosen.tolist()}.")
    actions: Singles = STANCES[chosen]
    return actions
