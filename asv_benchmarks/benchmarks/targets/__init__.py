"""The speed and memory targets. Importing a module registers its rows."""

from . import adapters, general, objectives

__all__ = ["adapters", "general", "objectives"]
