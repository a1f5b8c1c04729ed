"""Help that lists a command's options under headings."""

from functools import partial

import click

_FEWEST_OPTIONS = 12
_GROUPS = {
    "Bars": "--data --from --to --symbol --like --symbols --timezone --timeframe --date-order --columns --column "
    "--higher-timeframe --detail",
    "Account and costs": "--deposit --account --currency --rate --spread --commission --swap --slippage --leverage "
    "--stop-out",
    "Risk": "--risk --max-drawdown --side --daily-loss --real-money --unproven",
    "Settings": "--recipe --config --set --seed --device",
    "Output": "--workspace --json --full --out -h --help",
}
_HEADINGS = {option: heading for heading, options in _GROUPS.items() for option in options.split()}


class GroupedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        records = [(one.opts[0], record) for one in self.get_params(ctx) if (record := one.get_help_record(ctx))]
        groups: dict[str, list[tuple[str, str]]] = {heading: [] for heading in ("Options", *_GROUPS)}
        for option, record in records:
            groups[_HEADINGS.get(option, "Options") if len(records) >= _FEWEST_OPTIONS else "Options"].append(record)
        for heading, rows in groups.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)


command = partial(click.command, cls=GroupedCommand)
