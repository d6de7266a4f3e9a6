"""Moves that improve a model without a new term. Each kind of term says how it takes part."""

from dataclasses import replace

from .margins import LINEAR
from .model import Model
from .newton import refit


def retransform(model: Model) -> Model:
    """Refit on each other transform of the columns, and keep the best."""
    settings = model.settings
    if not (settings.retransform and model.follows_transform):
        return model
    trials = [
        refit(restandardized(replace(model, transform=transform)), settings.retransform_effort)
        for transform in model.data.margins.transforms
        if transform != model.transform
    ]
    return min(
        [model, *trials], key=lambda m: m.cost - settings.plain_margin * (m.transform == LINEAR)
    )


def restandardized(model: Model) -> Model:
    """Measure each term's inner scale afresh, since it drifts as the term is fitted."""
    return model.with_terms([t.restandardized(model.data, model.transform) for t in model.terms])


def sparsify(model: Model) -> Model:
    """Take out of each term the columns that it does better without."""
    for index in range(len(model.terms)):
        model = _sparsified(model, index)
    return model


def _sparsified(model: Model, index: int) -> Model:
    while model.settings.sparsify:
        covariance = model.posteriors[index].covariance
        sparse = model.terms[index].sparser(model.data, model.transform, covariance)
        if sparse is None:
            break
        terms = (*model.terms[:index], sparse, *model.terms[index + 1 :])
        trial = refit(model.with_terms(terms), model.settings.swap_effort)
        if trial.cost >= model.cost - model.settings.sparse_margin:
            break
        model = trial
    return model
