"""Minimax linkage on real rows."""

from functools import partial

import fastcluster

import fastlinkage as fl

from ..datasets import made_rows
from ..rows import Contest, row
from ..verify import is_right_large_tree
from ..yardstick import against_product


@row("minimax-glosses")
def glosses() -> Contest:
    X = made_rows("glosses", 20_000)
    return against_product(
        partial(fl.linkage, X, "minimax", "cosine"),
        X,
        lambda Z, _: is_right_large_tree(Z, X, "minimax", "cosine"),
        8,
        most_bytes=400e6,
    )


@row("minimax-pca50-20000")
def pca50() -> Contest:
    X = made_rows("pca50", 20_000)
    return Contest(
        partial(fl.linkage, X, "minimax"),
        "fastcluster's complete",
        partial(fastcluster.linkage, X, "complete"),
        lambda Z, _: is_right_large_tree(Z, X, "minimax"),
        faster=5,
    )


@row("minimax-pca50-70000")
def all_of_pca50() -> Contest:
    X = made_rows("pca50")
    return Contest(
        partial(fl.linkage, X, "minimax"),
        "the first 20,000",
        partial(fl.linkage, X[:20_000], "minimax"),
        lambda Z, _: is_right_large_tree(Z, X, "minimax"),
        within=15,
    )
