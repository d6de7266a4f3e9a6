"""Saved models: gzipped JSON, from which only the classes listed here are built."""

import gzip
import hashlib
import json
from collections.abc import Mapping
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .._core.ridges import RidgeProduct
from .._core.scaling import Standardization
from .._engine.columns import ColumnMap, Condition
from .._engine.curve import TabulatedCurve
from .._engine.forest import Forest
from .._engine.radius import Radius
from .._engine.waves import Waves
from .._tables.encoding import stored
from ..files import replacing
from ..interface import RatioEstimator
from .explanation import Explanation
from .squared.curve import BumpCurve

FORMAT, FORMAT_VERSION = "ppdre model", 3

# These names, and the fields of these classes, are the format: a change needs a new version.
PARTS: dict[str, Any] = {
    **stored.PARTS,
    "bumps": BumpCurve,
    "column map": ColumnMap,
    "condition": Condition,
    "explanation": Explanation,
    "forest": Forest,
    "product": RidgeProduct,
    "radius": Radius,
    "standardization": Standardization,
    "tabulated curve": TabulatedCurve,
    "waves": Waves,
}
# The format that added each of these fields. Their defaults give an older file's meaning.
ADDED_IN = {**stored.ADDED_IN, ("column map", "radii"): 2, ("explanation", "others"): 2}
ATTRIBUTES = {
    "chosen": "best_params_",
    "encoder": "_encoder",
    "scaling": "_scaling",
    "product": "_product",
    "other_terms": "_other_terms",
    "explanation": "_explanation",
}
_NAMES = {kind: name for name, kind in PARTS.items()}


def save(model: RatioEstimator, path: str | PathLike[str]) -> None:
    name = vars(type(model)).get("_saved_as")  # a subclass does not inherit it
    if name is None:
        raise TypeError(f"{type(model).__name__} is a subclass, which ppdre.load cannot rebuild.")
    parameters = model.get_params()
    if isinstance(model.random_state, np.random.Generator | np.random.RandomState):
        parameters["random_state"] = None
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "estimator": name,
        "parameters": parameters,
        **{key: getattr(model, attribute) for key, attribute in ATTRIBUTES.items()},
    }
    plain = _to_json(document)
    packed = gzip.compress(json.dumps(plain | {"checksum": checksum(plain)}).encode(), 6, mtime=0)
    if not Path(path).parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: there is no folder {Path(path).parent}.")
    with replacing(path) as draft:
        draft.write_bytes(packed)


def checksum(document: Mapping[str, Any]) -> str:
    """SHA-256 of the other fields as compact JSON with sorted keys, so layout does not matter."""
    content = {key: value for key, value in document.items() if key != "checksum"}
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def _to_json(value: Any) -> Any:
    """JSON writes a float in digits that give it back exactly."""
    if type(value) in _NAMES:
        own = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"type": _NAMES[type(value)], **_to_json(own)}
    if isinstance(value, np.ndarray):
        shape, values = list(value.shape), value.ravel().tolist()
        return {"type": "array", "dtype": value.dtype.name, "shape": shape, "values": values}
    if isinstance(value, Mapping):
        return {key: _to_json(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return {"type": "tuple", "items": _to_json(list(value))}
    if np.iterable(value) and not isinstance(value, str):
        return [_to_json(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
