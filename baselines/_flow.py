"""fDRE: KLIEP on the encodings of one normalising flow."""

from typing import Any

import numpy as np
import torch
from nflows.flows import MaskedAutoregressiveFlow
from nflows.transforms import BatchNorm
from tqdm.auto import trange

from ppdre.interface import (
    Floats,
    Grid,
    SamplePair,
    Seed,
    check_integer,
    check_positive,
    positive_grid,
)

from ._baseline import Baseline, draw_seed, floored_log, pooled_rows
from ._kliep import RELATIVE_BANDWIDTHS, fit_kliep
from ._torch import torch_threads

WEIGHT_DECAY = 1e-6
# Each block multiplies its input by a function of it, so a far row can overflow. At this
# distance every kernel is zero, as it should be for such a row.
FARTHEST_ENCODING = 1e12


class FlowRatio(Baseline):
    """Featurised density ratio estimation.

    One masked autoregressive flow is trained on both samples together, and KLIEP is fitted on
    their encodings. The flow is invertible, so its Jacobian cancels in the ratio.

    Parameters
    ----------
    n_blocks : int
        Autoregressive blocks, each with two hidden layers and followed by batch norm.
    width : int
        Units in a hidden layer.
    learning_rate : float
        Adam's rate.
    batch_size : int
        The least rows in a batch, unless there are fewer in all.
    n_epochs : int
        Passes over the pooled rows.
    relative_bandwidth, n_centres
        As in `KLIEP`.
    cv, standardize, n_jobs, verbose, random_state
        As in `RatioEstimator`. The flow's batches are small, so it trains on one thread.

    References
    ----------
    Choi, Liao and Ermon. Featurized Density Ratio Estimation. UAI 2021.
    """

    def __init__(
        self,
        *,
        n_blocks: int = 5,
        width: int = 100,
        learning_rate: float = 1e-4,
        batch_size: int = 100,
        n_epochs: int = 100,
        relative_bandwidth: Grid = RELATIVE_BANDWIDTHS,
        n_centres: int = 100,
        cv: int = 5,
        standardize: bool = True,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            cv=cv,
            standardize=standardize,
            n_jobs=n_jobs,
            verbose=verbose,
            random_state=random_state,
        )
        self.n_blocks = n_blocks
        self.width = width
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.n_epochs = n_epochs
        self.relative_bandwidth = relative_bandwidth
        self.n_centres = n_centres

    def _check_params(self) -> None:
        super()._check_params()
        for name in ("n_blocks", "width", "n_epochs", "n_centres"):
            check_integer(name, getattr(self, name), 1)
        check_integer("batch_size", self.batch_size, 2)  # one row has no variance
        check_positive("learning_rate", self.learning_rate)
        positive_grid("relative_bandwidth", self.relative_bandwidth)

    def _tune(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        with torch_threads(1), torch.enable_grad():
            loss = self._train_flow(torch.tensor(pooled_rows(samples)).float(), rng)
        if not np.isfinite(loss):
            raise FloatingPointError("FlowRatio's flow diverged. Lower learning_rate.")
        encoded = samples.map_rows(self._encode)
        self._ratio = fit_kliep(encoded, self.relative_bandwidth, self.n_centres, self.cv, rng)
        return {"bandwidth": self._ratio.bandwidth, "flow_loss": loss}

    def _train_flow(self, rows: torch.Tensor, rng: np.random.Generator) -> float:
        """Set `_flow`, and return its mean negative log likelihood on the rows."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(draw_seed(rng))
            flow = MaskedAutoregressiveFlow(
                features=rows.shape[1],
                hidden_features=self.width,
                num_layers=self.n_blocks,
                num_blocks_per_layer=1,
                use_residual_blocks=False,
                batch_norm_between_layers=True,
            )
        optimiser = torch.optim.Adam(
            flow.parameters(), self.learning_rate, weight_decay=WEIGHT_DECAY, fused=True
        )
        n_batches = max(1, len(rows) // self.batch_size)
        for _ in trange(self.n_epochs, desc="Flow", unit="epoch", disable=not self.verbose):
            for batch in rows[rng.permutation(len(rows))].tensor_split(n_batches):
                optimiser.zero_grad()
                (-flow.log_prob(batch).mean()).backward()
                optimiser.step()

        # The running variances start at zero and lag behind: take those of all the rows instead.
        for module in flow.modules():
            if isinstance(module, BatchNorm):
                module.momentum = 1.0
        optimiser.zero_grad()
        loss = -flow.double().requires_grad_(False).log_prob(rows.double()).mean()
        self._flow = flow.eval()
        return float(loss)

    def _encode(self, rows: Floats) -> Floats:
        with torch_threads(1):
            noise = self._flow.transform_to_noise(torch.tensor(rows)).numpy()
        return np.where(np.abs(noise) < FARTHEST_ENCODING, noise, FARTHEST_ENCODING)

    def _predict_log(self, rows: Floats) -> Floats:
        return floored_log(self._ratio(self._encode(rows)))
