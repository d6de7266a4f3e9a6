"""Covariates that only restate the treatment or the outcome, as when a whole table is passed."""

import numpy as np
from scipy.stats import chi2

from .._core.types import Floats, Integers
from .._tables.encoding import TableEncoder
from .._tables.encoding.columns import LevelColumn, QuantityColumn
from .._tables.encoding.problems import listed, quoted
from .._tables.errors import InputError


class RestatedError(InputError):
    def __init__(self, column: str, what: str, role: str = "covariates") -> None:
        super().__init__(f"Column {quoted(column)} of {role} is {what}.", "Leave it out.")
        self.column = column


def refuse_treatment(encoder: TableEncoder, rows: Floats, treatment: Floats | Integers) -> None:
    """Refuse a column that groups the rows as the treatment does, under any labels."""
    some = slice(None, None, 1 + len(rows) // 1000)
    codes = np.unique(treatment, axis=0, return_inverse=True)[1]
    few = codes.max() < min(20, len(rows) / 5)
    firsts = np.unique(codes[some], return_index=True, return_inverse=True)
    # A cheap look at some rows leaves few columns to look at in full.
    alike = (rows[some] == rows[some][firsts[1][firsts[2]]]).all(axis=0)
    for part, place in zip(encoder.parts, encoder.places, strict=True):
        if not codes.any() or not alike[place].all():
            continue
        block = rows[:, place]
        if few:
            own = block[np.unique(codes, return_index=True)[1]]
            same = np.array_equal(block, own[codes]) and len(np.unique(own, axis=0)) == len(own)
        else:
            same = any(np.array_equal(block[:, 0], c) for c in treatment.reshape(len(rows), -1).T)
        if same:
            raise RestatedError(part.name, "the treatment")


def refuse_outcome(
    encoder: TableEncoder,
    rows: Floats,
    outcomes: Floats,
    role: str = "covariates",
    n_rows: int = 5000,
) -> None:
    """Refuse a monotone function of the outcome, such as its logarithm or its bands."""
    seen = np.flatnonzero(~np.isnan(outcomes))
    if not len(seen):
        return
    order = seen[np.argsort(outcomes[seen], kind="stable")][:: 1 + len(seen) // n_rows]
    rows, outcomes = rows[order], outcomes[order]
    for part, place in zip(encoder.parts, encoder.places, strict=True):
        block = rows[:, place]
        known = block[:, -1] == 0 if part.indicator else np.ones(len(block), bool)
        if isinstance(part, LevelColumn) and 5 * len(part.levels) <= len(block):
            column = block @ (outcomes @ block / block.sum(axis=0).clip(1))
        elif isinstance(part, QuantityColumn):
            column = block[:, 0]
        else:
            continue
        if _restates(column[known], outcomes[known]):
            same = np.array_equal(column, outcomes)
            raise RestatedError(part.name, "the outcome" + ", on another scale" * (not same), role)


def _restates(column: Floats, outcomes: Floats) -> bool:
    """`outcomes` are in ascending order."""
    starts = np.flatnonzero(np.diff(outcomes, prepend=-np.inf))
    if len(starts) < 2 or column[0] == column[-1]:
        return False
    column = column.astype(float) * np.sign(column[-1] - column[0])
    low, high = np.minimum.reduceat(column, starts), np.maximum.reduceat(column, starts)
    if (high[:-1] > low[1:]).any():
        return False
    counts = np.unique(column, return_counts=True)[1]
    tied = np.diff(starts, append=len(column))
    # Rounding may put one outcome in two bands. Where many are, the column says something more.
    if tied @ (high > low) > len(column) / 4 and len(counts) < len(starts):
        return False
    if len(starts) == 2:
        return bool((high == low).all())
    if len(column) - counts.max() < 5:  # a few rows can be the extreme ones by chance
        return False
    # Bands cut the outcome where it is dense. A strong confounder leaves gaps between its levels.
    values, cuts = outcomes[starts], np.flatnonzero(low[1:] > low[:-1])
    gaps = values[cuts + 1] - values[cuts]
    around = values[np.minimum(cuts + 11, len(values) - 1)] - values[np.maximum(cuts - 10, 0)]
    return bool(np.median(gaps / around) <= 0.5)


def refuse_parts(
    encoder: TableEncoder, rows: Floats, outcomes: Floats, treatment: Floats, n_rows: int = 3000
) -> None:
    """Refuse covariates that add up to the outcome, as weights before and after do to a gain.

    Where the treatment explains the little that they leave, they are only strong predictors.
    """
    seen = np.flatnonzero(~np.isnan(outcomes))
    seen = seen[:: 1 + len(seen) // n_rows]
    if len(seen) < 2 * rows.shape[1] or not np.ptp(outcomes[seen]):
        return
    scaled, values, doses = (_unit(part[seen]) for part in (rows, outcomes, treatment))
    slopes = np.linalg.solve(scaled.T @ scaled + 1e-6 * np.eye(rows.shape[1]), values @ scaled)
    if np.linalg.norm(values - scaled @ slopes) > 0.01:
        return
    without, given = (
        np.sum((values - columns @ np.linalg.lstsq(columns, values)[0]) ** 2) + 1e-12
        for columns in (scaled, np.hstack([scaled, doses]))
    )
    if (len(seen) - rows.shape[1]) * np.log(without / given) > chi2.isf(1e-4, doses.shape[1]):
        return
    owners = np.array([part.name for part in encoder.parts for _ in part.encoded_names])
    names = dict.fromkeys(owners[np.abs(slopes) > 0.1 * np.abs(slopes).max()])
    raise InputError(
        f"The outcome follows from {listed(names)} almost exactly, which leaves no room for an "
        "effect.",
        "Leave out every covariate that was measured after the treatment. If none was, use the "
        "outcome's change from its baseline as the outcome.",
    )


def _unit(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0, dtype=float)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-30)
