"""Runs that follow each other: lasting numbers, several levels, and tables in several files."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastlinkage as fl
from fastlinkage.cli._parser import parse
from fastlinkage.cli._reading import read

NIGHTS = [
    {"=a": 0, "007": 0.5, "c": 10, "d": 20},
    {"c": 10, "e": 10.5, "007": 0.5, "=a": 0},
    {"f": 30, "e": 10.5, "=a": 0},
]


def night(number):
    return "id,x\n" + "".join(f"{name},{x}\n" for name, x in NIGHTS[number].items())


def table(text):
    return pd.read_csv(io.StringIO(text), dtype={"name": str})


@pytest.mark.parametrize(
    "form", ["csv", "json", "csv --append", "parquet --append", "xlsx --append", "tsv"]
)
@pytest.mark.parametrize("levels", ["1", "1,2,3"])
def test_a_retired_number_is_not_given_again(run, form, levels):
    suffix, command = form.split()[0], f"cluster - --threshold {levels}"
    title = "cluster" if levels == "1" else "cluster_at_2"
    assert run(f"{command} -o 0.{form}", night(0))[0] == 0
    summary = run(f"{command} --previous 0.{suffix} --changes c.csv -o 1.{form}", night(1))[2]
    assert "3 rows matched, 1 added, 1 removed" in summary
    changes = pd.read_csv("c.csv")[["cluster", "change"]].drop_duplicates()
    assert changes.to_numpy().tolist() == [[1, "grown"], [2, "gone"]]
    third = table(run(f"{command} --previous 1.{suffix}", night(2))[1])
    assert third[title].tolist() == [3, 1, 0]
    assert third[f"previous_{title}"].fillna(-9).tolist() == [-9, 1, 0]


def test_the_summary_the_pictures_and_assign_use_the_lasting_numbers(run):
    Path("last.csv").write_text("name,cluster\nc,41\n=a,17\n")
    command = "cluster - --threshold 1 --previous last.csv --append -o new.csv --plot t.svg"
    assert "cluster 41: 2 rows, around c" in run(command, night(1))[2]
    assert table(run("assign - --to new.csv", "id,x\nz,1\n")[1]).cluster.tolist() == [17]
    # A result may be the next input, and then the newest columns count.
    assert run("cluster new.csv --threshold 0 --previous new.csv --append -o next.csv")[0] == 0
    out = run("cluster new.csv --threshold 0 --previous next.csv")[1]
    assert table(out).cluster.tolist() == pd.read_csv("next.csv").cluster_2.tolist()


def test_a_row_that_was_left_out_is_tracked_as_no_cluster(run):
    Path("last.csv").write_text("name,cluster\na,4\nb,5\nc,6\n")
    command = "cluster - --threshold 0 --metric osa --max-missing 0.5 --previous last.csv"
    assert table(run(command + " --columns 2", "id\ts\na\t\nb\tx\nc\ty\n")[1]).cluster.tolist() == [
        -1,
        5,
        6,
    ]


@pytest.mark.parametrize(
    ("last", "text", "message"),
    [
        ("name,cluster\nz,0\n", night(0), "shares no row"),
        ("name,cluster\nc,0\nc,1\n", night(0), "several of its rows are named 'c'"),
        ("name,cluster\nc,0\n", night(0) + "c,4\n", "several are named 'c'"),
        ("name,cluster\nc,0.5\n", night(0), "line 2, column 'cluster'"),
        ("name,cluster_k2,cluster_k3\nc,0,0\n", night(0), "are: cluster_k2, cluster_k3"),
    ],
)
def test_what_cannot_be_matched(run, last, text, message):
    Path("last.csv").write_text(last)
    assert message in run("cluster - --threshold 1 --previous last.csv", text)[2]


def test_levels_are_the_single_cuts(run):
    assert run("tree WINE -o tree.nwk")[0] == 0
    for command in ("cluster WINE", "cut tree.nwk"):
        for option, values in (("-k", "7,2"), ("--threshold", "50,200,900")):
            found = table(run(f"{command} {option} {values} --min-size 3")[1])
            for value, title in zip(values.split(","), found.columns[1:], strict=True):
                alone = table(run(f"{command} {option} {value} --min-size 3")[1])
                assert (title.endswith(value), found[title].tolist()) == (True, list(alone.cluster))


@pytest.mark.parametrize(("given", "widths"), [("0,5", [2, 3]), ("0,1,0,25", [3])])
def test_a_list_or_a_decimal_comma(run, given, widths):
    status, _, error = run(f"cluster - --threshold {given}")
    assert (status, "decimal comma" in error) == (2, True)
    for advice, width in zip(re.findall(r"--threshold [\d.,]*\d", error), widths, strict=True):
        assert table(run(f"cluster - {advice}")[1]).shape[1] == width
    assert run("cluster - --threshold 0,5 --metric osa", "a\nb\n")[1].count("cluster_at") == 2


def test_apart(run):
    text = "id,source,x\na,1,0\nb,1,0.1\nc,2,0.25\nd,,0.3\n"
    found = json.loads(run("cluster - --threshold 1 --apart source --json", text)[1])
    assert (found["columns"], found["labels"]) == (["x"], [0, 1, 1, 1])
    levels = table(run("cluster - --threshold 0.06,1 --apart source", text)[1])
    assert levels.iloc[:, 1:].T.to_numpy().tolist() == [[0, 1, 2, 2], [0, 1, 1, 1]]


def test_apart_in_a_list_of_pairs(run):
    text = "source_r,source_l,id_l,id_r,distance\nweb,crm,1,1,0.1\nweb,crm,2,1,0.2\n"
    command = "cluster - --threshold 1 --method single --pairs id_l,id_r,distance"
    assert table(run(command, text)[1]).cluster.tolist() == [0, 0, 0]
    out = run(f"{command} --apart source_l", text)[1]
    assert out == "name,cluster\ncrm:1,0\nweb:1,0\ncrm:2,1\n"


def test_a_cluster_is_named_by_its_medoid(run):
    assert "around c" in run("cluster - -k 1 --append", "n,x\na,0\nb,1\nc,2\nd,5\ne,11\n")[2]


@pytest.mark.parametrize("kind", [pa.list_(pa.float32()), pa.list_(pa.float32(), 4)])
def test_a_folder_of_parquet_files(run, kind):
    X = np.random.default_rng(0).normal(size=(30, 4)).astype(np.float32)
    whole = pa.table({"id": [f"r{k}" for k in range(30)], "v": pa.array(list(X), kind)})
    for day, part in ((2, whole[:10]), (3, whole[:0]), (10, whole[10:].select(["v", "id"]))):
        Path(f"in/day={day}").mkdir(parents=True)
        pq.write_table(part, f"in/day={day}/part.parquet")
    Path("in/_SUCCESS").touch()
    source = read(parse(["tree", "in"]))
    assert source.values.ctypes.data == source.sheet.table["v"].chunk(0).values.buffers()[1].address
    assert run("cluster in -k 3 --append -o out.parquet")[0] == 0
    found = pq.read_table("out.parquet")
    assert found.select(["id", "v"]).equals(whole)
    assert found["day"].to_pylist() == ["2"] * 10 + ["10"] * 20
    assert found["cluster"].to_pylist() == fl.cluster(X, 3).labels.tolist()
    assert "in the input's folder" in run("cluster in -k 3 -o in/out.parquet")[2]
    pq.write_table(pa.table({"id": ["z"], "v": pa.array([[np.nan] * 4], kind)}), "in/z.parquet")
    assert "row 1 of in/z.parquet" in run("tree in")[2].replace("\\", "/")
    pq.write_table(whole.select(["v"]), "in/z.parquet")
    assert "has the column 'id'" in run("tree in")[2]


def test_several_files(run):
    Path("a.csv").write_text("id,x,y\n01,0,0\n02,0,1\n")
    Path("b.csv").write_text("y;id;x\n0;03;9\n")
    assert run("cluster a.csv b.csv -k 2")[1] == "name,cluster\n01,0\n02,0\n03,1\n"
    assert "named twice" in run("tree a.csv ./a.csv")[2]
    Path("b.csv").write_text("id,x,y\n03,1,1\n04,oops,1\n05,2,2\n")
    assert "line 3 of b.csv, column 'x'" in run("tree a.csv b.csv")[2]
    Path("b.csv").write_text("id,x,z\n03,1,1\n")
    assert "has the column 'y'" in run("tree a.csv b.csv")[2]


@pytest.mark.parametrize("method", ["single", "complete", "average", "ward", "centroid", "minimax"])
def test_levels_of_many_rows_are_the_cuts_of_their_tree(run, small_pieces, method):
    X = np.random.default_rng(0).random((150, 3))
    text = pd.DataFrame(np.r_[X, X[:9]], columns=list("uvw")).to_csv(index=False)
    command = f"cluster - --method {method} --threshold 0.1,0,0.2 --max-size 9 -q"
    found = table(run(command, text)[1]).filter(like="cluster")
    expected = fl.agglomerate(np.r_[X, X[:9]], method).cut(height=[0.1, 0, 0.2], max_size=9)
    np.testing.assert_array_equal(found, expected)


def test_levels_that_keep_rows_apart_nest(run):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(9, size=(300, 2)), columns=["u", "v"])
    rows["file"] = rng.choice(list("abcd"), 300)
    command = "cluster - --columns u,v --apart file --threshold 1,2,inf -q"
    found = table(run(command, rows.to_csv(index=False))[1]).filter(like="cluster")
    assert len(found.drop_duplicates()) == found.iloc[:, 0].nunique()
    assert not found.iloc[:, [2]].assign(file=rows.file).duplicated().any()
