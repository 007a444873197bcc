import gzip
import io
import json
import re

import numpy as np
import pandas as pd
import pytest

from engine.errors import InputError
from engine.reading.scan_tables import read_targets
from engine.reading.scans import UnknownColumnsError, file_role, read_scan, scan_header

GENEPIX = """ATF|1.0
2|12
"Type=GenePix Results 3"
"Wavelengths=635|532"
"Block"|"Column"|"Row"|"Name"|"ID"|"F635 Mean"|"B635 Median"|"F635 % Sat."|"F532 Mean"|"B532 Median"|"Rgn R²"|"Flags"
1|1|1|"ACTB, beta"|"NA"|1500.5|100|3|900|50|0.91|0
1|2|1|"None"|"007"|90|100|0|60|50|Error|-50
1|1|2|""|"c"|400|100|0||50|0.5|-100
"""
AGILENT = """TYPE|text|integer
FEPARAMS|Protocol_Name|Scan_NumChannels
DATA|GE2|2
*
TYPE|integer|integer|text|text|float|float|float|float|boolean|boolean
FEATURES|FeatureNum|ControlType|ProbeName|Description|gMedianSignal|rMedianSignal|gBGMedianSignal|rBGMedianSignal|\
rIsSaturated|gIsFeatNonUnifOL
DATA|1|0|A_1|"5 prime|900|1500.5|50|100|1|0
DATA|2|-1|(-)3xSLv1||60|90|50|100|0|0
DATA|3|1|DarkCorner|x|NA|400|50|100|0|1
"""
SPOT = """"Gmean"|"Rmean"|"Rmedian"|"morphG"|"morphR"|"badspot"
"3"|900|1500.5|65535|50|100|0
"2"|60|90|90|50|100|0
"1"|NA|400|400|50|100|1
"""
SMD = """!Exptid=1
!Organism=yeast
Spot|Clone ID|Ch1 Intensity (Mean)|Ch1 Background (Median)|Ch2 Intensity (Mean)|Ch2 Background (Median)|Spot Flag|\
% of saturated Ch1 pixels
1|a|900|50|1500.5|100|0|2
2|b|60|50|90|100|0|0
3|c||50|400|100|-100|0
"""
OLD_SMD = """SPOT|NAME|CH1I_MEAN|CH1B_MEDIAN|CH1D_MEAN|CH2I_MEAN|CH2B_MEDIAN|FLAG|CH1_PER_SAT
1|a|900|50|850|1500.5|100|0|2
2|b|60|50|10|90|100|0|0
3|c||50||400|100|-50|0
"""
PLAIN = "ID|Cy5|Cy3|bad|saturated\na|1400.5|850|0|1\nb|-10|10|0|0\nc|300||1|0\n"
OTHER = "LABEL|CH1|CH1_BG|CH2\n1|1500.5|100|850\n2|90|100|10\n3|400|100|\n"
GAL = "ATF|1\n2|5\nType=GenePix ArrayList V1.0\nBlock|Row|Column|ID|Name\n1|2|1|z|Z\n1|1|1|x|X\n1|1|2|y|\n"


def file(text, delimiter="\t", encoding="utf-8"):
    return io.BytesIO(text.replace("|", delimiter).encode(encoding))


def assert_read(scan):
    np.testing.assert_array_equal([scan.green, scan.red], [[850, 10, np.nan], [1400.5, -10, 300]])


