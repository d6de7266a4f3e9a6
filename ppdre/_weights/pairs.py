"""Choosing, among all pairs of columns, the products that differ between samples or arms."""

import numpy as np
from scipy.stats import chi2

from .._core.types import Floats, Integers
from .scaling import REACH, Scaling


def chosen_pairs(
    standard: Floats,
    selection: Floats,
    scaling: Scaling,
    *,
    n_crossed: int = 16,
    n_screened: int = 300,
    n_found: int = 100,
) -> Integers:
    """Return two rows of column numbers. `selection` has columns that tell the sides apart.

    The `n_crossed` graded columns that are most involved get all their products, however weak.
    Any other pair needs evidence beyond chance, at a false discovery rate of 0.1.
    """
    selection = selection - selection.mean(axis=0)
    selection = (selection / np.maximum(selection.std(axis=0), 1e-30)).astype(np.float32)
    plain = np.flatnonzero(~scaling.embedded & np.isfinite(scaling.spread))
    scores = standard[:, plain].clip(-REACH, REACH)
    alone = np.sum((selection.T @ scores) ** 2 + (selection.T @ scores**2) ** 2 / 2, axis=0)
    kept = np.sort(np.argsort(-alone, kind="stable")[:n_screened])
    plain, scores, alone = plain[kept], scores[:, kept], alone[kept] / len(scores)
    evidence = np.max([_evidence(scores, side) for side in selection.T], axis=0)
    evidence[scaling.owners[plain, None] == scaling.owners[plain]] = 0

    graded = np.isin(plain, scaling.graded)
    involved = np.where(graded, alone + evidence @ graded, -1)
    crossed = graded & np.isin(np.arange(len(plain)), np.argsort(-involved)[:n_crossed])
    first, second = np.triu_indices(len(plain), 1)
    chosen = crossed[first] & crossed[second]
    chances = selection.shape[1] * chi2.sf(evidence[first, second], 1)
    best = np.argsort(chances, kind="stable")[:n_found]
    passed = np.flatnonzero(chances[best] < 0.1 * (1 + np.arange(len(best))) / max(len(first), 1))
    chosen[best[: passed.max(initial=-1) + 1]] = True
    return np.array([plain[first[chosen]], plain[second[chosen]]])


def _evidence(scores: Floats, side: Floats) -> Floats:
    """Return the squared z-score of each product's covariance with `side`."""
    squares = scores**2
    return ((scores.T * side) @ scores) ** 2 / np.maximum((squares.T * side**2) @ squares, 1e-6)
