"""The speed and memory targets. Importing a module registers its rows."""

from . import general

__all__ = ["general"]
