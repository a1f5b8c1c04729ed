"""Every job, as a command and as a Python call, on small and large inputs, beside a peer or a limit from the same run.

    python benchmarks/everything.py [--only TEXT] [--seed N]

It needs the ``peers`` and ``export`` extras, and about a quarter of an hour. The bars are made up from the seed.
"Command" and "Python" are new processes, start-up included; "again" is the same call once more in that process.
The ratio is the reference's time over the command's, so more is better.
"""

import argparse
import json
import os
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import cache
from pathlib import Path
from typing import NamedTuple

from measuring import best_seconds, command, in_new_process, verdict, write_export
from updates import layer_operations, learning, product_rate

import tradesim
from agents import plain_way
from tradesim.agents import find_agent

SIZES = {"a month": (600, 60), "a year": (6_260, 60), "ten years": (62_600, 60), "a year of M1": (375_000, 1)}
"""Bars, and the minutes of each."""
FILES = {size: f"EURUSD_{bars}.csv" for size, (bars, _) in SIZES.items()}
WHOLE = ("2005-01-06", 10_000_000)
"""A start just after the warm-up, and a deposit that no trader here exhausts."""
FIVE_MONTHS, FIVE_MONTHS_BARS = ("2013-01-01", "2013-06-01"), 2_616
GYM_STEPS, GYM_ACCOUNTS = 2_048_000, 256
PREAMBLE = "import tempfile, tradesim\nempty = lambda: tempfile.mkdtemp(dir='.')\n"


class Job(NamedTuple):
    name: str
    arguments: tuple | None
    call: str
    reference: str
    reference_seconds: Callable[[], float]
    setup: str = ""
    """Only "again" is free of it, so a job that has one is judged on that."""


@cache
def process_seconds(code):
    return in_new_process(code).seconds


def plain(call):
    return lambda: process_seconds(f"import plain\n{call}")


def plain_again(job, read):
    """The second time that it is done, on bars already read."""
    call = f"plain.{job}(frame)"
    return lambda: in_new_process(f"import plain\nframe = {read}\n{call}", call).repeat_seconds


@cache
def plain_steps_a_second(agent):
    market, span = tradesim.load_market(FILES["ten years"]), range(1_000, 3_000)
    policy = tradesim.train(market, agent, settings={"rounds": 1, "round_updates": 1}, workspace="plain").policy
    return len(span) / best_seconds(plain_way(market, span, policy, sample=True))


def plain_agent(agent, steps):
    """Its rate is timed on 2,000 bars, since 3,000 passes would take it a quarter of an hour."""
    return lambda: process_seconds("import torch, backtrader, pandas") + steps / plain_steps_a_second(agent)


def training_limit(agent, trainings=1):
    def seconds():
        settings = find_agent(agent).settings("default", {})
        operations = settings.rounds * settings.round_updates * layer_operations(*learning(agent, "default"))
        return process_seconds("import torch") + trainings * operations / product_rate()

    return "limit: torch and products", seconds


def reading_and_strategy_jobs():
    for size, file in FILES.items():
        read = f"plain.read({file!r})"
        yield Job(f"data, {size}", ("data", file), f"tradesim.describe_bars({file!r})", "pandas", plain(read))
        test, cross = f"tradesim.backtest({file!r}, strategy='ma-cross', deposit=1e7)", plain(f"plain.cross({read})")
        arguments = ("backtest", "--strategy=ma-cross", "--data", file, "--deposit=1e7")
        yield Job(f"backtest ma-cross, {size}", arguments, test, "Backtrader", cross)
        yield Job(
            f"backtest with HTML, {size}",
            (*arguments, "--out", "report"),
            f"{test}.save('report')",
            "Backtrader, plotly",
            plain(f"frame = {read}; plain.cross(frame); plain.chart(frame)"),
        )
        tested = f"market = tradesim.load_market({file!r}); result = {test}\n"
        yield Job(
            f"HTML alone, {size}", None, "result.to_html()", "plotly, candles only", plain_again("chart", read), tested
        )
        yield Job(
            f"evidence alone, {size}",
            None,
            "assess(market, range(len(market.bars)), result.backtest.run)",
            "one Backtrader run",
            plain_again("cross", read),
            f"{tested}from tradesim.evidence.assess import assess\n",
        )
    fine = FILES["a year of M1"]
    yield Job(
        "backtest --detail, a year of M1",
        ("backtest", "--strategy=ma-cross", "--data", fine, "--timeframe=H1", "--detail", fine),
        f"tradesim.backtest({fine!r}, strategy='ma-cross', timeframe='H1', detail={fine!r})",
        "Backtrader on the M1",
        plain(f"plain.cross(plain.read({fine!r}))"),
    )
    file = FILES["ten years"]
    yield Job(
        "walkforward ma-cross, ten years",
        ("walkforward", "--strategy=ma-cross", "--vary=fast=5,10,20", "--data", file, "--workspace=walk-cross"),
        f"tradesim.walk_forward(tradesim.load_market({file!r}), strategy='ma-cross', vary={{'fast': [5, 10, 20]}}, "
        "workspace=empty())",
        "Backtrader",
        plain(f"frame = plain.read({file!r})\nfor bars in [12_000] * 12 + [12_520]: plain.cross(frame[:bars])"),
    )


