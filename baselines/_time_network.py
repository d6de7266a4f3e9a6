"""A network for the time score of a Brownian bridge between two samples."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ppdre.interface import Floats, SamplePair

ROUND_STEPS = 25


class Setting(NamedTuple):
    bridge_variance: float
    width: int
    learning_rate: float
    batch_size: int
    seed: int


def conditional_scores(t: Tensor, gap: Tensor, noise: Tensor, bridge_variance: float) -> Tensor:
    """Return each column's term of ∂/∂t log N(x; x₀ + t gap, v t (1 − t) I).

    `noise` is x less that mean, over that standard deviation.
    """
    growth = (1 - 2 * t) / (2 * t * (1 - t))
    return growth * (noise**2 - 1) + gap * noise / torch.sqrt(bridge_variance * t * (1 - t))


def integrated(network: nn.Module, rows: Floats, margin: float, n_nodes: int = 12) -> Floats:
    """Return the time score's integral from `margin` to 1 − `margin`, by Gauss–Legendre."""
    dtype, half = next(network.parameters()).dtype, 0.5 - margin
    points, total = torch.tensor(rows, dtype=dtype), np.zeros(len(rows))
    with torch.no_grad():
        for node, weight in zip(*np.polynomial.legendre.leggauss(n_nodes), strict=True):
            t = torch.full((len(rows), 1), 0.5 + half * node, dtype=dtype)
            total += half * weight * network(_inputs(points, t)).sum(dim=1).numpy()
    return total


def train(samples: SamplePair, setting: Setting) -> Iterator[nn.Module]:
    """Yield the network at the start, and after every round of steps.

    The targets are very noisy, so what is yielded is a running average of the weights.
    """
    generator = torch.Generator().manual_seed(setting.seed)
    network = _network(samples.n_columns, setting.width, generator)
    average = deepcopy(network)
    optimiser = torch.optim.Adam(network.parameters(), setting.learning_rate, fused=True)
    for n_rounds in count(1):
        yield average
        with torch.enable_grad():
            for inputs, targets, weights in zip(
                *_batches(samples, setting, generator), strict=True
            ):
                optimiser.zero_grad()
                torch.autograd.backward((weights * (network(inputs) - targets) ** 2).mean())
                optimiser.step()
        for mean, latest in zip(average.parameters(), network.parameters(), strict=True):
            mean.data.lerp_(latest.data, 5 / (n_rounds + 4))  # mostly the last fifth of the rounds


def _batches(
    samples: SamplePair, setting: Setting, generator: torch.Generator
) -> tuple[Tensor, Tensor, Tensor]:
    """Return a round's inputs, targets and weights. A weight is 1 over its target's variance."""
    size, v = (ROUND_STEPS, setting.batch_size), setting.bridge_variance
    end, start = (
        torch.tensor(sample.rows[torch.randint(len(sample), size, generator=generator)]).float()
        for sample in samples
    )
    t = torch.rand(*size, 1, generator=generator).clamp(1e-4, 1 - 1e-4)
    noise, gap, hump = torch.randn(start.shape, generator=generator), end - start, t * (1 - t)
    rows = start + t * gap + torch.sqrt(v * hump) * noise
    variance = (1 - 2 * t) ** 2 / (2 * hump**2) + (gap**2).mean() / (v * hump)
    return _inputs(rows, t), conditional_scores(t, gap, noise, v), 1 / variance


def _inputs(rows: Tensor, t: Tensor) -> Tensor:
    return torch.cat([rows, 12**0.5 * (t - 0.5)], dim=-1)  # a standardised time


def _network(n_columns: int, width: int, generator: torch.Generator) -> nn.Module:
    """Start at a score of 0, which is r = 1."""
    layers: list[nn.Module] = []
    for n_in, n_out in pairwise([n_columns + 1, width, width, width, n_columns]):
        layer = nn.Linear(n_in, n_out, device="meta").to_empty(device="cpu")  # draws nothing
        for parameter in layer.parameters():
            nn.init.uniform_(parameter, -(n_in**-0.5), n_in**-0.5, generator)
        layers += [layer, nn.SiLU()]
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return nn.Sequential(*layers[:-1])
