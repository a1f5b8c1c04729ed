"""The records that the kernel works on.

Prices are whole points, volumes whole lot steps, and money is in cents of the account's currency.
"""

from typing import NamedTuple

import numpy as np

from tradesim.base.arrays import Floats, Records

LONG, SHORT = 1, -1

REASONS = ("order", "stop", "target", "stop_out", "end")
ORDER, STOP, TARGET, STOP_OUT, END = range(len(REASONS))

REFUSALS = ("not enough margin", "below the smallest lot", "above the lot limit", "stop inside the spread")
NO_MARGIN, TOO_SMALL, TOO_LARGE, BAD_STOP = range(len(REFUSALS))
ACCEPTED = -1

HISTORY_COLUMNS = 5
BALANCE, EQUITY, LOTS, FLOATING, DISCOUNT = range(HISTORY_COLUMNS)
"""The raw account at a bar's close, in money and lots. Lots are negative when short."""


TICKET = np.dtype(
    [
        ("number", "i8"),
        ("volume", "i8"),
        ("price", "i8"),
        ("stop", "i8"),
        ("target", "i8"),
        ("time", "i8"),
        ("best_price", "i8"),
        ("worst_price", "i8"),
        ("swap", "f8"),
        ("margin", "f8"),
    ],
    align=True,
)

DEAL = np.dtype(
    [
        ("time", "i8"),
        ("ticket", "i8"),
        ("volume", "i8"),  # Negative for a sale.
        ("price", "i8"),
        ("commission", "i8"),
        ("swap", "i8"),
        ("profit", "i8"),
        ("balance", "i8"),
        ("stop", "i8"),
        ("target", "i8"),
        ("opened_time", "i8"),
        ("best_profit", "i8"),
        ("worst_profit", "i8"),
        ("reason", "i1"),
        ("is_entry", "?"),
        ("closes_ticket", "?"),
    ],
    align=True,
)

ACCOUNT = np.dtype(
    [
        # The broker's terms.
        ("point", "f8"),
        ("lot_step", "f8"),
        ("point_cents", "f8"),  # One point on one lot step, in cents of the profit currency.
        ("converts_at_own_price", "?"),  # As USDJPY does on a dollar account.
        ("bar_seconds", "i8"),
        ("min_volume", "i8"),
        ("volume_limit", "i8"),
        ("leverage", "f8"),
        ("stop_out_level", "f8"),  # Equity over margin.
        ("commission", "f8"),  # For one lot step, one way.
        ("commission_share", "f8"),  # Of a deal's value, one way.
        ("slippage", "i8"),
        ("swap_long", "f8"),  # Points a night.
        ("swap_short", "f8"),
        ("swap_long_share", "f8"),  # Of the price, a night.
        ("swap_short_share", "f8"),
        # How an agent's action is read.
        ("max_volume", "i8"),
        ("max_stop", "f8"),
        ("stop_floor", "f8"),
        ("dead_zone", "f8"),
        ("rebalance_step", "f8"),
        ("follows_risk", "?"),  # Then max_volume is set anew before each bar.
        ("follows_volatility", "?"),  # Likewise max_stop.
        ("barred_side", "i8"),
        ("max_drawdown", "f8"),  # A share of the peak.
        ("earlier_peak", "f8"),
        ("only_reduces", "?"),  # While a session may take no new risk.
        ("halted_time", "i8"),  # 0 until the drawdown has passed it.
        # Where the account stands in the market.
        ("first_bar", "i8"),
        ("end_bar", "i8"),  # The book has no room for this one.
        ("bar", "i8"),  # The bar in progress, or the next one once a bar has closed.
        ("offset", "i8"),  # From a bar to its row of the tape, where that holds several symbols.
        ("time", "i8"),
        ("bid", "i8"),
        ("spread", "i8"),
        ("rate", "f8"),
        ("is_past_open", "?"),  # Of the bar in progress.
        # Money, and totals over the open tickets.
        ("balance", "i8"),
        ("equity", "f8"),
        ("side", "i8"),  # 0 when flat.
        ("ticket_count", "i8"),
        ("volume", "i8"),
        ("cost", "i8"),  # The sum of volume times entry price.
        ("swap", "f8"),
        ("margin", "f8"),
        ("other_equity", "f8"),  # What the wallet's other accounts have made.
        ("other_margin", "f8"),
        ("nearest_stop", "i8"),
        ("nearest_target", "i8"),
        # What the report needs.
        ("tickets_opened", "i8"),
        ("deal_count", "i8"),
        ("spread_paid", "f8"),
        ("peak_equity", "f8"),
        ("lowest_equity", "f8"),
        ("maximal_fall", "f8"),
        ("maximal_fall_peak", "f8"),
        ("relative_fall", "f8"),
        ("relative_fall_peak", "f8"),
        ("lowest_margin_level", "f8"),
        ("ambiguous_bars", "i8"),
        ("last_ambiguous_bar", "i8"),
        ("ruined_after_bars", "i8"),  # 0 until the account cannot afford the smallest lot.
        ("refusals", "i8", (len(REFUSALS),)),
    ],
    align=True,
)


class Book(NamedTuple):
    """Any number of accounts on one tape: all that compiled code reads and writes."""

    tape: Records
    """A QUOTE for each bar."""
    fine: Records
    """A QUOTE for each finer bar."""
    accounts: Records
    tickets: Records
    """(accounts, room), oldest first."""
    deals: Records
    """(accounts, room). With no room, deals are not logged."""
    history: Floats
    """(accounts, bars + 1, HISTORY_COLUMNS), starting with the deposit. With no rows, it is not kept."""
    sizing: Floats
    """What sets an agent's largest position and widest stop before each bar. With no rows, they are fixed."""
