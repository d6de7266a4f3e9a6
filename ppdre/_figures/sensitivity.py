"""The contour plot of an effect's sensitivity to a hidden confounder."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .._estimands.sensitivity import Sensitivity
from .style import BLUE, GREY, ORANGE, axes


def sensitivity(result: Sensitivity, *, ax: Axes | None = None) -> Axes:
    """Draw the bound on an effect that lies towards no effect, for confounders of each strength.

    The orange line is where the effect is erased. For one of several effects, pass
    `effect[label].sensitivity()`.
    """
    contrast, robustness = result._effect._only, result.robustness
    reach = float(np.clip(2 * robustness, 0.04, 0.95))
    shares = np.linspace(0, reach, 41)
    side = 0 if contrast.value > contrast.null else 1
    bounds = np.ma.masked_invalid([[result.bounds(y, x)[side] for x in shares] for y in shares])
    ax = axes(ax)
    if bounds.count() and bounds.min() < contrast.null < bounds.max():
        ax.contour(shares, shares, bounds, [contrast.null], colors=ORANGE, linewidths=2)
    if bounds.count() and bounds.min() < bounds.max():
        levels = MaxNLocator(7).tick_values(*np.quantile(bounds.compressed(), [0.02, 0.98]))
        levels = [level for level in levels if not np.isclose(level, contrast.null)]
        lines = ax.contour(shares, shares, bounds, levels, colors=GREY, linestyles="solid")
        ax.clabel(lines, fmt="%g", fontsize=8, colors="black")
    ax.plot([], [], color=ORANGE, linewidth=2, label="no effect left")
    ax.plot(robustness, robustness, "o", color=BLUE, label=f"robustness, {robustness:.1%}")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=None if reach < 0.1 else 0))
    ax.set(xlabel="confounder's share in the treatment", ylabel="confounder's share in the outcome")
    ax.set(
        xlim=(0, reach), ylim=(0, reach), title=f"{('Lower', 'Upper')[side]} bound on the effect"
    )
    ax.legend(loc="upper right", framealpha=1)
    return ax
