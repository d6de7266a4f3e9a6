"""A Griffe extension for docstrings that describe several parameters in one entry."""

from typing import Any

import griffe


class OwnDefaults(griffe.Extension):
    """Give each parameter its own type and default, where Griffe repeats the entry's first."""

    def on_object(self, *, obj: griffe.Object, **kwargs: Any) -> None:
        if obj.docstring is None or not isinstance(obj, griffe.Class | griffe.Function):
            return
        for section in obj.docstring.parsed:
            if section.kind is not griffe.DocstringSectionKind.parameters:
                continue
            inferred = [parameter.annotation for parameter in obj.parameters]
            for entry in section.value:
                if entry.name in obj.parameters:
                    entry.default = obj.parameters[entry.name].default
                    if entry.annotation in inferred:
                        entry.annotation = obj.parameters[entry.name].annotation
