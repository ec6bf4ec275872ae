"""Imports go one way. import-linter holds the Python packages in order, but cannot read Cython."""

import re
import subprocess
import sys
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


def test_an_adapter_needs_no_import_of_its_own():
    code = "import fastlinkage as fl; print(fl.hierarchy.linkage([[0], [2]])[0, 2])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "2.0"


def test_an_estimator_says_where_it_is():
    for name in fl.estimators.__all__:
        with pytest.raises(AttributeError, match=f"from fastlinkage.estimators import {name}"):
            getattr(fl, name)
