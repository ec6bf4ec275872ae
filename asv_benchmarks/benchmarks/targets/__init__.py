"""The speed and memory targets. Importing a module registers its rows."""

from . import adapters, embeddings, general, low_dimension, objectives

__all__ = ["adapters", "embeddings", "general", "low_dimension", "objectives"]
