"""The p-value of a kernel test: by permutation or, with a design, by the wild bootstrap."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse, stats

from .._core.types import Floats, Integers
from .kernel import Kernel


def permuted_pvalue(
    kernel: Kernel,
    similarities: Floats,
    rows: Floats,
    sides: Integers,
    n_draws: int,
    rng: np.random.Generator,
) -> float:
    """Rank six statistics among the same permutations, and then their ranks' harmonic mean."""
    weights = {
        "maximum mean discrepancy": 4,
        "the same with 10 components evened out": 2,
        "with 100, for a shift along which the rows hardly vary": 0.5,
        "a neighbourhood that one sample fills": 1.5,
        "distance from the other rows": 0.5,
        "single columns": 0.5,
    }
    bundles, observed = _bundles(sides, rng)
    components = bundles @ (similarities - kernel.mean) @ kernel.projection
    spectra = np.column_stack([kernel.variances, kernel.damping(10), kernel.damping(100)])
    own_squares = components**2 @ spectra
    centrality = similarities.mean(axis=1, keepdims=True)
    scanned = [
        _standardised(bundles @ features)
        for features in (_neighbourhoods(similarities, centrality), centrality, _bounded(rows))
    ]
    batches = []
    for contrasts in _permutations(observed, n_draws, rng):
        squares = (contrasts @ components) ** 2 @ spectra - contrasts**2 @ own_squares
        # A mean of likelihood ratios notices one large difference as well as many small ones.
        ratios = (np.exp(np.minimum((contrasts @ own) ** 2 / 2, 70)) for own in scanned)
        batches.append(np.column_stack([squares, *(own.mean(axis=1) for own in ratios)]))
    ranks = stats.rankdata(-np.vstack(batches), "max", axis=0)
    combined = 1 / ranks @ list(weights.values())
    return float(np.mean(combined >= combined[0]))


def bootstrapped_pvalue(
    features: Floats,
    sides: Integers,
    weights: Floats,
    groups: Integers,
    n_draws: int,
    rng: np.random.Generator,
    most_units: int = 1000,
) -> float:
    """Flip the sign of each group's part of the difference between the samples' mean `features`.

    Only the maximum mean discrepancy is tested. The other statistics adapt to the rows, and would
    notice that one sample has larger groups.
    """
    units = np.unique(rng.permutation(groups.max() + 1)[groups] % most_units, return_inverse=True)[
        1
    ]
    shares = weights / np.bincount(sides, weights)[sides]
    noise = np.array([np.sum(np.bincount(units, shares * (sides == s)) ** 2) for s in (0, 1)])
    pooled, contrast = (
        sparse.csr_array((shares * factors, (units, np.arange(len(units)))))
        for factors in (noise[1 - sides] / noise.sum(), 1 - 2 * sides)
    )
    centred = features - pooled.sum(axis=0) @ features
    totals, masses = contrast @ centred, contrast.sum(axis=1)
    # The centre's own error makes any two groups seem less alike than they are.
    error = np.sum((pooled @ centred) ** 2) / (1 - np.sum(pooled.sum(axis=1) ** 2))
    products = totals @ totals.T + error * np.outer(masses, masses)
    np.fill_diagonal(products, 0)
    signs = rng.choice(np.array([-1, 1], np.float32), (1 + n_draws, len(products)))
    signs[0] = 1
    squares = np.sum(signs @ products.astype(np.float32) * signs, axis=1)
    return float(np.mean(squares >= squares[0]))


def _bundles(
    sides: Integers, rng: np.random.Generator, most: int = 1000, fewest: int = 25
) -> tuple[sparse.csr_array, Floats]:
    """Return equal sets of one sample's rows, and the unit contrast between the samples' sets.

    Permuting about `most` sets is as exact as permuting rows. A sample keeps at least `fewest`.
    """
    sizes = np.bincount(sides)
    size = max(min(-(-len(sides) // most), sizes.min() // fewest), 1)
    counts = sizes // size
    used = np.concatenate([np.flatnonzero(sides == s)[: counts[s] * size] for s in (0, 1)])
    order = rng.permutation(counts.sum())  # so that rounding cannot favour the observed contrast
    entries = np.ones(len(used), np.float32), (order.repeat(size), used)
    contrast = np.repeat(np.array([1, -1]) / counts, counts)[np.argsort(order)]
    return sparse.csr_array(entries, (len(order), len(sides))), contrast / np.linalg.norm(contrast)


def _permutations(
    observed: Floats, n_draws: int, rng: np.random.Generator, batch: int = 500
) -> Iterator[Floats]:
    """Yield batches of contrasts, the very first of which is the observed one."""
    for start in range(0, 1 + n_draws, batch):
        contrasts = np.tile(observed, (min(batch, 1 + n_draws - start), 1))
        shuffled = contrasts[int(start == 0) :]
        rng.permuted(shuffled, axis=1, out=shuffled)
        yield contrasts.astype(np.float32)


def _neighbourhoods(similarities: Floats, centrality: Floats) -> Floats:
    """Mark the rows nearest to each landmark, by their angle from the centre of all the rows."""
    overall = centrality.mean()
    lengths = np.sqrt(np.maximum(1 - 2 * centrality + overall, 1e-6))
    cosines = (similarities - centrality - similarities.mean(axis=0) + overall) / lengths
    rank = len(cosines) - round(0.6 * np.sqrt(len(cosines)))
    return np.asarray(cosines >= np.partition(cosines, rank, axis=0)[rank], np.float32)


def _bounded(rows: Floats) -> Floats:
    return np.tanh(_standardised(rows) / 2, dtype=np.float32)


def _standardised(features: Floats) -> Floats:
    centred = features - features[0]  # a constant becomes exactly 0
    centred /= np.maximum(np.ptp(centred, axis=0), np.finfo(centred.dtype).tiny)
    centred -= centred.mean(axis=0)
    return np.asarray(centred / np.maximum(centred.std(axis=0), 1e-9))
