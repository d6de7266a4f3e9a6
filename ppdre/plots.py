"""Plots of models, weights and curves. Each draws on `ax`, or on a new figure, and returns it.

With an `ax` of your own, pyplot is never imported. Give its figure `layout="constrained"`, so
that long column names fit.
"""

from ._compare.figures import distribution
from ._figures.curves import dose_response
from ._figures.models import factor, shares
from ._figures.sensitivity import sensitivity
from ._figures.weights import balance, weights

__all__ = ["balance", "distribution", "dose_response", "factor", "sensitivity", "shares", "weights"]
