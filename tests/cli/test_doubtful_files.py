"""Files whose plain reading may not be the one meant. Each is read rightly, or gets a question."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from advice import advised_options

from fastlinkage.cli._reading.numerals import numbers


def labels(run, command, text):
    status, out, error = run(f"{command} --json", text)
    assert status == 0, error
    return json.loads(out)["labels"]


def answers(run, command, text):
    """The labels under each piece of advice that the refusal gives."""
    status, _, error = run(command, text)
    assert status == 1
    return [labels(run, f"{command} {advice}", text) for advice in advised_options(error)]


def table(**columns):
    return pd.DataFrame({"who": list("abcd"), **columns}).to_csv(index=False)


@pytest.mark.parametrize("metric", ["euclidean", "gower"])
@pytest.mark.parametrize(
    ("title", "dates"),
    [
        ("visit", [44001, 45923, 44002, 45924]),
        ("Date of birth", [21000, 35000, 21010, 35010]),
        ("date", [44001.25, 45923.5, 44002.75, 45924]),
        ("when", [2020_01_31, 2024_12_01, 2020_02_01, 2024_12_02]),
        ("seen", [1_600_000_000, 1_700_000_000, 1_600_000_060, 1_700_000_060]),
        ("seen", [1_600_000_000_000, 1_700_000_000_000, 1_600_000_000_500, 1_700_000_000_500]),
    ],
)
def test_dates_that_are_written_as_numbers_are_a_question(run, title, dates, metric):
    text = table(x=[1, 2, 8, 9], **{title: dates})
    assert answers(run, f"cluster - -k 2 --metric {metric}", text) == [[0, 0, 1, 1], [0, 1, 0, 1]]


@pytest.mark.parametrize(
    "values",
    [
        [40000, 50000, 40100, 49500],
        [40001.5, 50001.5, 40101.5, 49501.5],
        [20001, 80001, 20101, 79501],
        [2020_45_00, 2090_77_01, 2020_45_10, 2090_77_11],
    ],
)
def test_other_large_numbers_are_features(run, values):
    assert labels(run, "cluster - -k 2", table(x=[1, 4, 6, 9], pay=values)) == [0, 1, 0, 1]


def test_among_many_large_numbers_none_is_taken_for_a_date(run):
    counts = {
        f"gene {k}": np.array([1, 3, 2, 4]) + 1000 * k + [0, 99, 0, 99] for k in range(10, 60)
    }
    assert labels(run, "cluster - -k 2", table(**counts)) == [0, 1, 0, 1]


EXACT = "cluster - --metric mismatches --threshold 0"


@pytest.mark.parametrize(
    "columns",
    [
        {"adk": [12, 0, 3, 3], "icd": [1, 1, 2, 4]},
        {"ST": [1, 2, 3, 4], "adk": [2, 0, 3, 3], "icd": [1, 1, 2, 4]},
        {"adk": [12, "missing", 3, 3], "icd": [1, 1, 2, 4]},
        {"snp1": [2, -1, 0, 0], "snp2": [1, 1, 0, 2]},
        {"snp1": [2, -9, 0, 0], "snp2": [1, 1, 0, 2]},
        {"site1": list("ANGG"), "site2": list("CCTA")},
    ],
)
def test_a_code_that_may_be_a_blank_is_a_question(run, columns):
    assert answers(run, EXACT, table(**columns)) == [[0, 0, 1, 2], [0, 1, 2, 3]]


@pytest.mark.parametrize("codes", [[2, 0, 1, 1], [1, -1, 0, 0], ["A", "N", "L", "L"]])
def test_genotypes_signs_and_amino_acids_are_codes(run, codes):
    assert labels(run, EXACT, table(one=codes, two=[codes[0]] * 3 + [codes[2]])) == [0, 1, 2, 3]


def test_a_date_or_a_year_is_no_locus(run):
    alleles = {"adk": [12, 12, 3, 3], "icd": [1, 1, 2, 2]}
    assert labels(run, EXACT, table(Year=[2019, 2020, 2021, 2022], **alleles)) == [0, 0, 1, 1]
    text = table(sampled=[44001, 45923, 44002, 45924], **alleles)
    assert answers(run, EXACT, text) == [[0, 0, 1, 1], [0, 1, 2, 3]]


def test_one_allele_has_several_spellings(run):
    text = table(adk=["12", "\uff11\uff12", "INF-*7", "*7"], icd=[1, 1, 2, 2])
    assert labels(run, EXACT, text) == [0, 0, 1, 1]


def test_codes_that_are_equal_as_numbers_differ_in_a_long_file_too(load, monkeypatch):
    monkeypatch.setattr("fastlinkage.cli._reading.text._MIN_PIECE_BYTES", 500)
    text = "who,hla,icd\n" + "".join(f"s{k},1.1{'0' * (k % 2)},5\n" for k in range(4000))
    values = load(text, "--metric", "mismatches").values
    assert len(set(values[::2, 0])) == len(set(values[1::2, 0])) == 1
    assert values[0, 0] != values[1, 0]


@pytest.mark.parametrize("metric", ["mismatches", "gower"])
def test_a_top_row_of_categories_is_not_taken_for_titles(run, metric):
    text = "red,oak,tall\nred,oak,tall too\nblue,elm,tall\nblue,elm,tall\nblue,elm,tall\n"
    with_titles, without = answers(run, f"cluster - -k 2 --metric {metric}", text)
    assert (with_titles, without) == ([0, 1, 1, 1], [0, 0, 1, 1, 1])


def test_hashtags_in_one_column_are_no_comments(load):
    source = load("#oak\n#oaks\n#elm\nash\n", "--metric", "osa", "--no-header")
    assert source.values.to_pylist() == ["#oak", "#oaks", "#elm", "ash"]


def test_a_last_row_with_a_numbered_name_and_blanks_is_no_footnote(load):
    source = load("shop,city,x\n#1,Oslo,2.5\n#2,Bergen,4\n#3,Oslo,\n", "--metric", "gower")
    assert source.names.tolist() == ["#1", "#2", "#3"]


def test_dates_are_not_the_strings(load):
    source = load("firm,founded\nAcme,2001-03-04\nBolt,1999-12-31\n", "--metric", "osa", "--header")
    assert source.values.to_pylist() == ["Acme", "Bolt"]


def test_a_title_that_ends_in_a_number_does_not_make_spaces_the_delimiter(load):
    source = load("plot,week 1\nPlot 1,52\nPlot 2,47\nPlot 3,80\n", name="table.txt")
    assert (source.columns, source.values.tolist()) == (["week 1"], [[52], [47], [80]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ACGT\n>b\nACGA\n", "starts with 'ACGT"),
        (">a\nACGT>b\nACGA\n>c\nAC\n", "'a' holds '>bACGA'"),
        (">a\nACGT\n;checked\n>b\nACGA\n", "'a' holds ';checked'"),
        (">a\n1 ACGT\n>b\n1 ACGA\n", "'a' holds '1ACGT'"),
    ],
)
def test_fasta_with_stray_text_is_refused(load, text, cause):
    with pytest.raises(ValueError, match=cause):
        load(text, "--metric", "levenshtein", name="genes.fasta")


def test_a_comment_in_fasta_can_be_skipped(load):
    options = "--metric", "levenshtein", "--comment", ";"
    source = load(";top\n>a\nACGT\n;checked\n>b\nAC*\n", *options, name="genes.fasta")
    assert source.values.to_pylist() == ["ACGT", "AC*"]


def chosen_sites(run, options, text):
    status, out, error = run(f"centers - --site-table -k 1 {options}", text)
    assert status == 0, error
    return out.splitlines()[1].split(",")[0]


def test_numbered_customers_are_not_taken_for_a_site(run):
    text = "town,north,south\n3,20.5,30\n7,25,9\n4,11,40\n12,14,8\n"
    by_name, as_site = advised_options(run("centers - --site-table -k 1", text)[2])
    assert (chosen_sites(run, by_name, text), chosen_sites(run, as_site, text)) == ("north", "town")


def test_a_square_table_of_sites_may_end_with_its_names(run):
    assert chosen_sites(run, "", "north,south,town\n2.5,3,a\n2,9,b\n1,4,c\n") == "north"


@pytest.mark.parametrize("gap", ["", "#DIV/0!"])
def test_a_gap_in_a_table_of_sites_is_a_question(run, gap):
    text = f"town,north,south\na,{gap},30\nb,2,9\nc,1,4\n"
    error = run("centers - --site-table -k 1", text)[2]
    assert "from 'a' to 'north'" in error
    assert chosen_sites(run, *advised_options(error), text) == "south"
    assert chosen_sites(run, "", text.replace(f"a,{gap},", "a,inf,")) == "south"


@pytest.mark.parametrize("suffix", [".csv", ".nwk", ".json", ".parquet"])
def test_a_stored_tree_of_densities_keeps_equal_rows_together(run, suffix):
    # The first two rows are equal, and join at their core distance, above the last three.
    text = "name,x\n0,0\n1,0\n2,20\n3,21\n4,23\n"
    assert run(f"tree - --method hdbscan --min-size 3 -o tree{suffix}", text)[0] == 0
    assert labels(run, f"cut tree{suffix} -k 3", "")[:2] == [0, 0]
    assert labels(run, f"cut tree{suffix} -k 4", "") == [0, 0, 1, 2, 3]
    assert labels(run, f"cut tree{suffix} --threshold 5", "") == [0, 1, 2, 2, 2]


@pytest.mark.parametrize("last", ["333", "$333"])
def test_the_numbers_of_a_slice_of_cells(last):
    cells = pa.array(["77", "1", "", "22", last])[1:]
    np.testing.assert_array_equal(numbers(cells, "."), [1, np.nan, 22, 333])
