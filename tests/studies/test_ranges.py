import numpy as np
import pytest

from tradesim.base.errors import TradesimError
from tradesim.jobs.ranges import grid, read_space


@pytest.mark.parametrize(
    ("given", "values"),
    [
        ("5,10,20", [5, 10, 20]),
        ("20..50:10", [20, 30, 40, 50]),
        ("0.1..0.3:0.1", [0.1, 0.2, 0.3]),
        ("-0.3..0.3:0.3", [-0.3, 0.0, 0.3]),
        ("20..100", [20, 40, 60, 80, 100]),
        ("1..3", [1, 2, 3]),
        ("0..1.0", [0.0, 0.25, 0.5, 0.75, 1.0]),
        ("1e-4..1.0:log", [0.0001, 0.001, 0.01, 0.1, 1.0]),
        ("pairs, none, True, .5", ["pairs", None, True, 0.5]),
        ("[32,16],[64]", [[32, 16], [64]]),
        ("7,7", [7]),
        (np.array([2, 3]), [2, 3]),
    ],
)
def test_spellings(given, values):
    assert repr([point["x"] for point in grid(read_space({"x": given}, {}))]) == repr(values)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("9..1", "first end must be below"),
        ("0..5:log", "above zero"),
        ("1..5:0", "step"),
        ("1..5:9", "step"),
        ("1..1e999", "ends must lie"),
        ("1..", "not a range"),
        ("1,,2", "lacks a value"),
        ("inf,1", "finite"),
        ("1..999999999:1", "more than 1,000"),
        (range(10**12), "more than 50,000"),
    ],
)
def test_refusals(given, cause):
    with pytest.raises(TradesimError, match=cause):
        grid(read_space({"x": given}, {}))
