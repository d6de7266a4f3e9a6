"""Plots of dose-response curves."""

import numpy as np
from matplotlib.axes import Axes

from .._estimands.curve import DoseResponse
from .._weights.diagnosis import short_name
from .style import axes


def dose_response(curve: DoseResponse, *, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """Draw a curve over the central 98% of the observed doses, with its band.

    Curves drawn on the same `ax`, such as several quantiles, each get a colour and a legend entry.
    """
    low, high = curve._inner_range
    if low == high:
        low, high = curve.dose_range
    doses, levels = np.linspace(low, high, 200), curve._basis.levels
    if curve._basis.spline is not None:
        first, last = curve._basis.spline.nodes[[0, -1]]
        doses = np.setdiff1d(doses.clip(first, last), levels)
    band = curve.band(doses, level)
    ax = axes(ax)
    label = "mean" if curve.quantile is None else f"{curve.quantile:g} quantile"
    label += f", {100 * level:g}% pointwise band"
    (line,) = ax.plot(doses, curve(doses), label=label)
    ax.fill_between(doses, *band, color=line.get_color(), alpha=0.2, linewidth=0)
    if len(levels):  # doses with a level of their own
        ax.plot(levels, curve(levels), "o", color=line.get_color())
        ax.vlines(levels, *curve.band(levels, level), color=line.get_color())
    ax.set_xlabel(short_name(curve._names[0]), parse_math=False)
    ax.set_ylabel(short_name(curve._names[1]), parse_math=False)
    ax.legend(frameon=False)
    return ax
