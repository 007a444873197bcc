"""Plain tables and workbooks as people save them, and bad input."""

import csv
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from engine.data.read import ReadOptions, read_expression, understand
from engine.errors import InputError

FRAME = pd.DataFrame(
    np.random.default_rng(0).normal(900, 700, (12, 6)).round(2),
    index=pd.Index(
        ["TP53", "MYC", "NA", "EGFR", "KRAS", "Vuë", "ACTB", "CD4", "CD19", "MPO", "ZYX", "CST3"], name="gene"
    ),
    columns=list("ABCDEF"),
)
CLEAN = FRAME.to_csv(sep="\t")
CLASSES = ["ALL", "AML"] * 3


def upload(content):
    return io.BytesIO(content if isinstance(content, bytes) else content.encode())


def read(content, **options):
    return read_expression(upload(content), options=ReadOptions(**options))


def with_line(text, position, line):
    lines = text.splitlines()
    lines.insert(position, line)
    return "\n".join(lines) + "\n"


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def cells_of(frame):
    return [["gene", *frame.columns], *frame.reset_index().to_numpy().tolist()]


SAME = {
    "clean": CLEAN,
    "csv": FRAME.to_csv(),
    "semicolons and decimal commas": FRAME.to_csv(sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(decimal=","),
    "thousands commas": FRAME.to_csv(float_format="{:,.2f}".format),
    "thousands points": FRAME.to_csv(sep=";", float_format="{:,.2f}".format).translate(str.maketrans(",.", ".,")),
    "utf-16": CLEAN.encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "typographic minus": CLEAN.replace("-", "−"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Leukaemia study, 2003\n\n# RMA, log 2\n" + CLEAN,
    "padded title": "Table 1" + "\t" * 6 + "\nExported\t2024" + "\t" * 5 + "\n" + CLEAN,
    "blank rows": with_line(with_line(CLEAN, 4, ""), 7, "\t" * 6) + "\n\n",
    "trailing separators": CLEAN.replace("\n", "\t\n"),
    "trailing separators below the header": CLEAN.replace("\n", "\t\n").replace("\t\n", "\n", 1),
    "footer": CLEAN + "\nSource: the core facility\n# end\n",
    "padded footer": CLEAN + "Values are from two runs" + "\t" * 6 + "\n",
    "total": CLEAN + "Total" + "\t9000.5" * 6 + "\n",
    "all quoted": FRAME.to_csv(quoting=csv.QUOTE_ALL),
    "spaces after commas": FRAME.to_csv().replace(",", ", "),
    "aligned with spaces": FRAME.rename_axis(None).to_string(),
    "r default": FRAME.to_csv(sep=" ", quoting=csv.QUOTE_NONNUMERIC, index_label=False),
    "r tabs": FRAME.to_csv(sep="\t", index_label=False),
    "r tabs saved by a spreadsheet": FRAME.to_csv(sep="\t", index_label=False).replace("F\n", "F\t\n", 1),
    "empty corner": FRAME.rename_axis(None).to_csv(),
    "row numbers": FRAME.reset_index().to_csv(),
    "ids last": FRAME.assign(gene=FRAME.index).to_csv(index=False),
    "descriptions": FRAME.assign(Description='a 5" probe, long\nand odd').to_csv(),
    "lone quote": CLEAN.replace("\n", '\t"5 prime\n').replace('"5 prime', "Description", 1),
    "r with a last column of text": FRAME.assign(kind="x").to_csv(sep="\t", index_label=False),
    "r with a last column of text, saved by a spreadsheet": FRAME.assign(Description="x")
    .to_csv(index_label=False)
    .replace("Description", "Description,"),
    "r with numbered rows": FRAME.reset_index().to_csv(sep="\t", index_label=False),
    "units": with_line(CLEAN, 1, "\tlog2" * 6),
    "a rule of dashes": with_line(CLEAN, 1, "\t".join(["---"] * 7)),
    "the id heading on a line of its own": with_line(CLEAN.replace("gene", ""), 1, "gene" + "\t" * 6),
    "hundreds of comments": "#%affymetrix-parameter=x\n" * 500 + CLEAN,
    "standard errors": FRAME.join(FRAME.add_suffix(" SE")).to_csv(),
    "transposed": FRAME.T.rename_axis("sample").to_csv(),
    "workbook": workbook(About=[["Read me"]], Data=[["A title"], [], *cells_of(FRAME)]),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_every_way_of_saving_gives_the_same_matrix(content):
    values = read(content).values
    assert list(values.index) == list(FRAME.columns)
    assert list(values.columns) == list(FRAME.index)
    np.testing.assert_array_equal(values, FRAME.T)


@given(
    arrays(float, (7, 3), elements=st.floats(-1e15, 1e15) | st.just(np.nan)).filter(
        lambda x: np.isfinite(x).any(axis=0).all()
    ),
    st.sampled_from([("\t", "."), (",", "."), (";", ",")]),
    st.sampled_from(["", "NA", "null", "?", "#VALUE!", "n.d.", "#NV"]),
)
def test_numbers_survive_to_the_last_bit(values, marks, missing):
    frame = pd.DataFrame(values, index=[f"g{i}" for i in range(7)], columns=["s1", "s2", "s3"])
    text = frame.to_csv(sep=marks[0], decimal=marks[1], na_rep=missing)
    np.testing.assert_array_equal(read(text, decimal=marks[1]).values, values.T)


def test_a_long_table_agrees_with_pandas_and_finds_a_late_accent():
    frame = (
        pd.DataFrame(np.random.default_rng(1).normal(size=(9000, 20)).round(4)).add_prefix("s").mask(lambda x: x > 2)
    )
    frame.index = [*(f"g{i}" for i in range(8999)), "Müller"]
    content = frame.to_csv().encode("cp1252")
    values = read(content).values
    np.testing.assert_array_equal(values.T, pd.read_csv(io.BytesIO(content), index_col=0, encoding="cp1252"))
    assert values.columns[-1] == "Müller"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("top", "rows"), [("É", 1), ("# charset=windows-1252\n", 1), ("", 11_000)])
def test_a_single_accent_survives_in_each_encoding(encoding, top, rows):
    text = top + "gene\tnote\tA\tB\n" + f"g1\t{'x' * 1000}\t1\t2\n" * rows + "Müller\tx\t3\t4\n"
    assert read(text.encode(encoding)).values.columns[-1] == "Müller"


@pytest.mark.parametrize("labels", [CLASSES, [1, 2] * 3])
@pytest.mark.parametrize("position", [0, 12])
@pytest.mark.parametrize("title", ["class", "y"])
@pytest.mark.parametrize("index", [True, False])
def test_a_class_column_first_or_last(labels, position, title, index):
    frame = FRAME.T.rename_axis(columns=None)
    frame.insert(position, title, labels)
    data = read(frame.to_csv(index=index))
    np.testing.assert_array_equal(data.values, FRAME.T)
    assert list(data.samples[data.label]) == list(map(str, labels))


@pytest.mark.parametrize("labels", [CLASSES, [0, 1] * 3])
@pytest.mark.parametrize(("position", "title"), [(0, "class"), (1, "class"), (1, ""), (13, "class")])
def test_a_class_row_above_or_below(labels, position, title):
    data = read(with_line(CLEAN, position, "\t".join([title, *map(str, labels)])))
    np.testing.assert_array_equal(data.values, FRAME.T)
    assert list(data.values.index) == list("ABCDEF")
    assert list(data.samples["class"]) == list(map(str, labels))


@pytest.mark.parametrize("labels", [CLASSES, [-1, 1] * 3])
def test_no_header_and_the_class_last(labels):
    data = read(FRAME.T.assign(y=labels).to_csv(header=False, index=False))
    np.testing.assert_array_equal(data.values, FRAME.T)
    assert list(data.samples["class"]) == list(map(str, labels))


def test_numeric_sample_ids_are_not_a_gene():
    data = read("samples,type,1007_s_at,1053_at\n84,basal,9.8,8.1\n85,basal,9.9,7.3\n87,HER,10.1,7.7\n")
    assert list(data.values.index) == ["84", "85", "87"]
    assert list(data.values.columns) == ["1007_s_at", "1053_at"]
    assert data.label == "type"


@pytest.mark.parametrize("corner", ["", "ID", "x"])
@pytest.mark.parametrize("scale", [1, 100])
def test_integer_gene_ids_under_numeric_sample_names(corner, scale):
    frame = FRAME if scale == 1 else (FRAME * scale).round().astype(int)
    frame = frame.set_axis(range(1, 7), axis=1).set_axis(pd.Index(np.arange(12) * 7919 % 1000 + 1, name=corner))
    values = read(frame.to_csv()).values
    np.testing.assert_array_equal(values, frame.T)
    assert list(values.index) == list("123456")


@pytest.mark.parametrize("rows", [["1,2", "3,4"], ["1,2.5", "3,4.5", "5,6.5"], ["1,1,2,2", "3,4,5,6"], ["1.5", "2.5"]])
def test_tiny_tables_keep_every_value(rows):
    expected = np.array([row.split(",") for row in rows], float).T
    header = ",".join(["gene", *"ABCD"[: len(expected)]])
    np.testing.assert_array_equal(
        read("\n".join([header, *(f"{'xyz'[i]},{row}" for i, row in enumerate(rows))])).values, expected
    )


def test_an_integer_entrez_column_is_an_annotation():
    data = read("Symbol\tEntrezID\tA\tB\nTP53\t7157\t10\t20\nMYC\t4609\t30\t40\n")
    assert list(data.values.index) == ["A", "B"]
    assert data.genes.to_dict("list") == {"Symbol": ["TP53", "MYC"], "EntrezID": ["7157", "4609"]}
    assert any("EntrezID" in note and "gene annotations" in note for note in data.notes)


def test_repeated_names_are_kept_made_distinct_and_noted():
    data = read("gene,A,A,A (2)\nx,1,2,3\nx,4,5,6\n")
    assert list(data.values.index) == ["A", "A (3)", "A (2)"]
    assert list(data.values.columns) == ["x (2)", "x"]
    assert sum("Repeated" in note for note in data.notes) == 2


@pytest.mark.parametrize(("title", "cell"), [("call", "P"), ("Detection Pval", "0.01"), ("A_call", "Present")])
def test_calls_and_p_values_are_left_out(title, cell):
    data = read(f"probe\tA\t{title}\tB\t{title}\nx\t1.5\t{cell}\t2\t{cell}\ny\t3\t{cell}\t4\t{cell}\n")
    assert data.values.to_numpy().tolist() == [[1.5, 3], [2, 4]]
    assert data.genes.empty


def test_samples_named_like_classes_are_still_samples():
    data = read(FRAME.set_axis(["cancer"] * 3 + ["Treatment"] * 3, axis=1).to_csv())
    np.testing.assert_array_equal(data.values, FRAME.T)
    assert list(data.samples["class"]) == ["cancer"] * 3 + ["Treatment"] * 3


def test_time_points_are_a_header_and_an_empty_sample_is_kept():
    assert read(FRAME.set_axis([0, 0.5, 1, 2, 4, 8], axis=1).rename_axis("Yeast").to_csv()).values.shape == (6, 12)
    assert list(read("gene,s1,s2,s3\nx,,1,\ny,,2,\n").values.index) == ["s1", "s2", "s3"]


def test_doubts_are_noted():
    assert "in the rows or the columns?" in read(FRAME.rename_axis(None).rename(index="{}x".format).to_csv()).notes[0]
    assert "cut short" in read(CLEAN.rstrip("0123456789.-\n")).notes[0]


def test_cdt_weights_are_not_values():
    data = read(
        "GID\tYORF\tNAME\tGWEIGHT\tA\tB\nAID\t\t\t\tARRY0X\tARRY1X\nEWEIGHT\t\t\t\t1\t1\nGENE1X\tY1\ta\t1\t\t2.5\nGENE0X\tY2\tb\t1\t3\t4\n"
    )
    np.testing.assert_array_equal(data.values, [[np.nan, 3], [2.5, 4]])
    assert list(data.values.columns) == ["Y1", "Y2"]
    assert data.samples.empty


def test_ids_spoilt_by_a_spreadsheet_are_noted():
    assert "“2-Sep”" in read(CLEAN.replace("MYC", "2-Sep")).notes[-1]


def test_each_decision_can_be_corrected():
    text = FRAME.assign(Symbol=FRAME.index.str.lower()).to_csv()
    _, reading = understand(upload(text))
    assert (reading.format, reading.orientation, reading.id_column) == ("CSV", "samples in columns", "gene")
    assert reading.id_columns == ("gene", "Symbol", "")
    assert {"A", "TP53"} <= set(reading.annotation_choices)
    assert read(text, orientation="samples in rows").values.shape == (12, 6)
    assert read(text, id_column="Symbol").values.columns[0] == "tp53"
    data = read(text, annotations=("A", "TP53"))
    assert (data.values.shape, list(data.samples), list(data.genes)) == ((5, 11), ["TP53"], ["A", "Symbol"])
    assert read("gene\tA\tB\nx\t1,234\t2,345\n", decimal=".").values.iloc[0, 0] == 1234


def test_a_second_sheet_can_be_the_test_set():
    content = workbook(One=cells_of(FRAME), Two=cells_of(FRAME.iloc[::-1, :2].add_prefix("T")))
    assert list(read(content, sheet="Two").values.index) == ["TA", "TB"]
    data, reading = understand(upload(content), options=ReadOptions(test_sheet="Two"))
    assert (reading.sheet, reading.test_sheet, reading.sheets) == ("One", "Two", ("One", "Two"))
    assert list(data.samples["split"]) == ["train"] * 6 + ["test"] * 2
    np.testing.assert_array_equal(data.values.loc["TA"], data.values.loc["A"])


def test_an_upload_can_be_read_again():
    file = upload(CLEAN)
    assert read_expression(file).digest == read_expression(file).digest


BAD = {
    "is empty": b"",
    "not a text file": bytes(range(256)) * 9,
    "damaged or cut short": gzip.compress(CLEAN.encode())[:-30],
    "locked with a password": workbook(Data=cells_of(FRAME))[:-200],
    "no rows of numbers": "gene,A,B\n",
    "line 13: 4 cells where the table has 7": CLEAN[: CLEAN.index("CST3")] + "CST3\t1\t2\t3",
    "line 13: 1 cell": CLEAN[: CLEAN.index("CST3") + 3],
    "line 2: 3 cells": with_line(CLEAN, 1, "x\t1\t2"),
    "line 5: 8 cells": with_line(CLEAN, 4, "x" + "\t1" * 7),
    "line 1: the header has 4 cells": CLEAN.replace("\tD\tE\tF", ""),
    "line 1: the header has 6 cells": CLEAN.replace("\tF", ""),
    r"line 2, column 3 \(“B”\): “high” is not a number": with_line(CLEAN, 1, "x\t1\thigh\t1\t1\t1\t1"),
    "line 3, column 2 .*“oops”": "gene,A,B\nx,1,2\ny,oops,4\n",
    "line 3, column 3 .*“1,5”": with_line(CLEAN, 2, "x\t1\t1,5\t1\t1\t1\t1"),
    "line 4, column 7 .* infinite": with_line(CLEAN, 3, "x\t1\t1\t1\t1\t1\t-Inf"),
    "a row for each pair of “gene” and “variable”": FRAME.reset_index().melt("gene").to_csv(index=False),
    "line 1: the header has 7 cells": FRAME.rename_axis("Yeast").assign(z="x").to_csv().replace(",z", ""),
    "scan of one array": 'ATF\t1.0\n1\t3\n"Type=GenePix Results 3"\nBlock\tRow\tF635 Mean\n1\t1\t5\n',
}


@pytest.mark.parametrize(("message", "content"), BAD.items(), ids=BAD)
def test_bad_input_is_named(message, content):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv cannot be opened"):
        read_expression(tmp_path / "gone.csv")
