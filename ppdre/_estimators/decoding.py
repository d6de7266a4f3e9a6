"""From a saved model's JSON to its parts, each field checked against its annotation."""

import math
from dataclasses import fields
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

import numpy as np

from .._core.checks import require
from .._core.ridges import Curve
from .._core.types import Floats, Integers
from .._engine.curve import TabulatedCurve
from .squared.curve import BumpCurve
from .storage import ADDED_IN, PARTS


def from_json(value: Any, version: int) -> Any:
    if isinstance(value, list):
        return [from_json(item, version) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get("type") == "array":
        return _array(value)
    own = {key: from_json(item, version) for key, item in value.items() if key != "type"}
    if "type" not in value:
        return own
    if value["type"] == "tuple":
        require(own.keys() == {"items"} and type(own["items"]) is list, "a tuple has no items")
        return tuple(own["items"])
    return _part(value["type"], own, version)


def conforms(value: Any, hint: Any) -> bool:
    """Whether a value has an annotation's type. A float must be finite."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint in (Floats, Integers):
        return type(value) is np.ndarray and value.dtype.kind == "fi"[hint == Integers]
    if origin is UnionType:
        return any(conforms(value, option) for option in arguments)
    if origin in (list, tuple):
        return type(value) is origin and all(conforms(item, arguments[0]) for item in value)
    if hint is float:
        return type(value) in (int, float) and math.isfinite(value)
    if hint is Curve:
        return type(value) in (TabulatedCurve, BumpCurve)
    assert hint in (bool, int, str, NoneType, *PARTS.values()), hint
    return type(value) is hint


def _part(name: str, own: dict[str, Any], version: int) -> Any:
    for field in fields(PARTS[name]):
        place = f"the field {field.name!r} of its {name}"
        if field.name in own:
            require(conforms(own[field.name], field.type), f"{place} has the wrong type")
        else:
            require(version < ADDED_IN.get((name, field.name), 1), f"{place} is missing")
    return PARTS[name](**own)


def _array(value: dict[str, Any]) -> Any:
    dtype, shape, values = np.dtype(str(value["dtype"])), value["shape"], value["values"]
    numbers: set[type] = {int, {"f": float, "i": int}[dtype.kind]}
    require(type(values) is list and set(map(type, values)) <= numbers, "an array is not numeric")
    require(
        conforms(shape, list[int]) and min(shape) >= 0 and math.prod(shape) == len(values),
        "an array does not have the shape that it states",
    )
    array = np.array(values, dtype).reshape(shape)
    require(np.isfinite(array).all(), "an array is not finite")
    return array
