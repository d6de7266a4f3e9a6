"""ReLU networks for a ratio. One for each fold trains in the same batched products."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from ppdre.interface import Floats, Sample, SamplePair

from ._baseline import floored_log

# The (weights, biases) of each layer, with one network along the first axis of each.
Layers = list[tuple[Tensor, Tensor]]
ROUND_STEPS = 25


@dataclass(frozen=True)
class Objective:
    """How to read a network's output, the output that means r = 1, and each pair of rows' loss."""

    log_ratio: Callable[[Tensor], Floats]
    neutral: float
    loss: Callable[[Tensor, Tensor], Tensor]


OBJECTIVES = {
    "squared": Objective(
        log_ratio=lambda output: floored_log(softplus(output).double().numpy()),
        neutral=float(np.log(np.exp(1) - 1)),
        loss=lambda numerator, denominator: softplus(denominator) ** 2 - 2 * softplus(numerator),
    ),
    "logistic": Objective(
        log_ratio=lambda output: output.double().numpy(),
        neutral=0.0,
        loss=lambda numerator, denominator: softplus(denominator) + softplus(-numerator),
    ),
}


@dataclass(frozen=True)
class Setting:
    depth: int
    width: int
    learning_rate: float
    batch_size: int
    seed: int
    objective: str


def outputs(layers: Layers, rows: Tensor) -> Tensor:
    """Map rows of shape (networks, rows, columns) to outputs of shape (networks, rows)."""
    for weights, biases in layers[:-1]:
        rows = torch.baddbmm(biases, rows, weights).relu_()
    weights, biases = layers[-1]
    return torch.baddbmm(biases, rows, weights)[..., 0]


def log_ratio(network: Layers, rows: Floats, objective: str) -> Floats:
    batch = torch.tensor(rows[None], dtype=network[0][0].dtype)
    return OBJECTIVES[objective].log_ratio(outputs(network, batch)[0])


def single_network(layers: Layers, index: int) -> Layers:
    return [
        (weights[index, None].detach(), biases[index, None].detach()) for weights, biases in layers
    ]


def train(pairs: list[SamplePair], setting: Setting) -> Iterator[Layers]:
    """Train one network on each pair. Yield them at the start and after every round of steps."""
    rng, objective = np.random.default_rng(setting.seed), OBJECTIVES[setting.objective]
    sizes = [pairs[0].n_columns, *[setting.width] * setting.depth, 1]
    layers = _initial_layers(sizes, len(pairs), objective.neutral, rng)
    parameters = [parameter for layer in layers for parameter in layer]
    optimiser = torch.optim.Adam(parameters, lr=setting.learning_rate, fused=True)
    while True:
        yield layers
        batches = [
            np.concatenate([_batches(sample, setting.batch_size, rng) for sample in pair], axis=1)
            for pair in pairs
        ]
        with torch.enable_grad():
            for batch in torch.from_numpy(np.stack(batches, axis=1, dtype=np.float32)):
                losses = objective.loss(*outputs(layers, batch).chunk(2, dim=1))
                optimiser.zero_grad()
                torch.autograd.backward(losses.mean(dim=1).sum())
                optimiser.step()


def _batches(sample: Sample, batch_size: int, rng: np.random.Generator) -> Floats:
    return sample.rows[rng.integers(len(sample), size=(ROUND_STEPS, batch_size))]


def _initial_layers(
    sizes: list[int], n_networks: int, neutral: float, rng: np.random.Generator
) -> Layers:
    """Start every network alike, at r = 1, with torch's usual scale for the hidden layers."""
    arrays = [
        (rng.uniform(-1, 1, (n_in, n_out)) / n_in**0.5, rng.uniform(-1, 1, (1, n_out)) / n_in**0.5)
        for n_in, n_out in pairwise(sizes[:-1])
    ]
    arrays.append((np.zeros((sizes[-2], 1)), np.full((1, 1), neutral)))

    def stacked(array: Floats) -> Tensor:
        return torch.from_numpy(array).float().repeat(n_networks, 1, 1).requires_grad_()

    return [(stacked(weights), stacked(biases)) for weights, biases in arrays]
