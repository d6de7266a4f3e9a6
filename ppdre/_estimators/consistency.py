"""Checks that the parts of a loaded model fit together, so that it cannot fail later."""

from typing import Any

import numpy as np

from .._core.checks import require
from .._core.ridges import Curve, RidgeProduct
from .._core.scaling import Standardization
from .._engine.columns import ColumnMap
from .._engine.curve import TabulatedCurve
from .._engine.forest import MAX_LEAVES, Forest
from .._engine.waves import Waves
from .._tables.encoding.encoder import TableEncoder
from .._tables.encoding.stored import check_encoder
from .explanation import Explanation
from .pursuit import PursuitEstimator
from .squared.curve import BumpCurve


def check_model(model: PursuitEstimator) -> None:
    """Raise a ValueError that names the first fault."""
    kinds = {"_encoder": TableEncoder, "_product": RidgeProduct, "_explanation": Explanation}
    kinds |= {"_scaling": model._scaled_by, "_other_terms": dict, "best_params_": dict}
    for attribute, kind in kinds.items():
        require(type(getattr(model, attribute)) is kind, f"its {attribute.strip('_')} is mistyped")
    check_encoder(model._encoder)
    n_encoded, n_factors = len(model._encoder.encoded_names), len(model._product.curves)
    _check_scaling(model._scaling, n_encoded)
    _check_product(model._product, len(model.get_feature_names_out()))
    for term in model._other_terms.values():
        _check_other_term(term, n_encoded)
    explanation = model._explanation
    require(
        explanation.divergences.shape == (n_factors,)
        and explanation.ranges.shape == (n_factors, 2)
        and (np.diff(explanation.ranges) >= 0).all()
        and explanation.others.shape == (len(model._other_terms),),
        "its explanation does not match its terms",
    )
    require(model.best_params_["n_factors"] == n_factors, "it miscounts its factors")


def _within(numbers: Any, stop: int) -> bool:
    return bool(np.all((numbers >= 0) & (numbers < stop)))


def _check_scaling(scaling: Any, n_encoded: int) -> None:
    fault = "its scaling does not match its columns"
    if isinstance(scaling, Standardization):
        require(scaling.centre.shape == scaling.scale.shape == (n_encoded,), fault)
        require((scaling.scale > 0).all(), "a column's scale is not positive")
        return
    columns: ColumnMap = scaling
    require(columns.curves is None or len(columns.curves) == n_encoded, fault)
    for curve in columns.curves or ():
        _check_curve(curve)
    for rule in columns.rules:
        require(rule and all(0 <= each.column < n_encoded for each in rule), fault)
    for radius in columns.radii:
        size = len(radius.curves)
        require(radius.support.shape == radius.centre.shape == radius.scaling.shape[1:], fault)
        require(size and radius.support.shape == (size,), fault)
        require(_within(radius.support, n_encoded), fault)
        for curve in radius.curves:
            _check_curve(curve)


def _check_product(product: RidgeProduct, n_columns: int) -> None:
    require(
        product.directions.shape == (len(product.curves), n_columns)
        and np.allclose(np.linalg.norm(product.directions, axis=1), 1, atol=1e-3),
        "its directions do not match its factors and columns",
    )
    for curve in product.curves:
        _check_curve(curve)


def _check_curve(curve: Curve) -> None:
    if isinstance(curve, TabulatedCurve):
        points, heights = curve.nodes, curve.values
        require(points.size and (np.diff(points) >= 0).all(), "a curve's nodes are out of order")
    else:
        assert isinstance(curve, BumpCurve)
        points, heights = curve.centres, curve.heights
        require(curve.floor > 0, "a curve's floor is not positive")
    require(points.shape == heights.shape == (points.size,), "a curve's arrays differ in length")


def _check_other_term(term: object, n_encoded: int) -> None:
    if isinstance(term, Waves):
        _check_waves(term, n_encoded)
    elif isinstance(term, Forest):
        _check_forest(term, n_encoded)
    else:
        raise ValueError("a term is of an unknown kind")


def _check_waves(term: Waves, n_encoded: int) -> None:
    by_column = (term.low, term.high, term.centre, term.scale, term.slope, term.gains)
    require(
        {each.shape for each in by_column} == {(n_encoded,)}
        and term.phases.shape == term.amplitudes.shape == (term.phases.size,)
        and term.frequencies.shape == (term.phases.size, n_encoded)
        and (term.low <= term.high).all()
        and (term.gains >= 0).all(),
        "its waves do not match their columns",
    )


def _check_forest(term: Forest, n_encoded: int) -> None:
    tests = (term.columns, term.thresholds, term.trees, term.closes)
    require(
        {each.shape for each in tests} == {(term.columns.size,)}
        and term.leaves.shape == (max(len(term.leaves), 1), MAX_LEAVES)
        and term.gains.shape == (n_encoded,)
        and (term.gains >= 0).all()
        and _within(term.columns, n_encoded)
        and _within(term.trees, len(term.leaves))
        and _within(term.closes, 2 ** (MAX_LEAVES - 1)),  # so that the last leaf stays open
        "its trees do not match their tests and columns",
    )
