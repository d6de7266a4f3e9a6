"""What each factor of a fitted product does to the training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._core.ridges import RidgeProduct
from .._core.samples import SamplePair
from .._core.types import Floats

SHOWN_COLUMNS = 4
SHOWN_LOADING = 0.1


@dataclass(frozen=True)
class Explanation:
    """Per factor: E_P log f − E_Q log f, and the central 99% of its projection."""

    divergences: Floats
    ranges: Floats

    @classmethod
    def measure(cls, product: RidgeProduct, samples: SamplePair) -> Self:
        numerator, denominator = (
            product.log_factors(sample.rows) @ sample.weights / len(sample) for sample in samples
        )
        pooled = np.hstack([product.directions @ sample.rows.T for sample in samples])
        ranges = np.array([_central_range(projection) for projection in pooled]).reshape(-1, 2)
        return cls(numerator - denominator, ranges)

    @property
    def shares(self) -> Floats:
        return self.divergences / (self.divergences.sum() or 1.0)

    def grid(self, factor: int, n_points: int) -> Floats:
        low, high = self.ranges[factor]
        return np.linspace(low, high, n_points)

    def describe(self, title: str, product: RidgeProduct, names: list[str]) -> str:
        if not product.curves:
            return f"{title}: no shift found; the ratio is 1 everywhere."
        n_factors = len(product.curves)
        lines = [
            f"{title}: {n_factors} factor{'s' * (n_factors > 1)}, "
            f"symmetric divergence {self.divergences.sum():.3g} nats",
            "factor  share  log range  main columns",
        ]
        for factor, curve in enumerate(product.curves):
            spread = np.ptp(curve.log_value(self.grid(factor, 200)))
            loadings = _main_loadings(product.directions[factor], names)
            lines.append(f"{factor:6d}  {self.shares[factor]:5.0%}  {spread:9.2f}  {loadings}")
        return "\n".join(lines)


def _central_range(projection: Floats) -> tuple[float, float]:
    low, high = np.quantile(projection, [0.005, 0.995])
    return (low, high) if low < high else (projection.min(), projection.max())


def _main_loadings(direction: Floats, names: list[str]) -> str:
    size = np.abs(direction)
    order = np.argsort(-size, kind="stable")
    main = order[size[order] >= SHOWN_LOADING * size.max()]
    text = ", ".join(f"{direction[j]:+.2f} {names[j]}" for j in main[:SHOWN_COLUMNS])
    return text + (f" and {len(main) - SHOWN_COLUMNS} more" if len(main) > SHOWN_COLUMNS else "")
