"""What the search finds, and the plain data that prediction makes of it."""

from dataclasses import dataclass, replace
from typing import NamedTuple, cast

from ..._core.ridges import RidgeProduct
from ..columns import ColumnMap
from ..curve import TabulatedCurve
from ..forest import Forest
from ..layout import Layout
from ..model import Model
from ..widening import widened
from .boosting import as_forest
from .normals import Quadratics
from .stacking import Stack


class Fitted(NamedTuple):
    """log r = the `product` of the mapped `columns` + the `forest` of the encoded ones."""

    product: RidgeProduct
    columns: ColumnMap
    transform: str
    forest: Forest | None


@dataclass(frozen=True)
class Solution:
    """The model's terms, plus `quadratics` if it grew from the Gaussian start, and any trees."""

    model: Model
    quadratics: Quadratics | None = None
    stack: Stack | None = None

    @property
    def normal(self) -> bool:
        """Whether it is the plain ratio of two normals, and both fit their samples."""
        plain = not (self.model.terms or self.stack)
        return self.quadratics is not None and self.quadratics.normal and plain

    def unshrunk(self) -> "Solution":
        """Give a plain ratio of two normals its sample variances back."""
        normals = self.quadratics
        if normals is None or normals.excess.any() or self.model.terms or self.stack:
            return self
        return replace(self, quadratics=replace(normals, variances=normals.sample_variances))

    def finish(self, layout: Layout, *, transform: bool) -> Fitted:
        export, stack = self.model.export(), self.stack
        if self.quadratics is not None:
            self.quadratics.export(export)
        product, columns, name = export.finish(transform=transform)
        product, columns = widened(product, columns, export.levels, layout)
        if stack is None:
            return Fitted(product, columns, name, None)
        forest = as_forest(stack.boosters, stack.tree_weight, self.model.data.margins, layout)
        return Fitted(_scaled(product, stack.model_weight), columns, name, forest)


def _scaled(product: RidgeProduct, weight: float) -> RidgeProduct:
    curves = cast("tuple[TabulatedCurve, ...]", product.curves)
    scaled = tuple(replace(curve, values=weight * curve.values) for curve in curves)
    return RidgeProduct(product.directions, scaled, weight * product.intercept)
