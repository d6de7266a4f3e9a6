"""Samples that lead step by step from the numerator to the denominator."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import mode

from ppdre.interface import Floats, Integers, SamplePair

from ._baseline import pooled_rows

# A column is discrete if one value fills this share of the rows.
TIED_SHARE = 0.05
# Angles from 0 to π/2, dense at both ends, where a narrow sample changes fastest.
_NEAR_END = np.r_[0.0, np.geomspace(1e-12, np.pi / 4, 600)]
_ANGLES = np.r_[_NEAR_END, np.pi / 2 - _NEAR_END[-2::-1]]


def waymark_angles(samples: SamplePair, n_bridges: int) -> Floats:
    """Return each waymark's θ in cos θ x_p + sin θ x_q, so that the bridges are equally long.

    Length is the change in sin θ, combined with the Fisher distance between normal fits to a
    continuous column, averaged over the columns. Where the margins agree, sin θ is thus evenly
    spaced.
    """
    means = np.array([sample.rows.mean(axis=0) for sample in samples])
    variances = np.array([sample.rows.var(axis=0) for sample in samples])
    varying = np.all([np.ptp(sample.rows, axis=0) > 0 for sample in samples], axis=0)
    varying &= ~_discrete(samples)
    mixing = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    mean, sd = mixing @ means[:, varying], np.sqrt(mixing**2 @ variances[:, varying])
    fisher = np.diff(mean, axis=0) ** 2 / (sd[1:] * sd[:-1]) + 2 * np.diff(np.log(sd), axis=0) ** 2
    steps = np.sqrt(np.diff(mixing[:, 1]) ** 2 + fisher.sum(axis=1) / samples.n_columns)
    length = np.r_[0.0, steps.cumsum()]
    inner = np.interp(np.linspace(0, length[-1], n_bridges + 1)[1:-1], length, _ANGLES)
    return np.r_[0.0, inner, np.pi / 2]


def draw_waymarks(
    samples: SamplePair, angles: Floats, n_folds: int, rng: np.random.Generator
) -> tuple[list[Floats], Integers]:
    """Return the rows of each waymark, and their folds, which are the same in all.

    Rows are paired within a fold, so that none reaches both sides of a held-out split. The
    smaller sample's rows are used more than once. A blend of two discrete values would look like
    neither sample, so a waymark's row takes all such columns from x_q with probability sin²θ, and
    otherwise from x_p.
    """
    paired: tuple[list[Floats], list[Floats]] = [], []
    folds = []
    for fold, (_, part) in enumerate(samples.folds(n_folds, rng)):
        n_pairs = max(map(len, part))
        for chosen, sample in zip(paired, part, strict=True):
            chosen.append(sample.rows[rng.permutation(n_pairs) % len(sample)])
        folds.append(np.full(n_pairs, fold))
    numerator, denominator = map(np.vstack, paired)
    discrete, turn = _discrete(samples), rng.random((len(numerator), 1))
    inner = [
        np.where(
            discrete,
            np.where(turn < np.sin(angle) ** 2, denominator, numerator),
            np.cos(angle) * numerator + np.sin(angle) * denominator,
        )
        for angle in angles[1:-1]
    ]
    return [numerator, *inner, denominator], np.concatenate(folds)


def _discrete(samples: SamplePair) -> NDArray[np.bool_]:
    rows = pooled_rows(samples)
    return mode(rows).count > TIED_SHARE * len(rows)
