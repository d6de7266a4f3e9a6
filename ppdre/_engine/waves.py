"""Many cosine ridges under one broad bell, as plain arrays."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils import gen_batches

from .._core.types import Floats


@dataclass(frozen=True)
class Waves:
    """`intercept` + exp(−|z|²) (`slope` · z + Σ `amplitudes` cos(`frequencies` · z + `phases`)).

    z is the encoded row, held between `low` and `high`, less `centre`, times `scale`. `gains` say
    how much the term varies with each encoded column.
    """

    low: Floats
    high: Floats
    centre: Floats
    scale: Floats
    intercept: float
    slope: Floats
    frequencies: Floats
    phases: Floats
    amplitudes: Floats
    gains: Floats

    def log_value(self, rows: Floats) -> Floats:
        total, frequencies = np.empty(len(rows)), self.frequencies.T.astype(float)
        for part in gen_batches(len(rows), 1024) if len(rows) else ():
            scaled = rows[part].clip(self.low, self.high)
            scaled -= self.centre
            scaled *= self.scale
            waves = np.cos(scaled @ frequencies + self.phases) @ self.amplitudes
            bell = np.exp(-np.einsum("ij,ij->i", scaled, scaled))
            total[part] = self.intercept + bell * (scaled @ self.slope + waves)
        return total
