import pytest
from tuning import shrink_pieces

from fastlinkage._kernels.base import simd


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
