"""The page that `ppdre compare` writes: one file, with no script and no link."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import jinja2
import matplotlib.style
from matplotlib.figure import Figure

from .. import plots
from .._answers.two_sample import TwoSampleResult
from .._weights import diagnosis
from .analysis import Analysis

LEVEL = 0.05
SHOWN_FACTORS = 6
SHOWN_COLUMNS = 20
# Text stays text, so the browser's fonts draw any script. The salt makes the page repeatable.
SVG_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "ppdre"}


def verdict(test: TwoSampleResult) -> str:
    finding = (
        "The samples differ" if test.pvalue <= LEVEL else "No evidence that the samples differ"
    )
    return f"{finding} (p = {test.pvalue:.4g}, held-out AUC {test.auc:.2f})."


def render(
    source: Path,
    target: Path,
    analysis: Analysis,
    test: TwoSampleResult,
    cautions: list[str],
    seed: int,
) -> str:
    model, found, sheet = analysis.model, analysis.diagnosis, analysis.samples.sheet
    n_plotted = min(len(found.balance), SHOWN_COLUMNS)
    template = jinja2.Template(
        files(__package__).joinpath("page.html").read_text(encoding="utf-8"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    return template.render(
        source=source,
        target=target,
        verdict=verdict(test),
        differ=test.pvalue <= LEVEL,
        cautions=cautions,
        analysis=analysis,
        model=model,
        found=found,
        limits=diagnosis,
        largest=[(sheet.where(row), weight) for row, weight in found.largest_weights.items()],
        balance=diagnosis.most_imbalanced(found.balance, len(found.balance)),
        factor_plots=[
            _picture(partial(plots.factor, model, index))
            for index in range(min(model.n_factors_, SHOWN_FACTORS))
        ],
        weights_plot=_picture(partial(plots.weights, analysis.weights)),
        balance_plot=_picture(
            partial(plots.balance, found, max_columns=SHOWN_COLUMNS),
            size=(6.8, max(2.5, 1.4 + 0.25 * n_plotted)),
        ),
        version=version("ppdre"),
        seed=seed,
    )


def _picture(draw: Callable[..., object], size: tuple[float, float] = (5.0, 3.8)) -> str:
    svg = io.BytesIO()
    with matplotlib.style.context(["default", SVG_STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(size, layout="constrained")
        draw(ax=figure.subplots())
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode("ascii")
