"""Plots of weights and of the balance that they reach."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullFormatter
from numpy.typing import ArrayLike

from .._core.checks import check_integer, check_weights
from .._weights.diagnosis import BALANCED, Diagnosis, most_imbalanced, short_name
from .._weights.measures import effective_sample_size
from .style import BLUE, GREY, ORANGE, axes

_LINE_LENGTH = 28
_SHOWN_DECADES = 6
_ROUND_WEIGHTS = np.outer([0.01, 0.1, 1, 10], [1, 2, 5]).ravel()


def balance(diagnosis: Diagnosis, *, max_columns: int = 20, ax: Axes | None = None) -> Axes:
    """Draw each column's standardised mean difference before and after weighting, worst first."""
    check_integer("max_columns", max_columns, 1)
    shown = most_imbalanced(diagnosis.balance, max_columns)
    ax = axes(ax, height=max(2.5, 1.4 + 0.25 * len(shown)))
    rows = np.arange(len(shown))
    gaps = shown[["before", "after"]].to_numpy()
    # A column that is a different constant in each sample has an infinite difference.
    edge = 1.2 * np.abs(gaps[np.isfinite(gaps)]).max(initial=1.0)
    before, after = np.clip(gaps, -edge, edge).T
    for row in np.flatnonzero(np.isinf(gaps[:, 0])):
        ax.annotate("∞", (before[row], row), (6, 0), textcoords="offset points", va="center")
    ax.axvspan(-BALANCED, BALANCED, color=GREY, alpha=0.2, linewidth=0)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.hlines(rows, before, after, color=GREY, linewidth=0.8)
    ax.plot(before, rows, "o", color=ORANGE, markerfacecolor="white", label="before")
    ax.plot(after, rows, "o", color=BLUE, markersize=5, label="after")
    ax.set_yticks(
        rows,
        [textwrap.fill(short_name(name), _LINE_LENGTH) for name in shown.index],
        parse_math=False,
        fontsize=8,
        linespacing=0.9,
    )
    ax.set_ylim(len(shown) - 0.5, -0.5)
    ax.set_xlabel(
        textwrap.fill(diagnosis.measure.replace(" (", "\n(", 1), 60, replace_whitespace=False),
        parse_math=False,
    )
    n_columns = len(diagnosis.balance)
    ax.set_title("Balance" + f": {len(shown)} of {n_columns} columns" * (len(shown) < n_columns))
    ax.margins(x=0.08)
    ax.legend(handletextpad=0)
    return ax


def weights(weights: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw where the rows are and where their weight is, on a log scale of weights at mean 1."""
    values = check_weights("weights", weights, np.size(weights))
    values = values / values.mean()
    ax = axes(ax)
    high = max(values.max(), 2.0)
    low = np.clip(values.min(), high / 10**_SHOWN_DECADES, 0.5)
    bins = np.geomspace(low / 1.01, high * 1.01, 42)
    placed = np.maximum(values, low)
    row_shares = np.histogram(placed, bins)[0] / len(values)
    weight_shares = np.histogram(placed, bins, weights=values)[0] / len(values)
    ax.stairs(row_shares, bins, fill=True, color=BLUE, alpha=0.5, label="of the rows")
    ax.stairs(weight_shares, bins, color=ORANGE, linewidth=1.5, label="of the total weight")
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
