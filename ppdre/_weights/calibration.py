"""Weights that match a target known only by its margins."""

from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._core.checks import check_weights
from .._core.types import Floats, Table
from .._tables.encoding.alignment import check_same_rows
from .._tables.encoding.frames import as_grid
from .._tables.encoding.problems import listed
from .balancing import raked
from .diagnosis import uneven_weights
from .findings import advised, warn
from .inputs import check_row_count
from .margins import Margin, Margins, read_margins
from .measures import effective_sample_size

UNBOUNDED = (0.0, np.inf)
REMEDY = (
    "Give rare levels one label, in the table and in the margins, or set bounds on the weights, "
    "which keeps the margins exact."
)


def calibration_weights(
    source: Table,
    margins: Margins,
    *,
    source_weight: ArrayLike | None = None,
    bounds: tuple[float, float] | None = None,
) -> Floats:
    """Weight the rows of `source` so that they match known shares, counts or means exactly.

    This is raking: of all weights that meet the margins, these are the nearest in entropy to the
    design weights. Columns that no margin names are not used.

    Parameters
    ----------
    source : array or DataFrame
        The sample. An array's columns are named by their positions.
    margins : dict or DataFrame
        Maps a column to its mean, or to the share or count of each of its levels. A DataFrame has
        the columns `column`, `level` and `value`, with no level for a mean.
    source_weight : array, optional
        Design weights to start from. The result includes them.
    bounds : (low, high), optional
        Limits on the returned weights, which have mean 1.

    Returns
    -------
    ndarray of shape (rows of source,)
        Weights of mean 1.

    Raises
    ------
    ValueError
        If the source lacks a level, totals disagree, or no weights meet the margins. The message
        names the margins at fault.

    Examples
    --------
    >>> source = pd.DataFrame({"region": ["north", "north", "north", "south"]})
    >>> weights = calibration_weights(source, {"region": {"north": 0.6, "south": 0.4}})
    >>> weights.round(6).tolist()
    [0.8, 0.8, 0.8, 1.6]
    """
    limits = UNBOUNDED if bounds is None else _checked(bounds)
    grid = as_grid(source, "source")
    table = grid if isinstance(grid, pd.DataFrame) else pd.DataFrame(grid).add_prefix("x")
    check_row_count("source", len(table), 1)
    design = check_weights("source_weight", source_weight, len(table))
    check_same_rows({"source": source, "source_weight": source_weight})
    kept = design > 0
    start = design[kept] / design.max()
    constraints = read_margins(margins, table[kept])
    # Rows without design weight keep none, and count towards the mean of 1.
    own_limits = limits[0] * kept.mean(), limits[1] * kept.mean()
    matched = _matched(constraints, start, own_limits)
    if matched is None:
        raise _unmet(constraints, start, own_limits, limits)
    sizes = effective_sample_size(matched), effective_sample_size(start)
    uneven = uneven_weights(f"{len(start):,} rows", *sizes, matched)
    warn(advised(REMEDY, *uneven))
    weights = np.zeros(len(table))
    weights[kept] = np.clip(matched / kept.mean(), *limits)
    return weights


def _checked(bounds: tuple[float, float]) -> tuple[float, float]:
    pair = list(bounds) if np.iterable(bounds) else []
    if (
        len(pair) != 2
        or not all(isinstance(b, Real) for b in pair)
        or not 0 <= pair[0] < 1 < pair[1]
    ):
        raise ValueError(
            "bounds limit weights of mean 1, so they must be (low, high) with 0 <= low < 1 < high; "
            f"got {bounds!r}."
        )
    return float(pair[0]), float(pair[1])


def _matched(margins: list[Margin], start: Floats, bounds: tuple[float, float]) -> Floats | None:
    return raked(np.hstack([margin.deviations for margin in margins]), start, bounds)


def _unmet(
    margins: list[Margin], start: Floats, bounds: tuple[float, float], stated: tuple[float, float]
) -> ValueError:
    """Name a set of margins that cannot be met, and that could be without any one of them."""
    too_tight = bounds != UNBOUNDED and _matched(margins, start, UNBOUNDED) is not None
    for margin in list(margins):
        rest = [other for other in margins if other is not margin]
        if rest and _matched(rest, start, bounds if too_tight else UNBOUNDED) is None:
            margins = rest
    names = listed(margin.name for margin in margins)
    what = f"the margins of {names} together" if len(margins) > 1 else f"the margin of {names}"
    if too_tight:
        return ValueError(
            f"No weights from {stated[0]:g} to {stated[1]:g} meet {what}. Widen the bounds."
        )
    return ValueError(
        f"No weights meet {what}: they contradict each other, or need a kind of row that the "
        "source lacks. Check the figures, or leave one of them out."
    )
