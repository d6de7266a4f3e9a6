"""The figures of a report."""

from collections.abc import Callable, Sequence
from pathlib import Path

import matplotlib.style
from matplotlib.figure import Figure

from ppdre.files import replacing

from ...sweep.record import Record
from .errors import convergence, error_against_dimension, error_against_time
from .fits import heat_maps, mean_dose_curves, quantile_dose_curves
from .style import RC, Palette

FIGURES: dict[str, Callable[[Sequence[Record], Palette], Figure | None]] = {
    "heat_maps": heat_maps,
    "error_against_d": error_against_dimension,
    "dose_response": mean_dose_curves,
    "dose_response_quantiles": quantile_dose_curves,
    "error_against_time": error_against_time,
    "convergence": convergence,
}


def write_figures(records: Sequence[Record], folder: Path) -> list[Path]:
    """Write folder/figures/NAME.png for each figure that has records; return the paths.

    The same records give the same bytes, whatever their order and the user's matplotlibrc.
    """
    ordered = sorted(records, key=lambda record: record.cell)
    palette, done = Palette.of(ordered), [record for record in ordered if record.ok]
    written = []
    with matplotlib.style.context(["default", RC]):
        for name, draw in FIGURES.items():
            path = folder / "figures" / f"{name}.png"
            figure = draw(done, palette)
            if figure is None:
                path.unlink(missing_ok=True)  # an older one would pass for this run's
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft:
                figure.savefig(draft, format="png", metadata={"Software": None})
            written.append(path)
    return written