SAVED = {
    "as written": file,
    "gzip": lambda text: io.BytesIO(gzip.compress(file(text).read())),
    "UTF-16": lambda text: file(text, encoding="utf-16"),
    "Windows": lambda text: file(text.replace("\n", "\r\n"), encoding="cp1252"),
    "bare CR": lambda text: file(text.replace("\n", "\r")),
    "commas": lambda text: file(text, ","),
    "decimal commas": lambda text: file(text.replace("00.5", "00,5").replace("0.", "0,"), ";"),
    "title and blank rows": lambda text: file("My scan|||\n\n" + text.replace("\n", "\n|||\n")),
    "a total": lambda text: file(text + "Total|9|9\n"),
    "remarks": lambda text: file(text + "Source: the core facility||||\n# end\n"),
    "padded lines": lambda text: file(text.replace("\n", "||\n")),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("text", [GENEPIX, AGILENT, SPOT, SMD, OLD_SMD, PLAIN], ids=lambda text: text[:4])
def test_every_format_reads_the_same_however_it_was_saved(text, saved):
    scan = read_scan(SAVED[saved](text))
    assert_read(scan)
    assert list(scan.bad) == [False, False, True] and list(scan.saturated) == [True, False, False]


@pytest.mark.parametrize("units", ["|-|-|-|-", "---|---|---|---|---", "text|a.u.|a.u.||"])
def test_a_row_of_units_is_not_a_spot(units):
    scan = read_scan(file(PLAIN.replace("\n", f"\n{units}\n", 1)))
    assert_read(scan)
    assert "were skipped" in scan.notes[1]


@pytest.mark.parametrize("spot", ["z|-|-||", "|NA|NA||"])
def test_a_first_spot_without_values_is_kept(spot):
    assert len(read_scan(file(PLAIN.replace("\n", f"\n{spot}\n", 1)))) == 4


@pytest.mark.parametrize(
    "text",
    [
        '"Cy3"|"Cy5"|"note"\n"1"|850|1400.5|\n"2"|10|-10|\n"3"|NA|300|\n',
        "Cy3|Cy5|note\n1|850|1400.5|\n2|10|-10|dust\n3|NA|300|\n",
        "indexs|grid.r|Gmean|Rmean|note|\n3|2|1|850|1400.5|\n2|1|1|10|-10|\n1|0|1|NA|300|\n",
        "indexs|grid.r|Gmean|Rmean\n2|1|850|1400.5|\n1|1|10|-10|\n0|1|NA|300|\n",
        "Spot|Cy3|Cy5\n1|850|1400.5|\n2|10|-10|\n3|NA|300|\n",
    ],
)
def test_row_names_are_told_from_a_separator_at_the_end_of_each_line(text):
    assert_read(read_scan(file(text)))


def test_headings_as_r_rewrites_them():
    scan = read_scan(file(re.sub(r"(?<=[FB]\d{3})[ %]+", ".", GENEPIX)))
    assert_read(scan)
    assert scan.saturated[0]


def test_a_scan_saved_as_a_workbook():
    content = io.BytesIO()
    pd.read_table(file(PLAIN)).to_excel(content, index=False)
    assert_read(read_scan(content))


@pytest.mark.parametrize(
    "place", ["SECTORCOL|SECTORROW", "X Grid Coordinate (within sector)|Y Grid Coordinate (within sector)"]
)
def test_smd_spots_have_their_place_and_go_by_name_where_there_are_no_clones(place):
    scan = read_scan(
        file(
            f'"!Exptid=1"\n"!Contact Address1=Genetics, M309"\n!Scanning parameters=\n'
            f"SPOT|NAME|Clone ID|{place}|SECTOR|CH1I_MEAN|CH1_PER_SAT|CH2I_MEAN|CH2IN_MEAN|FLAG|LUID\n"
            '1|"YAL001C"||1|1|1|850||1400.5|9|0|7\n2|"YAL002W"||2|1|1|10||-10|9|0|8\n3|"EMPTY"||3|1|1|||300|9|0|\n'
        )
    )
    assert_read(scan)
    assert list(scan.spots.loc[2, ["id", "block", "row", "column"]]) == ["EMPTY", "1", "1", "3"]


def test_agilent_columns_can_be_chosen_where_there_are_no_medians():
    with pytest.raises(UnknownColumnsError, match="gMeanSignal"):
        read_scan(file(AGILENT.replace("Median", "Mean")))


def test_names_stay_text():
    assert read_scan(file(GENEPIX)).spots[["id", "name"]].to_numpy().tolist() == [
        ["NA", "ACTB, beta"],
        ["007", "None"],
        ["c", ""],
    ]
    assert list(read_scan(file(AGILENT)).spots["control"]) == ["", "negative control", "other control"]
    assert "look like dates" in read_scan(file(GENEPIX.replace("None", "2-Sep"))).notes[-1]


def test_the_longer_wavelength_is_red():
    assert_read(read_scan(file(GENEPIX.replace("635", "647").replace("532", "555"))))
    assert_read(read_scan(file(GENEPIX.replace("635", "543").replace("532", "633")), swap=True))


def test_any_table_reads_once_its_columns_are_chosen():
    with pytest.raises(UnknownColumnsError) as refusal:
        read_scan(file(OTHER))
    assert refusal.value.header == scan_header(file(OTHER)) == ("LABEL", "CH1", "CH1_BG", "CH2")
    columns = {"red": "CH1", "red_background": "CH1_BG", "green": "CH2"}
    scan = read_scan(file("Title\n" + OTHER), columns=columns, layout=file("LABEL|CLONE\n3|c\n9|q\n1|a\n2|b"))
    assert_read(scan)
    assert list(scan.spots["name"]) == ["a", "b", "c"]


def test_a_layout_joins_on_coordinates_where_the_scan_has_them_and_else_by_row():
    assert list(read_scan(file(GENEPIX), layout=file(GAL)).spots["id"]) == ["x", "y", "z"]
    assert list(read_scan(file(SPOT), layout=file(GAL)).spots["id"]) == ["z", "x", "y"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("\0\1\2\3\0\0\0", {}, "not a text file"),
        ("1|2\n3|4\n", {}, "no table with a row of column names"),
        (GENEPIX[:50], {}, "cut short"),
        (GENEPIX[: GENEPIX.index("1|1|1")], {}, "no rows"),
        (GENEPIX[:-15], {}, "line 8: 8 cells.*cut short"),
        (AGILENT[: AGILENT.index("*")], {}, "cut short"),
        (GENEPIX.replace("|90|", "|"), {}, "line 7: 11 cells"),
        (GENEPIX.replace("|90|", "|90|9|"), {}, "line 7: 13 cells"),
        (GENEPIX.replace("|90|", "|dim|"), {}, "line 7, column 6 .“F635 Mean”.: “dim” is not a number"),
        (GENEPIX.replace("|90|", "|inf|"), {}, "line 7, column 6 .“F635 Mean”.*infinite"),
        (GENEPIX.replace("F532", "X"), {}, r"one-colour.*no green \(Cy3\)"),
        (AGILENT.replace("rMedian", "x"), {}, r"one-colour.*no red \(Cy5\)"),
        ("ID|Cy3|Cy5\na|1|NA\nb|2|NA", {}, "no values for “Cy5”"),
        (GAL, {}, "layout"),
        (SPOT, {"layout": file(GAL + "1|3|1|w|W")}, "describes 4 spots"),
        (GENEPIX, {"layout": file(GAL.replace("1|2|1", "2|2|1"))}, "does not describe 1 spots.*line 8"),
        (OTHER, {"columns": {"red": "CH1", "green": "CH3"}}, "no column “CH3”"),
        (OTHER, {"columns": {"red": "CH1", "green": "CH1"}}, "of their own"),
        (OTHER, {"columns": {"red": "CH1"}}, "needs green and red"),
    ],
)
def test_bad_input_names_its_cause_and_place(text, options, message):
    with pytest.raises(InputError, match=message):
        read_scan(file(text), **options)


