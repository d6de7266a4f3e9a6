"""Type aliases shared by the whole package."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Table: TypeAlias = ArrayLike | pd.DataFrame | pd.Series
Groups: TypeAlias = tuple[ArrayLike, ArrayLike]
Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None
