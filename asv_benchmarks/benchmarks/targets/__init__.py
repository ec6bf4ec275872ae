"""The speed and memory targets. Importing a module registers its rows."""

from . import adapters, fingerprints, general, objectives

__all__ = ["adapters", "fingerprints", "general", "objectives"]
