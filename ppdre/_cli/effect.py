"""`ppdre effect`: the effect of a treatment with two values, or the curve of a dose."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

import click
import pandas as pd

from .._estimands.arms import treated_rows
from .._estimands.curve import DoseResponse
from .._estimands.dose import dose_response
from .._estimands.effect import treatment_effect
from .._inference.estimate import Estimate
from .._tables.encoding.problems import counted, listed, quoted
from .._tables.errors import InputError, Problems, flag
from .._tables.reading import tidy
from .._weights.diagnosis import short_name
from .._weights.single_columns import numeric_column
from .analysis import adjustment_notes, weighting_from, with_exact_columns
from .console import speaking, wrapped
from .design import design_columns, design_weights, group_labels
from .inputs import Flags, Samples, read_tables
from .outputs import check_output

NAMED_COVARIATES = 30
CAUSAL = (
    "This is causal only if these columns hold every confounder, and nothing that the treatment "
    "itself changes. Leave such columns out with --ignore."
)


def report_effect(table: Path, output: Path | None, flags: Flags) -> None:
    if output is not None:
        check_output(output, table)
    with speaking(flags["quiet"]) as console:
        weighting = weighting_from(flags, console)
        apart = design_columns(flags, flags["treatment"], flags["outcome"])
        samples = read_tables([table], flags, console, check=partial(_roles, flags=flags), **apart)
        weighting = with_exact_columns(weighting, samples, flags)
        treatment, outcome, design = _roles(samples, flags)
        shared = design | {name: flags[name] for name in ("missing", "identifiers")}
        steps = ("estimator", "balance", "cross_fit", "clip", "temper")
        options = shared | {name: getattr(weighting, name) for name in steps}
        console.progress("Fitting the weights and the outcome")
        answer = _answer(treatment, outcome, samples.source, flags, options)
        adjusted = _adjusted_for(samples.source)
        notes = [*samples.notes, *adjustment_notes(weighting)]
        console.say(f"{len(treatment):,} rows.", *map(wrapped, [*notes, adjusted, CAUSAL]), "")
        click.echo("\n".join(answer._lines()))  # even with --quiet
        if output is not None:
            from .._pages import effect, frame  # matplotlib is slow to import

            if isinstance(answer, Estimate):
                treatment = treated_rows(treatment, flags["treated"])[0]
            remarks = [f"{table.name}, {len(treatment):,} rows.", *notes, f"Seed {flags['seed']}."]
            overlap = effect.Overlap.measure(treatment, samples.source, **shared)
            page = effect.render(answer, overlap, [adjusted, CAUSAL], console.warnings, remarks)
            frame.save(page, output)
            console.say("", f"Wrote {output}.")


def _roles(samples: Samples, flags: Flags) -> tuple[pd.Series, pd.Series, dict[str, Any]]:
    """Return the treatment, the outcome and the design, or refuse them."""
    (aside,) = samples.aside
    treatment, outcome = (aside[tidy(flags[role])] for role in ("treatment", "outcome"))
    if treatment.name == outcome.name:
        raise ValueError("--treatment and --outcome name the same column.")
    problems, design = Problems(), {}
    with problems.noting():
        numeric_column(f"The outcome {quoted(outcome.name)}", outcome)
    with problems.noting():
        _check_treatment(treatment, flags)
    with problems.noting():
        design["sample_weight"] = design_weights(aside, flags["sample_weight"], "table")
    with problems.noting():
        design["groups"] = group_labels(aside, flags["groups"])
    for role, column in (("treatment", treatment), ("outcome", outcome)):
        for name in (name for name, other in samples.source.items() if _same(column, other)):
            problem = f"Column {quoted(name)} is the {role} under another name."
            problems.append(
                InputError(problem, f"Pass {flag('ignore', name)}.", {"ignore": [name]})
            )
    problems.raise_any()
    return treatment, outcome, design


def _same(column: pd.Series, other: pd.Series) -> bool:
    """Two values are the same under any labels."""
    codes, values = pd.factorize(column)
    other_codes, other_values = pd.factorize(other)
    alike = len(values) == 2 or (len(values) > 2 and values.tolist() == other_values.tolist())
    return alike and bool((codes == other_codes).all())


def _check_treatment(treatment: pd.Series, flags: Flags) -> None:
    if (n_values := treatment.nunique()) == 2:
        if flags["quantile"] is not None and treatment.dtype.kind not in "biuf":
            raise ValueError("--quantile needs a numeric treatment, such as 0 and 1.")
    elif treatment.dtype.kind not in "biuf" or n_values < 2:
        raise ValueError(
            f"The treatment {quoted(treatment.name)} must be a dose or have two values, but has "
            f"{counted(n_values, 'value')}: {listed(treatment.dropna().unique())}."
        )
    if n_values > 2 or flags["quantile"] is not None:
        numeric_column(f"The treatment {quoted(treatment.name)}", treatment)
        if flags["estimand"] != "ate" or flags["treated"] is not None:
            raise ValueError("--estimand and --treated apply to an effect, and this is a curve.")
    else:
        with warnings.catch_warnings(action="ignore"):  # the estimate gives them
            treated_rows(treatment, flags["treated"])


def _answer(
    treatment: pd.Series,
    outcome: pd.Series,
    covariates: pd.DataFrame,
    flags: Flags,
    options: dict[str, Any],
) -> Estimate | DoseResponse:
    options = options | {"random_state": flags["seed"]}
    if treatment.nunique() == 2 and flags["quantile"] is None:
        chosen = {name: flags[name] for name in ("estimand", "treated")}
        return treatment_effect(treatment, outcome, covariates, **chosen, **options)
    return dose_response(treatment, outcome, covariates, flags["quantile"], **options)


def _adjusted_for(covariates: pd.DataFrame) -> str:
    names = [short_name(name) for name in covariates.columns]
    more = f" and {len(names) - NAMED_COVARIATES} more" * (len(names) > NAMED_COVARIATES)
    return f"Adjusted for {', '.join(names[:NAMED_COVARIATES])}{more}."
