"""What held-out losses on the source say of the loss on the target."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from .._core.types import Floats, Integers
from .._inference.estimate import tail_of
from .._inference.influence import Linear
from .._weights.measures import effective_sample_size


@dataclass(frozen=True)
class TargetLosses:
    """Each candidate's loss at each source row. The first candidate is the unweighted one.

    `weights` make the source resemble the target. `bounded` says that no loss can exceed 1.
    """

    losses: Floats
    weights: Floats
    groups: Integers | None
    n_target: int
    bounded: bool

    def best(self, evidence: float = 2.5) -> int:
        """Leave the first candidate only for a lower loss, by `evidence` standard errors.

        The evidence comes from the signed square roots of the rows' gains. On the gains themselves,
        one outlier can hide a fivefold improvement, and one heavy row can fake one.
        """
        gains = self.losses[0] - self.losses
        roots = [self._mean(np.sign(gain) * np.sqrt(np.abs(gain))) for gain in gains]
        clear = [root.value if root.value > evidence * root.error else 0 for root in roots]
        return int(np.argmax(np.where(gains @ self.weights > 0, clear, 0)))

    def to_frame(self, level: float) -> pd.DataFrame:
        rows = [self._estimate(losses, tail_of(level)) for losses in self.losses]
        return pd.DataFrame(rows, columns=["estimate", "standard_error", "low", "high"])

    def _estimate(self, losses: Floats, tail: float) -> tuple[float, float, float, float]:
        """The limits are set on a log scale, as losses are positive and skewed.

        A regression of the losses, as in `target_mean`, is no more accurate and can go below 0.
        """
        mean = self._mean(losses)
        spread = np.average((losses - mean.value) ** 2, weights=self.weights)
        error = float(np.sqrt(mean.error**2 + spread / self.n_target))
        factor = np.exp(stats.t.isf(tail, mean.freedom) * error / (mean.value or 1))
        low, high = mean.value / factor, mean.value * factor
        if self.bounded:  # mistakes too rare to have been seen: the rule of three
            unseen = -np.log(tail) / effective_sample_size(self.weights, self.groups)
            high = min(max(high, unseen), 1.0)
        return mean.value, error, float(low), float(high)

    def _mean(self, values: Floats) -> Linear:
        shares = self.weights / self.weights.sum()
        mean = float(shares @ values)
        # A heavy row pulls the mean towards itself, so its gap is taken from the others' mean.
        influence = shares * (values - mean) / np.maximum(1 - shares, 1e-12)
        return Linear.of(mean, influence, self.groups)
