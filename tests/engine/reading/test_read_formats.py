"""The field's own formats, labels and splits, on small files and on real ones."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import arff

from engine.data.read import ReadOptions, read_expression, read_files, understand
from engine.errors import InputError

VALUES = [[1.5, 5], [2, 6], [3, np.nan], [4, 8]]
TABLE = "gene,A,B,C,D\nx,1.5,2,3,4\ny,5,6,,8\n"
GCT = "#1.2\n2\t4\nName\tDescription\tA\tB\tC\tD\nx\tan x\t1.5\t2\t3\t4\ny\ta y\t5\t6\t\t8\n"
GCT_13 = "#1.3\n2\t4\t1\t1\nid\tEntrez\tA\tB\tC\tD\nkind\tna\tT\tN\tT\t-666\nx\t7\t1.5\t2\t3\t4\ny\t9\t5\t6\tNA\t8\n"
RES = (
    "Description\tAccession\tA\t\tB\t\tC\t\tD\n\tscan\t\tscan\t\tscan\t\tscan\n2\n"
    "an x\tx\t1.5\tP\t2\tA\t3\tM\t4\tP\na y\ty\t5\tP\t6\tP\t\tA\t8\tP\n"
)
SERIES = """!Series_title\t"A study"
!Series_geo_accession\t"GSE7"
!Sample_title\t"a"\t"b"\t"c"\t"d"
!Sample_characteristics_ch1\t"sex: F"\t"disease: ALL"\t"disease: ALL"\t"disease: AML: M3"
!Sample_characteristics_ch1\t"disease: AML"\t""\t""\t""
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"\t"GSM4"
"x"\t1.5\t2\t3\t4
"y"\t5\t6\tnull\t8
!series_matrix_table_end
"""
GDS = """^DATASET = GDS7
^SUBSET = GDS7_1
!subset_description = 001
!subset_sample_id = GSM4,GSM1
!subset_type = individual
^SUBSET = GDS7_2
!subset_description = 1
!subset_sample_id = GSM2,GSM3
!subset_type = individual
!dataset_table_begin
ID_REF\tIDENTIFIER\tGSM1\tGSM2\tGSM3\tGSM4\tGene ID
x\tTP53\t1.5\t2\t3\t4\t7157
y\tMYC\t5\t6\tnull\t8\t4609
!dataset_table_end
"""
ARFF = (
    "% about\n@RELATION r\n@attribute x numeric\n@ATTRIBUTE y REAL\n@attribute class {1,0}\n"
    "@data\n1.5,5,0\n2,6,1\n3,?,0\n4,8,1\n"
)
ORANGE = (
    "x\ty\tage\tkind\nc\tcontinuous\tc\tT N\n\t\tmeta\tclass \n1.5\t5\t50\tT\n2\t6\t60\tN\n3\t?\t70\tT\n4\t8\t80\tN\n"
)
FORMATS = {
    "CSV": TABLE,
    "GCT 1.2": GCT,
    "GCT 1.3": GCT_13,
    "RES": RES,
    "GEO series matrix": SERIES,
    "GEO DataSet": GDS,
    "ARFF": ARFF,
    "Orange": ORANGE,
}


def upload(text, name="upload.txt"):
    file = io.BytesIO(text.encode())
    file.name = name
    return file


def read(text, labels=None):
    return read_expression(upload(text), labels and upload(labels, "labels.txt"))


def column(data, title):
    return list(data.samples[title].fillna(""))


@pytest.mark.parametrize(("name", "text"), FORMATS.items(), ids=FORMATS)
def test_each_format_is_known_by_its_content(name, text):
    data, reading = understand(upload(text))
    assert reading.format == name
    assert list(data.values.columns) == ["x", "y"]
    np.testing.assert_array_equal(data.values, VALUES)


@settings(max_examples=400)
@given(
    st.sampled_from(list(FORMATS.values())),
    st.integers(0, 330),
    st.integers(0, 400),
    st.text('\t\n ,;"#!{x1', max_size=3),
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(text, start, length, junk):
    start %= len(text)
    try:
        data = read(text[:start] + junk + text[start + length :])
    except InputError as error:
        assert "upload.txt" in str(error)
    else:
        assert data.values.index.is_unique and data.values.columns.is_unique


@pytest.mark.parametrize("value", ["1e30", "-1e300", "1e999"])
@pytest.mark.parametrize("text", FORMATS.values(), ids=FORMATS)
def test_an_impossible_value_is_named_with_its_cell(text, value):
    line = text[: text.index("1.5")].count("\n") + 1
    with pytest.raises(InputError, match=rf"line {line}, column \d .*(too large to be a measurement|infinite)"):
        read(text.replace("1.5", value))


def test_annotations_come_with_the_matrix():
    assert column(read(GCT_13), "kind") == ["T", "N", "T", ""]
    assert column(read(GDS), "individual") == ["001", "1", "1", "001"]
    assert list(read(GDS).genes["Gene symbol"]) == ["TP53", "MYC"]
    assert list(read(RES).descriptions) == ["an x", "a y"]
    assert (read(ORANGE).label, column(read(ORANGE), "age")) == ("kind", [50, 60, 70, 80])


def test_characteristics_are_grouped_by_key():
    data = read(SERIES)
    assert column(data, "disease") == ["AML", "ALL", "ALL", "AML: M3"]
    assert column(data, "sex") == ["F", "", "", ""]


def test_keys_in_another_case_or_several_to_a_cell():
    data = read(SERIES.replace('"sex: F"', '"sex: F; age: 50"').replace("disease: AML: M3", "Disease: AML"))
    assert column(data, "disease") == ["AML", "ALL", "ALL", "AML"]
    assert (column(data, "sex")[0], column(data, "age")[0]) == ("F", "50")


@pytest.mark.parametrize("delimiter", "\t,;")
@pytest.mark.parametrize("text", [GDS, RES], ids=["GDS", "RES"])
def test_a_title_and_a_spreadsheets_quotes_and_padding_change_nothing(text, delimiter):
    rows = pd.Series(f"My copy\n{text}".splitlines()).str.split("\t", expand=True)
    data = read(rows.to_csv(sep=delimiter, header=False, index=False, quoting=csv.QUOTE_ALL))
    assert data.digest == read(text).digest


def test_stray_carriage_returns_change_nothing():
    stray = SERIES.replace("A study", "A \rstudy").replace('"sex: F"', '"sex: F\r"').replace('"b"', '"b"\r')
    assert read(stray).digest == read(SERIES).digest


def test_arff_agrees_with_scipy():
    theirs = pd.DataFrame(arff.loadarff(io.StringIO(ARFF))[0])
    np.testing.assert_array_equal(read(ARFF).values, theirs[["x", "y"]])
    assert column(read(ARFF), "class") == list(theirs["class"].str.decode("ascii"))


def test_sparse_arff_rows_default_to_zero_and_the_first_level():
    data = read(
        "@relation r\n@attribute x real\n@attribute y real\n@attribute c { 'a, b', z }\n"
        "@data\n{1 2.5}\n{0 1, 2 z} % end\n"
    )
    assert data.values.to_numpy().tolist() == [[0, 2.5], [1, 0]]
    assert column(data, "c") == ["a, b", "z"]


def test_a_stale_row_count_is_noted():
    assert "declares 3 rows but holds 2" in read(GCT.replace("2\t4", "3\t4", 1)).notes[0]


BAD = {
    "declares 2 rows and 5 samples, but its header names 4": (GCT.replace("2\t4", "2\t5", 1), None),
    "stops inside row 2": (GCT.replace("2\t4", "3\t4", 1).rstrip(), None),
    "no end marker": (SERIES[: SERIES.index('"y"')], None),
    "supplementary files": (SERIES[: SERIES.index('"x"')] + "!series_matrix_table_end\n", None),
    "Use the series matrix": ("^SERIES = GSE7\n^SAMPLE = GSM1\nID_REF\tVALUE\nx\t1\n", None),
    "together with its matrix": ("2 2 1\n# a b\n0 1\n", None),
    "3 labels, but upload.txt has 4 samples": (GCT, "3 2 1\n# a b\n0 1 1\n"),
    "declares 4 samples on line 1 but has 3": (GCT, "4 2 1\n# a b\n0 1 1\n"),
    "uses 3 labels": (GCT, "4 2 1\n# a b\n0 1 2 2\n"),
    "No sample of the matrix is named": (GCT, "id,class\nP,T\nQ,N\n"),
    "two different rows for the sample “A”": (GCT, "id,class\nA,a\nA,b\nB,b\n"),
}


@pytest.mark.parametrize(("message", "texts"), BAD.items(), ids=BAD)
def test_bad_input_is_named(message, texts):
    with pytest.raises(InputError, match=message):
        read(*texts)


@pytest.mark.parametrize(
    ("line", "expected"),
    [("0 0 1 1", "TTNN"), ("1 1 2 2", "TTNN"), ("1 0 0 1", "NTTN"), ("N T\tT N", "NTTN"), ("u v V u", "TNNT")],
)
def test_cls_labels_meet_their_names(line, expected):
    assert column(read(GCT, f"4 2 1\n# T N\n{line}\n"), "class") == list(expected)


def test_a_numeric_cls_mapping_is_shown_and_can_be_flipped():
    files = upload(GCT), upload("4 2 1\n# T N\n1 1 2 2\n")
    data, reading = understand(*files)
    assert reading.cls_mappings == {"by number": "1 = T, 2 = N", "reversed": "1 = N, 2 = T"}
    assert "1 = T, 2 = N" in data.notes[0]
    assert column(read_expression(*files, options=ReadOptions(cls_mapping="reversed")), "class") == list("NNTT")


def test_a_continuous_cls_trait_is_not_a_class():
    data = read(GCT, "#numeric\n#age\n30 41.5 52 63\n")
    assert (column(data, "age"), data.label) == ([30, 41.5, 52, 63], None)


SHEETS = {
    "shuffled": "sample,status\nD,N\nB,T\nA,T\nC,N\n",
    "names second": "Patients of 2003\n\nstatus;id\nN;D\nT;B\nT;A\nN;C\n",
    "no header": "D\tN\nB\tT\nA\tT\nC\tN\n",
    "from r": '"status"\n"D" "N"\n"B" "T"\n"A" "T"\n"C" "N"\n',
    "file names": "file,status\nd.CEL,N\nb.CEL,T\na.CEL.gz,T\nc.CEL,N\n",
    "across": "sample,D,B,A,C\nstatus,N,T,T,N\n",
    "labels alone": "T\nT\nN\nN\n",
    "empty last column": "id,status,comment\nD,N,\nB,T,\nA,T,redo\nC,N,\n",
}


@pytest.mark.parametrize("sheet", SHEETS.values(), ids=SHEETS)
def test_a_sample_sheet_is_joined_by_name(sheet):
    data, _ = read_files([upload(sheet), upload(TABLE)])
    assert column(data, data.label) == list("TTNN")


@pytest.mark.parametrize(("theirs", "ours"), [("00{}", "{}"), ("GSM{}_liver.CEL.gz", "GSM{}")])
def test_names_match_without_leading_zeros_and_geos_suffixes(theirs, ours):
    table = TABLE.replace("A,B,C,D", ",".join(map(theirs.format, "1234")))
    sheet = "".join(f"{ours.format(number)},{label}\n" for number, label in zip("4213", "NTTN", strict=True))
    assert column(read(table, "sample,class\n" + sheet), "class") == list("TTNN")


def test_unmatched_names_are_listed():
    data = read(TABLE, "id,class\nZ,N\nC,N\nB,T\nA,T\n")
    assert column(data, "class") == ["T", "T", "N", ""]
    assert "“D”" in data.notes[-2]
    assert "“Z”" in data.notes[-1]


def test_labels_settle_the_orientation():
    assert list(read(TABLE, "id,class\nx,T\ny,N\n").values.index) == ["x", "y"]


@pytest.mark.parametrize(
    "labels",
    [
        {"b.cls": "2 2 1\n# N T\n0 1\n", "z.cls": "4 2 1\n# T N\n0 0 1 1\n"},
        {"sheet.csv": "id,class\nF,T\nE,N\nA,T\nB,T\nC,N\nD,N\n"},
        {"all.cls": "6 2 1\n# T N\n0 0 1 1 1 0\n"},
    ],
)
def test_training_and_test_files_join_as_a_split(labels):
    files = {"test.csv": "gene,E,F\ny,1,2\nextra,0,0\nx,3,4\n", **labels, "a.gct": GCT}
    data, _ = read_files([upload(text, name) for name, text in files.items()])
    assert column(data, "split") == ["train"] * 4 + ["test"] * 2
    assert column(data, "class") == list("TTNNNT")
    np.testing.assert_array_equal(data.values, [*VALUES, [3, 1], [4, 2]])
    assert "“extra”" in " ".join(data.notes)
    assert "match no sample" not in " ".join(data.notes)


def test_matrices_of_different_genes_are_refused():
    with pytest.raises(InputError, match="no gene in common"):
        read_files([upload(GCT), upload("gene,E,F\nu,1,2\nv,3,4\n")])


def test_real_files_give_their_recorded_facts(shared):
    folder = shared / "files"
    for name, facts in json.loads((folder / "expected.json").read_text()).items():
        if not facts.get("features") or not name.startswith("expression"):
            continue
        labels = "expression/golub_actual.csv" if facts["format"] == "golub" else facts.get("labels_from")
        data = read_expression(folder / name, labels and folder / labels)
        values = data.values.to_numpy()
        assert values.shape == (facts["samples"], facts["features"]), name
        assert (np.nansum(values), np.isnan(values).sum()) == pytest.approx((facts["sum"], facts["missing"])), name
        for cell in facts["values"]:
            assert cell.get("feature") in (None, data.values.columns[cell["feature_index"]]), name
            assert cell.get("sample") in (None, data.values.index[cell["sample_index"]]), name
        groups = facts.get("subsets", {data.label: facts["classes"]} if "classes" in facts else {})
        assert {title: data.samples[title].value_counts().to_dict() for title in groups} == groups, name


def test_real_splits(shared):
    folder = shared / "files" / "expression"
    golub, _ = read_files(sorted(folder.glob("all_aml_*.[gc][cl]*")))
    khan = read_expression(folder / "pam_khan.xlsx", options=ReadOptions(test_sheet="Khan Test Data"))
    assert pd.crosstab(golub.samples["split"], golub.samples["class"]).to_numpy().tolist() == [[21, 14], [27, 11]]
    assert khan.samples["split"].value_counts().to_dict() == {"train": 63, "test": 25}
