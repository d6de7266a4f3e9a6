"""Carries a model that was fitted on compact rows over to the encoded columns."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .._core.ridges import RidgeProduct
from .._core.types import Floats
from .columns import ColumnMap
from .curve import TabulatedCurve
from .export import unit_factor
from .layout import Layout


def widened(
    product: RidgeProduct, columns: ColumnMap, levels: Mapping[int, Floats], layout: Layout
) -> tuple[RidgeProduct, ColumnMap]:
    """Each category with `levels` becomes one more factor: a line along its one-hot columns."""
    if layout.is_plain:
        return product, columns
    n_dense, n_encoded = len(layout.dense), len(layout.low)
    n_appended = product.directions.shape[1] - n_dense
    directions = np.zeros((len(product.curves), n_encoded + n_appended))
    directions[:, np.append(layout.dense, n_encoded + np.arange(n_appended))] = product.directions
    columns = columns.renumbered(layout.dense.tolist())
    if columns.curves is not None:
        own = dict(zip(layout.dense.tolist(), columns.curves, strict=True))
        curves = tuple(own.get(j) or _standardizing(layout, j) for j in range(n_encoded))
        columns = replace(columns, curves=curves)
    shapes = list(product.curves)
    low, high = columns.apply(np.array([layout.low, layout.high]))
    for category, heights in levels.items():
        span, direction = layout.categories[category], np.zeros(directions.shape[1])
        np.divide(
            heights, (high - low)[span], direction[span.start : span.stop], where=heights != 0
        )
        ends = np.array([min(heights.min(), 0), max(heights.max(), 0)], dtype=float)
        direction, curve = unit_factor(direction, ends + direction @ low, ends)
        directions = np.vstack([directions, direction])
        shapes.append(curve)
    return RidgeProduct(directions, tuple(shapes), product.intercept), columns


def _standardizing(layout: Layout, column: int) -> TabulatedCurve:
    ends, share = np.array([layout.low[column], layout.high[column]]), layout.share[column]
    if not share:
        return TabulatedCurve(ends[:1], np.zeros(1))
    return TabulatedCurve(ends, (np.arange(2) - share) / np.sqrt(share * (1 - share)))
