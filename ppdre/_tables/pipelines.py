"""Notices a fit inside a scikit-learn Pipeline, which takes the second sample for labels."""

import traceback
import warnings

from sklearn.pipeline import Pipeline


def warn_if_in_pipeline(estimator: object) -> None:
    """The tables cannot show that only one was transformed, so this looks at the callers."""
    for frame, _ in traceback.walk_stack(None):
        if not frame.f_globals.get("__name__", "").endswith(".pipeline"):
            continue
        caller = frame.f_locals.get("self")
        if not isinstance(caller, Pipeline) or not _ends_in(caller, estimator):
            continue
        if names := [name for name, step in caller.steps[:-1] if step not in (None, "passthrough")]:
            warnings.warn(
                f"This Pipeline applies {', '.join(map(repr, names))} to the numerator only, "
                "since scikit-learn takes the denominator for labels and passes it on as it is. "
                "The ratio will be wrong. Fit the steps on both samples together, transform "
                "each, and fit the estimator on the results. Scaling is not needed.",
                stacklevel=4,
            )
            return


def _ends_in(step: object, estimator: object) -> bool:
    return (
        _ends_in(step.steps[-1][1], estimator) if isinstance(step, Pipeline) else step is estimator
    )
