"""Replacing the tuning, so that small inputs run the code that is meant for large ones."""

from dataclasses import replace
from math import inf

from fastlinkage._agglomerative import rules
from fastlinkage._neighbors import kdtree_rule
from fastlinkage._runtime import tuning


def tune(monkeypatch, **changes):
    monkeypatch.setattr(tuning, "current", replace(tuning.current, **changes))


def prefer(monkeypatch, *routes):
    """Have the rules take the first of these routes that serves, and a kd-tree only if named."""
    usual = rules._by_preference

    def by_preference(problem, *more):
        yield from (
            route for route in routes if route in rules.ROUTES and rules.serves(route, problem)
        )
        yield from (route for route in usual(problem, *more) if route not in routes)

    monkeypatch.setattr(rules, "_by_preference", by_preference)
    wants_tree = routes[0] == "tree"
    monkeypatch.setattr(
        kdtree_rule, "kdtree_is_faster", lambda space, *_: wants_tree and space.kdtree_width > 0
    )


def force_cells(monkeypatch, **changes):
    """Have every search of Euclidean rows use cells, in small groups."""
    forced = {"min_cell_return": 0, "max_cell_share": inf, "cell_budget": inf, "cells_per_group": 3}
    tune(monkeypatch, **forced | {"min_centers_for_cells": 4} | changes)


def shrink_pieces(monkeypatch):
    # A kd-tree is weighed as if there were many more rows.
    leaf_time = kdtree_rule.leaf_time
    monkeypatch.setattr(kdtree_rule, "leaf_time", lambda space: leaf_time(space) / 30)
    tune(
        monkeypatch,
        min_size_to_plan=8,
        work_per_task=2000,
        max_size_for_one_thread=12,
        block_items=40,
        edges_per_sort=50,
        max_matrix_bytes=4000,
        cached_size=20,
        max_size_for_heap=10,
        max_clusters_for_heap=10,
        min_merges_by_means=5,
        list_length=18,
        spanning_list_length=1,
        means_list_length=2,
        minimax_budget=8,
        shortlist=6,
        min_size_to_quantize=8,
        min_width_to_quantize=4,
        min_width_for_products=6,
        min_filter_return=0,
        sparse_tile_share=1e9,
    )
