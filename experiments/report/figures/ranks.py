"""The critical-difference plot of the leaderboard."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..decisions import MIN_EFFECT
from ..leaderboard import Board
from .style import Palette

LABELS_INCHES, RANK_INCHES, ROW_INCHES = 4.0, 0.26, 0.2
BAR_STEP = 0.45  # in rows

CAPTION = (
    f"A bar joins methods of which none is shown to beat a worse ranked one by {MIN_EFFECT:.0%}\n"
    "(paired t-tests of log errors, pooled over the tasks, with Holm's correction over all pairs)."
)


def critical_difference(boards: Sequence[Board], palette: Palette) -> Figure | None:
    if not boards:
        return None
    heights = [_label_rows(board, palette)[1] for board in boards]
    width = LABELS_INCHES + RANK_INCHES * max(12, *(len(board.ranks) for board in boards))
    figure = Figure((width, ROW_INCHES * sum(heights) + 0.6 * len(boards) + 0.5))
    figure.set_layout_engine("constrained")
    axes = figure.subplots(len(boards), squeeze=False, height_ratios=heights)[:, 0]
    for ax, board in zip(axes, boards, strict=True):
        _draw(ax, board, palette)
    figure.supxlabel(CAPTION, fontsize=8)
    return figure


def _label_rows(board: Board, palette: Palette) -> tuple[list[float], float]:
    """Return the depth of each row of labels, which start below the bars, and of the panel."""
    two_lines = any("\n" in palette.looks[method].label for method in board.ranks)
    step, top = 1.6 if two_lines else 1, BAR_STEP * len(board.groups()) + 1.4
    rows = [top + step * row for row in range((len(board.ranks) + 1) // 2)]
    return rows, rows[-1] + step


def _draw(ax: Axes, board: Board, palette: Palette) -> None:
    rows, depth = _label_rows(board, palette)
    last = len(board.ranks)
    pad = 0.03 * last
    for place, (method, rank) in enumerate(board.ranks.items()):
        look, left = palette.looks[method], place < len(rows)
        row, edge = (rows[place], 1 - pad) if left else (rows[last - 1 - place], last + pad)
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
    title = f"{board.name}: mean rank on {n_tasks} task{'s' * (n_tasks > 1)} (1 is best)"
    ax.set(xlim=(1 - pad, last + pad), ylim=(depth, 0), yticks=[], title=title)
    ax.set_xticks(range(1, last + 1))
    ax.xaxis.tick_top()
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set(visible=True, bounds=(1, last))
