"""A program written against any release keeps working."""

import inspect
import json
import pkgutil
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
RELEASES = sorted((ROOT / "tests" / "fixtures" / "interface").glob("*.json"))


@pytest.fixture(scope="module")
def today():
    return runpy.run_path(ROOT / "scripts" / "record_interface.py")["interface"]()


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text(encoding="utf-8"))


def parameters(text):
    return list(inspect.signature(eval(f"lambda {text[1:-1]}: None")).parameters.values())


def accepts_every_call(new, old):
    new, old = parameters(new), parameters(old)
    by_name = {p.name: p for p in new}
    positional = [p.name for p in old if p.kind is p.POSITIONAL_OR_KEYWORD]
    required = {p.name for p in old if p.default is p.empty}
    return (
        all(p.name in by_name for p in old)
        and [p.name for p in new if p.kind is p.POSITIONAL_OR_KEYWORD][: len(positional)]
        == positional
        and all(p.name in required for p in new if p.default is p.empty)
    )


@pytest.mark.parametrize("part", ["commands", "config keys", "make"])
def test_no_flag_key_or_target_disappears(released, today, part):
    assert released[part]
    assert set(released[part]) - set(today[part]) == set()


def test_no_name_disappears(released, today):
    for name in released["python"].keys() - today["python"].keys():
        assert pkgutil.resolve_name(name)  # a class that has moved must still be found here


def test_every_released_call_is_still_accepted(released, today):
    calls = {name: text for name, text in released["python"].items() if text}
    broken = [n for n, text in calls.items() if not accepts_every_call(today["python"][n], text)]
    assert broken == []


@pytest.mark.parametrize(
    ("new", "accepted"),
    [
        ("(a, b=..., d=..., *, c=..., e=...)", True),
        ("(a, b=...)", False),
        ("(a, *, b=..., c=...)", False),
        ("(a, d=..., b=..., *, c=...)", False),
        ("(a, b, *, c=...)", False),
        ("(a, b=..., *, c=..., e)", False),
    ],
)
def test_the_check_of_signatures_sees_each_kind_of_break(new, accepted):
    assert accepts_every_call(new, "(a, b=..., *, c=...)") is accepted
