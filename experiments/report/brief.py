"""The four tables in one, for the authors' eight methods and this project's own."""

import pandas as pd

from . import notes
from .claims.cases import BASELINES
from .layout import ANSWER, APART, in_order
from .results import Case, Results
from .wording import Row, format_number

TIMED = Case("runtime", {"d": 30}, "fit_seconds")
_SHOWN = ("ppdre", *BASELINES, "logistic_ppdre", "balanced_weights", *APART)
_ERRORS = {
    "1. Dose response, ASE": ("dose_response", "ase"),
    "2. Information, MAE": ("information", "mae"),
    "3. Covariate shift, NMSE": ("covariate_shift", "nmse"),
}


def in_brief(results: Results) -> tuple[list[Row], list[Row], list[str]]:
    """Return the worded rows, their numbers, and the notes."""
    cases = {heading: results.cases(*measure) for heading, measure in _ERRORS.items()}
    cases["4. Runtime, seconds"] = [TIMED]
    # A method that lacks a setting has no mean, or it would gain by missing a hard one.
    means = pd.DataFrame(
        {
            heading: pd.DataFrame(map(results.means, own)).mean(skipna=False)
            for heading, own in cases.items()
        }
    )
    data: list[Row] = [
        {"Method": results.label(method), **means.loc[method].dropna()}
        for method in in_order(means.index.intersection(_SHOWN))
    ]
    rows: list[Row] = [
        {name: v if isinstance(v, str) else format_number(v, 3) for name, v in row.items()}
        for row in data
    ]
    remark = "Errors are means over seeds and settings, and the time is that at d = 30."
    labels = {ANSWER: results.label(ANSWER)} if ANSWER in means.index else {}
    return rows, data, [remark, *notes.answer(labels)]
