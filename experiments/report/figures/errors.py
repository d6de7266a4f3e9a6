"""Figures of error against dimension, time and sample size."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy import stats

from ...sweep.record import Record
from ..claims.rates import seed_slopes
from ..results import Results
from .style import Look, Palette, log_axes, panels

LEGEND_INCHES = 1.9


def error_against_dimension(records: Sequence[Record], palette: Palette) -> Figure | None:
    shown = _plottable(records, "stabilized_weights", {"d"})
    if not shown:
        return None
    figure, (ax,) = panels(1, 1, (6.0, 3.8), LEGEND_INCHES)
    for look, own in palette.by_method(shown):
        _draw_errors(ax, look, own, "d")
    log_axes(ax, _values(shown, "d"))
    ax.set(xlabel="covariates, d", ylabel="RMSLE")
    ax.set_title("Stabilized weights: mean error over seeds, ± one standard error")
    palette.add_legend(figure, shown)
    return figure


def error_against_time(records: Sequence[Record], palette: Palette) -> Figure | None:
    timed = [r for r in _plottable(records, "runtime", {"d"}) if r.metrics.get("fit_seconds")]
    dimensions = _values(timed, "d")
    if not dimensions:
        return None
    size = (3.0, 2.6 if len(dimensions) > 3 else 3.2)
    figure, axes = panels(len(dimensions), 3, size, LEGEND_INCHES, sharex=True, sharey=True)
    for ax, d in zip(axes, dimensions, strict=True):
        for look, own in palette.by_method([r for r in timed if r.parameters["d"] == d]):
            point = [np.mean([r.metrics[name] for r in own]) for name in ("fit_seconds", "rmsle")]
            ax.plot(*point, markersize=8, **look.keywords(joined=False))
        ax.set_title(f"d = {d}")
    for ax in axes:
        log_axes(ax)
    figure.suptitle("Stabilized weights: mean error and time (lower left is better)")
    figure.supxlabel("seconds to tune and fit")
    figure.supylabel("RMSLE")
    palette.add_legend(figure, timed, joined=False)
    return figure


def convergence(records: Sequence[Record], palette: Palette) -> Figure | None:
    shown = _plottable(records, "convergence", {"d", "n_rows"})
    dimensions = _values(shown, "d")
    if not dimensions:
        return None
    figure, axes = panels(len(dimensions), 3, (3.6, 4.2), LEGEND_INCHES, sharey=True)
    for ax, d in zip(axes, dimensions, strict=True):
        handles, slopes = [], []
        for look, own in palette.by_method([r for r in shown if r.parameters["d"] == d]):
            _draw_errors(ax, look, own, "n_rows")
            by_seed = seed_slopes(Results(own), own[0].method, d, min_sizes=2)
            if np.isfinite(by_seed).any():
                handles.append(Line2D([], [], **look.keywords(joined=False)))
                slopes.append(f"{np.nanmean(by_seed):z.2f}".replace("-", "−"))
        if slopes:
            ax.legend(
                handles,
                slopes,
                title="fitted slope",
                loc="upper center",
                bbox_to_anchor=(0.5, -0.16),
                ncols=4,
                columnspacing=0.6,
                handletextpad=0,
            )
        ax.set(title=f"d = {d}", xlabel="rows per sample, n")
    for ax in axes:
        log_axes(ax, _values(shown, "n_rows"))
    axes[0].set_ylabel("RMSLE")
    figure.suptitle("A ratio of two factors: mean error, ± one standard error")
    palette.add_legend(figure, shown)
    return figure


def _plottable(records: Sequence[Record], task: str, parameters: set[str]) -> list[Record]:
    """The oracle's error is zero, which a logarithmic axis cannot show."""
    return [
        record
        for record in records
        if record.task == task
        and record.parameters.keys() == parameters
        and 0 < record.metrics.get("rmsle", 0) < np.inf
    ]


def _values(records: Sequence[Record], parameter: str) -> list[float]:
    return sorted({record.parameters[parameter] for record in records})


def _draw_errors(ax: Axes, look: Look, records: Sequence[Record], parameter: str) -> None:
    positions = _values(records, parameter)
    errors = [
        [r.metrics["rmsle"] for r in records if r.parameters[parameter] == x] for x in positions
    ]
    spreads = [stats.sem(values) if len(values) > 1 else 0.0 for values in errors]
    means = [np.mean(values) for values in errors]
    ax.errorbar(positions, means, spreads, linewidth=1.4, elinewidth=0.8, **look.keywords())
