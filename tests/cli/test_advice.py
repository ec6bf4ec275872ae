"""Where a file has two readings, each piece of advice is followed, and must give its answer."""

import io
import json
import re
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics.pairwise import nan_euclidean_distances
from support.advice import advised_options, with_advice

NAMES = list("pqrst")
Y = np.array([1, 5, 7, 20, 4, 6, 19, 2, 15, 13]) / 100
D = squareform(Y)
SKEW = np.triu(D) / 10 - np.tril(D) / 10
ONE_WAY, BOTH_WAYS = list(combinations(range(5), 2)), list(product(range(5), repeat=2))
ROWS = np.array([[1, 9], [2, 3], [3, 7], [4, 1]])
TABLE = "n,x,y\na,1,9\nb,2,3\nc,3,7\nd,4,1\n"
GAP = np.where(D == 0.2, np.nan, D)


def bare(values):
    return pd.DataFrame(values).to_csv(header=False, index=False)


def labelled(values):
    return pd.DataFrame(values, NAMES, NAMES).to_csv()


def pairs(values, which=ONE_WAY, header="", names=NAMES):
    return header + "".join(f"{names[i]},{names[j]},{values[i, j]}\n" for i, j in which)


def triangle(values, names=None, diagonal=0):
    rows = [[*(names or [])[k : k + 1], *map(str, values[k, : k + diagonal])] for k in range(5)]
    return ("5\n" if names else "") + "".join("\t".join(row) + "\n" for row in rows if row)


def saved(save, values):
    data = io.BytesIO()
    save(data, values)
    return data.getvalue()


def heights(values):
    return linkage(np.asarray(values, float), "single")[:, 2]


