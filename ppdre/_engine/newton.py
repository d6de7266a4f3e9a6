"""Penalised Gauss-Newton on the logistic loss, with the penalties learnt as it goes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from .._core.types import Floats
from .pool import Pool, Result
from .terms import Ridge, Term

MAX_BLOCK = 260
ROUNDING = 2e-6  # of a float32 Hessian, relative to its diagonal


@dataclass(frozen=True)
class Posterior:
    """What the Laplace approximation says of one term.

    `complexity` is the nats that its prior and its search cost, `optimism` how much better it
    does on its own rows than on new ones, and `worth` the rise in loss if it went and the other
    terms made up for it.
    """

    complexity: float = 0.0
    optimism: float = 0.0
    worth: float = np.inf
    covariance: Floats = field(default_factory=lambda: np.empty((0, 0)))


@dataclass(frozen=True)
class Model:
    """Log odds = `offset` + `intercept` + the terms, on one transform of the columns."""

    pool: Pool
    transform: str
    offset: Floats
    intercept: float = 0.0
    terms: tuple[Term, ...] = ()
    posteriors: tuple[Posterior, ...] = ()

    @classmethod
    def constant(cls, pool: Pool, transform: str) -> Self:
        return cls(pool, transform, np.full(pool.n_rows, pool.prior_log_odds, np.float32))

    @cached_property
    def log_odds(self) -> Floats:
        return self.offset + self.intercept + self.sum_of(self.terms)

    @cached_property
    def loss(self) -> float:
        return self.pool.loss(self.log_odds)

    @cached_property
    def residuals(self) -> tuple[Floats, Floats]:
        return self.pool.residuals(self.log_odds)

    @property
    def cost(self) -> float:
        """The negated log evidence, which the search lowers."""
        return self.loss + sum(posterior.complexity for posterior in self.posteriors)

    @property
    def expected_loss(self) -> float:
        """An estimate of the loss on as many new rows."""
        return self.loss + sum(posterior.optimism for posterior in self.posteriors)

    def sum_of(self, terms: Sequence[Term]) -> Floats:
        def chunk_sum(rows: slice) -> Floats:
            values = (term.value(self.pool, self.transform, rows) for term in terms)
            return sum(values, np.zeros(rows.stop - rows.start, np.float32))

        return np.concatenate(list(self.map_chunks(chunk_sum, terms)))

    def map_chunks(
        self, function: Callable[[slice], Result], terms: Sequence[Term]
    ) -> Iterable[Result]:
        # The pool fills its matrices on its threads, so a thread that asked first would hang.
        for term in terms:
            term.value(self.pool, self.transform, slice(0, 1))
        return self.pool.map_chunks(function)

    def with_terms(self, terms: Sequence[Term]) -> Self:
        """Swap the terms. The cost is unknown until the next `refit`."""
        return replace(self, terms=tuple(terms), posteriors=())

    def alone(self, terms: Sequence[Term]) -> Self:
        """Return a model of new terms on top of this one, held as it is."""
        return type(self)(self.pool, self.transform, self.log_odds, 0.0, tuple(terms))


def refit(model: Model, max_steps: int = 8, tolerance: float = 0.2) -> Model:
    """Fit all terms: together, or in turn by blocks when there are too many parameters."""
    blocks = list(_blocks(model.terms))
    if len(blocks) <= 1:
        return _descend(model, max_steps, tolerance)
    terms, posteriors = list(model.terms), [Posterior()] * len(model.terms)
    log_odds, intercept = model.log_odds, model.intercept
    for _ in range(max(1, max_steps // 4)):
        before = model.pool.loss(log_odds)
        for block in reversed(blocks):
            rest = log_odds - model.sum_of(terms[block])
            part = Model(model.pool, model.transform, rest, 0.0, tuple(terms[block]))
            part = _descend(part, 2, tolerance)
            terms[block], posteriors[block] = part.terms, part.posteriors
            log_odds, intercept = part.log_odds, intercept + part.intercept
        if before - model.pool.loss(log_odds) < 2 * tolerance:
            break
    return replace(model, intercept=intercept, terms=tuple(terms), posteriors=tuple(posteriors))


def _blocks(terms: Sequence[Term]) -> Iterator[slice]:
    start = size = 0
    for index, term in enumerate(terms):
        size += len(term.parameters)
        if size > MAX_BLOCK and index > start:
            yield slice(start, index)
            start, size = index, len(term.parameters)
    yield slice(start, len(terms))


def derivatives(model: Model) -> tuple[Floats, Floats]:
    """Return the loss's negated gradient and Gauss-Newton Hessian; the intercept comes first."""
    residual, curvature = model.residuals

    def chunk_derivatives(rows: slice) -> tuple[Floats, Floats]:
        blocks = [np.ones((1, rows.stop - rows.start), np.float32)]
        for term in model.terms:
            blocks += term.jacobian(model.pool, model.transform, rows)
        jacobian = np.concatenate(blocks)
        gradient = jacobian @ residual[rows]
        jacobian *= np.sqrt(curvature[rows])
        return gradient.astype(float), (jacobian @ jacobian.T).astype(float)

    chunks = iter(model.map_chunks(chunk_derivatives, model.terms))
    gradient, hessian = next(chunks)
    for more_gradient, more_hessian in chunks:
        gradient += more_gradient
        hessian += more_hessian
    hessian.flat[:: len(hessian) + 1] *= 1 + ROUNDING
    return gradient, hessian


