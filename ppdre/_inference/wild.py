"""Outcomes far beyond their prediction, a few of which could decide an effect.

One such row may owe its outcome to its arm, or to something about it that the regression has not
learned. Only many of them can tell which.
"""

from collections.abc import Sequence

import numpy as np

from .._core.types import Floats
from .engine import Engine, Mean
from .events import outcome_limits
from .influence import group_totals


def pooled_excess(engine: Engine, means: Sequence[Mean]) -> Floats:
    """Return what to add to the `means` of one population, so that they share the wild residuals.

    The arms keep their own only as far as those differ beyond chance, by James and Stein's rule.
    A contrast then moves by less than its standard error.
    """
    outcomes = engine.outcomes
    wild = wild_part(outcomes.values, engine.residuals)
    terms = np.transpose([mean.weights * wild for mean in means])
    own = terms.sum(axis=0)
    chance = np.sum(group_totals(terms, outcomes.sample.groups) ** 2) * (1 - 1 / len(means))
    spread = np.sum((own - own.mean()) ** 2)
    shares = np.array([mean.population @ (outcomes.arms == mean.arm) for mean in means])
    return (shares @ own - own) * (min(chance / spread, 1) if spread else 0)


def wild_part(outcomes: Floats, residuals: Floats) -> Floats:
    """Return the `excess` of the residuals whose outcome was seen. An event is never wild."""
    seen, part = ~np.isnan(outcomes), np.zeros(len(outcomes))
    if np.isinf(outcome_limits(outcomes[seen])[0]):
        part[seen] = excess(residuals[seen])
    return part


def excess(residuals: Floats, limit: float = 4.0) -> Floats:
    """Return each one's part beyond `limit` standard deviations, which wild ones do not set."""
    tame = residuals
    for _ in range(3):
        tame = tame.clip(-limit * tame.std(), limit * tame.std())
    return residuals - tame
