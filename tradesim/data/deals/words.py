"""The words of a deal list: the titles of its columns, and the types and directions in its rows."""

import re


def _by_word(**words: str) -> dict[str, str]:
    return {word: meaning for meaning, listed in words.items() for word in listed.split()}


MEANINGS = _by_word(
    stamp="time date datetime timestamp",
    symbol="symbol instrument",
    direction="direction entry",
    volume="volume lots",
    commission="commission commissions",
    fee="fee fees",
    swap="swap swaps",
    position="positionid",
) | {word: word for word in ("deal", "type", "price", "profit", "balance", "ticket", "stop", "target", "reason")}
KINDS = _by_word(
    buy="buy",
    sell="sell",
    balance="balance deposit withdrawal correction bonus",
    credit="credit",
    commission="commission dailycommission monthlycommission commissiondaily commissionmonthly charge tax "
    "agentcommission dailyagentcommission monthlyagentcommission commissionagentdaily commissionagentmonthly",
    swap="interest interestrate dividend frankeddividend dividendfranked",
)
"""``commission`` and ``swap`` are rows of their own that belong to trading."""
DIRECTIONS = {"in": "in", "out": "out", "outby": "out", "inout": "inout"}
CODES = {
    "type": "buy sell balance credit charge correction bonus commission commission commission commission commission "
    "interest canceled canceled dividend dividend tax",
    "direction": "in out inout outby",
    "reason": "order order order order stop target stop_out",
}
"""What MetaTrader's Python package means by 0, 1, 2 and so on."""


def bare(text: str) -> str:
    """Return ``profit`` for ``<Profit (USD)>``, and ``inout`` for ``In/Out`` or ``DEAL_ENTRY_INOUT``."""
    return re.sub(r"^deal_(type|entry)_|\(.*\)|[\W_]", "", text[:60].lower())
