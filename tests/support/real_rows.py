"""Random parts of real tables: the examples, those that scikit-learn ships, and any given ones."""

from functools import cache
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).parents[2] / "examples"


@cache
def tables():
    from sklearn import datasets

    def example(name, columns):
        return np.loadtxt(
            EXAMPLES / name, delimiter=",", quotechar='"', skiprows=1, usecols=columns,
            encoding="utf-8",
        )  # fmt: skip

    examples = [example("wine.csv", range(1, 14)), example("towns.csv", range(1, 4))]
    return [*examples, datasets.load_digits().data, datasets.load_breast_cancer().data]


def use_folder(folder):
    tables().extend(np.load(path, mmap_mode="r") for path in sorted(folder.glob("*.npy")))


def real(rng, n, d):
    """Rows repeat if the table is short. If it is narrow, several are set side by side."""
    table = tables()[rng.integers(len(tables()))]
    n_parts, first = -(-d // table.shape[1]), rng.integers(max(1, table.shape[1] - d + 1))
    parts = [table[rng.choice(len(table), n, n > len(table))] for _ in range(n_parts)]
    return np.hstack(parts, dtype=float)[:, first : first + d]


def blurred(rng, n, d):
    """With no ties."""
    return real(rng, n, d) + 1e-3 * rng.normal(size=(n, d))


REAL_SHAPES = {"real": real, "real, blurred": blurred}
