"""Plots of models, weights and curves. Each draws on `ax`, or on a new figure, and returns it.

With an `ax` of your own, pyplot is never imported. Give its figure `layout="constrained"`, so
that long column names fit.
"""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullFormatter
from numpy.typing import ArrayLike

from ._answers.dose import DoseResponse
from ._core.checks import check_integer, check_weights
from ._estimators.pursuit import PursuitEstimator
from ._weights.diagnostics import BALANCED, Diagnosis, most_imbalanced, short_name
from ._weights.measures import effective_sample_size

__all__ = ["balance", "dose_response", "factor", "weights"]

_BLUE, _ORANGE, _GREY = "#0072B2", "#D55E00", "#999999"
_LINE_LENGTH = 28
_SHOWN_LOADINGS = 5
_SHOWN_DECADES = 6
_ROUND_WEIGHTS = np.outer([0.01, 0.1, 1, 10], [1, 2, 5]).ravel()


def factor(model: PursuitEstimator, index: int = 0, *, ax: Axes | None = None) -> Axes:
    """Draw one factor of a fitted pursuit estimator, with its largest loadings beneath.

    A model that found no shift is drawn as a flat line that says so.
    """
    if not isinstance(model, PursuitEstimator):
        raise TypeError(f"Only PPDRE and LogisticPPDRE have factors; got {type(model).__name__}.")
    curve = None if model.n_factors_ == index == 0 else model.factor_curve(index)
    ax = _axes(ax)
    ax.axhline(0, color=_GREY, linewidth=0.8)
    ax.set_ylabel("log factor")
    if curve is None:
        ax.set(title="No shift found: the ratio is 1 everywhere", xticks=[], ylim=(-1, 1))
        return ax
    ax.plot(curve["projection"], curve["log_factor"], color=_BLUE)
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


def balance(diagnosis: Diagnosis, *, max_columns: int = 20, ax: Axes | None = None) -> Axes:
    """Draw each column's standardised mean difference before and after weighting, worst first."""
    check_integer("max_columns", max_columns, 1)
    shown = most_imbalanced(diagnosis.balance, max_columns)
    ax = _axes(ax, height=max(2.5, 1.4 + 0.25 * len(shown)))
    rows = np.arange(len(shown))
    gaps = shown[["before", "after"]].to_numpy()
    # A column that is a different constant in each sample has an infinite difference.
    edge = 1.2 * np.abs(gaps[np.isfinite(gaps)]).max(initial=1.0)
    before, after = np.clip(gaps, -edge, edge).T
    for row in np.flatnonzero(np.isinf(gaps[:, 0])):
        ax.annotate("∞", (before[row], row), (6, 0), textcoords="offset points", va="center")
    ax.axvspan(-BALANCED, BALANCED, color=_GREY, alpha=0.2, linewidth=0)
    ax.axvline(0, color=_GREY, linewidth=0.8)
    ax.hlines(rows, before, after, color=_GREY, linewidth=0.8)
    ax.plot(before, rows, "o", color=_ORANGE, markerfacecolor="white", label="before")
    ax.plot(after, rows, "o", color=_BLUE, markersize=5, label="after")
    ax.set_yticks(
        rows,
        [textwrap.fill(short_name(name), _LINE_LENGTH) for name in shown.index],
        parse_math=False,
        fontsize=8,
        linespacing=0.9,
    )
    ax.set_ylim(len(shown) - 0.5, -0.5)
    ax.set_xlabel("standardised mean difference\n(source − target)")
    n_columns = len(diagnosis.balance)
    ax.set_title("Balance" + f": {len(shown)} of {n_columns} columns" * (len(shown) < n_columns))
    ax.margins(x=0.08)
    ax.legend(handletextpad=0)
    return ax


def weights(weights: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw where the rows are and where their weight is, on a log scale of weights at mean 1."""
    values = check_weights("weights", weights, np.size(weights))
    values = values / values.mean()
    ax = _axes(ax)
    high = max(values.max(), 2.0)
    low = np.clip(values.min(), high / 10**_SHOWN_DECADES, 0.5)
    bins = np.geomspace(low / 1.01, high * 1.01, 42)
    placed = np.maximum(values, low)
    row_shares = np.histogram(placed, bins)[0] / len(values)
    weight_shares = np.histogram(placed, bins, weights=values)[0] / len(values)
    ax.stairs(row_shares, bins, fill=True, color=_BLUE, alpha=0.5, label="of the rows")
    ax.stairs(weight_shares, bins, color=_ORANGE, linewidth=1.5, label="of the total weight")
    ax.set_xscale("log")
    plain = FuncFormatter(lambda value, _: f"{value:g}")
    ax.xaxis.set_major_formatter(plain)
    if high / low < 100:
        ax.set_xticks([tick for tick in _ROUND_WEIGHTS if bins[0] <= tick <= bins[-1]])
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    ax.set_xlabel(
        "weight" + " (the first bar includes all smaller ones)" * bool(values.min() < low)
    )
    ax.set_ylabel("share")
    ax.set_title(f"Effective sample size {effective_sample_size(values):,.0f} of {len(values):,}")
    ax.legend(frameon=False)
    return ax


def dose_response(curve: DoseResponse, *, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """Draw a curve over the central 98% of the observed doses, with its band if it has one.

    Curves drawn on the same `ax`, such as several quantiles, each get a colour and a legend entry.
    """
    doses = np.linspace(*curve._central_doses, 200)
    band = curve.band(doses, level) if curve.n_bootstrap else None
    ax = _axes(ax)
    label = "mean" if curve.quantile is None else f"{curve.quantile:g} quantile"
    label += "" if band is None else f", {100 * level:g}% pointwise band"
    (line,) = ax.plot(doses, curve(doses), label=label)
    if band is not None:
        ax.fill_between(doses, *band, color=line.get_color(), alpha=0.2, linewidth=0)
    ax.set_xlabel(short_name(curve._treatment_name), parse_math=False)
    ax.set_ylabel(short_name(curve._outcome_name), parse_math=False)
    ax.legend(frameon=False)
    return ax


def _axes(ax: Axes | None, height: float = 4.4) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # it picks a backend, which a server or a script may not want

    return pyplot.subplots(figsize=(6.8, height), layout="constrained")[1]