def _descend(model: Model, max_steps: int, tolerance: float) -> Model:
    edges = accumulate((len(term.parameters) for term in model.terms), initial=1)
    spans = [slice(*edge) for edge in pairwise(edges)]
    floor = 1 / min(model.pool.sizes)
    for _ in range(max_steps):
        gradient, hessian = derivatives(model)
        terms = list(model.terms)
        start = np.concatenate([[0.0], *(term.parameters for term in terms)])
        blur = _blur(model, spans, hessian)
        for retunings_left in (2, 1, 0):
            precisions = np.concatenate([[1e-3], *(term.precisions for term in terms)])
            penalty = blur + np.diag(precisions)
            covariance = np.linalg.inv(hessian + penalty)
            step = covariance @ (gradient - penalty @ start)
            freedom = np.clip(1 - precisions * covariance.diagonal(), 0, 1)
            if retunings_left:
                terms = [
                    term.retuned((start + step)[span], freedom[span], floor)
                    for term, span in zip(terms, spans, strict=True)
                ]
        before = model.loss + start @ penalty @ start / 2
        for length in (1.0, 0.5, 0.2, 0.05, 0.005, 0.0):
            end = start + length * step
            moved = tuple(term.moved(end[span]) for term, span in zip(terms, spans, strict=True))
            trial = replace(model, intercept=model.intercept + float(end[0]), terms=moved)
            fall = before - trial.loss - end @ penalty @ end / 2
            if fall >= 0:
                break
        model = trial
        if fall < tolerance:
            break
    centred = hessian - np.outer(hessian[0], hessian[0]) / hessian[0, 0]
    posteriors = tuple(
        _posterior(model.pool, term, centred[span, span], covariance[span, span], freedom[span])
        for term, span in zip(model.terms, spans, strict=True)
    )
    fitted = replace(model, posteriors=posteriors)
    fitted.__dict__.update(log_odds=model.log_odds, loss=model.loss)
    return fitted


def _blur(model: Model, spans: list[slice], hessian: Floats) -> Floats:
    """Return the penalty on steep shapes that integrating over each direction brings.

    Without it a direction turns to fit its shape's noise, and the shape grows to meet it.
    """
    penalty = np.zeros_like(hessian)
    for term, span in zip(model.terms, spans, strict=True):
        if isinstance(term, Ridge) and len(term.support) > 1 and term.coefficients.any():
            middle = span.start + len(term.coefficients)
            shape, loadings = slice(span.start, middle), slice(middle, span.stop)
            information = hessian[loadings, loadings]
            prior = term.loading_precision * np.eye(len(information))
            freedom = np.trace(np.linalg.solve(information + prior, information))
            steepness = term.steepness(model.pool, model.transform, model.residuals[1])
            total = term.coefficients @ steepness @ term.coefficients
            penalty[shape, shape] = steepness * (freedom / (total + 1e-9))
    return penalty


def _posterior(
    pool: Pool, term: Term, hessian: Floats, covariance: Floats, freedom: Floats
) -> Posterior:
    precisions, own = term.precisions, slice(len(term.coefficients))
    volume = np.linalg.slogdet(hessian + np.diag(precisions))[1] - np.log(precisions).sum()
    complexity = (precisions @ term.parameters**2 + volume) / 2 + term.search_cost(pool)
    worth = term.coefficients @ np.linalg.solve(covariance[own, own], term.coefficients) / 2
    # Searching flatters only a term that was weak enough to be a matter of luck.
    optimism = freedom.sum() + term.search_cost(pool) * min(1, complexity / (worth + 1e-9))
    return Posterior(float(complexity), float(optimism), float(worth), covariance)
