"""Simulate the error rates of the rules of comparison, and the seeds that the claims need."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
from _measure import Part, output_option, part_option, report_parts

from ppdre.experiments.report.claims import judge
from ppdre.experiments.report.decisions import MARGIN, Finding, decide, lower
from ppdre.experiments.report.effects import Effect, mean_effect, spread_effect
from ppdre.experiments.report.results import Results
from ppdre.experiments.sweep.store import load_run

PUBLISHED = Path(__file__).parents[1] / "results" / "published"
N_CASES, N_RUNS = 24, 1000
MEAN_LOG_ABSOLUTE_NORMAL = -(np.euler_gamma + math.log(2)) / 2
Draw = Callable[[np.random.Generator, tuple[int, int]], np.ndarray]


def log_absolute(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    return np.log(np.abs(rng.normal(size=shape))) - MEAN_LOG_ABSOLUTE_NORMAL


# Log ratios of mean 0.
NOISES: dict[str, Draw] = {
    "normal": lambda rng, shape: rng.normal(0, 0.3, shape),
    "two absolute errors": lambda rng, shape: log_absolute(rng, shape) - log_absolute(rng, shape),
    "an absolute error against a constant": log_absolute,
    "one fit in ten has ten times the error": lambda rng, shape: (
        rng.normal(0, 0.3, shape) + math.log(10) * ((rng.random(shape) < 0.1) - 0.1)
    ),
}


def error_rates() -> Part:
    """Every case lies on the minimum effect, where any decision is wrong."""
    rng = np.random.default_rng(0)
    for name, draw in NOISES.items():
        for n_seeds in (5, 11, 40):
            runs = (draw(rng, (N_CASES, n_seeds)) - MARGIN for _ in range(N_RUNS))
            yield _rates(name, n_seeds, [[*map(mean_effect, run)] for run in runs])
    pairs = rng.normal(size=(N_RUNS, N_CASES, 2, 11)) * [[math.exp(-MARGIN)], [1]]
    yield _rates("spreads", 11, [[spread_effect(*pair) for pair in run] for run in pairs])


def _rates(name: str, n_seeds: int, runs: list[list[Effect]]) -> dict[str, object]:
    findings = [decide([[lower(effect)] for effect in run]) for run in runs]
    wrong = np.array([N_CASES - found.count(Finding.UNDECIDED) for found in findings])
    return {
        "noise": name,
        "seeds": n_seeds,
        "any_wrong_finding": np.mean(wrong > 0),
        "two_wrong_findings": np.mean(wrong > 1),
        "wrong_verdict_on_most": np.mean(wrong >= N_CASES // 2),
    }


def seeds_needed() -> Part:
    """The chance that a new run settles each claim, given the published records."""
    rng = np.random.default_rng(0)
    for number, claim in enumerate(judge(Results(load_run(PUBLISHED).records)), 1):
        row: dict[str, object] = {"claim": number}
        for n_seeds in (3, 5, 11, 20, 40, 80):
            runs = (claim.supposing(partial(_run_again, rng, n_seeds)) for _ in range(200))
            row[str(n_seeds)] = np.mean([run.verdict != "unclear" for run in runs])
        yield row


def _run_again(rng: np.random.Generator, n_seeds: int, seen: Effect) -> Effect:
    """Draw a true mean and spread that fit what was seen, and then a run from them."""
    n_seen = seen.freedom + 1
    n_seeds = max(n_seeds, round(n_seen))
    spread = seen.error * math.sqrt(n_seen * seen.freedom / rng.chisquare(seen.freedom))
    mean = rng.normal(seen.value, spread / math.sqrt(n_seen))
    error = spread / math.sqrt(n_seeds)
    estimated = error * math.sqrt(rng.chisquare(n_seeds - 1) / (n_seeds - 1))
    return Effect(rng.normal(mean, error), estimated, n_seeds - 1)


@click.command()
@output_option
@part_option(error_rates, seeds_needed)
def main(output: Path | None, parts: list[Callable[[], Part]]) -> None:
    report_parts(parts, output)


if __name__ == "__main__":
    main()
