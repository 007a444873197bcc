from dataclasses import replace

import pandas as pd

from engine.core.expression import ExpressionData

VALUES = pd.DataFrame(1.0, index=list("wxyz"), columns=list("abcd"))
BARE = ExpressionData(VALUES, pd.DataFrame(index=VALUES.index), pd.DataFrame(index=VALUES.columns))


def test_descriptions_join_what_there_is_without_repeating_the_id():
    genes = {"Gene Symbol": ["TP53", "MYC", None, "---"], "Description": ["tumour protein", "na", "a kinase", "d"]}
    data = replace(BARE, genes=pd.DataFrame(genes, index=VALUES.columns))
    assert list(data.descriptions) == ["TP53: tumour protein", "MYC", "a kinase", ""]
    assert list(BARE.descriptions) == [""] * 4


def test_a_column_of_phrases_describes_the_genes_whatever_its_heading():
    genes = pd.DataFrame({"column 2": list("1234"), "column 3": ["a kinase"] * 4}, index=VALUES.columns)
    assert list(replace(BARE, genes=genes).descriptions) == ["a kinase"] * 4


def test_label_columns_leave_out_ids_constants_and_the_split():
    samples = {"id": list("1234"), "same": list("aaaa"), "class": ["a", "a", "b", None], "split": ["train", "test"] * 2}
    assert replace(BARE, samples=pd.DataFrame(samples, index=VALUES.index)).label_columns == ("class",)


def test_the_digest_follows_the_content():
    assert replace(BARE, values=VALUES.copy()).digest == BARE.digest
    assert replace(BARE, values=VALUES + 1).digest != BARE.digest
    assert replace(BARE, samples=BARE.samples.assign(batch="1")).digest != BARE.digest
