"""Seeded random strings, codes and functions, with the distances that they stand for."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from cases import Case, pick
from scipy.spatial import distance
from strings import ALPHABETS, SCORERS, misspelt, rapidfuzz_distances

import fastlinkage as fl
from fastlinkage._kernels.filters.filtered import Filtered
from fastlinkage._neighbors import string_filters

COLUMNS = {
    "list": list,
    "objects": lambda strings: np.array(strings, object),
    "pandas": lambda strings: pd.Series(strings, dtype=object),
    "Polars": pl.Series,
    "Arrow": pa.array,
}


def draw_size(rng):
    return int(pick(rng, [rng.integers(3, 12), *rng.integers(8, 45, 5), rng.integers(45, 130)]))


def checked_case(rng, X, D, keywords, description):
    np.testing.assert_array_equal(fl.pdist(X, **keywords), distance.squareform(D))
    return Case(X, D, keywords | {"n_jobs": pick(rng, [1, 1, 2, 3])}, description)


def with_route(draw, rng, method):
    """A case that `draw` gives, and a route that serves any distance."""
    routes = ["prim", "boruvka"] if method == "single" else ["scan", "lists"]
    case = draw(rng)
    case.keywords |= {"method": method, "algorithm": pick(rng, ["auto", "auto", "heap", *routes])}
    return case


def draw_strings(rng):
    """RapidFuzz judges one pair at a time, so neither its batches nor its cut-offs take part."""
    metric, alphabet, n = pick(rng, SCORERS), pick(rng, ALPHABETS), draw_size(rng)
    # The lengths straddle each width of RapidFuzz's lanes, and that of a long string.
    longest = pick(rng, [1, 3, 6, 9, 9, 17, 17, 34, 70, *[400] * (n < 40)])
    strings = misspelt(n, alphabet, longest, seed=rng)
    head, tail = (pick(rng, ["", "", "", *strings[:2]]) for _ in range(2))
    strings = [head + text + tail for text in strings]
    D = np.zeros((n, n))
    for a, b in zip(*np.triu_indices(n, 1), strict=True):
        D[a, b] = D[b, a] = SCORERS[metric](strings[a], strings[b])
    # Arrow cannot hold half of a surrogate pair.
    form = pick(rng, list(COLUMNS)[:3] if alphabet == "astral" else COLUMNS)
    description = f"{n} {alphabet} strings of about {longest}, as {form}"
    return checked_case(rng, COLUMNS[form](strings), D, {"metric": metric}, description)


def draw_many_strings(rng):
    """Enough to fill RapidFuzz's batches and an index's lists, and for the trials to choose."""
    metric, alphabet, n = pick(rng, SCORERS), pick(rng, ALPHABETS), int(rng.integers(600, 1600))
    longest = pick(rng, [5, 9, 12, 17, 34])
    strings = misspelt(n, alphabet, longest, seed=rng)
    head = pick(rng, ["", "", strings[0]])
    strings = [head + text for text in strings]
    keywords = {"metric": metric, "n_jobs": pick(rng, [1, 2, 3])}
    description = f"{n} {alphabet} strings of about {longest}"
    return Case(strings, rapidfuzz_distances(strings, metric), keywords, description)


def force_string_filters(rng, monkeypatch):
    """Have any filter win its trial. Returns a set that gathers the names of those in use."""
    used, with_index = set(), string_filters._with_index
    # The index hands over to tiles where it costs more than they do.
    share, tile_cost = rng.random(), pick(rng, [0, 30, 300, 1e9, 1e9])

    def behind_any(space, typical, folders, *_):
        width, fold = folders[int(share * len(folders))]
        used.add("folds" if width else "subsequences")
        return Filtered(fold(space), space), tile_cost

    def with_any_index(tiles, *arguments):
        found = with_index(tiles, *arguments)
        if found is not tiles:
            used.add("segments")
        return found

    monkeypatch.setattr(string_filters, "behind_best_folds", behind_any)
    monkeypatch.setattr(string_filters, "_with_index", with_any_index)
    return used


def related_codes(rng, n, width, n_codes):
    """Rows that descend from earlier ones by a few changes, or by none."""
    codes = rng.integers(rng.integers(1, n_codes + 1, width), size=(n, width))
    rate = pick(rng, [0.5, 3, 0.2 * width]) / width
    for row in np.flatnonzero(rng.random(n) < 0.85)[1:]:
        codes[row] = np.where(rng.random(width) < rate, codes[row], codes[rng.integers(row)])
    return rng.permutation(codes)


def as_bases(rng, codes, is_blank):
    """DNA and RNA, in either case."""
    spellings = np.array([list("AaAa"), list("CcCc"), list("GgGg"), list("TtUu")])
    cells = spellings[codes, rng.integers(pick(rng, [1, 4]), size=codes.shape)]
    return as_sequences(rng, cells, is_blank, "-.?Nn")


def as_letters(rng, codes, is_blank):
    """Text that is no DNA, so case counts and N is a letter."""
    letters = pick(rng, ["NnXxDEFHIKLMPQefhikl", "Nn😀\U00010061š\0中 EFHIKLMPQefh"])
    return as_sequences(rng, np.array(list(letters), object)[codes], is_blank, "-.?")


def as_sequences(rng, cells, is_blank, blanks):
    cells[is_blank] = rng.choice(list(blanks), is_blank.sum())
    return COLUMNS[pick(rng, COLUMNS)](list(map("".join, cells)))


def as_floats(rng, codes, is_blank):
    signs = np.where(codes == 0, rng.choice([-1.0, 1.0], codes.shape), 1)
    return np.where(is_blank, np.nan, signs * codes).astype(pick(rng, ["f8", "f4"]))


def as_hashes(rng, codes, is_blank):
    """Integers that float64 cannot tell apart."""
    hashes = np.ma.array(2**62 + codes, mask=is_blank)
    if not is_blank.any():
        return hashes.data.astype(pick(rng, ["i8", "u8"]))
    return pick(rng, [hashes, hashes.tolist()])


def as_alleles(rng, codes, is_blank):
    cells = np.where(is_blank, None, np.char.add("allele ", codes.astype(str)))
    # One column of text would be sequences.
    cells = np.c_[cells, np.full(len(cells), "same", object)]
    return pick(rng, [np.asarray, np.ndarray.tolist, pd.DataFrame])(cells)


def draw_codes(rng):
    spell = pick(rng, [as_bases, as_letters, as_floats, as_floats, as_hashes, as_alleles])
    n, width = draw_size(rng), pick(rng, [2, 5, 20, 63, 64, 65, 130, 130, 700, 2100])
    width = min(width, 130) if spell in (as_hashes, as_alleles) or n > 45 else width
    n_codes = {as_bases: 4, as_letters: 20}.get(spell, pick(rng, [2, 3, 9, 300]))
    codes = related_codes(rng, n, width, n_codes)
    is_blank = rng.random(codes.shape) < pick(rng, [0, 0, 0.02, 0.3, 0.7])
    is_blank[:, -1] = False
    is_shared = ~is_blank[:, None] & ~is_blank
    D = ((codes[:, None] != codes) & is_shared).sum(axis=2).astype(float)
    keywords = {"metric": "mismatches"}
    if spell is as_floats and rng.random() < 0.4:
        D, keywords = D / is_shared.sum(axis=2), {"metric": "hamming"}
    if is_blank.any() or rng.random() < 0.3:
        keywords["nan_policy"] = "omit"
    description = f"{codes.shape} of {n_codes} codes, {is_blank.mean():.0%} blank, {spell.__name__}"
    return checked_case(rng, spell(rng, codes, is_blank), D, keywords, description)


def draw_function(rng):
    """Items that are looked up in a table, which has zeros and ties, and obeys no inequality."""
    n = draw_size(rng)
    cells = pick(rng, [rng.random((n, n)), rng.integers(6, size=(n, n)) ** 2.0])
    upper = np.triu(cells, 1) * pick(rng, [1, 1, 1, 1e-200, 1e200])
    table, numbers = upper + upper.T, pick(rng, [rng.permutation(n), rng.integers(n, size=n)])
    forms = {
        "rows": np.c_[numbers, -numbers],
        "sets": [set(range(number // 2, number + 1)) for number in numbers.tolist()],
        "tables": np.tile(numbers[:, None, None], (1, 2, 3)),
    }
    form = pick(rng, forms)

    def look_up(A, B):
        rows, columns = ([int(np.max(list(item))) for item in side] for side in (A, B))
        return table[np.ix_(rows, columns)]

    is_batched = n > 30 or rng.random() < 0.7
    metric = fl.Batched(look_up) if is_batched else lambda a, b: look_up([a], [b])[0, 0]
    D = table[np.ix_(numbers, numbers)]
    return checked_case(rng, forms[form], D, {"metric": metric}, f"{n} {form}")
