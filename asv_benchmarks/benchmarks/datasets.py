"""The inputs of the benchmarks."""

import csv
import gzip
import os
from pathlib import Path

import numpy as np


class MissingData(Exception):
    """A real data set is not in the folder that FASTLINKAGE_DATA names."""


def blobs(n: int, d: int, dtype: type = np.float64) -> np.ndarray:
    """Fifty centres drawn from 3 N(0, 1), plus unit noise."""
    rng = np.random.default_rng(0)
    centres = 3 * rng.normal(size=(50, d))
    return (centres[rng.integers(50, size=n)] + rng.normal(size=(n, d))).astype(dtype)


def data_file(name: str) -> Path:
    folder = os.environ.get("FASTLINKAGE_DATA")
    if not folder or not (Path(folder) / name).exists():
        raise MissingData(f"needs {name}: pass DATA=folder")
    return Path(folder) / name


def real_rows(name: str) -> np.ndarray:
    return np.load(data_file(f"{name}.npz"))["X"]


def made_rows(name: str, n: int | None = None) -> np.ndarray:
    """The first rows of a large set, by its short name. Its rows are in random order."""
    files = {
        "glosses": "glosses_minilm",
        "images": "fashion",
        "pca50": "fashion_pca50",
        "cities": "cities_radians",
        "sentences": "sentences_minilm",
        "shifted": "shifted_pca50",
    }
    return np.array(np.load(data_file(f"{files[name]}.npy"), mmap_mode="r")[:n])


def real_strings(name: str) -> list[str]:
    if name == "people":
        import pyarrow.parquet as pq

        return pq.read_table(data_file("people.parquet"))["full_name"].drop_null().to_pylist()
    if name == "cdr3":
        return gzip.decompress(data_file("cdr3.txt.gz").read_bytes()).decode().splitlines()
    return data_file(f"{name}.txt").read_text("utf-8").splitlines()


def febrl_records() -> list[tuple[str, int, int]]:
    """Each record's text, the file that it is from, and the person that it describes."""
    fields = ("given_name", "surname", "street_number", "address_1", "suburb", "date_of_birth")
    records = []
    for source, name in enumerate(("febrl4a.csv", "febrl4b.csv")):
        with data_file(name).open(newline="") as file:
            for record in csv.DictReader(file, skipinitialspace=True):
                text = " ".join(record[field] for field in fields)
                records.append((text, source, int(record["rec_id"].split("-")[1])))
    return records


def with_blanks(X: np.ndarray) -> np.ndarray:
    """One cell in twenty becomes NaN."""
    return np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)
