"""Download the tables whose licences do not let them ship with ppdre."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

import pooch

from .catalogue import NATURAL_TABLES, TABLES, KnownTable, data_folder

SOURCE = (
    "https://raw.githubusercontent.com/readytensor/rt-datasets-regression/"
    "d54b7da88f39b0fc82b640f2db05d495fb0d682d/datasets/processed"
)
NATURAL_SOURCE = (
    "https://raw.githubusercontent.com/readytensor/rt-datasets-binary-classification/"
    "b5a2c2c69a97b4552ed265f2f40c339324bb1e2b/datasets/processed"
)


def download(folder: Path, source: str, tables: Mapping[str, KnownTable]) -> list[str]:
    """Fetch each table that `folder` lacks or holds damaged, and return a line per failure.

    pooch moves a file into place only once its checksum is right.
    """
    failures = []
    for name, table in tables.items():
        if table.shipped or table.prepared:
            continue
        try:
            url, place = f"{source}/{name}/{name}.csv", folder / table.subfolder
            print(pooch.retrieve(url, f"sha256:{table.sha256}", f"{name}.csv", place))
        except (OSError, ValueError) as error:
            failures.append(f"{name}: {error}")
    return failures


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m ppdre.experiments.tasks.download", description=__doc__
    )
    parser.add_argument(
        "folder", nargs="?", type=Path, default=data_folder(), help="default: $PPDRE_DATA or ./data"
    )
    parser.add_argument("--source", help="a mirror that holds NAME/NAME.csv")
    arguments = parser.parse_args(argv)
    failures = []
    for source, tables in ((SOURCE, TABLES), (NATURAL_SOURCE, NATURAL_TABLES)):
        failures += download(arguments.folder, (arguments.source or source).rstrip("/"), tables)
    if failures:
        raise SystemExit("\n".join(["Some tables could not be fetched.", *failures]))
    if arguments.folder.resolve() != data_folder().resolve():
        print(f"Set PPDRE_DATA={arguments.folder} for the benchmark to find them.")


if __name__ == "__main__":
    main()
