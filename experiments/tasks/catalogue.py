"""The named tables: where each lives, and how to know it."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .base import DataUnavailable

SHIPPED_FOLDER = Path(__file__).parent.parent / "data"
DOWNLOAD_COMMAND = "python -m ppdre.experiments.tasks.download"


@dataclass(frozen=True)
class KnownTable:
    """A table named NAME.csv. Only those whose licence allows it are `shipped`.

    The others lie in `subfolder` of the data folder. They are downloaded or, if no public file
    holds them as they are, `prepared` by a script.
    """

    target: str
    sha256: str
    identifiers: tuple[str, ...] = ()
    ages: tuple[str, ...] = ()
    shipped: bool = False
    prepared: bool = False
    subfolder: str = ""


@dataclass(frozen=True, kw_only=True)
class NaturalTable(KnownTable):
    """The rows whose `target` is `numerator` make one sample, and the rest the other."""

    numerator: str | int
    categories: tuple[str, ...] = ()
    subfolder: str = "natural"


TABLES = {
    "abalone": KnownTable(
        target="rings",
        sha256="b36baf97dbcb1ae8d70ae95dd06794ce7878aef96cefc29cd0c8ca0fd9f8aee1",
        shipped=True,
    ),
    "billboard_spotify": KnownTable(
        target="danceability",
        sha256="6111eb15c6a614915610af3be30b0a2980d7ca43cc2663e97acbe0adf5b78c64",
        identifiers=("id",),
    ),
    "cancer_mortality": KnownTable(
        target="TARGET_deathRate",
        sha256="95748dfcb8cc74978057f42bd4163073dba9ad938e031e2cce814cd30542cbaf",
        identifiers=("Geography",),
        ages=("MedianAge", "MedianAgeFemale", "MedianAgeMale"),
    ),
    "computer_activity": KnownTable(
        target="usr",
        sha256="ba0f98229aa1d94493cd84f2b2777582e226f763f23de2884691a88dd64589c4",
        identifiers=("id",),
    ),
    "diamond_prices": KnownTable(
        target="Price",
        sha256="942e1f35a92fd40dd3f4ffb20946eb815232b69a85636ae6df209f3703446bd9",
        identifiers=("Id",),
    ),
}

NATURAL_TABLES = {
    "abalone": NaturalTable(
        target="sex", numerator="I", sha256=TABLES["abalone"].sha256, shipped=True
    ),
    "ames_housing": NaturalTable(
        target="sold_later",
        numerator=1,
        sha256="734fa2e03a9d1184781b81c9399ab51bca34e64b254d6c339f2a2e7e0cc832fd",
        identifiers=("id",),
        prepared=True,
    ),
    "coupon_recommendations": NaturalTable(
        target="accept_coupon",
        numerator=1,
        sha256="bdbfdb52aa91129021b73d1bdf51417be5dfa8a192254521ff7efa080d8cda31",
        identifiers=("id",),
        categories=("age", "time"),
    ),
    "electrical_grid": NaturalTable(
        target="stabf",
        numerator="stable",
        sha256="3545f1486d7f55b2a7415418ba2b52727a0cafa932ddaa361ac0d52f1c4e802d",
        identifiers=("id",),
    ),
    "employee_attrition": NaturalTable(
        target="left",
        numerator=1,
        sha256="a42ba20309c8790020cb2f75b5786fab098e942709030153ef4d961a658a5e22",
        identifiers=("id",),
    ),
    "grants": NaturalTable(
        target="outcome",
        numerator="successful",
        sha256="8c6f0b8d695dc6d6655e8b958462409845ec73552ba5efa5e8ed1106bfc56a48",
        identifiers=("id",),
        categories=("sponsor_code", "category_code"),
        prepared=True,
    ),
    "nba": NaturalTable(
        target="TARGET_5Yrs",
        numerator=1,
        sha256="bba71544dd2984b8a68c5571ad1c85076a829263be64d2095bc33c46d82b2f91",
        identifiers=("Name",),
    ),
    "spambase": NaturalTable(
        target="class",
        numerator=1,
        sha256="cdc1194f2a73c4f4da785b9876a02c78dc3177ffe8f9fb34b1895a68f23275b9",
        identifiers=("id",),
    ),
    "telco_churn": NaturalTable(
        target="Churn",
        numerator="Yes",
        sha256="3281639149f21b9ae68c21245c383b35afdd2705ad005f1bc5c20da416430c35",
        identifiers=("customerID",),
    ),
}


def data_folder() -> Path:
    """Return the folder of the tables that do not ship."""
    return Path(os.environ.get("PPDRE_DATA") or "data").expanduser()


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def how_to_restore(shipped: bool, command: str) -> str:
    """Say how to get a data set's file back, where `command` makes one that does not ship."""
    if shipped:
        return "Reinstall ppdre."
    return f"Run `make data` ({command}), or set PPDRE_DATA to a folder that has it."


def locate(name: str, tables: Mapping[str, KnownTable] = TABLES) -> Path:
    """Return the file of a named table, once its checksum has been checked."""
    table = tables[name]
    path = (SHIPPED_FOLDER if table.shipped else data_folder() / table.subfolder) / f"{name}.csv"
    command = "scripts/prepare_data.py" if table.prepared else DOWNLOAD_COMMAND
    remedy = how_to_restore(table.shipped, command)
    if not path.is_file():
        raise DataUnavailable(f"{path} is missing. {remedy}")
    if file_checksum(path) != table.sha256:
        raise DataUnavailable(f"{path} is damaged or edited: its checksum differs. {remedy}")
    return path
