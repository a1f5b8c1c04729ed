"""The command line. Commands import their work when called, so that ``--help`` answers at once."""

import gc
import sys
from importlib import import_module
from typing import Any

import click

from tradesim.base.errors import TradesimError
from tradesim.base.text import printable

_NAMES = {
    "jobs": "backtest collect train export",
    "studies": "walkforward tune reproduce",
    "trading": "signal trade retrain download",
    "files": "data report",
    "stored": "compare models passes results studies",
}
COMMANDS = {name: module for module, names in _NAMES.items() for name in names.split()}


class UserError(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    """Imports a command's module when it is asked for, and shows a user's error without a traceback."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # torch and numba go on importing as they are used, and Python would search all that for garbage many times.
        gc.set_threshold(200_000)
        try:
            return super().__call__(*args, **kwargs)
        finally:
            if "triton" not in sys.modules:  # It would list all that was not collected, as leaks.
                gc.freeze()  # Spares the last search, which takes a quarter of a short command.

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{COMMANDS[cmd_name]}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except TradesimError as error:
            raise UserError(printable(str(error))) from error
        except MemoryError as error:
            raise UserError("Out of memory. Use fewer bars or passes. What was stored before is unchanged.") from error
        except RuntimeError as error:
            if type(error).__name__ != "OutOfMemoryError":  # By name, since not every command imports torch.
                raise
            raise UserError("The GPU is out of memory. Use --device cpu. What was stored before is kept.") from error
        except BrokenPipeError:
            raise  # The reader has had enough, which click takes quietly.
        except OSError as error:
            raise UserError(printable(f"{error.filename or 'Cannot write'}: {error.strerror or error}.")) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="tradesim")
def main() -> None:
    """Train reinforcement-learning traders and test them honestly.

    \b
    Example:
      tradesim backtest --agent smac
    """
