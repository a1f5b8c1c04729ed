"""Names for the array types that cross module boundaries."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Flags: TypeAlias = NDArray[np.bool_]
Records: TypeAlias = NDArray[Any]
"""A structured array."""
Record: TypeAlias = Any
"""One row of a structured array. Compiled code reads its fields as attributes."""
Arrays: TypeAlias = dict[str, NDArray[Any]]
"""By name, as they are stored."""
