"""Opening a saved model."""

import gzip
import json
import zlib
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np

from .._core.checks import make_generator, require
from ..files import naming
from .consistency import check_model
from .decoding import from_json
from .logistic import LogisticPPDRE
from .published import PPDRE
from .pursuit import PursuitEstimator
from .storage import ATTRIBUTES, FORMAT, FORMAT_VERSION, checksum

ESTIMATORS = {kind._saved_as: kind for kind in (LogisticPPDRE, PPDRE)}
_SHARED = {"missing", "identifiers", "cv", "standardize", "n_jobs", "verbose", "random_state"}
_SQUARED = {"n_basis", "penalty", "learning_rate", "max_factors", "max_steps", "floor", "binned"}
PARAMETERS_OF_FORMAT_1 = {
    "LogisticPPDRE": _SHARED,
    "PPDRE": {*_SHARED, *_SQUARED, "validation_loss"},
}


def load(path: str | PathLike[str]) -> PursuitEstimator:
    """Read a model that its `save` method wrote, in this release or an earlier one.

    The file holds data alone, so loading it runs none of its author's code.

    Raises
    ------
    ValueError
        If the file is damaged, is no model, or comes from a newer release.
    """
    damaged = f"{path} is damaged, or is not a ppdre model"
    try:
        with naming(path), gzip.open(path) as file:
            document = json.load(file)
        require(document["format"] == FORMAT, "it names another format")
        version = document["format_version"]
        require(type(version) is int and version >= 1, "its format version is no whole number")
        if version <= FORMAT_VERSION:
            return _model(document, version)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
        raise ValueError(f"{damaged} ({str(error).rstrip('.')}).") from error
    except (LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"{damaged} (its parts are missing or do not fit together).") from error
    raise ValueError(
        f"{path} has model format {version}, from a newer release; this one reads up to format "
        f"{FORMAT_VERSION}. Upgrade ppdre."
    )


def _model(document: Mapping[str, Any], version: int) -> PursuitEstimator:
    if version == 1:
        require("checksum" not in document, "it has fields of a later format")
        document = {**document, "other_terms": {}}
    else:
        require(document["checksum"] == checksum(document), "its checksum does not match")
    parts = from_json(document, version)
    model = _blank(parts["estimator"], parts["parameters"], version)
    for key, attribute in ATTRIBUTES.items():
        setattr(model, attribute, parts[key])
    model.n_features_in_ = len(model._encoder.columns)
    check_model(model)
    model._predict_encoded(np.zeros((1, len(model._encoder.encoded_names))))
    return model


def _blank(name: str, parameters: dict[str, Any], version: int) -> PursuitEstimator:
    require(parameters.keys() >= PARAMETERS_OF_FORMAT_1[name], "a parameter is missing")
    if version == 1:  # its release took any value as a flag
        flags = parameters.keys() & {"standardize", "verbose", "binned"}
        parameters = parameters | {flag: bool(parameters[flag]) for flag in flags}
    model = ESTIMATORS[name](**parameters)
    model._check_params()
    make_generator(model.random_state)
    return model
