"""Studies of the library's own functions: their errors, their coverage, their level and power.

A study is a task whose seed is one run of a simulation, and which ranks no methods. It calls
public functions with their default arguments, so the revision of the row `ppdre_answer` covers it.
"""

from .adapted import Adapted
from .confounding import ACIC, Confounding
from .coverage import Coverage
from .divergences import Divergence
from .dose_form import DoseForm
from .drift import Cause, FalseAlarm
from .errors import Errors
from .posteriors import Posteriors
from .two_sample import ClusterShift, NarrowShift, WideLevel, WideShift

__all__ = [
    "ACIC",
    "Adapted",
    "Cause",
    "ClusterShift",
    "Confounding",
    "Coverage",
    "Divergence",
    "DoseForm",
    "Errors",
    "FalseAlarm",
    "NarrowShift",
    "Posteriors",
    "WideLevel",
    "WideShift",
]
