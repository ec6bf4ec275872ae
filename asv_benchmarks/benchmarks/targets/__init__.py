"""The speed and memory targets. Importing a module registers its rows."""

from . import adapters, general, graphs, objectives

__all__ = ["adapters", "general", "graphs", "objectives"]
