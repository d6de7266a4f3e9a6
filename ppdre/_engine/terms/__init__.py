"""The kinds of term. A new kind is a subclass of `Term` in a file here, and an entry in `KINDS`."""

from ..term import Term
from .levels import Levels
from .linear import Linear
from .peak import Peak
from .radial import Radial
from .ridge import Ridge
from .rule import Rule

KINDS: tuple[type[Term], ...] = (Linear, Ridge, Radial, Peak, Rule, Levels)
