"""Print the public interface as JSON: names, signatures, flags, config keys and make targets.

Each release's output is kept in tests/fixtures/interface, and a test holds later code to it.
"""

import inspect
import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from enum import Enum
from importlib import import_module
from pathlib import Path
from typing import Any

import click
import yaml

ROOT = Path(__file__).parents[1]
PACKAGES = ("ppdre", "ppdre.baselines", "ppdre.experiments.tasks")
HOOKS = ("__call__", "_check_params", "_fit", "_predict_log")


def public_modules() -> Iterator[str]:
    yield from PACKAGES
    yield from (f"ppdre.{path.stem}" for path in sorted(ROOT.glob("ppdre/[!_]*.py")))
    yield from (f"ppdre.{path.parent.name}" for path in ROOT.glob("ppdre/[!_]*/__init__.py"))


def signature(function: Any) -> str:
    """Return the parameters without their types. Defaults may change, so they read `...`."""
    parameters = [
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...)
        for p in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(parameters)).replace("Ellipsis", "...")


def members(kind: type) -> Iterator[tuple[str, str | None]]:
    own = [base for base in kind.__mro__ if base.__module__.startswith("ppdre")]
    names = {name for base in own for name in vars(base)}
    names |= {field.name for field in fields(kind)} if is_dataclass(kind) else set()
    for name in sorted(names):
        # scikit-learn writes the set_*_request methods.
        if name in HOOKS or not (name.startswith("_") or name.endswith("_request")):
            member = getattr(kind, name, None)
            yield name, signature(member) if inspect.isroutine(member) else None


def python_names() -> dict[str, str | None]:
    """Map each dotted name to its signature, or to None if programs do not call it."""
    found: dict[str, str | None] = {}
    results = []
    for module in map(import_module, public_modules()):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            found[path] = signature(value) if inspect.isfunction(value) else None
            if inspect.isfunction(value):
                results.append(inspect.signature(value).return_annotation)
            if inspect.isclass(value):
                plain = issubclass(value, Enum | BaseException)
                found[path] = None if plain else signature(value)
                found |= {f"{path}.{member}": text for member, text in members(value)}
                if module.__name__ in PACKAGES and "._" not in value.__module__:
                    found[f"{value.__module__}.{name}"] = None  # a YAML may name it so
    for result in filter(is_dataclass, results):
        if result.__name__ in import_module("ppdre").__all__ or "._" in result.__module__:
            # Programs read a result and never build one, so its constructor is free to change.
            path = f"ppdre.{result.__name__}"
            found |= {path: None} | {f"{path}.{name}": text for name, text in members(result)}
    return found


def flags(name: str, command: Any) -> Iterator[str]:
    yield name
    if isinstance(command, click.Command):
        yield from (f"{name} {flag}" for p in command.params for flag in p.opts + p.secondary_opts)
    for subname, subcommand in getattr(command, "commands", {}).items():
        yield from flags(f"{name} {subname}", subcommand)


def commands() -> Iterator[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    for name, target in project["scripts"].items():
        module, function = target.split(":")
        yield from flags(name, getattr(import_module(module), function))
    yield from (f"pip install ppdre[{extra}]" for extra in project["optional-dependencies"])


def config_keys() -> Iterator[str]:
    def keys(prefix: str, value: Any) -> Iterator[str]:
        yield prefix
        for key, item in value.items() if isinstance(value, dict) else ():
            # What a preset or a profile sets under these is a choice, not a key of the config.
            yield from keys(f"{prefix} {key}", None if key in ("profiles", "tasks") else item)

    for path in sorted(ROOT.glob("configs/**/*.yaml")):
        config = yaml.safe_load(path.read_text(encoding="utf-8"))
        yield from keys(path.relative_to(ROOT / "configs").as_posix(), config)


def make_names() -> Iterator[str]:
    text = (ROOT / "Makefile").read_text(encoding="utf-8").replace("\\\n", " ")
    yield from (f"{name}=" for name in re.findall(r"^(\w+) \?=", text, re.MULTILINE))
    lists = dict(re.findall(r"^(\w+) := (.*)", text, re.MULTILINE))
    for targets in re.findall(r"^([\w$][^:=\n]*):(?!=)", text, re.MULTILINE):
        yield from re.sub(r"\$\((\w+)\)", lambda name: lists[name[1]], targets).split()


def interface() -> dict[str, Any]:
    return {
        "python": dict(sorted(python_names().items())),
        "commands": sorted(set(commands())),
        "config keys": sorted(set(config_keys())),
        "make": sorted(set(make_names())),
    }


if __name__ == "__main__":
    print(json.dumps(interface(), indent=1))
