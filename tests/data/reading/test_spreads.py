import numpy as np
import pytest

from tradesim.data.bars import format_time

EXPORT = "<DATE>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<TICKVOL>,<SPREAD>"
SCRIPT = "time,open,high,low,close,tick_volume,spread"


def rows(price, step, spelling, spread, count=60, first=0):
    """Hourly bars whose prices wander on a grid of ``step``."""
    moves = np.random.default_rng(first).integers(-40, 41, (count, 4))
    moves[:, 1], moves[:, 2] = moves.max(axis=1), moves.min(axis=1)
    return [
        ",".join([format_time(1_704_067_200 + 3_600 * hour), *(format(price + step * move, spelling) for move in bar)])
        + f",10,{spread}"
        for hour, bar in enumerate(moves, first)
    ]


@pytest.mark.parametrize(
    ("name", "header", "price", "step", "spelling", "points", "spread", "digits"),
    [
        ("EURUSD", EXPORT, 1.1, 1e-5, ".5f", 12, 0.00012, 5),
        ("EURUSD", EXPORT, 1.1, 1e-5, ".6g", 12, 0.00012, 5),  # Trailing zeros dropped.
        ("EURUSD", EXPORT, 1.1, 1e-5, ".8f", 12, 0.00012, 5),  # Padded.
        ("EURUSD", SCRIPT, 1.1, 1e-4, ".5f", 2, 0.0002, 4),  # A four-digit broker, padded.
        ("EURUSD", SCRIPT, 1.1, 1e-3, ".4g", 12, 0.00012, 5),  # Round prices, as typed by hand.
        ("USDJPY", SCRIPT, 150, 1e-3, ".5f", 9, 0.009, 3),
        ("XAUUSD", EXPORT, 2000, 1e-3, ".3f", 160, 0.16, 3),
        ("XAUUSD", SCRIPT, 2000, 1e-2, ".5f", 16, 0.16, 2),
        ("US30", EXPORT, 38000, 0.5, ".2f", 200, 2, 2),  # A tick of fifty points.
        ("AAPL", EXPORT, 150, 1e-2, ".5f", 15, 0.15, 2),  # Padded, with a wide spread.
        ("EURUSD", SCRIPT, 1.1, 1e-5, ".5f", 0.00012, 0.00012, 5),  # Already a price.
        ("EURUSD", SCRIPT, 1.1, 5e-6, ".6f", 12, 0.00012, 6),  # Mid prices.
        ("EURUSD", SCRIPT + " (pips)", 1.1, 1e-5, ".5f", 2, 0.0002, 5),
    ],
)
def test_points_become_a_price(read, name, header, price, step, spelling, points, spread, digits):
    bars = read(header, *rows(price, step, spelling, points), name=f"{name}.csv")
    assert bars.spread == pytest.approx(spread)
    assert bars.digits == digits


def test_one_price_with_another_digit_does_not_shrink_the_spread(read):
    lines = rows(1.1, 1e-5, ".5f", 12)
    lines[3] = lines[3].replace(",10,12", "5,10,12")
    assert read(SCRIPT, *lines, name="UNKNOWN.csv").spread == pytest.approx(0.00012)


def test_spreads_from_before_a_broker_added_a_digit_keep_their_size(read):
    old, new = rows(2000, 1e-2, ".2f", 16, count=1_024), rows(2000, 1e-3, ".3f", 160, first=1_024)
    bars = read(SCRIPT, *old, *new)
    assert bars.spread == pytest.approx(0.16)
    assert "2-digit prices" in bars.repairs[0]


def test_a_spread_in_an_unknown_unit_is_left_out_and_said_to_be(read):
    bars = read(SCRIPT, *rows(1.1, 1e-5, ".5f", 1.2))
    assert bars.spread is None
    assert "left out the spread column" in bars.repairs[0]


def test_with_bid_and_ask_the_bars_are_bid_and_the_spread_is_the_wider_end(read):
    bars = read(
        "time,open,high,low,close,bid_open,bid_high,bid_low,bid_close,ask_open,ask_high,ask_low,ask_close",
        "2024-01-16 09:00,9,9,9,9,1.1001,1.1015,1.0997,1.1011,1.1003,1.1016,1.0999,1.1012",
        "2024-01-16 10:00,9,9,9,9,1.1011,1.1024,1.1005,1.1019,1.1012,1.1025,1.1006,1.1024",
    )
    assert bars.close.tolist() == [1.1011, 1.1019]
    assert bars.spread.tolist() == [0.0002, 0.0005]
