"""The speed and memory targets. Importing a module registers its rows."""

from . import adapters, embeddings, fingerprints, general, low_dimension, objectives

__all__ = ["adapters", "embeddings", "fingerprints", "general", "low_dimension", "objectives"]
