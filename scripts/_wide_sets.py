"""Natural and planted shifts on the wide data sets that make_wide_sets.py writes."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from scipy.stats import zscore
from sklearn.utils.extmath import randomized_svd

from ppdre.experiments.tasks.wide_sets import load_wide

# Each selection's log odds, from the principal components.
SELECTIONS = {
    "line along a component": lambda components: components[:, 1],
    "fold along three components": lambda components: np.abs(components[:, :3].sum(axis=1)),
}


class Split(NamedTuple):
    """The held-out rows are scored on their `log_odds` if those are known, or else on labels."""

    rows: np.ndarray
    label: np.ndarray
    held_rows: np.ndarray
    held_label: np.ndarray
    log_odds: np.ndarray | None = None

    def error(self, log_odds: np.ndarray) -> float:
        """The RMSLE or the log loss."""
        if self.log_odds is not None:
            return float(np.sqrt(np.mean((log_odds - self.log_odds) ** 2)))
        return float(np.logaddexp(0, np.where(self.held_label, -log_odds, log_odds)).mean())

    def log_odds_of(self, model) -> np.ndarray:
        return model.predict_log(self.held_rows) + np.log(self.label.sum() / (~self.label).sum())


@lru_cache(1)
def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    rows, label = load_wide(name)
    return rows.astype(np.float32), label % 2 == 1


def split(name: str, n_rows: int, seed: int, selection: str | None = None) -> Split:
    """Fit on `n_rows`, but at most three quarters of the set, and hold out up to 3000 others."""
    (rows, label), rng = load(name), np.random.default_rng(seed)
    n_rows = min(n_rows, 3 * len(rows) // 4)
    drawn = rng.permutation(len(rows))[: n_rows + 3000]
    rows, label, log_odds = rows[drawn], label[drawn], None
    if selection is not None:
        centred = rows - rows.mean(axis=0)
        components = zscore(randomized_svd(centred, 12, random_state=seed)[0])
        log_odds = 1.3 * zscore(SELECTIONS[selection](components))
        label, log_odds = rng.random(len(rows)) < expit(log_odds), log_odds[n_rows:]
    return Split(rows[:n_rows], label[:n_rows], rows[n_rows:], label[n_rows:], log_odds)
