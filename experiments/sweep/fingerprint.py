"""What code a method or a task really uses, found by following its imports."""

import ast
import hashlib
import inspect
import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from hydra.utils import get_object


@dataclass(frozen=True)
class Code:
    """Our own and the user's modules count by their source, installed libraries by version."""

    sources: dict[str, str]
    libraries: list[str]
    versions: dict[str, str]

    @property
    def digest(self) -> str:
        return digest_of([self.sources, self.versions, sys.version_info[:2]])


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def targets_in(config: Any) -> tuple[str, ...]:
    """Return every `_target_` of a config, however deep."""
    if isinstance(config, Mapping):
        own = (config["_target_"],) if "_target_" in config else ()
        return own + targets_in(list(config.values()))
    return sum(map(targets_in, config), ()) if isinstance(config, list) else ()


@cache
def code_of(targets: tuple[str, ...]) -> Code:
    """Return the code of the named classes or functions, and of all that their modules import."""
    waiting = [get_object(target).__module__ for target in targets]
    sources: dict[str, str] = {}
    libraries: set[str] = set()
    versions: dict[str, str] = {}
    while waiting:
        module = waiting.pop()
        if module in sources:
            continue
        if released := _released_versions(module.partition(".")[0]):
            libraries.add(module)
            versions |= released
        elif _is_own(module):
            sources[module] = source_digest(module)
            waiting.extend(_imports(module))
    return Code(sources, sorted(libraries), versions)


@cache
def source_digest(module: str) -> str:
    """Hash a module's syntax, so that comments, docstrings and layout do not count."""
    path = _source_path(module)
    if path is None:
        return ""
    if path.suffix != ".py":
        return digest_of(path.read_bytes().hex())
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        documented = ast.Module | ast.ClassDef | ast.FunctionDef
        if isinstance(node, documented) and ast.get_docstring(node) is not None:
            del node.body[0]
    return digest_of(ast.unparse(tree))


@cache
def _imports(module: str) -> list[str]:
    found: list[str] = []
    for node in ast.walk(_syntax(module)):
        if isinstance(node, ast.Import):
            for alias in node.names:
                found.extend(_with_submodules(alias.name))
        elif isinstance(node, ast.ImportFrom):
            found.extend(_defining_module(_origin(module, node), each.name) for each in node.names)
    return found


@cache
def _re_exports(module: str) -> dict[str, str]:
    """Return the source of each name that a module imports and cannot have altered."""
    origins: dict[str, str] = {}
    for node in _syntax(module).body:
        match node:
            case ast.ImportFrom(names=names):
                for alias in names:
                    if alias.name == "*":
                        return {}
                    origins.pop(alias.asname or alias.name, None)
                    if alias.asname in (None, alias.name):
                        origins[alias.name] = _origin(module, node)
            case (
                ast.FunctionDef(name=name)
                | ast.ClassDef(name=name)
                | ast.Assign(targets=[ast.Name(id=name)])
                | ast.AnnAssign(target=ast.Name(id=name))
            ):
                origins.pop(name, None)
            case ast.Import() | ast.Expr(value=ast.Constant()):
                pass
            case _:  # any other statement may patch what was imported
                return {}
    return origins


def _syntax(module: str) -> ast.Module:
    path = _source_path(module)
    return ast.parse(path.read_bytes() if path and path.suffix == ".py" else "")


def _origin(module: str, node: ast.ImportFrom) -> str:
    package = module if _is_package(module) else module.rpartition(".")[0]
    return resolve_name("." * node.level + (node.module or ""), package)


def _is_package(module: str) -> bool:
    return getattr(find_spec(module), "submodule_search_locations", None) is not None


def _with_submodules(module: str) -> Iterator[str]:
    """After `import package`, any part of it may be in use."""
    yield module
    path = _source_path(module) if _is_own(module) else None
    if path is not None and path.stem == "__init__":
        for file in path.parent.rglob("*.py"):
            parts = file.relative_to(path.parent).with_suffix("").parts
            yield ".".join([module, *parts]).removesuffix(".__init__")


def _defining_module(origin: str, name: str) -> str:
    """See through re-exports, or using one name would depend on all the others."""
    if not _is_own(origin):
        return origin
    if _is_package(origin) and find_spec(f"{origin}.{name}"):
        return f"{origin}.{name}"
    if (source := _re_exports(origin).get(name, origin)) != origin:
        return _defining_module(source, name)
    if _is_package(origin):  # it may load its exports on first use
        with suppress(AttributeError, ImportError):
            exported = getattr(import_module(origin), name)
            if inspect.isclass(exported) or inspect.isfunction(exported):
                return exported.__module__
    return origin


def _is_own(module: str) -> bool:
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names or _released_versions(top):
        return False
    try:
        return find_spec(module) is not None
    except (ImportError, ValueError):
        return False


def _source_path(module: str) -> Path | None:
    spec = find_spec(module)
    return Path(spec.origin) if spec and spec.origin else None


@cache
def _released_versions(top: str) -> dict[str, str]:
    """Return the distributions behind a top-level name, unless it can change under one version."""
    names = () if top == "ppdre" else _distributions().get(top, ())
    versions = {}
    for distribution in map(metadata.distribution, names):
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if "dir_info" in origin or "vcs_info" in origin or not _lies_in(top, distribution):
            return {}
        versions[distribution.name] = distribution.version
    return versions


def _lies_in(top: str, distribution: metadata.Distribution) -> bool:
    """Tell an installed package from a user's module of that name, or a tree with an egg-info."""
    spec = find_spec(top)
    folder = str(distribution.locate_file(""))
    installed = distribution.read_text("METADATA") is not None
    return installed and spec is not None and (spec.origin or folder).startswith(folder)


_distributions = cache(metadata.packages_distributions)
