"""Figures of what each method fitted, beside the truth. One panel per method."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from ...sweep.record import Record
from .style import Palette, panels

PANELS_PER_ROW = 5


def heat_maps(records: Sequence[Record], palette: Palette) -> Figure | None:
    """The log ratio of the scale task at d = 2, from the lowest seed."""
    mapped = _first_setting([r for r in records if r.task == "scale" and "map" in r.curves])
    seed = min((r.seed for r in mapped), default=None)
    mapped = [r for r in mapped if r.seed == seed and r.method != "unweighted"]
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
    methods = palette.by_method(_first_setting(fitted))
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
