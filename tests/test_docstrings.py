"""The docstrings' examples run, and the reference that is built from them is complete."""

import doctest
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = {"ppdre": "ppdre", "baselines": "ppdre.baselines", "experiments": "ppdre.experiments"}


def modules_containing(text):
    return [
        ".".join([package, *path.relative_to(ROOT / folder).with_suffix("").parts]).removesuffix(
            ".__init__"
        )
        for folder, package in PACKAGES.items()
        for path in sorted((ROOT / folder).rglob("*.py"))
        if text in path.read_text(encoding="utf-8")
    ]


@pytest.mark.parametrize("name", modules_containing(">>> "))
def test_examples_give_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(import_module(name), verbose=False)
    assert attempted > 0
    assert failed == 0


def test_the_site_builds_and_its_reference_has_every_public_name(tmp_path):
    build = ["mkdocs", "build", "--strict", "-f", ROOT / ".mkdocs.yml", "--site-dir", tmp_path]
    subprocess.run([sys.executable, "-m", *build], check=True)
    reference = "".join(
        page.read_text(encoding="utf-8") for page in tmp_path.glob("reference/*.html")
    )
    names = [
        f"{module}.{name}"
        for module in modules_containing("__all__")
        if "._" not in module and module.count(".") <= 1
        for name in import_module(module).__all__
    ]
    tasks = "ppdre.experiments.tasks"
    names += [f"{tasks}.{name}" for name in import_module(tasks).__all__]
    assert {"ppdre.load", "ppdre.plots.factor", "ppdre.baselines.ULSIF"} <= set(names)
    assert [name for name in names if f'id="{name}"' not in reference] == []
