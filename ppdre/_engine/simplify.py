"""Backward moves: fewer terms, fewer columns or bends in a term, or another transform."""

from dataclasses import replace

import numpy as np

from .._core.types import Floats, Integers
from . import basis
from .margins import LINEAR, PLAIN_MARGIN
from .newton import Model, refit
from .terms import Linear, Ridge, Rule, Term, support_cost

SPARSE_MARGIN = 2.0  # nats by which fewer columns must beat more
MAX_BEND = 0.4  # of a shape that is worth trying as a line, relative to its whole spread


def prune(model: Model) -> Model:
    """Drop terms that the others have made redundant."""
    while len(model.terms) > 1:
        surplus = [posterior.worth - posterior.complexity for posterior in model.posteriors]
        weakest = int(np.argmin(surplus))
        if surplus[weakest] > 3:
            break
        trial = refit(model.with_terms(model.terms[:weakest] + model.terms[weakest + 1 :]), 5)
        if trial.cost >= model.cost:
            break
        model = trial
    return model


def retransform(model: Model) -> Model:
    """Refit on each other transform of the columns, and keep the best."""
    if all(isinstance(term, Rule) for term in model.terms):
        return model
    trials = [
        refit(restandardized(replace(model, transform=transform)), 5, 0.5)
        for transform in model.pool.margins.transforms
        if transform != model.transform
    ]
    return (
        min(model, *trials, key=lambda m: m.cost - PLAIN_MARGIN * (m.transform == LINEAR))
        if trials
        else model
    )


def restandardized(model: Model) -> Model:
    """Rescale each ridge's projection, which drifts as its direction turns."""
    return model.with_terms(
        [
            term.redirected(model.pool, model.transform, term.support, term.loadings)
            if isinstance(term, Ridge)
            else term
            for term in model.terms
        ]
    )


def sparsify(model: Model) -> Model:
    """Take out of each term the columns that it does better without."""
    for index in range(len(model.terms)):
        model = _sparsified(model, index)
    return model


def straighten(model: Model) -> Model:
    """Try each nearly straight ridge as a line.

    A skewed column in a direction and a bend that undoes it hold each other in place.
    """
    for index, term in enumerate(model.terms):
        if isinstance(term, Ridge) and len(term.support) > 1 and (line := _line_of(term)):
            trial = _sparsified(_swapped(model, index, line), index)
            if trial.cost < model.cost - SPARSE_MARGIN:
                model = trial
    return model


def _line_of(ridge: Ridge) -> Linear | None:
    grid = np.linspace(-2, 2, 21)
    height = ridge.coefficients @ basis.shapes(grid)
    slope = height @ grid / (grid @ grid)
    if np.std(height - slope * grid) >= MAX_BEND * np.std(height):
        return None
    coefficients = slope * ridge.loadings
    variances = np.mean(coefficients**2, keepdims=True)
    return Linear(coefficients=coefficients, variances=variances, support=ridge.support)


def _swapped(model: Model, index: int, term: Term) -> Model:
    return refit(model.with_terms((*model.terms[:index], term, *model.terms[index + 1 :])), 4)


def _sparsified(model: Model, index: int) -> Model:
    while sparse := _sparser(model, model.terms[index], model.posteriors[index].covariance):
        trial = _swapped(model, index, sparse)
        if trial.cost >= model.cost - SPARSE_MARGIN:
            break
        model = trial
    return model


def _sparser(model: Model, term: Term, covariance: Floats) -> Term | None:
    n_columns = model.pool.n_columns
    if isinstance(term, Linear):
        kept, values = eliminate(term.coefficients, covariance, 0.0, n_columns)
        if len(kept) < len(term.support):
            return replace(term, support=term.support[kept], coefficients=values)
    if isinstance(term, Ridge) and len(term.support) > 1:
        free, pivot = slice(basis.N_SHAPES, None), term.loadings[term.pivot]
        kept, values = eliminate(term.parameters[free], covariance[free, free], pivot, n_columns)
        if len(kept) < len(term.support) - 1:
            support = np.append(np.delete(term.support, term.pivot)[kept], term.support[term.pivot])
            order = np.argsort(support)
            loadings = np.append(values, pivot)[order]
            return term.redirected(model.pool, model.transform, support[order], loadings)
    return None


def eliminate(
    values: Floats, covariance: Floats, pivot: float, n_columns: int
) -> tuple[Integers, Floats]:
    """Return the positions and values of the loadings with most evidence under a normal posterior.

    Loadings are set to zero one at a time, the least significant first. A non-zero `pivot` is
    one more loading, which always stays.
    """
    values, covariance = values.copy(), covariance.copy()
    alive = np.ones(len(values), dtype=bool)
    path, spent = [], 0.0
    for size in range(len(values) + bool(pivot), 0, -1):
        variance = (values @ values + pivot**2) / size + 1e-12
        cost = spent + size * np.log(variance) / 2 + support_cost(size, n_columns)
        path.append((cost, np.flatnonzero(alive), values[alive]))
        if size > 1:
            spread = np.maximum(covariance.diagonal(), 1e-12)
            weakest = np.argmin(np.where(alive, values**2 / spread, np.inf))
            spent += (values[weakest] ** 2 / spread[weakest] + np.log(spread[weakest]) - 1) / 2
            pull = covariance[weakest] / spread[weakest]
            values -= pull * values[weakest]
            covariance -= np.outer(pull, covariance[weakest])
            alive[weakest] = False
    return min(path, key=lambda entry: entry[0])[1:]
