"""The work of each command. Whatever can be refused is refused before the fit."""

from pathlib import Path

import numpy as np

from .._core.losses import ratio_from_log
from .._tables.encoding.problems import counted
from .analysis import Analysis, read_pair, weighting_from
from .console import speaking
from .files import file_notes
from .inputs import Flags, read_for_model
from .outputs import check_output, check_table_output, write_with_column


def write_weights(source: Path, target: Path, output: Path, name: str, flags: Flags) -> None:
    check_table_output(output, source, target)
    with speaking(flags["quiet"]) as console:
        weighting = weighting_from(flags, console)
        samples = read_pair(source, target, flags, console, adds=name)
        analysis = Analysis.run(samples, weighting, flags, console)
        console.progress(f"Writing {output}")
        write_with_column(samples.sheet, name, analysis.weights, output)
        console.say(*analysis.summary(), f"Wrote {output}, with the column {name!r}.")


def write_model(source: Path, target: Path, output: Path, flags: Flags) -> None:
    check_output(output, source, target)
    with speaking(flags["quiet"]) as console:
        samples = read_pair(source, target, flags, console)
        analysis = Analysis.run(samples, weighting_from(flags, console), flags, console)
        analysis.model.save(output.resolve())
        console.say(
            *analysis.summary(),
            f"Wrote {output}: the density of {target.name} over that of {source.name}.",
        )


def write_predictions(
    saved: Path, table: Path, output: Path, name: str, log: bool, flags: Flags
) -> None:
    from .._estimators.loading import load

    check_table_output(output, saved, table)
    with speaking(flags["quiet"]) as console:
        model = load(saved)
        sheet, rows = read_for_model(table, model._encoder, flags, console, name)
        console.progress("Predicting")
        log_ratio = model._predict_encoded(rows if model._keeps_float32 else rows.astype(float))
        values = log_ratio if log else ratio_from_log(log_ratio)
        write_with_column(sheet, name, values, output)
        low, median, high = np.quantile(values, [0, 0.5, 1])
        console.say(
            *file_notes([sheet]),
            f"Wrote {output}: {counted(len(values), 'row')}, with {name!r} from {low:.3g} to "
            f"{high:.3g} (median {median:.3g}).",
        )
