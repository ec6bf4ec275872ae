"""Imports go one way. import-linter holds the Python packages in order, but cannot read Cython."""

import re
from pathlib import Path

import pytest

import fastlinkage as fl

KERNELS = Path(__file__).parents[1] / "src" / "fastlinkage" / "_kernels"
ORDER = [
    "base",
    "distance",
    "filters",
    "kdtree",
    "graph",
    "merge",
    "minimax",
    "dendrogram",
    "kcenter",
    "solver",
]


@pytest.mark.parametrize("package", sorted(path.parent.name for path in KERNELS.glob("*/*.py")))
def test_kernels_import_only_earlier_kernels(package):
    text = "".join(path.read_text("utf-8") for path in (KERNELS / package).glob("*.p[xy][dx]"))
    used = set(re.findall(r"from (fastlinkage[\w.]*)\.\w+ c?import", text))
    assert used
    assert used <= {f"fastlinkage._kernels.{name}" for name in ORDER[: ORDER.index(package) + 1]}


def test_every_public_name_can_be_listed_and_loaded():
    assert set(fl.__all__) <= set(dir(fl))
    assert [getattr(fl, name).__name__ for name in fl.__all__] == fl.__all__
    assert not hasattr(fl, "resolve")
