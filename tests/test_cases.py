"""Inputs that other tools get wrong, given to every function and to the command."""

import json

import numpy as np
import pytest
from forms import CALLS
from samples import line, sample, square
from scipy.cluster import hierarchy
from scipy.spatial import distance

import fastlinkage as fl
from fastlinkage.cli import main

every_function = pytest.mark.parametrize("name", CALLS)


@every_function
@pytest.mark.parametrize(
    ("value", "metric", "message"),
    [
        (np.nan, "euclidean", "nan at row 7"),
        (np.inf, "euclidean", "inf at row 7"),
        (np.ma.masked, "euclidean", "nan at row 7"),
        (0, "cosine", "row 7 is all zeros"),
        (0.1, "correlation", "row 7 is constant"),
    ],
)
def test_every_function_names_a_bad_row(name, value, metric, message):
    X = np.ma.array(sample("blobs", 45, 3))
    X[7] = value
    with pytest.raises(ValueError, match=message):
        CALLS[name](X, metric)


@every_function
def test_no_function_takes_distances_for_features(name):
    with pytest.raises(ValueError, match='metric="precomputed"'):
        CALLS[name](square(sample("blobs", 12, 3)), None)


def test_many_rows_that_need_a_matrix_are_refused_at_once():
    with pytest.raises(MemoryError, match=r"needs 267 GB for 200,000 rows.* rows would fit"):
        fl.linkage(sample("blobs", 200_000, 2), "average", algorithm="heap", max_memory=64e9)


@pytest.mark.parametrize(
    ("d", "k"), [(2, 3), (2, 300), (40, 100)], ids=["scan", "tree", "quantized"]
)
def test_the_start_comes_first_on_every_route(d, k):
    assert fl.gonzalez(sample("blobs", 600, d), k, start=np.uint8(7)).centers[0] == 7


@pytest.mark.parametrize("algorithm", ["prim", "boruvka", "tree"])
def test_an_edge_of_length_zero_on_every_route(algorithm):
    assert fl.minimum_spanning_tree(line(0, 0, 5), algorithm=algorithm).weights.tolist() == [0, 5]


@pytest.fixture
def command(tmp_path):
    def command(text, name, *arguments):
        source, result = tmp_path / "input.txt", tmp_path / "result.json"
        source.write_text(text)
        assert main([name, str(source), *arguments, "-q", "-o", str(result)]) == 0
        return json.loads(result.read_text())

    return command


@pytest.mark.parametrize(
    "text",
    [
        '"","u","v"\n"New Town",1.5,2\n"b",3,5\n"c",4,1\n',
        "u,v,tissue\n1.5,2,New Town\n3,5,b\n4,1,c\n",
        "0\tu\tv\nNew Town\t1.5\t2\nb\t3\t5\nc\t4\t1\n",
    ],
)
def test_the_command_keeps_names_and_reports_columns(command, text):
    result = command(text, "tree")
    assert (result["names"], result["columns"]) == (["New Town", "b", "c"], ["u", "v"])


def test_postal_codes_of_repeated_places(command):
    rows = [f"{501 + row:05},{40 + row % 3}.5,-73.25" for row in range(9000)]
    options = ["-k", "3", "--metric", "haversine", "--columns", "lat,lon"]
    result = command("\n".join(["zip,lat,lon", *rows]), "cluster", *options)
    assert result["names"][0] == "00501"
    assert result["labels"] == [0, 1, 2] * 3000


@pytest.mark.parametrize("form", ["labelled square", "lower triangle"])
def test_a_file_of_distances_gives_their_tree(command, form):
    D, names = square(sample("blobs", 6, 3)), list("abcdef")
    is_square = form == "labelled square"
    lines = ["\t".join(["", *names]) if is_square else "  6"]
    for row, name in enumerate(names):
        lines.append("\t".join([name, *map(str, D[row, : None if is_square else row])]))
    result = command("\n".join(lines), "tree", "--method", "average")
    np.testing.assert_allclose(result["linkage"], hierarchy.average(distance.squareform(D)))
