"""What `dose_response` owes, in table 1, to a form that it got after that task was known.

The task's outcome is one curve times a function of the covariates. The library's regression lets
the covariates scale the whole curve, and so holds that truth.
"""

from dataclasses import dataclass
from unittest.mock import patch

from ..base import Reference
from ..dose import DoseResponse
from .study import Figures, Study

# No argument turns the form off, since no user would want to.
SWITCH = "ppdre.inference._mean_curve.RowCurves.may_scale"


@dataclass(frozen=True, kw_only=True)
class DoseForm(Study):
    """A seed gives table 1's own sample, of which at most `2 * n_rows` children take part."""

    n_rows: int = 5000

    def __post_init__(self) -> None:
        self.table()

    def table(self) -> DoseResponse:
        return DoseResponse(n_rows=self.n_rows, quantiles=())

    def data_checksum(self) -> str:
        return self.table().data_checksum()

    def measure(self, seed: int) -> Figures:
        figures = {}
        for name, may_scale in (("ase", True), ("ase_without_the_form", False)):
            with patch(SWITCH, may_scale):
                figures[name] = self.table().run(Reference.ANSWER, seed).metrics["ase"]
        return figures
