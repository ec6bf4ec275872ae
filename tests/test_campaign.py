"""The first seeds of the campaigns, which can also be run at length as scripts."""

import campaign
import fuzz
import pytest


@pytest.mark.parametrize("first", range(0, 600, 100))
def test_random_calls_are_right(first):
    kinds = {campaign.run("small", seed) for seed in range(first, first + 100)}
    assert len(kinds) > 12


def test_a_chain_along_shrinking_gaps_stays_inside_its_array():
    # A build with bounds checks sees the overflow at once; another may crash much later.
    assert campaign.run("small", 54309) == "tree by lists"


def test_a_damaged_linkage_matrix_is_refused_unless_it_is_a_tree():
    for seed in range(200):
        fuzz.fuzz_linkage_matrix(seed)


def test_a_damaged_file_is_read_or_refused_with_its_cause(tmp_path):
    for seed in range(300):
        fuzz.fuzz_file(seed, tmp_path)
