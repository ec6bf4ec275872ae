"""The first seeds of the campaigns, which can also be run at length as scripts."""

import campaign
import fuzz
import numpy as np
import pytest
from replay import replay
from samples import sample, square
from scipy.spatial import distance
from tuning import shrink_pieces, tune

import fastlinkage as fl


@pytest.mark.parametrize("first", range(0, 600, 100))
def test_random_calls_are_right(first):
    kinds = {campaign.run("small", seed) for seed in range(first, first + 100)}
    assert len(kinds) > 12


def test_random_calls_on_wide_rows_are_right():
    assert len({campaign.run("wide", seed) for seed in range(60)}) > 6


def test_random_jobs_and_drop_in_calls_are_right():
    assert len({campaign.run("jobs", seed) for seed in range(200)}) > 12


@pytest.mark.parametrize(
    ("part", "n_seeds", "n_kinds"),
    [
        ("cells", 30, 12),
        ("strings", 120, 30),
        ("codes", 70, 15),
        ("functions", 50, 15),
        ("apart", 100, 3),
        ("sites", 100, 8),
        ("tables", 40, 3),
        ("results", 120, 8),
    ],
)
def test_random_calls_of_each_part_are_right(part, n_seeds, n_kinds):
    assert len({campaign.run(part, seed) for seed in range(n_seeds)}) >= n_kinds


def test_a_chain_along_shrinking_gaps_stays_inside_its_array(monkeypatch):
    # A build with bounds checks sees the overflow at once; another may crash much later.
    shrink_pieces(monkeypatch)
    tune(monkeypatch, max_matrix_bytes=0)
    D = square(sample("even line", 121, 1), "canberra")
    digits = (
        "1113133213132232311233112221231211233313221211322212223222313"
        "322221131222313123321213132133223332332113213132221211312321"
    )
    weights = np.array([int(digit) for digit in digits])
    Z = fl.linkage(distance.squareform(D), "average", weights=weights, algorithm="lists")
    replay(Z, D, "average", weights)


def test_a_damaged_linkage_matrix_is_refused_unless_it_is_a_tree():
    for seed in range(200):
        fuzz.fuzz_linkage_matrix(seed)


def test_a_damaged_file_is_read_or_refused_with_its_cause(tmp_path):
    for seed in range(300):
        fuzz.fuzz_file(seed, tmp_path)
