"""The built-in agents, and finding any agent by what the user calls it."""

from importlib import import_module
from importlib.metadata import entry_points
from typing import TYPE_CHECKING

from tradesim.base.errors import TradesimError

if TYPE_CHECKING:
    from tradesim.training.agent import Agent
    from tradesim.training.own_agent import OwnAgent

NAMES = ("bac", "smac", "linear")
ENTRY_POINT_GROUP = "tradesim.agents"

type AgentName = str | type[OwnAgent]


def find_agent(name: AgentName) -> Agent:
    """Return a built-in agent, a user's ``FILE.py:Class``, an installed entry point, or a subclass of ``OwnAgent``.

    This runs the code that ``name`` names, so it must come from the user and never from a stored file.
    """
    if isinstance(name, str) and name.lower() in NAMES:
        agent: Agent = getattr(import_module(f"{__name__}.{name.lower()}"), name.upper())
        return agent
    from tradesim.base.own_code import Code
    from tradesim.base.plugins import blamed_on, class_name_in, names_a_file, split_name, tidy_up_at_exit
    from tradesim.training.own_agent import OwnAgent, own_agent

    if not isinstance(name, str):
        return own_agent(Code.of(name))
    if names_a_file(name):
        file, class_name = split_name(name)
        code = Code.named(file, class_name)
        return own_agent(code.called(class_name_in(code.module(), file, class_name, OwnAgent)))
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        known = ", ".join([*NAMES, *sorted(installed.names)])
        raise TradesimError(f"Unknown agent {name!r}. Choose from: {known}. Your own is named as FILE.py:Class.")
    tidy_up_at_exit()
    with blamed_on(f"Loading the agent {name}"):
        kind = installed[name].load()
    return own_agent(Code.of(kind))
