"""The revisions of the shipped methods and tasks, which say whose records are out of date."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import yaml

from .record import Record

# Each group of configs, and the section that names its class.
SECTIONS = {"task": "sampler", "method": "estimator"}


class Part(NamedTuple):
    """A method or a task, by its group and its id."""

    group: str
    id: str

    @property
    def file(self) -> str:
        return f"configs/{self.group}/{self.id}.yaml"

    def __str__(self) -> str:
        return f"{self.group} {self.id}"


@cache
def shipped() -> dict[Part, dict[str, Any]]:
    return {
        Part(group, path.name.removesuffix(".yaml")): yaml.safe_load(path.read_bytes())
        for group in SECTIONS
        for path in (files("ppdre.configs") / group).iterdir()
        if path.name.endswith(".yaml")
    }


def revisions_of(record: Record) -> dict[Part, int]:
    method = record.method.partition("[")[0]  # knn[k=5] has the YAML of knn
    return {
        Part("task", record.task): record.task_revision,
        Part("method", method): record.method_revision,
    }


def stale_parts(record: Record) -> list[Part]:
    """Return whichever of the record's task and method has had its revision raised since."""
    return [
        part
        for part, revision in revisions_of(record).items()
        if part in shipped() and revision < shipped()[part]["revision"]
    ]


def count_stale(records: Iterable[Record]) -> dict[Part, int]:
    return dict(sorted(Counter(part for record in records for part in stale_parts(record)).items()))
