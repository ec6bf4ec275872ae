import pytest

from fastlinkage import _edges, _flat, _job, _passes, _plan, _sketches, _traversal, _trees
from fastlinkage._kernels import simd
from fastlinkage._routes import levels, parts, products


def shrink_pieces(monkeypatch):
    """Shrink tasks, blocks and lists, so that small inputs run the code meant for large ones."""
    monkeypatch.setattr(_job, "WORK_PER_TASK", 2000)
    monkeypatch.setattr(_passes, "BLOCK_ITEMS", 40)
    monkeypatch.setattr(_plan, "LIST_LENGTHS", (9, 9))
    monkeypatch.setattr(_plan, "CACHED_SIZE", 20)
    monkeypatch.setattr(_plan, "TREE_LIST_LENGTH", 1)
    monkeypatch.setattr(_plan, "MEANS_LIST_LENGTH", 2)
    monkeypatch.setattr(_plan, "MOST_MATRIX_BYTES", 4000)
    monkeypatch.setattr(levels, "HEAP_SIZE", 10)
    monkeypatch.setattr(products, "LEAST_DIMENSION", 6)
    monkeypatch.setattr(_trees, "WORK_PER_TASK", 2000)
    monkeypatch.setattr(_sketches, "LEAST_DIMENSION", 4)
    monkeypatch.setattr(_sketches, "LEAST_SIZE", 8)
    monkeypatch.setattr(_flat, "LEAST_TO_SPLIT", 8)
    monkeypatch.setattr(parts, "MOST_FOR_ONE_THREAD", 12)
    monkeypatch.setattr(_edges, "EDGES_PER_SORT", 50)
    monkeypatch.setattr(_edges, "TREE_PRICE", _trees.Price(10))
    monkeypatch.setattr(_trees, "LEAST_SIZE", 16)
    monkeypatch.setattr(_traversal, "LEAST_FOR_TREE", 20)
    monkeypatch.setattr(_traversal, "LEAST_FOR_SKETCH", 2)
    monkeypatch.setattr(_traversal, "SHORTLIST", 6)


@pytest.fixture
def small_pieces(monkeypatch):
    shrink_pieces(monkeypatch)


@pytest.fixture
def each_instruction_set():
    """Call a function once under each instruction set, and list the results."""

    def run(function):
        results = []
        for name in simd.instruction_sets():
            simd.use(name)
            results.append(function())
        return results

    yield run
    simd.use(simd.instruction_sets()[-1])