def agent_jobs():
    file, (start, end), (first_day, deposit) = FILES["ten years"], FIVE_MONTHS, WHOLE
    months, market = ("--data", file, "--from", start, "--to", end), f"tradesim.load_market({file!r})"
    dates = f"start={start!r}, end={end!r}"
    for agent, size in (("bac", "a month"), ("bac", "a year of M1"), ("bac", "ten years"), ("smac", "ten years")):
        yield Job(
            f"train {agent}, {size}",
            ("train", "--agent", agent, "--data", FILES[size], "--fresh"),
            f"tradesim.train(tradesim.load_market({FILES[size]!r}), {agent!r}, workspace=empty())",
            *training_limit(agent),
        )
    for size, (bars, _) in SIZES.items():
        yield Job(
            f"backtest bac, {size}",
            ("backtest", "--agent=bac", "--data", FILES[size], "--from", first_day, "--deposit", deposit),
            f"tradesim.backtest({FILES[size]!r}, agent='bac', start={first_day!r}, deposit={deposit})",
            "the plain way",
            plain_agent("bac", bars),
        )
    for agent in (None, "smac"):
        for passes in (10, 300, 3_000):
            yield Job(
                f"collect {passes:,} passes, {agent or 'fresh networks'}",
                ("collect", "--passes", passes, *months, *(("--agent", agent) if agent else ())),
                f"tradesim.collect({market}, {passes}, agent={agent!r}, {dates})",
                "the plain way",
                plain_agent(agent or "bac", passes * FIVE_MONTHS_BARS),
            )
    yield Job(
        "walkforward bac, ten years",
        ("walkforward", "--agent=bac", "--data", file, "--seeds=1", "--jobs=2", "--workspace=walk-bac"),
        f"tradesim.walk_forward({market}, 'bac', seeds=1, jobs=2, workspace=empty())",
        *training_limit("bac", trainings=4),
    )
    for size in ("a month", "ten years"):
        yield Job(
            f"export bac, {size}",
            ("export", "--agent=bac", "--data", FILES[size], "--out", "exported"),
            f"tradesim.export(tradesim.load_market({FILES[size]!r}), 'bac', out='exported')",
            "limit: the imports",
            lambda: process_seconds("import torch, onnx, onnxruntime"),
        )


def environment_jobs():
    for size in ("a month", "ten years"):
        for kind, accounts in (("TradingEnv", 1), ("TradingVectorEnv", GYM_ACCOUNTS)):
            steps = GYM_STEPS if accounts > 1 else GYM_STEPS // 20
            made = f"{kind}(tradesim.load_market({FILES[size]!r}){f', {accounts}' * (accounts > 1)})"
            step = "env.step(action)" if accounts > 1 else "any(env.step(action)[2:4]) and env.reset()"
            yield Job(
                f"{kind}, {size}",
                None,
                f"from tradesim.environments import {kind}\nenv = {made}\nenv.reset(seed=0)\n"
                "actions = [env.action_space.sample() for _ in range(100)]\n"
                f"for action in actions * {steps // accounts // 100}: {step}",
                "gym-anytrading",
                plain(f"plain.anytrading(plain.read({FILES[size]!r}), {steps})"),
            )


def show(job):
    typed = command(*job.arguments) if job.arguments else None
    called = in_new_process(PREAMBLE + job.setup + job.call, job.call)
    ours, theirs = called.repeat_seconds if job.setup else (typed or called).seconds, job.reference_seconds()
    costs = [typed, None if job.setup else called]
    columns = "".join(f"{cost.seconds:7.1f} s{cost.megabytes:6.0f} MB" if cost else " " * 18 for cost in costs)
    print(f"{job.name:38}{columns}{called.repeat_seconds:7.2f} s{theirs / ours:8.2f}x {job.reference}", flush=True)


def show_main_job():
    """As a new user meets it: with an empty workspace, and nothing compiled yet."""

    def check(name, figure, most, unit):
        print(f"{name:38}{figure:7.2f} {unit:22}{verdict(figure <= most, f'at most {most:,g}')}", flush=True)

    first = command("backtest", "--agent", "smac", "--json")
    check("first backtest --agent smac", first.seconds, 45, "s")
    check("  its peak memory", first.megabytes, 1_500, "MB")
    profit = json.loads(first.output)["metrics"]["total_net_profit"]
    print(f"{'  its profit on unseen bars':38}{profit:7.0f} {'USD':22}{verdict(profit > 0, 'a profit')}")
    turns = [(command("backtest", "--agent", "smac").seconds, in_new_process("import torch").seconds) for _ in range(5)]
    second, importing = map(min, zip(*turns, strict=True))
    check("second backtest --agent smac", second / importing, 2.5, f"x import torch ({importing:.1f} s)")
    check("--help", min(command("--help").seconds for _ in range(3)), 0.3, "s")
    command("collect", "--passes", 300, "--from", "2020-02-03", "--to", "2020-07-02")
    megabytes = sum(path.stat().st_size for path in Path("workspace/passes").glob("*/*")) / 1e6
    check("300 passes of five months on disk", megabytes, 100, "MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", help="the jobs whose names hold this, such as bac or ma-cross")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ.update(TRADESIM_WORKSPACE=str(Path(folder, "workspace")), PYTHONPATH=str(Path(__file__).parent))
        if not options.only:
            os.environ["NUMBA_CACHE_DIR"] = str(Path(folder, "compiled"))
            show_main_job()
        for size, (bars, minutes) in SIZES.items():
            write_export(FILES[size], bars, minutes, options.seed)
        command("backtest", "--strategy=ma-cross", "--data", FILES["a month"])  # No job should pay for compiling.
        print(f"\n{'':38}{'command':>18}{'Python':>18}{'again':>9}{'ratio':>9} to")
        for job in (*reading_and_strategy_jobs(), *agent_jobs(), *environment_jobs()):
            if options.only in job.name:
                show(job)


if __name__ == "__main__":
    main()
