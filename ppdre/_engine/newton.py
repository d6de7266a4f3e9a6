"""Penalised Gauss-Newton steps, with the penalties learnt as they go."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from .._core.types import Floats
from .model import Model
from .settings import Effort
from .term import Posterior, Term

ROUNDING = 2e-6  # of a float32 Hessian, relative to its diagonal


def refit(model: Model, effort: Effort) -> Model:
    """Fit all terms: together, or in turn by blocks when there are too many parameters."""
    settings, loss = model.settings, model.data.loss
    blocks = list(_blocks(model.terms, settings.max_block))
    if len(blocks) <= 1:
        return _descend(model, effort)
    terms, posteriors = list(model.terms), [Posterior()] * len(model.terms)
    predictions, intercept = model.predictions, model.intercept
    for _ in range(max(1, effort.max_steps // settings.steps_per_sweep)):
        before = loss.value(predictions)
        for block in reversed(blocks):
            rest = predictions - model.sum_of(terms[block])
            part = Model(model.data, model.transform, rest, 0.0, tuple(terms[block]))
            part = _descend(part, Effort(settings.block_steps, effort.tolerance))
            terms[block], posteriors[block] = part.terms, part.posteriors
            predictions, intercept = part.predictions, intercept + part.intercept
        if before - loss.value(predictions) < settings.block_steps * effort.tolerance:
            break
    return replace(model, intercept=intercept, terms=tuple(terms), posteriors=tuple(posteriors))


def _blocks(terms: Sequence[Term], max_size: int) -> Iterator[slice]:
    start = size = 0
    for index, term in enumerate(terms):
        size += len(term.parameters)
        if size > max_size and index > start:
            yield slice(start, index)
            start, size = index, len(term.parameters)
    yield slice(start, len(terms))


def derivatives(model: Model) -> tuple[Floats, Floats]:
    """Return the loss's negated gradient and Gauss-Newton Hessian; the intercept comes first."""
    residuals = model.residuals

    def chunk_derivatives(rows: slice) -> tuple[Floats, Floats]:
        blocks = [np.ones((1, rows.stop - rows.start), np.float32)]
        for term in model.terms:
            blocks += term.jacobian(model.data, model.transform, rows)
        jacobian = np.concatenate(blocks)
        gradient = jacobian @ residuals.values[rows]
        jacobian *= np.sqrt(residuals.curvature[rows])
        return gradient.astype(float), (jacobian @ jacobian.T).astype(float)

    chunks = iter(model.map_chunks(chunk_derivatives, model.terms))
    gradient, hessian = next(chunks)
    for more_gradient, more_hessian in chunks:
        gradient += more_gradient
        hessian += more_hessian
    hessian.flat[:: len(hessian) + 1] *= 1 + ROUNDING
    return gradient, hessian


def _descend(model: Model, effort: Effort) -> Model:
    settings = model.settings
    edges = accumulate((len(term.parameters) for term in model.terms), initial=1)
    spans = [slice(*edge) for edge in pairwise(edges)]
    for _ in range(effort.max_steps):
        model, swept_fall = _swept(model)
        gradient, hessian = derivatives(model)
        terms = list(model.terms)
        start = np.concatenate([[0.0], *(term.parameters for term in terms)])
        blur = _blur(model, spans, hessian)
        for retunings_left in range(settings.retunings, -1, -1):
            precisions = np.concatenate(
                [[settings.intercept_precision], *(term.precisions for term in terms)]
            )
            penalty = blur + np.diag(precisions)
            covariance = np.linalg.inv(hessian + penalty)
            step = covariance @ (gradient - penalty @ start)
            freedom = np.clip(1 - precisions * covariance.diagonal(), 0, 1)
            if retunings_left:
                terms = [
                    term.retuned((start + step)[span], freedom[span], model.data)
                    for term, span in zip(terms, spans, strict=True)
                ]
        before = model.loss + start @ penalty @ start / 2
        for length in settings.step_lengths:
            end = start + length * step
            moved = tuple(term.moved(end[span]) for term, span in zip(terms, spans, strict=True))
            trial = replace(model, intercept=model.intercept + float(end[0]), terms=moved)
            fall = before - trial.loss - end @ penalty @ end / 2
            if fall >= 0:
                break
        model = trial
        if fall + swept_fall < effort.tolerance:
            break
    centred = hessian - np.outer(hessian[0], hessian[0]) / hessian[0, 0]
    posteriors = tuple(
        term.posterior(model.data, centred[span, span], covariance[span, span], freedom[span])
        for term, span in zip(model.terms, spans, strict=True)
    )
    fitted = replace(model, posteriors=posteriors)
    fitted.__dict__.update(predictions=model.predictions, loss=model.loss)
    return fitted


def _swept(model: Model) -> tuple[Model, float]:
    """Let the terms fit what they keep out of the Newton step. Also return how far loss moved."""
    terms, predictions = list(model.terms), model.predictions
    for index, term in enumerate(terms):
        terms[index], predictions = term.swept(model.data, predictions)
    if predictions is model.predictions:
        return model, 0.0
    swept = replace(model, terms=tuple(terms))
    swept.__dict__.update(predictions=predictions)
    return swept, abs(model.loss - swept.loss)


def _blur(model: Model, spans: list[slice], hessian: Floats) -> Floats:
    penalty = np.zeros_like(hessian)
    for term, span in zip(model.terms, spans, strict=True):
        own = term.blur(model.residuals, hessian[span, span]) if model.settings.blur else None
        if own is not None:
            coefficients = slice(span.start, span.start + len(own))
            penalty[coefficients, coefficients] = own
    return penalty
