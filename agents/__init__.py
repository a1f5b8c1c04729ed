"""The built-in agents."""

from importlib import import_module
from typing import TYPE_CHECKING

from tradesim.errors import TradesimError

if TYPE_CHECKING:
    from tradesim.training.agent import Agent

NAMES = ("bac", "smac")


def find_agent(name: str) -> "Agent":
    if name.lower() not in NAMES:
        raise TradesimError(f"Unknown agent {name!r}. Choose from: {', '.join(NAMES)}.")
    agent: Agent = getattr(import_module(f"{__name__}.{name.lower()}"), name.upper())
    return agent
