"""Plots of a comparison of two tables."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from .._figures.style import BLUE, GREY, ORANGE, axes
from .._tables.encoding.units import number_text
from .._weights.diagnosis import short_name
from .changes import percent
from .distribution import Distribution
from .findings import Findings
from .report import printable

_SAMPLES = ("source", "target", "weighted source")
_LINE_LENGTH, _DATE_LENGTH = 24, 15


def distribution(comparison: Findings, column: str, *, ax: Axes | None = None) -> Axes:
    """Draw one column of a `Comparison` in the source, the target and the weighted source.

    The outer bins include the most extreme 1% of values. Of many levels, those whose shares
    changed most are drawn. A column of vectors is drawn as points, along its leading directions.
    """
    if column in comparison._projections:
        return directions(comparison, column, ax=axes(ax))
    found = comparison._distribution(column)
    ax = axes(ax, height=3.6)
    if found.edges is None:
        _bars(ax, found)
    else:
        _histograms(ax, found)
    shares = ax.xaxis if found.edges is None else ax.yaxis
    shares.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    shares.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    ax.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=3,
        frameon=False,
        handlelength=1.4,
        columnspacing=1,
    )
    label = printable(short_name(comparison._decoded[column].name))
    if found.edges is not None and found.shares[:, -1].any():
        label += "\nmissing: {} of the source, {} of the target".format(
            *map(percent, found.shares[:2, -1])
        )
    ax.set_xlabel(label, parse_math=False)
    return ax


def directions(comparison: Findings, column: str, *, ax: Axes, most_rows: int = 500) -> Axes:
    """Draw both tables along the shift, if there is one, and the direction of most variation."""
    found, pool = comparison._projections[column], comparison._pool
    moved = (comparison.typical_rows["column"] == column).any()
    points = found.components
    if moved:
        likeness = np.abs(np.nansum(points * found.scores[:, None], axis=0))
        points = np.column_stack([found.scores, points[:, np.argmin(likeness)]])
    shown = pool.thinned(most_rows, np.random.default_rng(0))
    for side, colour, label in zip(pool.sides, (BLUE, ORANGE), _SAMPLES, strict=False):
        own = points[shown[side[shown]]]
        ax.plot(*own.T, "o", color=colour, alpha=0.5, ms=3.5, mew=0, label=label)
    ax.set_xlabel(
        "like the source  ←  →  like the target" if moved else "first principal direction"
    )
    ax.set_ylabel("a principal direction" if moved else "second principal direction")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, markerscale=2)
    return ax


def _histograms(ax: Axes, found: Distribution) -> None:
    source, target, weighted = found.shares[:, :-1]
    ax.stairs(source, found.edges, fill=True, color=GREY, alpha=0.45, label=_SAMPLES[0])
    ax.stairs(target, found.edges, color=ORANGE, linewidth=2, label=_SAMPLES[1])
    ax.stairs(weighted, found.edges, color=BLUE, linewidth=1.3, linestyle="--", label=_SAMPLES[2])
    if found.ticks:
        ax.set_xticks(found.ticks, [textwrap.fill(label, _DATE_LENGTH) for label in found.labels])
    else:
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        ax.xaxis.set_major_formatter(
            FuncFormatter(lambda value, _: number_text(float(f"{value:.13g}")))
        )


def _bars(ax: Axes, found: Distribution) -> None:
    rows = np.arange(len(found.labels))
    for place, colour in enumerate((GREY, ORANGE, BLUE)):
        ax.barh(
            rows + 0.27 * (place - 1),
            found.shares[place],
            0.25,
            color=colour,
            label=_SAMPLES[place],
        )
    labels = [textwrap.fill(printable(short_name(text)), _LINE_LENGTH) for text in found.labels]
    ax.set_yticks(rows, labels, parse_math=False, fontsize=9, linespacing=0.9)
    ax.invert_yaxis()
