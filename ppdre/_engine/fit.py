"""The whole fit of a ratio: the search, the kernel regression, and what is kept of each."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core.ridges import RidgeProduct
from .._core.samples import SamplePair
from .columns import ColumnMap
from .export import on_raw_columns, tabulated
from .forest import Forest
from .layout import Layout
from .margins import LINEAR
from .model import Model
from .two_samples.boosting import as_forest
from .two_samples.gaussian import columns_look_normal, gaussian_start
from .two_samples.pool import Pool, pooled_margins
from .two_samples.search import Search
from .two_samples.solution import Solution
from .waves import Waves
from .wide.blend import blend
from .wide.mixture import Mixture, kernel_may_help, misses_products, mix
from .wide.regression import Regression
from .wide.summary import Summary
from .widening import widened


class Fitted(NamedTuple):
    """log r = the `product` of the mapped `columns` + the `others` of the encoded ones."""

    product: RidgeProduct
    columns: ColumnMap
    others: dict[str, Forest | Waves]
    transform: str
    solution: Solution


class Found(NamedTuple):
    """The search's `solution`, on a `summary` if it had one, and the regression beside it."""

    solution: Solution
    summary: Summary | None = None
    regression: Regression | None = None
    mixture: Mixture | None = None


def fit(samples: SamplePair, search: Search, *, transform: bool, shrink: bool) -> Fitted:
    """Without `shrink`, a plain ratio of two normals keeps its sample variances."""
    layout = Layout.detect([sample.rows for sample in samples], search.settings)
    if samples.vectors or layout.n_searched > search.settings.searched_columns:
        solution, summary, regression, mixture = _wide(samples, layout, search)
    else:
        solution, summary, regression, mixture = _narrow(samples, layout, search, transform)

    others: dict[str, Forest | Waves] = {}
    weight = 1.0
    if regression and mixture and mixture.kernel:
        search.on_step("waves")
        others["waves"] = regression.waves(mixture.kernel, mixture.intercept)
        weight = mixture.weight
    if not weight:
        solution = Solution(Model.constant(solution.model.data, LINEAR))
    elif not (shrink or others):
        solution = solution.unshrunk()

    export = solution.export()
    product, columns, name = export.finish()
    if summary:
        product, columns = summary.unfolded(product, columns)
    if not transform:
        product, columns = on_raw_columns(product, columns)
    product, columns = widened(product, columns, export.levels, layout)
    if stack := solution.stack:
        dense, margins = summary.kept if summary else layout.dense, export.data.margins
        forest = as_forest(stack.boosters, weight * stack.tree_weight, margins, dense, layout)
        others, weight = {"trees": forest, **others}, weight * stack.model_weight
    curves = tuple(replace(curve, values=weight * curve.values) for curve in tabulated(product))
    product = RidgeProduct(product.directions, curves, float(weight * product.intercept))
    return Fitted(product, columns, others, name, solution)


def _narrow(samples: SamplePair, layout: Layout, search: Search, transform: bool) -> Found:
    settings, rng = search.settings, search.rng
    compact = samples.map_rows(lambda rows: layout.compact(np.asarray(rows, float)))
    measured = compact.subsample(settings.search_rows[-1], rng)
    margins = pooled_margins(measured, settings, transform=transform, levels=layout.n_levels)
    del measured
    solution = search.run(compact, margins)
    if not (settings.kernel and kernel_may_help(samples, solution, rng)):
        return Found(solution)
    regression = Regression(samples, rng)
    return Found(solution, None, regression, mix(regression, solution, rng))


def _wide(samples: SamplePair, layout: Layout, search: Search) -> Found:
    """Search a summary, and then all columns if held-out rows show that it missed something."""
    settings, rng = search.settings, search.rng
    search.on_step("kernel regression")
    regression = Regression(samples, rng)
    weights, held = regression.loss.weights, regression.loss.take(regression.ridge.held)
    rival_loss = blend(regression.of_labels, held).loss * weights.sum() / held.weights.sum()

    def searched(summary: Summary, *, normal: bool) -> Found:
        # The regression takes the place of what is slow on many columns, or unsafe on few rows.
        stages = settings.search_rows if summary is whole else settings.search_rows[:1]
        lean = replace(settings, gaussian_start=normal, ellipses=False, search_rows=stages)
        bar = rival_loss if settings.kernel else np.inf
        solution = replace(search, settings=lean).run(
            summary.samples, summary.margins, bar, weights
        )
        if solution.normal and summary is whole:  # two normals account for every column
            return Found(solution, summary)
        return Found(solution, summary, regression, mix(regression, solution, rng))

    summary = Summary.choose(regression, layout, rng)
    n_rows, n_columns = len(weights), samples.n_columns
    # On fewer rows most samples pass for normal, and the ratio of two normals is overconfident.
    many_rows = n_rows >= 2 * n_columns
    normal = (
        settings.gaussian_start and many_rows and columns_look_normal(summary.samples, settings)
    )
    whole = summary.whole()
    found = searched(summary, normal=normal)
    if not many_rows or n_rows * n_columns**2 > settings.whole_search_size:
        return found
    assert found.mixture
    missed = misses_products(regression, found.solution, found.mixture, rng)
    if normal and not missed:  # likelihood sees unequal variances sooner, and where samples part
        pool = Pool(whole.samples, whole.margins, settings, search.mapper, weights)
        missed = bool(gaussian_start(pool, search.n_folds, rng).quadratics.directions.size)
    return searched(whole, normal=normal) if missed else found
