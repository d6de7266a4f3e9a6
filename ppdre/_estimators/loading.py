"""Opening a saved model."""

import gzip
import json
import zlib
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np

from .logistic import LogisticPPDRE
from .published import PPDRE
from .pursuit import PursuitEstimator
from .storage import ATTRIBUTES, FORMAT, FORMAT_VERSION, from_json

ESTIMATORS = {kind._saved_as: kind for kind in (LogisticPPDRE, PPDRE)}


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
        with gzip.open(path) as file:
            document = json.load(file)
        if document["format"] != FORMAT:
            raise ValueError("it names another format")
        if (version := document["format_version"]) <= FORMAT_VERSION:
            return _model(from_json(document))
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
        raise ValueError(f"{damaged} ({error}).") from error
    except (LookupError, TypeError, AttributeError, FloatingPointError) as error:
        raise ValueError(f"{damaged} (its parts are missing or do not fit together).") from error
    raise ValueError(
        f"{path} has model format {version}, from a newer release; this one reads up to format "
        f"{FORMAT_VERSION}. Upgrade ppdre."
    )


def _model(document: Mapping[str, Any]) -> PursuitEstimator:
    model = ESTIMATORS[document["estimator"]](**document["parameters"])
    for key, attribute in ATTRIBUTES.items():
        setattr(model, attribute, document[key])
    model.n_features_in_ = len(model._encoder.columns)
    model._predict_encoded(np.zeros((1, len(model._encoder.encoded_names))))
    return model
