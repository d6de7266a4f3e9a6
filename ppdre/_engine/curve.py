"""The shape of a fitted factor."""

from dataclasses import dataclass

import numpy as np

from .._core.types import Floats


@dataclass(frozen=True)
class TabulatedCurve:
    """A log factor that is linear between its nodes and constant beyond them."""

    nodes: Floats
    values: Floats

    def log_value(self, projection: Floats) -> Floats:
        return np.interp(projection, self.nodes, self.values)
