"""Both samples as one classification problem, in the layouts that the kernels read."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from .._core.samples import Sample, SamplePair
from .._core.types import Floats
from .margins import Margins

CHUNK_ROWS = 12_288
Result = TypeVar("Result")
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


class Pool:
    """The numerator rows, then the denominator rows. Matrices are float32, columns by rows.

    Each sample's weights sum to its effective number of rows, so that a loss is in nats of
    evidence. `mapper` is `map` or a thread pool's; chunks are fixed, so results do not differ.
    """

    def __init__(self, samples: SamplePair, margins: Margins, mapper: Mapper = map) -> None:
        self.samples = samples
        self.margins = margins
        self.n_columns = samples.n_columns
        self.n_numerator = len(samples.numerator)
        self.n_rows = self.n_numerator + len(samples.denominator)
        self.label = (np.arange(self.n_rows) < self.n_numerator).astype(np.float32)
        self._mapper = mapper
        self._columns: dict[str, Floats] = {}
        weights = [self._effective_weights(sample) for sample in samples]
        self.sizes = (float(weights[0].sum()), float(weights[1].sum()))
        self.prior_log_odds = float(np.log(self.sizes[0] / self.sizes[1]))
        self.weights = np.concatenate(weights).astype(np.float32)
        self._wrong_way = 1 - 2 * self.label

    def map_chunks(self, function: Callable[[slice], Result]) -> Iterable[Result]:
        chunks = list(gen_batches(self.n_rows, CHUNK_ROWS))
        return self._mapper(function, chunks) if len(chunks) > 1 else [function(chunks[0])]

    def columns(self, transform: str) -> Floats:
        if transform not in self._columns:
            column_map = self.margins.transforms[transform]
            self._columns[transform] = self._fill(lambda rows: column_map.apply(rows).T, np.float32)
        return self._columns[transform]

    @cached_property
    def bins(self) -> NDArray[np.uint8]:
        """How many of its column's cut points each value lies above."""
        cuts = self.margins.cuts
        return self._fill(lambda rows: list(map(np.searchsorted, cuts, rows.T)), np.uint8)

    def loss(self, log_odds: Floats) -> float:
        margin = log_odds * self._wrong_way
        softplus = np.maximum(margin, 0) + np.log1p(np.exp(-np.minimum(np.abs(margin), 30)))
        return float(np.sum(softplus * self.weights, dtype=float))

    def residuals(self, log_odds: Floats) -> tuple[Floats, Floats]:
        """Return the loss's negated first derivative and its second, for each row."""
        odds = np.exp(np.clip(log_odds * self._wrong_way, -30, 30))
        right = 1 / (1 + odds)
        wrong = odds * right * self.weights
        return -self._wrong_way * wrong, wrong * right

    def _fill(self, function: Callable[[Floats], Any], dtype: type) -> NDArray[Any]:
        filled: NDArray[Any] = np.empty((self.n_columns, self.n_rows), dtype)
        first, second = (sample.rows for sample in self.samples)

        def fill(chunk: slice) -> None:
            start, stop = (max(edge - len(first), 0) for edge in (chunk.start, chunk.stop))
            filled[:, chunk] = function(np.vstack([first[chunk], second[start:stop]]))

        list(self.map_chunks(fill))
        return filled

    def _effective_weights(self, sample: Sample) -> Floats:
        kish = sample.weights.sum() / (sample.weights @ sample.weights)
        return sample.weights * kish / self._design_effect(sample)

    def _design_effect(self, sample: Sample) -> float:
        """How many rows are worth one independent row, judged by the groups' column sums."""
        if sample.groups is None:
            return 1.0
        head = slice(None, None, 1 + len(sample) // 200_000)
        weights = sample.weights[head]
        _, groups = np.unique(sample.groups[head], return_inverse=True)
        ranks = list(self.margins.transforms.values())[-1].apply(sample.rows[head]).T
        scores = (ranks - np.average(ranks, axis=1, weights=weights)[:, None]) * weights
        between = sum(np.sum(np.bincount(groups, score) ** 2) for score in scores)
        effect = between / (np.sum(scores**2) or 1.0)
        # Few groups measure it badly: take what exceeds three standard errors.
        noise = np.sqrt(2 / max(groups.max(), 1))
        return float(effect) if effect > 1 + 3 * noise else 1.0