def test_files_are_told_apart_by_content():
    other = OTHER + "".join(f"{n}|{9 * n}|100|{7 * n}\n" for n in range(4, 200))
    texts = GENEPIX, PLAIN, other, GAL, "Array|Cy3|Cy5\na|ref|tumour", "FileName|Class\na.gpr|1"
    assert [file_role(file(text)) for text in texts] == ["scan"] * 3 + ["layout"] + ["targets"] * 2
    assert file_role(file("SpotType|ID|Name|Color\ngene|*|*|black")) == "spot types"


def test_a_first_target_without_numbers_is_not_a_row_of_units():
    assert list(read_targets(file("Slide|Cy3|Cy5\n1a|ref|control\n2|ref|24\n"))["Slide"]) == ["1a", "2"]


def test_real_scans_give_the_recorded_sums(shared):
    records = json.loads((shared / "files/expected.json").read_text())
    scans = {name: record for name, record in records.get("files", records).items() if "channels" in record}
    assert len(scans) > 20
    for name, record in scans.items():
        path, use, sums = shared / "files" / name, record["use"], record["sums"]
        if record["channels"] == 1:
            with pytest.raises(InputError, match="one-colour"):
                read_scan(path)
            continue
        columns = {"green": use["G"], "red": use["R"], "green_background": use["Gb"], "red_background": use["Rb"]}
        scan = read_scan(path, columns=columns if record["format"] == "generic" else None)
        assert len(scan) == len(scan.spots) == record["spots"]
        assert [scan.green.sum(), scan.red.sum()] == pytest.approx([sums["G"] - sums["Gb"], sums["R"] - sums["Rb"]])
        for spot in record["values"]:
            assert scan.red[spot["row"] - 1] == pytest.approx(spot["R"] - spot["Rb"])
