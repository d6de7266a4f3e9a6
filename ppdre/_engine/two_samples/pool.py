"""Both samples as one classification problem."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from ..._core.samples import Sample, SamplePair
from ..._core.types import Floats
from ..data import Data, Mapper
from ..losses import LogisticLoss
from ..margins import Margins
from ..settings import Settings


class Pool(Data):
    """The numerator rows, then the denominator rows.

    Each sample's weights sum to its effective number of rows, so that a loss is in nats of
    evidence.
    """

    loss: LogisticLoss

    def __init__(
        self, samples: SamplePair, margins: Margins, settings: Settings, mapper: Mapper = map
    ) -> None:
        self.samples = samples
        label = np.repeat([1.0, 0.0], [len(sample) for sample in samples])
        weights = [_effective_weights(sample, margins, settings) for sample in samples]
        loss = LogisticLoss(label, np.concatenate(weights))
        super().__init__([sample.rows for sample in samples], loss, margins, settings, mapper)


def pooled_margins(
    samples: SamplePair, settings: Settings, *, transform: bool, levels: tuple[int, ...] = ()
) -> Margins:
    scorer = binormal_scores if settings.binormal_scores else None
    blocks = [sample.rows[:, : samples.n_columns - len(levels)] for sample in samples]
    margins = Margins.measure(blocks, settings, transform=transform, scorer=scorer)
    return replace(margins, levels=levels)


def binormal_scores(
    nodes: Floats, midranks: Floats, column: Sequence[Floats], settings: Settings
) -> Floats:
    """Return the scores under which each sample is normal, if any map makes both so.

    The samples' probits then lie on a line, which gives one normal's place and width against the
    other's. The scores are the quantiles of the mixture of the two.
    """
    sizes = np.array([len(sample) for sample in column])
    below = [np.searchsorted(np.sort(sample), nodes, side="right") for sample in column]
    levels = np.array(below) / sizes[:, None]
    tails = np.minimum(levels, 1 - levels)
    shared = np.all(tails * sizes[:, None] >= settings.binormal_rows, axis=0)
    probits, weights = ndtri(levels[:, shared]), tails[:, shared].min(axis=0)
    if shared.sum() < settings.binormal_rows or not np.ptp(probits, axis=1).all():
        return ndtri(midranks)
    means = np.average(probits, axis=1, weights=weights)
    variances = np.average((probits - means[:, None]) ** 2, axis=1, weights=weights)
    widest = settings.binormal_width
    width = np.clip(np.sqrt(variances[1] / variances[0]), 1 / widest, widest)
    place = means[1] - width * means[0]
    steps = np.linspace(-6, 6, 241)
    grid = np.sort(np.concatenate([steps, place + width * steps]))
    mixture = np.average([ndtr((grid - place) / width), ndtr(grid)], axis=0, weights=sizes)
    return np.interp(midranks, mixture, grid)


def _effective_weights(sample: Sample, margins: Margins, settings: Settings) -> Floats:
    kish = sample.weights.sum() / (sample.weights @ sample.weights)
    return sample.weights * kish / _design_effect(sample, margins, settings)


def _design_effect(sample: Sample, margins: Margins, settings: Settings) -> float:
    """How many rows are worth one independent row, judged by the groups' column sums."""
    if sample.groups is None:
        return 1.0
    head = slice(None, None, 1 + len(sample) // settings.design_rows)
    weights = sample.weights[head]
    _, groups = np.unique(sample.groups[head], return_inverse=True)
    dense, codes = np.split(sample.rows[head], [len(margins.cuts)], axis=1)
    ranks = list(margins.transforms.values())[-1].apply(dense)
    ranks = np.hstack([ranks, codes / (codes.std(axis=0) + 1e-9)]).T
    scores = (ranks - np.average(ranks, axis=1, weights=weights)[:, None]) * weights
    between = sum(np.sum(np.bincount(groups, score) ** 2) for score in scores)
    effect = between / (np.sum(scores**2) or 1.0)
    noise = np.sqrt(2 / max(groups.max(), 1))  # few groups measure it badly
    return float(effect) if effect > 1 + settings.design_errors * noise else 1.0
