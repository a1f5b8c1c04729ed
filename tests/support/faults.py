"""A session at the simulated terminal, killed, cut off and refused at random."""

import random
from contextlib import suppress

import numpy as np

import tradesim
from support.baskets import tables
from support.terminal import FAULTS, Killed, Terminal, installed
from tradesim.base.errors import Unreachable
from tradesim.base.progress import SILENT
from tradesim.brokers.metatrader import DOUBT_SECONDS
from tradesim.jobs.trade.job import context_of, open_session, resumed_pilot
from tradesim.rules import Targets
from tradesim.workspace.folder import Workspace
from tradesim.workspace.sessions import SessionStore


def restless(bars):
    """A new size or side on every bar, with a stop that is often hit."""
    return Targets(np.array([1, 3, -2, -4, 0, 2, -1])[np.arange(len(bars)) % 7], stop=0.001)


def dealt_by_bar(terminal):
    """The lots opened and closed at each bar and price, however they were split."""
    totals = {}
    for deal in terminal.deals:
        key = deal.time, deal.type, deal.entry, deal.reason
        totals[key] = round(totals.get(key, 0) + deal.volume, 2)
    return totals


def survive(folder, monkeypatch, seed, bars, faults_a_bar):
    """Return the terminal after ``bars``, and how many faults struck. A restart keeps only what was stored."""
    chance = random.Random(seed)
    terminal = installed(Terminal(tables(60 + bars + 1, seed, ["EURUSD"]), 60, hedging=seed % 2), monkeypatch)
    options = {"name": "faults", "workspace": folder, "strategy": restless, "once": True}
    tradesim.trade("mt5:EURUSD", broker="mt5", daily_loss=100, max_drawdown=100, **options)
    store, struck = SessionStore(Workspace(folder), "faults"), 0
    session = open_session(store, None, None, {}, SILENT)
    pilot = resumed_pilot(session, context_of(session, {}, "cpu"), {"strategy": restless, "policy": None}, None)
    for _ in range(bars):
        terminal.close_bar()
        terminal.faults = chance.choices(FAULTS, k=faults_a_bar)
        for _ in range(2 * faults_a_bar + 2):
            session.reload()
            with suppress(Killed, Unreachable):
                session.step(pilot, None)
                if not session.state.link.work:
                    break
            terminal.sleep(chance.choice([1, 5, 30]))
            with suppress(Killed, Unreachable):
                session.reload()
                session.step(pilot, None)  # Too soon to be sure of an order that is in doubt.
            terminal.sleep(DOUBT_SECONDS)
        struck += faults_a_bar - len(terminal.faults)
        terminal.faults = []
        terminal.sleep(DOUBT_SECONDS)
    return terminal, struck
