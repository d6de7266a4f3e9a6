"""The list of published results that are known to be out of date."""

from dataclasses import asdict, dataclass
from itertools import takewhile
from pathlib import Path

import yaml

from .record import Record, SweepError
from .store import write_lines

STALE_FILE = "stale.yaml"


@dataclass(frozen=True, kw_only=True)
class Stale:
    """A method's cells, a task's cells or, with both named, those of that method on that task."""

    reason: str
    method: str | None = None
    task: str | None = None

    def __post_init__(self) -> None:
        named = [name for name in (self.method, self.task) if name is not None]
        if not named or not all(isinstance(t, str) and t.strip() for t in (*named, self.reason)):
            raise ValueError("An entry names nothing, or gives no reason.")

    def covers(self, record: Record) -> bool:
        return self.method in (None, record.method) and self.task in (None, record.task)

    def __str__(self) -> str:
        names = {"method": self.method, "task": self.task}
        return " on ".join(f"{kind} {name}" for kind, name in names.items() if name)


def is_stale(record: Record, entries: list[Stale]) -> bool:
    return any(entry.covers(record) for entry in entries)


def read_stale(folder: Path) -> list[Stale]:
    path = folder / STALE_FILE
    if not path.exists():
        return []
    try:
        return [Stale(**entry) for entry in yaml.safe_load(path.read_bytes()) or []]
    except (TypeError, ValueError, yaml.YAMLError) as error:
        raise SweepError(
            f"{path} must be a list whose entries have a `reason`, and a `method`, a `task` or "
            f"both. {error}"
        ) from error


def write_stale(folder: Path, entries: list[Stale]) -> None:
    """Replace the list's entries, and keep the comment at its head."""
    path = folder / STALE_FILE
    lines = path.read_text(encoding="utf-8").splitlines()
    head = takewhile(lambda line: line.startswith("#"), lines)
    listed = [{name: text for name, text in asdict(entry).items() if text} for entry in entries]
    body = yaml.safe_dump(listed, allow_unicode=True, width=100) if listed else ""
    write_lines(path, [*head, *body.splitlines()])