OMITTED = nan_euclidean_distances([[1, 9], [np.nan, 3], [3, 7], [np.nan, 1], [1, 9]])
OMITTED = OMITTED[np.triu_indices(5, 1)]
NUMBERED = [[i, j, D[i, j]] for i, j in ONE_WAY]
# A file, the options given, and what each piece of advice must then cluster.
QUESTIONS = {
    "bare matrix": (bare(D), "", [Y, pdist(D)]),
    "bare matrix, standardized": (bare(D), "--standardize", [None, pdist(D / D.std(axis=0))]),
    "zeros above": (bare(np.tril(D)), "", [Y, pdist(np.tril(D))]),
    "zeros below": (bare(np.triu(D)), "", [Y, pdist(np.triu(D))]),
    "bare triangle": (triangle(D), "", [Y]),
    "bare triangle with its diagonal": (triangle(D, diagonal=1), "", [Y]),
    "bare similarities": (bare(1 - D), "", [Y, pdist(D)]),
    "labelled similarities": (labelled(1 - D), "", [Y]),
    "a triangle of similarities": (labelled(np.tril(1 - D)), "", [Y]),
    "percentages": (labelled(100 - 100 * D), "--metric precomputed", [100 * Y]),
    "correlations": (labelled(1 - 8 * D), "", [8 * Y]),
    "similarities in .npy": (saved(np.save, 1 - D), "", [Y, pdist(D)]),
    "one dimension": (saved(np.save, Y), "", [Y, pdist(Y[:, None])]),
    "identities": (triangle(100 - 100 * D, NAMES), "", [100 * Y, 100 - 100 * Y]),
    "no diagonal": (triangle(1 - D, NAMES), "--similarity", [Y]),
    "a top that is too low": (labelled(1 - D), "--similarity 0.5", [Y - 0.01]),
    "two directions": (labelled(D + SKEW), "", [Y]),
    "a matrix with units": (labelled(D).replace("t\np", "t\n,m,m,m,m,m\np"), "", [Y, None]),
    "a gap": (labelled(GAP), "", [Y, Y]),
    "pairs of similarities": (pairs(1 - D, BOTH_WAYS), "", [Y]),
    "pairs with scores": (pairs(1 - D, header="a,b,score\n"), "", [Y, 1 - Y]),
    "pairs of identities": (pairs(100 - 100 * D), "", [100 * Y, 100 - 100 * Y]),
    "pairs in two directions": (pairs(D + SKEW, BOTH_WAYS), "", [Y]),
    "negative pairs": (pairs(1 - 8 * D), "", [8 * Y]),
    "numbered pairs": (pairs(D, names=range(5)), "", [Y, pdist(NUMBERED)]),
    "a sparse triangle": (
        saved(sparse.save_npz, sparse.csr_array(np.triu(D))),
        "",
        [Y, pdist(np.triu(D))],
    ),
    "a column that counts": (bare(ROWS), "", [pdist(ROWS[:, 1:]), pdist(ROWS)]),
    "years": (
        "land,2019,2020\nA,5,4\nB,7,9\n",
        "",
        [[29**0.5], pdist([[2019, 2020], [5, 4], [7, 9]])],
    ),
    "decimal mark": ("a;b\n1.234;5\n2;5\n", "", [[0.766], [1232]]),
    "two vectors": ('{"u":[0,0],"v":[1,1]}\n{"u":[3,4],"v":[1,2]}\n', "", [[5], [1]]),
    "two arrays": (
        saved(lambda f, a: np.savez(f, A=a, B=2 * a), ROWS),
        "",
        [pdist(ROWS), 2 * pdist(ROWS)],
    ),
    "Ward on a graph": (pairs(D, ONE_WAY[:3] + ONE_WAY[4:]), "--method ward", [Y]),
    "Ward": (bare(ROWS[::-1]), "--metric cityblock --method ward", [pdist(ROWS)]),
    "a row of units": (TABLE.replace("y\n", "y\n,cm,kg\n"), "", [pdist(ROWS)]),
    "two rows of types": (
        TABLE.replace("y\n", "y\nstring,d,d\nmeta,,\n"),
        "--metric gower",
        [pdist(ROWS / [3, 8], "cityblock") / 2],
    ),
    "titles below numbers": ("batch,7,7\n" + TABLE, "", [pdist(ROWS), pdist([[7, 7], *ROWS])]),
    "three rows of titles": (
        TABLE.replace("n,x,y", "net,1,2\nnode,1,1\nside,l,r"),
        "",
        [pdist(ROWS), pdist([[1, 2], [1, 1], *ROWS])],
    ),
    "a comment": (TABLE.replace("c,", "# more\nc,"), "", [pdist(ROWS)]),
    "a comment with commas": (TABLE.replace("c,", "!a,b,c,d\nc,"), "", [pdist(ROWS)]),
    "a row that is commented out": ("x,y\n1,9\n#7,7\n2,3\n3,7\n4,1\n", "", [pdist(ROWS)]),
    "a remark among pairs": (pairs(D).replace("q,r", "the rest\nq,r"), "", [Y]),
    "a year above spaced rows": ("2024\n" + TABLE.replace(",", " "), "", [pdist(ROWS)]),
    "codes": (TABLE.replace("2,3", "LNF,3").replace("4,1", "ASM,1") + "e,1,9\n", "", [OMITTED]),
    "a code without its gaps": (
        TABLE.replace("2,3", "-999.0,3").replace("4,1", "-999,1") + "e,1,9\n",
        "--na -999",
        [OMITTED],
    ),
    "a place with a blank": (
        "n,lat,lon\na,0,0\nb,,5\nc,0,90\n",
        "--metric haversine",
        [[np.pi / 2]],
    ),
    "x and y": (
        "n,x,y\na,0,60\nb,60,60\n",
        "--metric haversine",
        [[2 * np.arcsin(0.25)], [np.pi / 3]],
    ),
    "x and y, chosen": (
        "n,x,y\na,0,60\nb,60,60\n",
        "--metric haversine --columns x,y",
        [[2 * np.arcsin(0.25)], [np.pi / 3]],
    ),
    "two places": (
        "from_lon,from_lat,to_lon,to_lat\n0,0,0,0\n90,0,0,45\n",
        "--metric haversine",
        [[np.pi / 2], [np.pi / 4]],
    ),
    "an identifier alone": (
        "CCO 90417\nCCN 1208\nCCC 3316\n",
        "",
        [pdist([[90417], [1208], [3316]])],
    ),
    "a count beside text": (
        "text,n_words\nthe cat sat on the mat,6\nan older and a longer line,7\n",
        "",
        [[1]],
    ),
    "constant columns": (
        pd.DataFrame(ROWS, list("abcd"), ["x", "y"]).assign(n=50).to_csv(),
        "--metric braycurtis",
        [pdist(ROWS, "braycurtis"), pdist(np.c_[ROWS, [50] * 4], "braycurtis")],
    ),
    "two sets": (
        "shop,town,km,people\nA,p,1,5\nA,q,2,7\nB,p,4,5\nB,q,8,7\n",
        "",
        [[1, 2, 9, 9, 4, 8], pdist([[1, 5], [2, 7], [4, 5], [8, 7]])],
    ),
    "two scores": (
        "id_l,id_r,weight,probability\n1,2,9,0.9\n1,3,-2,0.25\n2,3,4,0.5\n",
        "",
        [[0, 11, 5], [0.1, 0.75, 0.5], pdist([[9, 0.9], [-2, 0.25], [4, 0.5]])],
    ),
    "one name for two items": (
        "id_a,id_b,shop_a,shop_b,distance\n1,2,p,p,1\n2,1,p,q,2\n",
        "--missing 9",
        [[1, 9, 2], None],
    ),
    "a pair three times": ("a,b,1\na,b,2\na,b,6\nb,a,3\n", "--pairs", [[1], [6], [3]]),
    "an absent pair": ("a,b,distance\np,q,1\np,r,NA\nq,r,2\n", "", [[1, 9, 2]] * 2),
    "cosine on one column": ("n,x\na,1\nb,3\n", "--metric cosine", [[2]]),
}


