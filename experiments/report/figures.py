"""The figures of a report. Each method looks the same in all of them."""

import textwrap
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import cycle
from statistics import fmean
from typing import Any, Self, TypeAlias

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator
from scipy import stats

from ..sweep.records import Record
from .claims import seed_slopes
from .layout import APART, HEADLINE, METHOD_ORDER, NO_TREES, UNWEIGHTED, grouped, in_table_order
from .leaderboard import Board
from .results import Results
from .statistics import MIN_EFFECT, typical_effect

RC: dict[str, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#E8E8E8",
    "legend.frameon": False,
    "lines.markersize": 5.5,
    "savefig.dpi": 130,
    "text.parse_math": False,  # a user's label may hold dollar signs
}

LEGEND_LINE_INCHES = 0.2

Marker: TypeAlias = str | tuple[int, int, int]

# The authors' eight and LogisticPPDRE have Paul Tol's "muted" colours, made for colour-blind
# readers. A variant has a shade of its parent's colour, and the controls are grey. No palette keeps
# so many colours apart, so each method also has its own marker.
_SHIPPED: dict[str, tuple[str, Marker, str]] = {
    "ppdre": ("#332288", "o", "-"),
    "ppdre_rescaled": ("#6655CC", (8, 1, 0), "--"),
    "logistic_ppdre": ("#CC6677", "D", "-"),
    "logistic_ppdre_no_trees": ("#EE99AA", "d", "--"),
    "ulsif": ("#88CCEE", "s", "-"),
    "rulsif": ("#4477AA", "h", "--"),
    "kliep": ("#44AA99", "^", "-"),
    "kliep_converged": ("#225555", (3, 1, 0), "--"),
    "d3lhss": ("#117733", "v", "-"),
    "classifier": ("#999933", "P", "-"),
    "neural_classifier": ("#666633", (4, 1, 0), "--"),
    "nndre": ("#DDCC77", "X", "-"),
    "fdre": ("#882255", "<", "-"),
    "rrnd": ("#AA4499", ">", "-"),
    "tre": ("#A65628", (6, 1, 0), "-"),
    "time_score": ("#0099BB", (5, 1, 180), "-"),
    "kernel_classifier": ("#EE8866", "8", "-"),
    "boosted_reweighter": ("#BBCC33", (4, 1, 45), "--"),
    "knn": ("#66AA33", (6, 2, 0), "-"),
    "linear_logistic": ("#888888", "p", "--"),
    "gaussian": ("#444444", "*", "--"),
    "kmm": ("#997700", "1", "--"),
    "entropy_balancing": ("#7766CC", "2", "--"),
    "balanced_weights": ("#994455", "H", "--"),
    "unweighted": ("#AAAAAA", "x", ":"),
    "oracle": ("#000000", "+", ":"),
    "oracle_root": ("#666666", "3", ":"),
    "ppdre_answer": ("#BB2244", "4", ":"),
}
# Users' methods take Tol's "vibrant" colours and hollow markers: 28 before a pair repeats.
_SPARE_COLOURS = ("#EE7733", "#0077BB", "#EE3377", "#CC3311")
_SPARE_MARKERS = "osD^vph"

LEGEND_INCHES = 1.9

PANELS_PER_ROW = 5
MAX_METHODS = 10  # in one figure, since more lines cannot be told apart

LABELS_INCHES, RANK_INCHES, ROW_INCHES = 4.0, 0.26, 0.2
BAR_STEP = 0.45  # in rows

CAPTION = (
    f"A bar joins methods of which none is shown to beat a worse ranked one by {MIN_EFFECT:.0%}\n"
    "(paired t-tests of log errors, pooled over the tasks, with Holm's correction over all pairs)."
)

CRITICAL_DIFFERENCE = "critical_difference"


@dataclass(frozen=True)
class Look:
    label: str
    colour: str
    marker: Marker
    line: str
    hollow: bool = False

    def keywords(self, joined: bool = True) -> dict[str, Any]:
        """Return the arguments that draw the markers, `joined` by a line or not."""
        return {
            "color": self.colour,
            "marker": self.marker,
            "linestyle": self.line if joined else "none",
            "markerfacecolor": "white" if self.hollow else self.colour,
        }


