"""Studies in the manner of the ACIC 2016 competition (Dorie et al., 2019), on any covariates."""

import numpy as np
from scipy.special import expit
from scipy.stats import zscore


def _surface(columns, chosen, degree, rng):
    """A sum of lines, steps and polynomials in the `chosen` columns, and of products of them."""

    def factor():
        column, kind = columns[:, rng.choice(chosen)], rng.integers(3)
        if kind == 0:
            return 1.0 * (column > np.quantile(column, rng.uniform(0.2, 0.8), method="lower"))
        return np.polyval(rng.normal(size=1 + (degree if kind == 1 else 1)), column)

    sizes = rng.choice([1, 2, 3], 2 * len(chosen), p=[0.65, 0.25, 0.1])
    terms = np.array([np.prod([factor() for _ in range(size)], axis=0) for size in sizes])
    terms = zscore(terms[terms.std(axis=1) > 0], axis=1)
    return zscore(rng.standard_t(5, len(terms)) @ terms)


def study(columns, rng):
    """Return the treatment, the outcomes, and each row's effect."""
    columns, order = zscore(columns), rng.permutation(columns.shape[1])
    degree, shared = rng.integers(1, 4), rng.integers(2, 7)
    logit = _surface(columns, order[:8], 2, rng)
    baseline = _surface(columns, order[8 - shared : 16 - shared], degree, rng)
    baseline += rng.uniform(-0.5, 0.5) * logit
    if rng.random() < 1 / 3:
        baseline += 0.3 * np.exp(_surface(columns, order[:3], 1, rng).clip(max=4.5))
    effects = rng.normal(0.7, 0.2) + rng.choice([0, 0.3, 0.6]) * _surface(
        columns, order[5:9], 1, rng
    )
    treated = rng.random(len(columns)) < expit(1.3 * logit - 1).clip(0, 0.9)
    return treated, baseline + treated * effects + 0.25 * rng.standard_t(10, len(columns)), effects
