"""Turns users' tables into matrices of finite floats."""

from .encoder import TableEncoder
from .problems import OverlapWarning

__all__ = ["OverlapWarning", "TableEncoder"]
