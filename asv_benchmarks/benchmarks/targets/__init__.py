"""The speed and memory targets. Importing a module registers its rows."""

from . import general, objectives

__all__ = ["general", "objectives"]
