"""The command: its reader against pandas, and whole runs against scripts."""

import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy.spatial.distance import squareform

import fastlinkage as fl
from fastlinkage.cli._parser import parse
from fastlinkage.cli._reading import read
from fastlinkage.cli._reading.sheet import Source

from ..datasets import blobs, made_rows
from ..rows import Contest, row


def write_csv(
    values: np.ndarray, folder: tempfile.TemporaryDirectory[str], is_matrix: bool
) -> list[str]:
    """Write the values to six decimals, after a column of names, which is returned."""
    names = [f"item{k}" for k in range(len(values))]
    titles = names if is_matrix else [f"x{k}" for k in range(values.shape[1])]
    table = pa.table([names, *np.ascontiguousarray(values.T.round(6))], ["name", *titles])
    pa.csv.write_csv(
        table, Path(folder.name, "rows.csv"), pa.csv.WriteOptions(quoting_style="none")
    )
    return names


def reading(values: np.ndarray, is_matrix: bool) -> Contest:
    folder = tempfile.TemporaryDirectory()
    names = write_csv(values, folder, is_matrix)
    # Else the reader would be handed this memory again, at no cost to its figure.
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


def python(folder: tempfile.TemporaryDirectory[str], *arguments: str) -> str:
    """What a new process prints, so that both sides pay for their imports."""
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, cwd=folder.name, capture_output=True, text=True, check=True
    ).stdout


@row("command-threshold")
def threshold() -> Contest:
    folder = tempfile.TemporaryDirectory()
    np.save(Path(folder.name, "rows.npy"), made_rows("glosses", 40_000))
    options = ["cluster", "rows.npy", "--threshold", "0.1", "--metric", "cosine"]
    script = (
        "import numpy as np, fastlinkage as fl\n"
        "print(fl.cluster(np.load('rows.npy'), threshold=0.1, metric='cosine').labels.tolist())"
    )
    return Contest(
        lambda: python(folder, "-m", "fastlinkage.cli", *options),
        "a script that calls cluster",
        lambda: python(folder, "-c", script),
        lambda ours, theirs: pd.read_csv(io.StringIO(ours)).cluster.tolist() == json.loads(theirs),
        within=2,
    )


@row("command-centers")
def centers() -> Contest:
    folder = tempfile.TemporaryDirectory()
    write_csv(blobs(1_000_000, 10), folder, False)
    script = (
        "import pandas as pd, fastlinkage as fl\n"
        "frame = pd.read_csv('rows.csv', index_col=0)\n"
        "print(*frame.index[fl.gonzalez(frame, 5).centers])"
    )
    return Contest(
        lambda: python(folder, "-m", "fastlinkage.cli", "centers", "rows.csv", "-k", "5"),
        "a script with pandas",
        lambda: python(folder, "-c", script),
        lambda ours, theirs: pd.read_csv(io.StringIO(ours)).name.tolist() == theirs.split(),
        within=2,
    )


@row("read-csv-{}x{}", (1_000_000, 10), (20_000, 384))
def table(n: int, d: int) -> Contest:
    return reading(blobs(n, d), False)


@row("read-csv-matrix")
def matrix() -> Contest:
    return reading(squareform(fl.pdist(blobs(5000, 16))), True)
