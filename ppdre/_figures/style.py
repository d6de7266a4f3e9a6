"""The colours and the figure that the plots share."""

from matplotlib.axes import Axes

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#999999"


def axes(ax: Axes | None, height: float = 4.4) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # it picks a backend, which a server or a script may not want

    return pyplot.subplots(figsize=(6.8, height), layout="constrained")[1]
