"""Seeded random calls, each judged by a replay, by brute force or by SciPy.

python tests/support/campaign.py small 0 100000    # seeds from 0 up to 100,000
python tests/support/campaign.py wide 0 3000
python tests/support/campaign.py large 0 300
python tests/support/campaign.py jobs 0 20000 --data FOLDER    # with the rows of its .npy files

`PARTS` names the others.
"""

import argparse
import sys
import traceback
import warnings
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import real_rows
from apart_checks import check_apart
from cases import draw_wide_case, draw_wide_linkage, pick
from cut_checks import check_cuts, check_dynamic_cut, check_newick
from job_checks import (
    check_assign,
    check_butina,
    check_cover,
    check_reachability,
    check_silhouette,
    check_small_drop_in,
)
from label_checks import check_representatives, check_support, check_track
from object_cases import (
    draw_codes,
    draw_function,
    draw_many_strings,
    draw_strings,
    force_string_filters,
    with_route,
)
from site_checks import check_site_cover, check_site_radius
from table_checks import check_table
from tree_checks import (
    check_gonzalez,
    check_graph_tree,
    check_large,
    check_spanning_tree,
    check_threshold,
    check_threshold_graph,
    check_tree,
)
from tuning import force_cells, shrink_pieces, tune

from fastlinkage._input import callables
from fastlinkage._input.metrics.codes import MostlyBlankWarning
from fastlinkage._kernels.base import simd

TREE_CHECKS = [
    *[check_tree] * 9,
    *[check_threshold] * 4,
    *[check_gonzalez, check_spanning_tree] * 2,
    *[check_threshold_graph, check_graph_tree],
]
JOB_CHECKS = [
    *[check_reachability, check_silhouette, check_butina, check_cover],
    *[check_assign] * 2,
    *[check_small_drop_in] * 4,
]
SITE_CHECKS = [check_site_cover, check_site_radius]
RESULT_CHECKS = [
    *[check_representatives, check_cuts, check_dynamic_cut, check_track] * 2,
    *[check_newick, check_support],
]
# These measure the pairs of whatever case they are given.
SEARCH_CHECKS = [
    *[check_gonzalez, check_threshold_graph, check_reachability, check_butina, check_cover],
    *[check_assign, check_apart, check_representatives, *SITE_CHECKS],
]
METHODS_OF_ANY_DISTANCE = ["single", "complete", "average", "weighted", "minimax"]


def checks_of(draw):
    """The checks that serve any distance, on the cases that `draw` gives."""
    routed = partial(with_route, draw)
    of_trees = [check_tree, check_threshold] * 3
    return [
        *(partial(check, draw=routed, methods=METHODS_OF_ANY_DISTANCE) for check in of_trees),
        partial(check_spanning_tree, draw=routed),
        *(partial(check, draw=draw) for check in [*SEARCH_CHECKS, check_silhouette]),
    ]


def maybe_force_cells(rng, monkeypatch, share=0.3):
    if rng.random() < share:
        force_cells(monkeypatch, centers_per_root=pick(rng, [0.2, 1, 3]))


def check_small(checks, rng, note, monkeypatch):
    if rng.random() < 0.9:
        shrink_pieces(monkeypatch)
        tune(monkeypatch, max_matrix_bytes=pick(rng, [0, 4000, 1 << 20]))
        maybe_force_cells(rng, monkeypatch)
    return pick(rng, checks)(rng, note)


def shrink_lists(rng, monkeypatch):
    shrink_pieces(monkeypatch)
    tune(
        monkeypatch,
        max_matrix_bytes=pick(rng, [0, 40_000, 1 << 20]),
        list_length=pick(rng, [4, 18, 40]),
        means_list_length=pick(rng, [2, 6, 16]),
        spanning_list_length=pick(rng, [1, 8]),
    )


def check_wide(rng, note, monkeypatch):
    shrink_lists(rng, monkeypatch)
    maybe_force_cells(rng, monkeypatch)
    return pick(rng, [check_tree, check_tree, check_threshold])(rng, note, draw_wide_linkage)


def check_cells(rng, note, monkeypatch):
    shrink_lists(rng, monkeypatch)
    maybe_force_cells(rng, monkeypatch, share=1)
    if rng.random() < 0.5:
        return pick(rng, [check_tree, check_threshold])(rng, note, draw_wide_linkage)
    return pick(rng, SEARCH_CHECKS)(rng, note, draw=draw_wide_case)


def check_strings(rng, note, monkeypatch):
    used = force_string_filters(rng, monkeypatch) if rng.random() < 0.8 else set()
    kind = check_small(checks_of(draw_strings), rng, note, monkeypatch)
    return ", ".join([kind, *sorted(used)])


def check_many_strings(rng, note, monkeypatch):
    tune(monkeypatch, min_filter_return=pick(rng, [0, 0, 3]))
    used = force_string_filters(rng, monkeypatch) if rng.random() < 0.6 else set()
    checks = [check_threshold_graph, check_butina, check_reachability, check_gonzalez]
    return ", ".join([pick(rng, checks)(rng, note, draw_many_strings), *sorted(used)])


def check_functions(rng, note, monkeypatch):
    if rng.random() < 0.3:
        monkeypatch.setattr(callables, "bytes_to_remember", lambda size: 1 << 60)
    return check_small(checks_of(draw_function), rng, note, monkeypatch)


PARTS = {
    "small": partial(check_small, TREE_CHECKS),
    "wide": check_wide,
    "large": lambda rng, note, _: check_large(rng, note),
    "jobs": partial(check_small, JOB_CHECKS),
    "cells": check_cells,
    "strings": check_strings,
    "many-strings": check_many_strings,
    "codes": partial(check_small, checks_of(draw_codes)),
    "functions": check_functions,
    "apart": partial(check_small, [check_apart]),
    "sites": partial(check_small, SITE_CHECKS),
    "tables": check_table,
    "results": partial(check_small, RESULT_CHECKS),
}


def run(part, seed):
    """Check one case, and name its kind. A failure carries the seed and the case."""
    notes = [f"{part} seed {seed}"]

    def note(case):
        notes.append(str(case))
        return case

    instruction_sets = simd.instruction_sets()
    simd.use(instruction_sets[seed % len(instruction_sets)])
    try:
        with pytest.MonkeyPatch.context() as monkeypatch, warnings.catch_warnings():
            warnings.simplefilter("ignore", MostlyBlankWarning)
            return PARTS[part](np.random.default_rng(seed), note, monkeypatch)
    except Exception as error:
        error.add_note(": ".join(notes))
        raise
    finally:
        simd.use(instruction_sets[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    parser.add_argument("--data", type=Path, help="a folder of .npy files of real rows")
    options = parser.parse_args()
    if options.data:
        real_rows.use_folder(options.data)
    warnings.simplefilter("error")
    counts = Counter()
    for seed in range(options.first, options.last):
        try:
            counts[run(options.part, seed)] += 1
        except Exception:
            counts["FAILED"] += 1
            traceback.print_exc(limit=-2)
    for kind, count in sorted(counts.items()):
        print(f"{count:8,} {kind}")
    return bool(counts["FAILED"])


if __name__ == "__main__":
    sys.exit(main())