@dataclass(frozen=True)
class Palette:
    """The look of every method in a report, in the order of the legends, and which are drawn."""

    looks: dict[str, Look]
    named: Collection[str] = ()

    @classmethod
    def of(cls, records: Sequence[Record], named: Collection[str] = ()) -> Self:
        labels = {
            record.method: textwrap.fill(record.method_label or record.method, 24, max_lines=2)
            for record in records
        }
        looks = {m: Look(labels[m], *look) for m, look in _SHIPPED.items() if m in labels}
        others = sorted(labels.keys() - looks.keys())
        for method, colour, marker in zip(others, cycle(_SPARE_COLOURS), cycle(_SPARE_MARKERS)):
            looks[method] = Look(labels[method], colour, marker, "-.", hollow=True)
        return cls({method: looks[method] for method in in_table_order(looks)}, named)

    def drawn(self, best_first: Sequence[str]) -> list[str]:
        """Return the paper's eight, ours and the user's, and as many others as have room.

        The best of those others is always drawn, or a figure would flatter us.
        """
        others = [m for m in best_first if m in METHOD_ORDER and m not in {*HEADLINE, *self.named}]
        others.sort(key=lambda method: method == NO_TREES)
        n_kept = sum(method not in (*others, *APART) for method in best_first)
        left_out = others[max(MAX_METHODS - n_kept, 1) :]
        return [method for method in best_first if method not in left_out]

    def drawn_records(self, records: Sequence[Record], metric: str = "rmsle") -> list[Record]:
        """Return the records of the methods that are drawn, judged by their mean `metric`."""
        groups = grouped(records, lambda record: record.method)
        means = {m: fmean(r.metrics.get(metric, np.inf) for r in own) for m, own in groups.items()}
        drawn = self.drawn(sorted(means, key=means.__getitem__))
        return [record for record in records if record.method in drawn]

    def by_method(self, records: Sequence[Record]) -> list[tuple[Look, list[Record]]]:
        """Return each method that has any of `records`, with its own."""
        groups = [(look, [r for r in records if r.method == m]) for m, look in self.looks.items()]
        return [(look, own) for look, own in groups if own]

    def add_legend(self, figure: Figure, records: Sequence[Record], joined: bool = True) -> None:
        looks = [look for look, _ in self.by_method(records)]
        handles = [Line2D([], [], **look.keywords(joined)) for look in looks]
        labels = [look.label for look in looks]
        figure.legend(handles, labels, loc="outside right center")
        n_lines = sum(label.count("\n") + 1 for label in labels)
        figure.set_figheight(max(figure.get_figheight(), LEGEND_LINE_INCHES * n_lines + 1))


