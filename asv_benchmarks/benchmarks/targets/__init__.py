"""The speed and memory targets. Importing a module registers its rows."""

from . import adapters, distributed, embeddings, fingerprints, general, low_dimension, objectives

__all__ = [
    "adapters",
    "distributed",
    "embeddings",
    "fingerprints",
    "general",
    "low_dimension",
    "objectives",
]
