import re
from dataclasses import replace

import pytest

from ppdre.experiments.report.results import Case
from ppdre.experiments.report.status import describe_status
from ppdre.experiments.sweep import published
from ppdre.experiments.sweep.costs import Forecast, scaled
from ppdre.experiments.sweep.records import CellId, Record, Run, load_run


def test_status_estimates_the_rest_from_like_records(made_up, failing):
    records = failing(made_up({"ulsif": 1}, [Case("information", {"p": 2}, "mae")], 2), "ulsif")
    cost = {"wall_seconds": 1800, "threads": 2, "peak_memory_mb": 1536}
    records = [replace(record, reason="ValueError", **cost) for record in records]
    pending = [CellId("information", "p=2", "ulsif", seed) for seed in (2, 3, 4)]
    text = describe_status(
        Run(records, [*pending, CellId("scale", "d=2", "mine", 0)], {}, []), "standard"
    )
    assert "failed: information [p=2] ulsif seed 0. ValueError" in text
    assert "pending: information [p=2] ulsif seeds 2-4" in text
    assert "about 3 core-hours for 3 cells, and 1.5 GB" in text
    assert "no record yet of mine" in text


def costing(method, task, n_rows, seconds, **fields):
    parameters = {"d": 2} | ({"n_rows": n_rows} if task == "convergence" else {})
    fields |= {"sampler": {"n_rows": n_rows}, "wall_seconds": seconds}
    return Record(task=task, parameters=parameters, method=method, seed=0, **fields)


def test_published_costs_grow_with_the_rows_as_each_method_did():
    known = [costing("square", "convergence", n, n**2) for n in (10, 20, 40)]
    known += [costing("flat", "convergence", n, 7) for n in (10, 20, 40)]
    known += [costing(method, "scale", 20, 1) for method in ("square", "flat", "other")]
    known += [costing("square", "table", 20, 1, data_checksum="abc")]
    expected = {
        CellId("scale", "d=2", "square", 3): 9,
        CellId("scale", "d=2", "flat", 3): 1,
        CellId("scale", "d=2", "other", 3): 3,
        CellId("table", "d=2", "square", 3): 1,
        CellId("convergence", "d=2,n_rows=20", "square", 3): 400,
        CellId("convergence", "d=2,n_rows=80", "square", 3): 6400,
    }
    forecast = Forecast([], scaled(known, expected, 60))
    assert {cell: forecast.cost(cell).core_seconds for cell in expected} == pytest.approx(expected)


def test_the_paper_profile_is_forecast_before_it_has_a_record():
    records = load_run(published.FOLDER / published.PAPER).records
    # The rescaled variant has no standard records to scale from, so it gets no forecast.
    records = [record for record in records if record.method != "ppdre_rescaled"]
    text = describe_status(Run([], [record.cell for record in records], {}, []), "paper")
    hours = float(re.search(rf"about (\S+) core-hours for {len(records)} cells", text)[1])
    assert 1 / 2 < hours / (sum(record.wall_seconds for record in records) / 3600) < 2
    assert "scaled to 5000 rows" in text
