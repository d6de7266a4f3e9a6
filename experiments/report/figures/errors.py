"""Figures of error against dimension, time and sample size."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy import stats

from ...sweep.record import Record
from ..claims.rates import seed_slopes
from ..effects import typical_effect
from ..layout import UNWEIGHTED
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


def wide_error_against_time(records: Sequence[Record], palette: Palette) -> Figure | None:
    """One natural and one planted shift on the embeddings that ship, which every method runs."""
    shown = [
        (own, metric, title, label)
        for task, parameters, metric, title, label in [
            ("wide_natural", {}, "log_loss", "Odd against even intents", "held-out log loss"),
            ("wide_planted", {"shift": "line"}, "rmsle", "Selected along one direction", "RMSLE"),
        ]
        if (own := _on_banking(records, task, parameters, metric))
    ]
    if not shown:
        return None
    figure, axes = panels(len(shown), 2, (4.0, 3.8), LEGEND_INCHES)
    for ax, (own, metric, title, label) in zip(axes, shown, strict=True):
        none = [record.metrics[metric] for record in own if record.method == UNWEIGHTED]
        ceiling = 1.5 * fmean(none) if none else np.inf  # one wild method would flatten the rest
        for look, runs in palette.by_method(own):
            x, y = (fmean(r.metrics[n] for r in runs) for n in ("fit_cpu_seconds", metric))
            if not x:
                ax.axhline(y, color=look.colour, linestyle=look.line)
                ax.text(0.01, y, look.label, transform=ax.get_yaxis_transform(), va="bottom")
                continue
            ax.plot(x, min(y, ceiling), markersize=8, **look.keywords(joined=False))
            if y > ceiling:
                ax.annotate(f"↑ {y:.2g}", (x, ceiling), (7, -3), textcoords="offset points")
        log_axes(ax)
        ax.set(title=title, xlabel="CPU seconds to tune and fit", ylabel=label)
    figure.suptitle("Sentence embeddings of 384 columns (lower left is better)")
    fitted = [record for own, *_ in shown for record in own if record.method != UNWEIGHTED]
    palette.add_legend(figure, fitted, joined=False)
    return figure


def _on_banking(
    records: Sequence[Record], task: str, parameters: dict[str, str], metric: str
) -> list[Record]:
    setting = {"table": "banking_minilm", **parameters}
    own = (r for r in records if r.task == task and r.parameters == setting)
    return [record for record in own if 0 < record.metrics.get(metric, 0) < np.inf]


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
                slopes.append(f"{typical_effect(by_seed).value:z.2f}".replace("-", "−"))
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
