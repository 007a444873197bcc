import gzip
import io

import pandas as pd
import pytest

from engine.core.expression import ExpressionData
from engine.data.platforms import add_symbols
from engine.data.read import read_expression
from engine.errors import InputError

VALUES = pd.DataFrame(1.0, index=["s1", "s2"], columns=["1_AT", "2_AT", "3_AT"])
DATA = ExpressionData(VALUES, VALUES.iloc[:, :0], VALUES.T.iloc[:, :0], name="mine")

TABLES = {
    "two columns": "probe\tname\n1_at\tTP53\n2_at\tMYC\n9_at\tESR1\n",
    "no headings": "1_at,TP53\n2_at,MYC\n",
    "symbols first": "symbol;probe\r\nTP53;1_at\r\nMYC;2_at\r\n",
    "R's row names": '"","PROBEID","SYMBOL"\n"1","1_at","TP53"\n"2","2_at","MYC"\n"3","3_at",NA\n',
    "R's short header": '"SYMBOL"\n"1_at"\t"TP53"\n"2_at"\t"MYC"\n',
    "Entrez ids": "probe\tENTREZID\n1_at\t7157\n2_at\t4609\n",
    "Ensembl ids": "1_at ENSG00000141510\n2_at ENSG00000136997.4\n",
    "GEO's download": "#ID = probe\nID\tGB_ACC\tGene Symbol\tGene Symbol\n1_at\tU1\tTP53\tx\n2_at\tU2\tMYC\n",
    "SOFT": "^PLATFORM = GPL1\n!platform_table_begin\nID\tGENE_SYMBOL\n1_at\tTP53\n2_at\tMYC\n!platform_table_end\n",
    "Affymetrix": '#%chip_type=x\n"Probe Set ID","Gene Symbol"\n"1_at","TP53"\n"2_at","MYC /// MYCN"\n"3_at","---"\n',
    "exon array": "ID\tgene_assignment\n1_at\tNM_1 // TP53 // p53, tumour\n2_at\tNM_2 // MYC // myc\n3_at\t---\n",
    "Illumina": "[Heading]\n[Probes]\nSpecies\tSymbol\tProbe_Id\nHs\tTP53\t1_at\nHs\tMYC\t2_at\n[Controls]\n3_at\n",
}


def upload(content):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    file.name = "map.txt"
    return file


@pytest.mark.parametrize("layout", TABLES)
def test_tables_as_they_come_join_in_any_letter_case(layout):
    data = add_symbols(DATA, upload(TABLES[layout]))
    assert list(data.symbols) == ["TP53", "MYC", ""]
    assert data.notes == ("map.txt gave symbols to 2 of the 3 genes.",)
    assert data.values is DATA.values


@pytest.mark.parametrize("encode", [lambda text: gzip.compress(text.encode()), lambda text: text.encode("utf-16")])
def test_packed_and_unicode_tables(encode):
    assert list(add_symbols(DATA, upload(encode(TABLES["SOFT"]))).symbols) == ["TP53", "MYC", ""]


def test_two_columns_of_another_species():
    rows = [f"{number}_at,Gm{number}a\n" for number in range(1, 30)]
    assert list(add_symbols(DATA, upload("".join(rows))).symbols) == ["Gm1a", "Gm2a", "Gm3a"]


def test_a_workbook(tmp_path):
    pd.DataFrame({"probe": ["1_at", "2_at"], "symbol": ["TP53", "MYC"]}).to_excel(tmp_path / "map.xlsx", index=False)
    assert list(add_symbols(DATA, tmp_path / "map.xlsx").symbols) == ["TP53", "MYC", ""]


def test_a_second_table_corrects_and_adds_to_the_first():
    first = add_symbols(DATA, upload(TABLES["two columns"]))
    assert list(add_symbols(first, upload("2_at,MYCN\n3_at,ESR1\n")).symbols) == ["TP53", "MYCN", "ESR1"]


def test_the_order_of_a_probes_rows_does_not_matter():
    rows = ["1_at,WRAP53\n", "1_at,TP53\n", "1_at,\n"]
    assert {add_symbols(DATA, upload("".join(order))).symbols["1_AT"] for order in (rows, rows[::-1])} == {"TP53"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ID\tSymbol\nILMN_1\tTP53\n", "none of the gene ids of mine.*1_AT.*ILMN_1"),
        ("ID\tSequence\tLength\n1_at\tACGTACGTACGTACGTACGTACGTACGTAC\t25\n", "no gene symbols"),
        ("ID\tgroup\n1_at\tup\n2_at\tdown\n", "no gene symbols"),
        ("ID\ts1\n1_at\t5.5\n2_at\t7.25\n", "no gene symbols"),
        ("1_at\n2_at\n", "no gene symbols"),
        ("", "empty"),
        ("# only a remark\n", "cannot be read"),
    ],
)
def test_a_table_that_gives_nothing_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        add_symbols(DATA, upload(content))


def test_a_real_annotation(shared):
    data = read_expression(shared / "files/expression/GDS507.soft.gz")
    ids = data.genes.index.str.upper()
    bare = ExpressionData(data.values.set_axis(ids, axis=1), data.samples, pd.DataFrame(index=ids))
    table = pd.read_table(
        shared / "files/expression/GPL97.annot.gz", skiprows=27, usecols=["ID", "Gene symbol"], index_col="ID"
    )
    single = table["Gene symbol"].dropna().loc[lambda cells: ~cells.str.contains(r"///|^[A-Z]{1,2}\d{5,6}$")]
    found = add_symbols(bare, shared / "files/expression/GPL97.annot.gz").symbols
    assert len(single) > 10_000
    assert list(found[single.index.str.upper()]) == list(single)
