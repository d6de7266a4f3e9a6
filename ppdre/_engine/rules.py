"""Proposes steps and products of steps from histograms of the residuals, and refines them."""

from dataclasses import replace

import numpy as np

from .._core.types import Floats, Integers
from .margins import N_BINS
from .newton import Model
from .terms import Cut, Rule, cut_cost, inside

MAX_CUTS = 3
BEAM = 2
HOPELESS = -4.0  # nats; a rule further from paying for itself is not extended

Scored = tuple[float, tuple[Cut, ...]]


def _histograms(bins: Integers, weights: Floats) -> Floats:
    weights = weights.astype(float)
    return np.array([np.bincount(column, weights, N_BINS) for column in bins])


class RuleSearch:
    """A beam search over conjunctions of cuts, judged by a score test."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.pool = model.pool
        self.residual, self.curvature = model.residuals
        self.costs = np.array([cut_cost(self.pool, j) for j in range(self.pool.n_columns)])
        self.is_cut = np.arange(N_BINS) < np.array([[len(c)] for c in self.pool.margins.cuts])
        self.existing = [term.cuts for term in model.terms if isinstance(term, Rule)]

    def best(self) -> list[Rule]:
        """Return the best single step and the best product of steps."""
        singles = self._extend((), BEAM)
        parents = [cuts for gain, cuts in singles if gain > HOPELESS]
        parents += [cuts for cuts in self.existing[-BEAM:] if len(cuts) < MAX_CUTS]
        parents += [(cut._replace(above=not cut.above),) for cut, *more in parents if not more]
        products = [child for cuts in dict.fromkeys(parents) for child in self._extend(cuts, 1)]
        gain, cuts = max(products, default=(-np.inf, ()))
        if gain > HOPELESS and len(cuts) < MAX_CUTS:
            products += self._extend(cuts, 1)
        found = [max(scored) for scored in (singles, products) if scored]
        return [Rule.of(cuts) for gain, cuts in found if gain > 2 * HOPELESS]

    def _extend(self, parent: tuple[Cut, ...], count: int) -> list[Scored]:
        """Return the best rules with one more cut, each on another column."""
        rows = np.flatnonzero(inside(self.pool, parent))
        bins = self.pool.bins.take(rows, axis=1) if parent else self.pool.bins
        below = [_histograms(bins, w[rows]).cumsum(axis=1) for w in (self.residual, self.curvature)]
        residual, curvature = (np.stack([sums, sums[:, -1:] - sums]) for sums in below)
        information = np.maximum(curvature * (1 - curvature / self.curvature.sum()), 0) + 1
        gain = (residual**2 / information - np.log(information)) / 2 - self.costs[:, None]
        gain -= sum(self.costs[cut.column] for cut in parent)
        gain[:, ~self.is_cut] = -np.inf
        found = []
        for column in np.argsort(-gain.max(axis=(0, 2)), kind="stable")[:count]:
            above, position = np.unravel_index(np.argmax(gain[:, column]), (2, N_BINS))
            # A step and its complement are the same term, so rounding must not choose.
            cut = Cut(int(column), int(position), bool(above) or not parent)
            if set(cuts := (*parent, cut)) not in map(set, self.existing):
                found.append((float(gain[above, column, position]), cuts))
        return [scored for scored in found if np.isfinite(scored[0])]


def recut(model: Model) -> Model:
    """Move each cut to its best position, with the heights and the other cuts held."""
    pool, terms, log_odds = model.pool, list(model.terms), model.log_odds
    for index, rule in enumerate(terms):
        if not isinstance(rule, Rule):
            continue
        height, cuts = float(rule.coefficients[0]), list(rule.cuts)
        without = log_odds - height * inside(pool, rule.cuts)
        rise = np.logaddexp(0, without + height) - np.logaddexp(0, without) - height * pool.label
        for number, cut in enumerate(cuts):
            others = inside(pool, (*cuts[:number], *cuts[number + 1 :]))
            below = _histograms(pool.bins[[cut.column]], rise * pool.weights * others)[0].cumsum()
            below = below[: len(pool.margins.cuts[cut.column])]
            cuts[number] = cut._replace(position=int(np.argmin(-below if cut.above else below)))
        terms[index] = replace(rule, cuts=tuple(cuts))
        log_odds = without + height * inside(pool, tuple(cuts))
    unmoved = all(
        getattr(a, "cuts", 0) == getattr(b, "cuts", 0)
        for a, b in zip(terms, model.terms, strict=True)
    )
    return model if unmoved else replace(model, terms=tuple(terms))
