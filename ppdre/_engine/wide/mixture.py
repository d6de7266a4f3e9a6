"""Lets held-out rows weigh the search's model against the kernel regression."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..._core.samples import SamplePair
from ..._core.types import Floats, Integers
from ..two_samples.solution import Solution
from .blend import blend
from .kernel import KernelSum
from .regression import Regression, balanced_rows


class Mixture(NamedTuple):
    """log r = `weight` · the search's + `kernel` + `intercept`. With no kernel, it is the search's.

    `log_odds` are held-out ones, at the `rows`.
    """

    weight: float
    kernel: KernelSum | None
    intercept: float
    rows: Integers
    log_odds: Floats


def mix(regression: Regression, solution: Solution, rng: np.random.Generator) -> Mixture:
    """Weigh the search's model, the regression of the labels and that of the model's residuals."""
    settings, baseline = solution.model.settings, regression.loss.baseline
    fitted, scores = regression.fit(regression.loss.label - expit(solution.model.predictions))
    rows, log_ratio = solution.held_out(rng)
    rows, own, theirs = np.intersect1d(rows, regression.ridge.held, return_indices=True)
    scores, loss = np.column_stack([log_ratio[own], scores[theirs]]), regression.loss.take(rows)
    null, searched, kernel, both = (
        blend(scores * used, loss) for used in ([0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 1])
    )
    evidence = settings.stack_evidence
    adds = both.loss < searched.loss - evidence
    # The search's choices still flatter its model, so the regression takes a near tie.
    rivals = kernel.loss < min(searched.loss + evidence / 2, null.loss - evidence)
    if not (settings.kernel and (adds or (rivals and not solution.normal))):
        return Mixture(1.0, None, 0.0, rows, baseline + scores[:, 0])
    best = both if both.loss < kernel.loss - evidence / 2 else kernel
    log_odds, combined = best.intercept + scores @ best.weights, fitted.combined(best.weights[1:])
    return Mixture(best.weights[0], combined, best.intercept - baseline, rows, log_odds)


def kernel_may_help(
    samples: SamplePair, solution: Solution, rng: np.random.Generator, *, n_rows: int = 500
) -> bool:
    """Try the regression on a few rows, so that it costs little where the search did well."""
    if solution.normal:
        return False
    rows, log_ratio = solution.scored_rows()
    some = balanced_rows(rows < len(samples.numerator), n_rows, rng)
    rows, log_ratio = rows[some], log_ratio[some]
    first, second = np.split(rows, [np.searchsorted(rows, len(samples.numerator))])
    probe = samples.take(first, second - len(samples.numerator))
    regression = Regression(probe, rng)
    scores = np.column_stack([log_ratio, regression.of_labels])
    gain = blend(scores[:, :1], regression.loss).loss - blend(scores, regression.loss).loss
    return gain > solution.model.settings.stack_evidence


def misses_products(
    regression: Regression, solution: Solution, mixture: Mixture, *, errors: float = 5.0
) -> bool:
    """Whether products of columns, learnt on some rows, predict the residuals of the others.

    All products together, or the strongest one, must stand out by so many standard `errors`.
    """
    rows = regression.rows
    half = slice(None, None, 1 + 2 * len(mixture.rows) // (len(rows) + 1))
    tested = mixture.rows[half]
    gradient, _ = regression.loss.derivatives(solution.model.predictions)
    gradient[tested] = 0
    moments, lengths = (rows.T * gradient) @ rows, np.linalg.norm(rows, axis=0) + 1e-15
    strengths = np.triu(np.abs(moments) / lengths / lengths[:, None], 1)
    pair, some = np.unravel_index(np.argmax(strengths), moments.shape), rows[tested]
    products = np.array(
        [np.sum(some @ moments * some, axis=1), moments[pair] * some[:, list(pair)].prod(axis=1)]
    )
    gradient, curvature = regression.loss.take(tested).derivatives(mixture.log_odds[half])
    products -= np.average(products, axis=1, weights=curvature)[:, None]
    return bool(np.any(products @ gradient > errors * np.sqrt(products**2 @ curvature)))
