from dataclasses import replace

from ppdre.experiments.report.results import Case
from ppdre.experiments.report.status import describe_status
from ppdre.experiments.sweep.record import CellId
from ppdre.experiments.sweep.store import Run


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
