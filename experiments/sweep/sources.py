"""The code of a user's own task or method, which has no revision that we could raise."""

import ast
import inspect
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from hydra.utils import get_object

from .record import digest_of
from .revisions import SECTIONS, Part, shipped


def code_of(part: Part, config: Mapping[str, Any]) -> str:
    """Return a hash of what `config` builds, or nothing if the revision of `part` speaks for it.

    A user's class counts by its file, and those of its base classes in the same folder. A shipped
    class in a user's config counts by the revisions of the shipped configs that name it.
    """
    sources: dict[str, str | int] = {}
    for built in map(get_object, _targets(config)):
        lineage = getattr(built, "__mro__", (built,))
        if own := _file_outside_ppdre(built):
            files = filter(None, map(_file_outside_ppdre, lineage))
            sources |= {file.name: _digest(file) for file in files if file.parent == own.parent}
        if part not in shipped():
            sources |= {str(p): shipped()[p]["revision"] for p in _shipped_as(lineage)}
    return digest_of(sources) if sources else ""


def _targets(config: Any) -> Iterator[str]:
    if isinstance(config, Mapping):
        if "_target_" in config:
            yield config["_target_"]
        config = list(config.values())
    for item in config if isinstance(config, list) else ():
        yield from _targets(item)


def _file_outside_ppdre(built: Any) -> Path | None:
    module = getattr(built, "__module__", None) or "builtins"
    if module.partition(".")[0] in ("ppdre", *sys.stdlib_module_names):
        return None
    return Path(inspect.getfile(sys.modules[module]))


def _shipped_as(lineage: tuple[Any, ...]) -> Iterator[Part]:
    """Match by name, since importing every shipped class would need every dependency."""
    names = {
        each.__name__ for each in lineage if getattr(each, "__module__", "").startswith("ppdre.")
    }
    for part, config in shipped().items():
        if config[SECTIONS[part.group]]["_target_"].rpartition(".")[2] in names:
            yield part


@cache
def _digest(file: Path) -> str:
    """Hash a module's syntax, so that comments, docstrings and layout do not count."""
    if file.suffix != ".py":
        return digest_of(file.read_bytes().hex())
    tree = ast.parse(file.read_bytes())
    for node in ast.walk(tree):
        documented = ast.Module | ast.ClassDef | ast.FunctionDef
        if isinstance(node, documented) and ast.get_docstring(node) is not None:
            del node.body[0]
    return digest_of(ast.unparse(tree))