def panels(
    count: int, per_row: int, size: tuple[float, float], margin: float = 0.0, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """Return a figure with `count` axes of `size` inches, and `margin` more for a legend."""
    n_columns = min(count, per_row)
    n_rows = -(-count // n_columns)
    width = max(n_columns * size[0] + margin, 6.0)  # room for the title
    figure = Figure((width, n_rows * size[1] + 0.8), layout="constrained")
    axes = list(figure.subplots(n_rows, n_columns, squeeze=False, **shared).flat)
    for unused in axes[count:]:
        unused.remove()
    for last_in_column in axes[count - n_columns : count]:
        last_in_column.tick_params(labelbottom=True)
    return figure, axes[:count]


def log_axes(ax: Axes, x_ticks: Sequence[float] | None = None) -> None:
    """Make both axes logarithmic, with plain numbers. Call it once everything is drawn."""
    ax.set(xscale="log", yscale="log")
    for axis in (ax.xaxis, ax.yaxis):
        decades = np.ptp(np.log10(axis.get_view_interval()))
        steps = (1,) if decades > 2.5 else (1, 2, 5) if decades > 0.7 else range(1, 10)
        axis.set_major_locator(LogLocator(subs=tuple(steps)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())
    if x_ticks is not None:
        ax.set_xticks(x_ticks)
        ax.xaxis.set_minor_locator(NullLocator())
    ax.grid(True)
    ax.set_axisbelow(True)


def error_against_dimension(records: Sequence[Record], palette: Palette) -> Figure | None:
    shown = palette.drawn_records(_plottable(records, "stabilized_weights", {"d"}))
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
    timed = palette.drawn_records(timed)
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
    figure.suptitle("Gaussian stabilized weights: mean error and time (lower left is better)")
    figure.supxlabel("seconds to tune and fit")
    figure.supylabel("RMSLE")
    palette.add_legend(figure, timed, joined=False)
    return figure


def wide_error_against_time(records: Sequence[Record], palette: Palette) -> Figure | None:
    """One natural and one planted shift on the embeddings that ship, which every method runs."""
    shown = [
        (palette.drawn_records(own, metric), metric, title, label)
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
                ax.text(0.2, y, look.label, transform=ax.get_yaxis_transform(), va="bottom")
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
    shown = palette.drawn_records(_plottable(records, "convergence", {"d", "n_rows"}))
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


def heat_maps(records: Sequence[Record], palette: Palette) -> Figure | None:
    """The log ratio of the scale task at d = 2, from the lowest seed."""
    mapped = _first_setting([r for r in records if r.task == "scale" and "map" in r.curves])
    seed = min((r.seed for r in mapped), default=None)
    mapped = palette.drawn_records([r for r in mapped if r.seed == seed and r.method != UNWEIGHTED])
    if not mapped:
        return None
    shown = [(look.label, own[0]) for look, own in palette.by_method(mapped)]
    shown.sort(key=lambda panel: panel[1].method != "oracle")
    maps = [np.array(record.curves["map"], dtype=float) for _, record in shown]
    # The first panel, the truth if it is there, sets the scale: one wild fit would flatten all.
    scale = Normalize(np.floor(maps[0].min()), np.floor(maps[0].max()) + 1)
    figure, axes = panels(len(shown), 4, (2.2, 2.4), margin=0.9, sharex=True, sharey=True)
    for ax, (label, record), heights in zip(axes, shown, maps, strict=True):
        axis = record.curves["axis"]
        image = ax.pcolormesh(axis, axis, heights, norm=scale, cmap="viridis")
        title = f"{label}\nRMSLE {record.metrics['rmsle']:.2f}"
        ax.set(title="Truth" if record.method == "oracle" else title, aspect="equal")
    figure.colorbar(image, ax=axes, label="log ratio", extend="both", shrink=0.8, aspect=30)
    figure.suptitle(f"Scale task at d = 2: the log ratio over the plane (seed {seed})")
    return figure


def mean_dose_curves(records: Sequence[Record], palette: Palette) -> Figure | None:
    """Each seed's fitted mean curve."""
    title = "Mean dose response: a line for each seed, and the truth dashed"
    return _dose_curves(records, palette, "dose_response", ["mean"], title)


def confounded_dose_curves(records: Sequence[Record], palette: Palette) -> Figure | None:
    title = "Confounded dose response: a line for each seed, and the truth dashed"
    return _dose_curves(records, palette, "confounded_dose", ["mean"], title)


def quantile_dose_curves(records: Sequence[Record], palette: Palette) -> Figure | None:
    """Each seed's fitted curves at the two outer quantiles."""
    title = "Dose response at quantiles 0.1 and 0.9: a line for each seed, and the truth dashed"
    return _dose_curves(records, palette, "dose_response", ["q10", "q90"], title)


def _dose_curves(
    records: Sequence[Record], palette: Palette, task: str, names: list[str], title: str
) -> Figure | None:
    fitted = [r for r in records if r.task == task and r.curves.keys() >= set(names)]
    methods = palette.by_method(palette.drawn_records(_first_setting(fitted), "ase"))
    if not methods:
        return None
    figure, axes = panels(len(methods), PANELS_PER_ROW, (2.2, 2.1), sharex=True, sharey=True)
    for ax, (look, own) in zip(axes, methods, strict=True):
        doses, truths = own[0].curves["dose"], [own[0].curves[f"true_{name}"] for name in names]
        opacity, width = min(0.8, 1.5 / np.sqrt(len(own))), max(0.9, 2.5 / np.sqrt(len(own)))
        for name, truth in zip(names, truths, strict=True):
            curves = np.array([record.curves[name] for record in own], dtype=float)
            ax.plot(doses, curves.T, color=look.colour, alpha=opacity, linewidth=width)
            ax.plot(doses, truth, "k--", gapcolor="white", linewidth=1.1, zorder=3)
        margin = 0.3 * np.ptp(truths)
        ax.set(title=look.label, ylim=(np.min(truths) - margin, np.max(truths) + margin))
    figure.suptitle(title)
    figure.supxlabel("dose")
    figure.supylabel("outcome")
    return figure


def _first_setting(records: list[Record]) -> list[Record]:
    return [record for record in records if record.setting == records[0].setting]


def critical_difference(boards: Sequence[Board], palette: Palette) -> Figure | None:
    if not boards:
        return None
    sizes = [len(board.ranks) for board in boards]
    boards = [
        replace(board, ranks={m: board.ranks[m] for m in palette.drawn(list(board.ranks))})
        for board in boards
    ]
    heights = [_label_rows(board, palette)[1] for board in boards]
    width = LABELS_INCHES + RANK_INCHES * max(12, *sizes)
    figure = Figure((width, ROW_INCHES * sum(heights) + 0.6 * len(boards) + 0.5))
    figure.set_layout_engine("constrained")
    axes = figure.subplots(len(boards), squeeze=False, height_ratios=heights)[:, 0]
    for ax, board, size in zip(axes, boards, sizes, strict=True):
        _draw(ax, board, size, palette)
    figure.supxlabel(CAPTION, fontsize=8)
    return figure


def _label_rows(board: Board, palette: Palette) -> tuple[list[float], float]:
    """Return the depth of each row of labels, which start below the bars, and of the panel."""
    two_lines = any("\n" in palette.looks[method].label for method in board.ranks)
    step, top = 1.6 if two_lines else 1, BAR_STEP * len(board.groups()) + 1.4
    rows = [top + step * row for row in range((len(board.ranks) + 1) // 2)]
    return rows, rows[-1] + step


def _draw(ax: Axes, board: Board, last: int, palette: Palette) -> None:
    """The board has the methods that are drawn, with their ranks among all `last`."""
    rows, depth = _label_rows(board, palette)
    pad = 0.03 * last
    for place, (method, rank) in enumerate(board.ranks.items()):
        look, left = palette.looks[method], place < len(rows)
        row, edge = (
            (rows[place], 1 - pad) if left else (rows[len(board.ranks) - 1 - place], last + pad)
        )
        ax.plot([rank, rank, edge], [0, row, row], color=look.colour, linewidth=1)
        ax.plot(edge, row, clip_on=False, **look.keywords(joined=False))
        ax.annotate(
            f"{look.label}  {rank:.1f}" if left else f"{rank:.1f}  {look.label}",
            (edge, row),
            xytext=(-7 if left else 7, 0),
            textcoords="offset points",
            ha="right" if left else "left",
            va="center",
        )
    for level, group in enumerate(board.groups()):
        ends = [board.ranks[group[0]], board.ranks[group[-1]]]
        ax.plot(ends, [0.7 + BAR_STEP * level] * 2, color="black", linewidth=2.5, zorder=3)
    n_tasks = len(board.tasks)
    title = (
        f"{board.name}: mean rank among {last}, on {n_tasks} task{'s' * (n_tasks > 1)} (1 is best)"
    )
    ax.set(xlim=(1 - pad, last + pad), ylim=(depth, 0), yticks=[], title=title)
    ax.set_xticks(range(1, last + 1))
    ax.xaxis.tick_top()
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set(visible=True, bounds=(1, last))


FIGURES: dict[str, Callable[[Sequence[Record], Palette], Figure | None]] = {
    "heat_maps": heat_maps,
    "error_against_d": error_against_dimension,
    "dose_response": mean_dose_curves,
    "dose_response_quantiles": quantile_dose_curves,
    "confounded_dose": confounded_dose_curves,
    "error_against_time": error_against_time,
    "wide_error_against_time": wide_error_against_time,
    "convergence": convergence,
}


def draw_figures(
    records: Sequence[Record], boards: Sequence[Board] = (), named: Collection[str] = ()
) -> dict[str, bytes]:
    """Return, by name, a PNG image of each figure that has records.

    The same records give the same bytes, whatever their order and the user's matplotlibrc.
    """
    ordered = sorted(records, key=lambda record: record.cell)
    palette, done = Palette.of(ordered, named), [record for record in ordered if record.ok]
    with matplotlib.style.context(["default", RC]):
        figures = {CRITICAL_DIFFERENCE: critical_difference(boards, palette)}
        figures |= {name: draw(done, palette) for name, draw in FIGURES.items()}
        return {name: _png(figure) for name, figure in figures.items() if figure}


def _png(figure: Figure) -> bytes:
    image = BytesIO()
    figure.savefig(image, format="png", metadata={"Software": None})
    return image.getvalue()
