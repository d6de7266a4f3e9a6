"""fDRE: KLIEP on the encodings of one normalising flow."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from nflows.flows import MaskedAutoregressiveFlow
from nflows.transforms import BatchNorm
from scipy.stats import trim_mean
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

from ._baseline import Baseline, draw_seed, pooled_rows
from ._kernels import bandwidth_grid
from ._kliep_converged import RELATIVE_BANDWIDTHS
from ._likelihood import tune_likelihood
from ._torch import torch_threads

WEIGHT_DECAY = 1e-6
HELD_OUT_SHARE, TRIMMED_SHARE = 0.1, 0.02
# Each block multiplies its input by a function of it, so a far row can overflow. At this
# distance every kernel is zero, as it should be for such a row.
FARTHEST_ENCODING = 1e12


class FlowRatio(Baseline):
    """Featurised density ratio estimation.

    One masked autoregressive flow is trained on both samples together, and `ConvergedKLIEP` is
    fitted on their encodings. The flow is invertible, so its Jacobian cancels in the ratio.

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
        Passes over the pooled rows. A tenth of them is held out, to pick the pass that is kept.
    relative_bandwidth, n_centres
        As in `ConvergedKLIEP`.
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
            loss, epoch = self._train_flow(torch.tensor(pooled_rows(samples)).float(), rng)
        if not np.isfinite(loss):
            raise FloatingPointError("FlowRatio's flow diverged. Lower learning_rate.")
        encoded = samples.map_rows(self._encode)
        bandwidths = bandwidth_grid(encoded, self.relative_bandwidth)
        self._log_ratio = tune_likelihood(encoded, bandwidths, self.n_centres, self.cv, rng)
        chosen = {"bandwidth": self._log_ratio.bandwidth, "flow_loss": loss, "epoch": epoch}
        return self._chosen(chosen, bandwidth=bandwidths, epoch=(1, self.n_epochs))

    def _train_flow(self, rows: torch.Tensor, rng: np.random.Generator) -> tuple[float, int]:
        """Set `_flow`, and return its mean negative log likelihood on the rows, and its epoch."""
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
        for module in flow.modules():
            if isinstance(module, BatchNorm):
                module.momentum = 1.0  # the statistics are those of the last batch it saw
        rows = rows[rng.permutation(len(rows))]
        held_out, training = rows.tensor_split([int(HELD_OUT_SHARE * len(rows))])
        n_batches = max(1, len(training) // self.batch_size)
        lowest, best_epoch, best_state = np.inf, 0, None
        for epoch in trange(1, self.n_epochs + 1, desc="Flow", disable=not self.verbose):
            flow.train()
            for batch in training[rng.permutation(len(training))].tensor_split(n_batches):
                optimiser.zero_grad()
                (-flow.log_prob(batch).mean()).backward()
                optimiser.step()
            with torch.no_grad():
                flow.log_prob(training)
                # One far row would otherwise choose the epoch.
                losses = -flow.eval().log_prob(held_out).nan_to_num(-np.inf).numpy()
            if (loss := trim_mean(losses, TRIMMED_SHARE)) < lowest or best_state is None:
                lowest, best_epoch, best_state = loss, epoch, deepcopy(flow.state_dict())

        optimiser.zero_grad()
        flow.load_state_dict(best_state)
        loss = -flow.double().requires_grad_(False).train().log_prob(rows.double()).mean()
        self._flow = flow.eval()
        return float(loss), best_epoch

    def _encode(self, rows: Floats) -> Floats:
        with torch_threads(1):
            noise = self._flow.transform_to_noise(torch.tensor(rows)).numpy()
        return np.where(np.abs(noise) < FARTHEST_ENCODING, noise, FARTHEST_ENCODING)

    def _predict_log(self, rows: Floats) -> Floats:
        return self._log_ratio(self._encode(rows))
