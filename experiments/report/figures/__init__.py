"""The figures of a report."""

from collections.abc import Callable, Sequence
from io import BytesIO

import matplotlib.style
from matplotlib.figure import Figure

from ...sweep.record import Record
from ..leaderboard import Board
from .errors import (
    convergence,
    error_against_dimension,
    error_against_time,
    wide_error_against_time,
)
from .fits import confounded_dose_curves, heat_maps, mean_dose_curves, quantile_dose_curves
from .ranks import critical_difference
from .style import RC, Palette

CRITICAL_DIFFERENCE = "critical_difference"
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


def draw_figures(records: Sequence[Record], boards: Sequence[Board] = ()) -> dict[str, bytes]:
    """Return, by name, a PNG image of each figure that has records.

    The same records give the same bytes, whatever their order and the user's matplotlibrc.
    """
    ordered = sorted(records, key=lambda record: record.cell)
    palette, done = Palette.of(ordered), [record for record in ordered if record.ok]
    with matplotlib.style.context(["default", RC]):
        figures = {CRITICAL_DIFFERENCE: critical_difference(boards, palette)}
        figures |= {name: draw(done, palette) for name, draw in FIGURES.items()}
        return {name: _png(figure) for name, figure in figures.items() if figure}


def _png(figure: Figure) -> bytes:
    image = BytesIO()
    figure.savefig(image, format="png", metadata={"Software": None})
    return image.getvalue()
