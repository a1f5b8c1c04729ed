"""Names for the array types that cross module boundaries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Ints = NDArray[np.int64]
type Floats = NDArray[np.float64]
type Singles = NDArray[np.float32]
type Flags = NDArray[np.bool_]
type Records = NDArray[Any]
"""A structured array."""
type Record = Any
"""One row of a structured array. Compiled code reads its fields as attributes."""
type Arrays = dict[str, NDArray[Any]]
"""By name, as they are stored."""
