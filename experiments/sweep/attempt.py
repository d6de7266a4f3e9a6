"""What a cell's own process does: it fits, scores, and turns any error into a record's fields."""

import json
import math
import os
import sys
import traceback
import warnings
from dataclasses import asdict
from typing import Any

from . import fitting
from .cells import Cell
from .provenance import without_folders, without_folders_in

MAX_WARNINGS = 10
MAX_MESSAGE = 500


def attempt(cell: Cell) -> dict[str, Any]:
    """Return the record's fields, and the modules that the fit loaded."""
    loaded = set(sys.modules)
    _hold_threads(cell.blank.threads)
    with warnings.catch_warnings(record=True, action="default") as caught:
        try:
            result = _score(cell)
        except BaseException as error:
            result = {
                "status": "failed",
                "reason": _one_line(type(error), error),
                "traceback": without_folders_in(traceback.format_exc(limit=-8))[-8 * MAX_MESSAGE :],
            }
    messages = dict.fromkeys(_one_line(each.category, each.message) for each in caught or ())
    imported = [module for module in sys.modules if module not in loaded]
    return result | {"warnings": list(messages)[:MAX_WARNINGS], "imported": imported}


def _score(cell: Cell) -> dict[str, Any]:
    outcome = fitting.fit_and_score(cell.sampler, cell.estimator, cell.blank.seed, cell.warm_up)
    result = json.loads(json.dumps(asdict(outcome), default=_as_plain))
    for name, value in result["metrics"].items():
        if math.isnan(value):
            raise FloatingPointError(f"The metric {name} is NaN.")
    return result | {"chosen": without_folders(result["chosen"])}


def _hold_threads(threads: int) -> None:
    os.environ["LOKY_MAX_CPU_COUNT"] = str(threads)  # LightGBM's and joblib's "all cores"
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(threads)


def _as_plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _one_line(kind: type, message: object) -> str:
    return without_folders_in(" ".join(f"{kind.__name__}: {message}".split()))[:MAX_MESSAGE]
