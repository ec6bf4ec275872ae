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

NAMES = list("pqrst")
Y = np.array([1, 5, 7, 20, 4, 6, 19, 2, 15, 13]) / 100
D = squareform(Y)
SKEW = np.triu(D) / 10 - np.tril(D) / 10
ONE_WAY, BOTH_WAYS = list(combinations(range(5), 2)), list(product(range(5), repeat=2))
ROWS = np.array([[1, 9], [2, 3], [3, 7], [4, 1]])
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
}


@pytest.mark.parametrize("case", QUESTIONS)
def test_each_piece_of_advice_gives_its_answer(run, case):
    text, given, answers = QUESTIONS[case]
    status, out, error = run(f"tree - {given}", text)
    assert (status, out, error.count("\n")) == (1, "", 1)
    assert not re.search(r"\w=|\bX\b|np\.", error)
    advice = re.findall(
        r"(?:[Pp]ass|use|or|as in) (--[a-z-]+(?: (?!or\b)[\w.,-]*\w| [.,](?=\s))?)", error
    )
    assert len(advice) == len(answers), error
    for options, answer in zip(advice, answers, strict=True):
        status, out, error = run(f"tree - {given} {options} --method single --json", text)
        if answer is None:
            assert "leave it out" in error
        else:
            assert status == 0, (options, error)
            np.testing.assert_allclose(
                np.array(json.loads(out)["linkage"])[:, 2], heights(answer), atol=1e-12
            )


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