@pytest.mark.parametrize("case", QUESTIONS)
def test_each_piece_of_advice_gives_its_answer(run, case):
    text, given, answers = QUESTIONS[case]
    status, out, error = run(f"tree - {given}", text)
    assert (status, out, error.count("\n")) == (1, "", 1)
    assert not re.search(r"\w=|\bX\b|np\.", error)
    advice = advised_options(error)
    assert len(advice) == len(answers), error
    for options, answer in zip(advice, answers, strict=True):
        options = with_advice(with_advice(given, options), "--method single --json")
        status, out, error = run(f"tree - {options}", text)
        if answer is None:
            assert re.search("leave it out|pass --symmetrize|pass --skip-rows", error)
        else:
            assert status == 0, (options, error)
            np.testing.assert_allclose(
                np.array(json.loads(out)["linkage"])[:, 2], heights(answer), atol=1e-12
            )


@pytest.mark.parametrize("command", ["cluster -", "cluster - --max-size 3", "centers -"])
def test_the_advice_for_a_cut_off_that_no_distance_reaches(run, command):
    text = "n,a,b,c,d\np,1,2,3,4\nq,1,2,5,6\nr,7,8,9,6\n"
    option = "--radius" if "centers" in command else "--threshold"
    error = run(f"{command} --metric hamming {option} 2", text)[2]
    for advice, k in zip(advised_options(error), [2, 1], strict=True):
        assert json.loads(run(f"{command} --metric hamming {advice} --json", text)[1])["k"] == k


def test_the_advice_for_a_tree_that_is_not_ultrametric(run):
    newick = "((a:1,b_1:2):1,(0:0.5,1:7):1);"
    for command in re.findall("`fastlinkage (\\w+)`", run("cut - -k 2", newick)[2]):
        found = json.loads(run(f"{command} - --json" + " -k 2" * (command != "tree"), newick)[1])
        assert (found["names"], found["range"]) == (["a", "b_1", "0", "1"], [3, 11])


def test_the_advice_for_a_gap_among_centres(run):
    (advice,) = advised_options(run("centers - -k 2", labelled(GAP))[2])
    assert json.loads(run(f"centers - -k 1 {advice} --json", labelled(GAP))[1])["cost"] == 0.19


@pytest.mark.parametrize(("value", "is_code"), [(13, False), (9, True), (88, True)])
def test_a_small_count_that_repeats_is_no_code(run, value, is_code):
    text = f"n,x,y\na,0,5\nb,{value},5.5\nc,1,3\nd,{value},4\ne,0,6\n"
    assert ("--na" in run("cluster - -k 2 -q --standardize", text)[2]) == is_code


def test_the_advice_for_a_far_out_value(run):
    text = "n,x,y\na,1,5\nb,-999,5.5\nc,2,30\nd,-999,31\ne,1.5,6\n"
    (advice,) = advised_options(run("cluster - -k 2 -q --standardize", text)[2])
    assert run(f"cluster - -k 2 -q {advice}", text)[1].split()[1:] == [
        "a,0", "b,0", "c,1", "d,1", "e,0"
    ]  # fmt: skip


def test_the_advice_for_a_radius_without_a_unit(run):
    places = "place,lat,lon\na,0,0\nb,0,1\nc,0,2\n"  # 111.19 km, or 69.09 miles, apart
    error = run("centers - --metric haversine --radius 150", places)[2]
    for radius, k in zip(re.findall(r"150[a-z]+", error), [2, 1, 3], strict=True):
        out = run(f"centers - --metric haversine --radius {radius} --json", places)[1]
        assert json.loads(out)["k"] == k


def test_the_advice_in_notes(run):
    text = "who,age,income\na,20,50000\nb,21,58000\nc,70,50100\nd,71,58100\n"
    _, out, note = run("cluster - -k 2 -q", text)
    assert "decided by income alone" in note
    assert pd.read_csv(io.StringIO(out)).cluster.tolist() == [0, 1, 0, 1]
    option = re.search(r"pass (\S+),", note)[1]
    assert run(f"cluster - -k 2 -q {option}", text)[2] == ""

    text = "patient,x\n812,1\n377,2\n590,30\n101,31\n455,32\n"
    option = re.search(r"pass (--names \d)", run("cluster - -k 2 -q", text)[2])[1]
    out = run(f"cluster - -k 2 -q {option}", text)[1]
    assert out.split()[1:] == ["812,0", "377,0", "590,1", "101,1", "455,1"]
