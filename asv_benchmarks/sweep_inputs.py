"""The inputs of the sweep: real sets, in every form and under every kind of metric."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import distance

import fastlinkage as fl

from .benchmarks.datasets import (
    data_file,
    febrl_records,
    made_rows,
    real_rows,
    real_strings,
    with_blanks,
)

# In up to three columns, it takes so many times the rows for a call to last as long.
LOW_DIMENSION_FACTOR, MIN_TO_MULTIPLY = 10, 1000
ROWS_PER_SITE = 10
OMIT = {"nan_policy": "omit"}


class Input(NamedTuple):
    X: Any
    n: int
    metric: Any
    # A few rows of the same kind, from which to choose centres.
    sites: Any
    options: dict[str, Any]


def sample(
    load: Callable[[], Any],
    metric: Any,
    skip: int,
    n: int,
    form: Callable[[Any], Any] = lambda rows: rows,
    **options: Any,
) -> Input:
    """Up to `n` rows of a set. Several sets are sorted, so all are read in a random order."""
    rows = load()
    if rows.ndim == 2 and rows.shape[1] <= 3 and n >= MIN_TO_MULTIPLY:
        n *= LOW_DIMENSION_FACTOR
    order = np.roll(np.random.default_rng(0).permutation(rows.shape[0]), -skip)
    rows = rows[np.sort(order[:n])]
    return Input(form(rows), rows.shape[0], metric, form(rows[::ROWS_PER_SITE]), options)


def strings(name: str) -> np.ndarray:
    texts = [text for text, *_ in febrl_records()] if name == "febrl" else real_strings(name)
    return np.array([text for text in texts if text.strip()], object)


def zipcodes() -> np.ndarray:
    return np.radians(pd.read_csv(data_file("zipcodes.csv"))[["latitude", "longitude"]].to_numpy())


def fingerprints(name: str) -> np.ndarray:
    return np.load(data_file(f"{name}_morgan2048.npz"))["packed"]


def tfidf() -> sparse.csr_array:
    return sparse.load_npz(data_file("glosses_tfidf.npz"))


def salmonella() -> np.ndarray:
    return np.load(data_file("salmonella.npy"), mmap_mode="r")


def rows_of(load: Callable[..., Any], metric: Any, *name: str, **keywords: Any) -> Any:
    return partial(sample, partial(load, *name), metric, **keywords)


as_bits = partial(fl.PackedBits, n_bits=2048)

# Each makes its input from the number of rows to skip, and the number to take.
SETS: dict[str, Callable[[int, int], Input]] = {
    "pca50": rows_of(made_rows, "euclidean", "pca50"),
    "pca50-cityblock": rows_of(made_rows, "cityblock", "pca50"),
    "pca50-canberra": rows_of(made_rows, "canberra", "pca50"),
    "frame": rows_of(made_rows, "euclidean", "pca50", form=pd.DataFrame),
    "blanks": rows_of(made_rows, "pearson", "pca50", form=with_blanks, **OMIT),
    "condensed": rows_of(made_rows, "precomputed", "pca50", form=fl.pdist),
    "batched": rows_of(real_rows, fl.Batched(distance.cdist), "diamonds"),
    "glosses": rows_of(made_rows, "cosine", "glosses"),
    "images": rows_of(made_rows, "euclidean", "images"),
    "letter": rows_of(real_rows, "euclidean", "letter"),
    "letter-hamming": rows_of(real_rows, "hamming", "letter"),
    "diamonds": rows_of(real_rows, "euclidean", "diamonds"),
    "bunny": rows_of(real_rows, "euclidean", "bunny"),
    "birch1": rows_of(real_rows, "euclidean", "birch1"),
    "cities": rows_of(made_rows, "euclidean", "cities"),
    "zipcodes": rows_of(zipcodes, "haversine"),
    "hiv": rows_of(fingerprints, "jaccard", "hiv", form=as_bits),
    "nci": rows_of(fingerprints, "dice", "nci", form=as_bits),
    "tfidf": rows_of(tfidf, "cosine"),
    "salmonella": rows_of(salmonella, "mismatches", **OMIT),
    "cdr3": rows_of(strings, "levenshtein", "cdr3", form=list),
    "febrl": rows_of(strings, "normalized_levenshtein", "febrl", form=list),
    "people": rows_of(strings, "jaro_winkler", "people", form=list),
}
