"""The command's reader, against pandas."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy.spatial.distance import squareform

import fastlinkage as fl
from fastlinkage.cli._parser import parse
from fastlinkage.cli._reader import read
from fastlinkage.cli._sheet import Source

from ..datasets import blobs
from ..rows import Contest, row


def reading(values: np.ndarray, is_matrix: bool) -> Contest:
    """Both sides read a CSV of these values, to six decimals, with a first column of names."""
    folder = tempfile.TemporaryDirectory()
    names = [f"item{k}" for k in range(len(values))]
    titles = names if is_matrix else [f"x{k}" for k in range(values.shape[1])]
    table = pa.table([names, *np.ascontiguousarray(values.T.round(6))], ["name", *titles])
    pa.csv.write_csv(
        table, Path(folder.name, "rows.csv"), pa.csv.WriteOptions(quoting_style="none")
    )
    # Else the reader would be handed this memory again, at no cost to its figure.
    del table
    pa.default_memory_pool().release_unused()

    def agree(ours: Source, theirs: pd.DataFrame) -> bool:
        is_same = np.allclose(ours.values, theirs, rtol=1e-12, atol=0)
        return is_same and list(ours.names) == names and (ours.columns is None) == is_matrix

    return Contest(
        lambda: read(parse(["tree", str(Path(folder.name, "rows.csv"))])),
        "pandas.read_csv",
        lambda: pd.read_csv(Path(folder.name, "rows.csv"), index_col=0),
        agree,
        within=2,
        memory_within=2,
    )


@row("read-csv-{}x{}", (1_000_000, 10), (20_000, 384))
def table(n: int, d: int) -> Contest:
    return reading(blobs(n, d), False)


@row("read-csv-matrix")
def matrix() -> Contest:
    return reading(squareform(fl.pdist(blobs(5000, 16))), True)
