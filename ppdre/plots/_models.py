"""Plots of a fitted model."""

import numpy as np
from matplotlib.axes import Axes

from .._estimators.pursuit import PursuitEstimator
from .._weights.diagnosis import short_name
from ._style import BLUE, GREY, axes

_SHOWN_LOADINGS = 5


def factor(model: PursuitEstimator, index: int = 0, *, ax: Axes | None = None) -> Axes:
    """Draw one factor of a fitted pursuit estimator, with its largest loadings beneath.

    A model that found no shift is drawn as a flat line that says so.
    """
    if not isinstance(model, PursuitEstimator):
        raise TypeError(f"Only PPDRE and LogisticPPDRE have factors; got {type(model).__name__}.")
    curve = None if model.n_factors_ == index == 0 else model.factor_curve(index)
    ax = axes(ax)
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.set_ylabel("log factor")
    if curve is None:
        ax.set(title="No shift found: the ratio is 1 everywhere", xticks=[], ylim=(-1, 1))
        return ax
    ax.plot(curve["projection"], curve["log_factor"], color=BLUE)
    ax.set_title(f"Factor {index}: {model.shares_[index]:.0%} of the divergence")
    loadings, names = np.asarray(model.directions_)[index], model.get_feature_names_out()
    order = np.argsort(-np.abs(loadings), kind="stable")[: np.count_nonzero(loadings.round(2))]
    terms = [f"{loadings[j]:+.2f} × {short_name(names[j])}" for j in order[:_SHOWN_LOADINGS]]
    if len(order) > _SHOWN_LOADINGS:
        terms.append(f"and {len(order) - _SHOWN_LOADINGS} more")
    ax.set_xlabel(
        "\n".join(["projection of the scaled columns:", *terms]),
        multialignment="left",
        fontsize=9,
        parse_math=False,
    )
    return ax
