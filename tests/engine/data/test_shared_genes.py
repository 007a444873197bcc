import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.expression import ExpressionData
from engine.core.shared_genes import match_genes, values_for_genes
from engine.errors import InputError


def frame(columns, *rows):
    return pd.DataFrame(rows or [range(len(columns))], columns=columns, dtype=float)


def study(ids, symbols, *rows):
    values = frame(ids, *rows)
    return ExpressionData(values, values.iloc[:, :0], pd.DataFrame({"symbol": symbols}, index=ids))


def test_probes_meet_ensembl_ids_and_earlier_symbols():
    array = study(["1_at", "2_at", "3_at", "4_at"], ["TP53", "IL8", "TP53", ""], [1, 2, 3, 4])
    reads = frame(["ENSG00000169429.5", "ENSG00000136997.1", "ENSG00000141510.9"], [10, 20, 30])
    match = match_genes([array, reads, frame(["tp53", "cxcl8"], [7, 8])])
    assert [table.iloc[0].to_dict() for table in match.tables] == [
        {"CXCL8": 2, "TP53": 3},
        {"CXCL8": 10, "TP53": 30},
        {"CXCL8": 8, "TP53": 7},
    ]
    assert match.sentence == (
        "The studies share 2 genes, matched by symbol, of their 2, 3 and 2. "
        "Where a gene has several probes, the brightest is used."
    )


def test_studies_on_one_platform_keep_every_probe():
    first = study(["a_at", "b_at", "c_at"], ["TP53", "TP53", ""])
    match = match_genes([first, frame(["C_AT", "B_AT", "A_AT"])])
    assert (match.by, list(match.genes), match.collapsed) == ("id", ["a_at", "b_at", "c_at"], False)
    assert [list(columns) for columns in match.columns] == [[0, 1, 2], [2, 1, 0]]


def test_ensembl_versions_do_not_matter_in_any_species():
    match = match_genes([frame(["ENSMUSG00000059552.3"]), frame(["ENSMUSG00000059552.13"])])
    assert (match.by, len(match.genes)) == ("id", 1)


def test_probes_meet_the_symbols_of_another_species():
    match = match_genes([frame(["Cdc28p", "Gal4p"]), study(["1_at", "2_at"], ["GAL4P", "STE12P"])])
    assert (match.by, match.tables[1].iloc[0].to_dict()) == ("symbol", {"Gal4p": 0})


def test_feature_numbers_of_two_platforms_are_not_the_same_genes():
    ids = ["1", "2", "3", "4"]
    match = match_genes([study(ids, ["TP53", "MYC", "ESR1", "PGR"]), study(ids, ["MYC", "ESR1", "TP53", "XIST"])])
    assert (match.by, match.tables[1].iloc[0].to_dict()) == ("symbol", {"ESR1": 1, "MYC": 0, "TP53": 2})


def test_a_bright_probe_that_is_mostly_missing_is_passed_over():
    gappy = frame(["TP53", "TP53 (2)"], [9, 1], [np.nan, 2], [np.nan, 3])
    assert list(match_genes([gappy, frame(["TP53"])]).tables[0]["TP53"]) == [1, 2, 3]


@given(st.permutations(range(8)), st.permutations(range(8)), st.integers(0, 1000))
def test_the_order_of_the_genes_does_not_matter(first, second, seed):
    names = ["TP53", "TP53", "TP53", "MYC", "MYC", "ESR1", "PGR", "PGR"]
    table = frame(names, *np.random.default_rng(seed).integers(0, 3, (3, 8)))  # so few values that probes tie
    expected = match_genes([table, table]).tables[0]
    for shuffled in match_genes([table.iloc[:, first], table.iloc[:, second]]).tables:
        pd.testing.assert_frame_equal(shuffled, expected)


def test_nothing_in_common_names_the_ids_and_the_way_forward():
    with pytest.raises(InputError, match=r"1_at.*ILMN_1.*Add gene symbols"):
        match_genes([frame(["1_at"]), frame(["ILMN_1"])])


def test_a_study_under_a_models_ids():
    new = frame(["MYC", "TP53", "TP53"], [1, 2, 3])
    values, by = values_for_genes(new, ["b_at", "x_at", "a_at", "c_at"], ["TP53", "", "MYC", "TP53"])
    assert (by, list(values.iloc[0].items())) == ("symbol", [("b_at", 3), ("a_at", 1), ("c_at", 3)])
    assert values_for_genes(new, ["x_at"])[0].shape == (1, 0)


def test_a_models_repeated_ids_each_get_their_own_probe():
    new = frame(["TP53 (2)", "MYC", "TP53"], [1, 2, 3])
    assert values_for_genes(new, ["TP53", "TP53 (2)"])[0].iloc[0].to_dict() == {"TP53": 3, "TP53 (2)": 1}


def test_a_few_symbols_are_found_among_the_named_ids_of_a_file():
    symbols = pd.Index(["ESR1", "GATA3", "MYC", "PGR", "TP53"], dtype="str", name="gene")
    values, _ = values_for_genes(study(symbols, list(symbols)), ["ESR1", "MYC"])
    assert values.iloc[0].to_dict() == {"ESR1": 0, "MYC": 2}
