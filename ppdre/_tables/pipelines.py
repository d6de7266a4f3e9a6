"""Refuses a scikit-learn Pipeline that transforms one sample and takes the other for labels."""

import inspect
import traceback

from sklearn.pipeline import Pipeline


def refuse_pipeline(estimator: object) -> None:
    """The tables cannot show that only one was transformed, so this looks at the callers."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if not frame.f_globals.get("__name__", "").endswith(".pipeline"):
            continue
        caller = frame.f_locals.get("self")
        if isinstance(caller, Pipeline) and (names := _steps_before(caller, estimator)):
            raise ValueError(
                f"This Pipeline applies {', '.join(map(repr, names))} to the numerator only, "
                "since scikit-learn takes the denominator for labels and passes it on as it is. "
                "Fit the steps on both samples together, transform each, and give the results to "
                "the estimator. Scaling is not needed."
            )


def _steps_before(pipeline: Pipeline, estimator: object) -> list[str]:
    steps = [(name, step) for name, step in pipeline.steps if step not in (None, "passthrough")]
    position = next((j for j, (_, step) in enumerate(steps) if _holds(step, estimator)), 0)
    return [name for name, _ in steps[:position]]


def _holds(step: object, estimator: object) -> bool:
    if isinstance(step, Pipeline):
        return any(_holds(inner, estimator) for _, inner in step.steps)
    # A search fits copies of the estimator that it wraps.
    return step is estimator or type(getattr(step, "estimator", None)) is type(estimator)
