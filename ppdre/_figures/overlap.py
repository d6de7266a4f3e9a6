"""Plots of how far the covariates decide the treatment."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from .._core.types import Floats, Integers
from .._weights.diagnosis import short_name
from .style import BLUE, GREY, ORANGE


def chances_by_arm(
    chances: Floats, treated: NDArray[np.bool_], weights: Floats, names: list[str], *, ax: Axes
) -> None:
    """Draw the treated above the axis and the others below it. `names` has the others' first."""
    bins = np.linspace(0, 1, 26)
    for arm, sign, colour, name in ((treated, 1, BLUE, names[1]), (~treated, -1, ORANGE, names[0])):
        plain, weighted = (
            sign * np.histogram(chances[arm], bins, weights=each / each.sum())[0]
            for each in (np.ones(arm.sum()), weights[arm])
        )
        ax.stairs(
            plain, bins, fill=True, color=colour, alpha=0.4, label=f"given {short_name(name)}"
        )
        ax.stairs(weighted, bins, color=colour, linewidth=1.5)
    ax.plot([], [], color="black", linewidth=1.5, label="weighted")
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{abs(100 * share):.3g}%"))
    ax.set_xlabel(f"chance of {short_name(names[1])}", parse_math=False)
    ax.set(ylabel="share of the arm", xlim=(0, 1))
    for text in ax.legend(frameon=False).get_texts():
        text.set_parse_math(False)


def doses_against_expected(doses: Floats | Integers, expected: Floats, *, ax: Axes) -> None:
    """Draw counts on a round grid, as single points would show single people's doses."""
    ranges = (np.quantile(values, [0.01, 0.99]) for values in (expected, doses))
    bins = [MaxNLocator(20).tick_values(*each) for each in ranges]
    ax.hist2d(expected, doses, bins, cmap="Blues", cmin=1, vmin=0)
    ax.set(xlabel="dose expected from the covariates", ylabel="dose")
