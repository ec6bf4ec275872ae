"""Imports go one way."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import fastlinkage as fl

SOURCE = Path(__file__).parents[1] / "src"
IMPORT = re.compile(r"^ *from (fastlinkage[\w.]*) c?import (\([^)]*\)|.*)", re.MULTILINE)
ADAPTERS = {"hierarchy", "estimators", "dask", "cli"}


@pytest.fixture(scope="module")
def imports():
    """For each module, the others that it imports, inside functions too."""
    texts = {}
    for path in SOURCE.rglob("*"):
        if path.suffix in (".py", ".pyx", ".pxd"):
            name = ".".join(path.relative_to(SOURCE).with_suffix("").parts)
            name = name.removesuffix(".__init__")
            texts[name] = texts.get(name, "") + path.read_text("utf-8")
    return {
        name: {
            f"{parent}.{word}" if f"{parent}.{word}" in texts else parent
            for parent, words in IMPORT.findall(text)
            for word in re.findall(r"\w+", re.sub(r" as \w+|#.*", "", words))
        }
        - {name}
        for name, text in texts.items()
    }


def part(name):
    return name.partition(".")[2].partition(".")[0]


def test_there_is_no_cycle(imports):
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("fastlinkage._kernels.space") < order.index("fastlinkage._linkage")


def test_kernels_import_only_kernels(imports):
    used = {part(other) for name in imports if part(name) == "_kernels" for other in imports[name]}
    assert used == {"_kernels"}


def test_the_core_imports_no_adapter(imports):
    core = [name for name in imports if part(name) not in ADAPTERS]
    assert not {part(other) for name in core for other in imports[name]} & ADAPTERS


def test_every_public_name_can_be_listed_and_loaded():
    assert set(fl.__all__) <= set(dir(fl))
    assert [getattr(fl, name).__name__ for name in fl.__all__] == fl.__all__
    assert not hasattr(fl, "resolve")
