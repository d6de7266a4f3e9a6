"""Turns a solution into the product of ridges and the column map that prediction uses."""

from collections.abc import Iterator

import numpy as np

from .._core.ridges import RidgeProduct
from .._core.types import Floats
from . import basis
from .columns import ColumnMap
from .curve import TabulatedCurve
from .margins import LINEAR
from .newton import Model
from .normals import Quadratics
from .search import Solution
from .terms import Linear, Ridge, Rule

N_QUADRATIC_NODES = 257
Factor = tuple[Floats, Floats, Floats]  # direction, nodes, heights


def export(solution: Solution, *, transform: bool) -> tuple[RidgeProduct, ColumnMap, str]:
    """Return the product, its columns and their transform."""
    model, margins = solution.model, solution.model.pool.margins
    factors = list(_smooth_factors(model))
    if solution.quadratics is not None:
        factors += _quadratic_factors(model, solution.quadratics)
    name = model.transform if factors else LINEAR
    curves = margins.transforms[name].curves
    assert curves is not None
    if not transform:
        factors = [_on_raw_columns(factor, curves) for factor in factors]
    rules = [term for term in model.terms if isinstance(term, Rule)]
    width = len(curves) + len(rules)
    factors = [(np.pad(direction, (0, len(rules))), x, y) for direction, x, y in factors]
    for column, rule in enumerate(rules, start=len(curves)):
        step = np.array([0.0, 1.0])
        factors.append((np.eye(1, width, column)[0], step, step * rule.coefficients[0]))
    conditions = tuple(tuple(margins.condition(*cut) for cut in sorted(r.cuts)) for r in rules)
    units = [_unit(*factor) for factor in factors]
    intercept = model.intercept + (solution.quadratics.constant if solution.quadratics else 0)
    product = RidgeProduct(
        np.array([direction for direction, _ in units]).reshape(-1, width),
        tuple(curve for _, curve in units),
        float(intercept) if factors else 0.0,
    )
    return product, ColumnMap(curves if transform else None, conditions), name


def _seen_range(model: Model, direction: Floats) -> tuple[float, float]:
    """Where the rows of the fit lie along a direction, short of any far outliers."""
    projection = direction.astype(np.float32) @ model.pool.columns(model.transform)
    halves = np.split(projection, [model.pool.n_numerator])
    centres, spreads = np.hstack([basis.location_and_spread(half) for half in halves])
    low, high = np.min(centres - basis.REACH * spreads), np.max(centres + basis.REACH * spreads)
    return float(max(low, projection.min())), float(min(high, projection.max()))


def _smooth_factors(model: Model) -> Iterator[Factor]:
    slopes = np.zeros(model.pool.n_columns)
    for term in model.terms:
        if isinstance(term, Linear):
            slopes[term.support] += term.coefficients
    for ridge in (term for term in model.terms if isinstance(term, Ridge)):
        direction = np.zeros(model.pool.n_columns)
        direction[ridge.support] = ridge.loadings
        seen = np.array(_seen_range(model, direction))
        low, high = np.clip(seen - ridge.centre, -basis.REACH, basis.REACH)
        nodes = np.linspace(low, high, basis.N_NODES // 3)
        nodes, heights = nodes + ridge.centre, ridge.coefficients @ basis.shapes(nodes)
        if len(ridge.support) == 1:  # or the column's slope and its curve would half cancel
            heights += nodes * slopes[ridge.support] / ridge.loadings
            slopes[ridge.support] = 0
        yield direction, nodes, heights
    if slopes.any():
        ends = np.array(_seen_range(model, slopes))
        yield slopes, ends, ends


def _quadratic_factors(model: Model, quadratics: Quadratics) -> Iterator[Factor]:
    def nodes_along(direction: Floats, n_nodes: int) -> Floats:
        low, high = _seen_range(model, direction)
        spare = (high - low) / 6  # a model of the densities is trusted a little past the rows
        return np.linspace(low - spare, high + spare, n_nodes)

    nodes = np.array([nodes_along(a, N_QUADRATIC_NODES) for a in quadratics.directions])
    heights = quadratics.curves(nodes.reshape(-1, N_QUADRATIC_NODES))
    yield from zip(quadratics.directions, nodes, heights, strict=True)
    if quadratics.slope.any():
        ends = nodes_along(quadratics.slope, 2)
        yield quadratics.slope, ends, ends


def _on_raw_columns(factor: Factor, curves: tuple[TabulatedCurve, ...]) -> Factor:
    """Fold affine column curves into a factor."""
    direction, nodes, heights = factor
    slopes = np.array([np.ptp(c.values) / (np.ptp(c.nodes) or 1.0) for c in curves])
    origins = np.array([c.values[0] for c in curves]) - slopes * [c.nodes[0] for c in curves]
    return direction * slopes, nodes - direction @ origins, heights


def _unit(direction: Floats, nodes: Floats, heights: Floats) -> tuple[Floats, TabulatedCurve]:
    """Scale a direction to length 1, with its largest loading positive."""
    length = np.linalg.norm(direction) * np.sign(direction[np.argmax(np.abs(direction))])
    order = np.argsort(nodes / length)
    return direction / length + 0.0, TabulatedCurve((nodes / length)[order], heights[order])
