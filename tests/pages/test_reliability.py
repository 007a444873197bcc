import base64
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engine.reliability.examples import simulate_scan

UPLOADER = "Your own scans"


def scan_file(seed=0, *, green="Cy3", red="Cy5", **more):
    scan = simulate_scan(400, seed=seed)
    table = scan.spots.assign(**{green: scan.green, red: scan.red}, **more)
    return table.to_csv(sep="\t", index=False).encode()


def spots(page):
    return page.tab("Spots").at.dataframe[0].value


@pytest.fixture
def page(app):
    page = app("reliability")
    page.at.session_state["more.reliability"] = True
    return page.run()


@pytest.mark.parametrize("scan", ["Example scan 4", "Simulated array", "a.txt"])
def test_every_tab_draws(page, scan):
    page.upload(UPLOADER, a=scan_file()).set("Scan", scan)
    assert len(page.charts) == 2
    for tab in page.tabs:
        page.tab(tab).check_charts()
        assert not page.warnings


@pytest.mark.parametrize(
    ("label", "value"),
    [("Cut-off", 0.9), ("Fuzziness", 4.0), ("Method", "fcm"), ("Channels", "both"), ("Guard", False)],
)
def test_each_control_changes_the_result(page, label, value):
    before = page.metrics
    assert page.set(label, value).metrics != before


def test_flagged_spots_are_mentioned_and_can_be_rejected(page):
    page.upload(UPLOADER, a=scan_file(bad=1 * (np.arange(400) < 50)))
    assert any("flagged bad" in text.value for text in page.at.markdown)
    assert (spots(page.set("Reject flagged spots", True))["Reason"][:50] == "flagged bad").all()


def test_the_reference_starts_from_control_names_and_takes_typed_ids(page):
    scores = page.set("Scan", "Simulated array").tab("Reference").at.dataframe[0].value
    assert scores.loc[0, ["Sensitivity", "Specificity"]].min() > 90
    page.set("Should be kept", []).set("Should be rejected", [])
    page.at.text_area[1].set_value("spot1, spot2\nACTB")
    assert "ACTB" in page.run().tab("Reference").warnings
    lines = {trace.get("name") for trace in page.tab("Result").charts[0]["data"]}
    assert "Specificity" in lines and "Sensitivity" not in lines


def test_an_upload_is_private_and_outlasts_page_changes_and_bad_files(app, page):
    figures = page.upload(UPLOADER, mine=scan_file()).metrics
    assert page.go("data").go("reliability").widget("Scan").value == "mine.txt"
    for content, cause in (
        (b"", "is empty"),
        (b"ID\tF635 Mean\na\t5", "one-colour"),
        (b"Cy3,Cy5" + b"\n5,5" * 20, "equal"),
    ):
        assert cause in page.upload(UPLOADER, bad=content).warnings
        assert page.metrics == figures
    assert "mine.txt" not in app("reliability").widget("Scan").options


def test_any_table_is_read_once_its_columns_are_chosen_and_can_be_swapped(page):
    page.upload(UPLOADER, other=scan_file(green="CH2", red="CH1"))
    assert "Choose the columns" in page.at.info[0].value
    page.widget("Cy3 (green)").set_value("CH2")
    page.widget("Cy5 (red)").set_value("CH1")
    page.set("Read with these columns", True)
    scan = simulate_scan(400)
    assert list(spots(page)["Cy3"]) == list(scan.green)
    page.set("View", "How it was read").set("Swap the channels", True).set("View", "Every spot")
    assert list(spots(page)["Cy3"]) == list(scan.red)


def test_scans_and_their_targets_become_the_data_set(page):
    scans = {f"s{n}": scan_file(n) for n in range(6)}
    dyes = {"Cy3": ["pool", "ALL", "pool", "pool", "AML", "pool"], "Cy5": ["ALL", "pool", "ALL", "AML", "pool", "AML"]}
    targets = pd.DataFrame({"FileName": list(scans), **dyes}).to_csv(index=False).encode()
    page.upload(UPLOADER, targets=targets, types=b"SpotType\tID\tName\tColor\ngene\t*\t*\tblack\n", **scans)
    page.tab("Ratio matrix").set("Use as the data set", True)
    assert [page.metrics[name] for name in ("Samples", "Genes", "Classes")] == ["6", "400", "2"]
    assert not page.go("kalman").warnings and len(page.charts) == 2


def listed_files(page):
    page.at.session_state["view.scan files"] = True
    return [caption.value.replace("`", "") for caption in page.run().at.sidebar.caption if ": " in caption.value]


def test_each_file_takes_its_role_and_can_be_removed(page):
    page.upload(UPLOADER, sheet=b"Array,Class\na.txt,x\nb.txt,y\n")
    page.upload(UPLOADER, a=scan_file(), b=scan_file(1))
    assert listed_files(page) == ["Targets: sheet.txt", "Scan: a.txt", "Scan: b.txt"]
    page.at.button("remove scan file 1").click()
    assert listed_files(page) == ["Targets: sheet.txt", "Scan: b.txt"] and page.widget("Scan").value == "b.txt"


def sheet(**classes):
    return (
        pd.DataFrame({"FileName": [f"{name}.txt" for name in classes], "Class": classes.values()})
        .to_csv(index=False)
        .encode()
    )


def arrays(page):
    return page.tab("Ratio matrix").at.dataframe[0].value


def test_a_forgotten_scan_and_its_sheet_are_added_to_the_rest(page):
    names = pd.DataFrame({"ID": simulate_scan(400).spots["id"], "Symbol": "ACTB"}).to_csv(index=False).encode()
    page.upload(UPLOADER, a=scan_file(), b=scan_file(1), targets=sheet(a="x", b="x"), names=names)
    page.upload(UPLOADER, c=scan_file(2))
    assert [entry.partition(":")[0] for entry in listed_files(page)] == [
        "Scan",
        "Scan",
        "Targets",
        "Spot names",
        "Scan",
    ]
    assert page.widget("Scan").value == "c.txt" and set(spots(page)["Name"]) == {"ACTB"}
    assert "no row for c.txt" in page.tab("Ratio matrix").warnings
    assert list(arrays(page.upload(UPLOADER, more=sheet(b="y", c="y")))["Class"]) == ["x", "y", "y"]


def test_a_scan_of_the_same_name_replaces_the_earlier_and_all_can_be_removed(page):
    page.upload(UPLOADER, a=scan_file()).upload(UPLOADER, a=scan_file(1))
    assert listed_files(page) == ["Scan: a.txt"]
    assert list(spots(page)["Cy3"]) == list(simulate_scan(400, seed=1).green)
    assert listed_files(page.set("Remove all", True)) == [] and "a.txt" not in page.widget("Scan").options


@pytest.mark.parametrize(
    "unrelated",
    [b"sample,diagnosis\nP1,ALL\nP2,AML\n", b"FileName,Class\nother.gpr,z\n", b"gene,pathway\nTP53,apoptosis\n"],
)
def test_an_unrelated_sheet_is_refused_and_changes_nothing(page, unrelated):
    before = listed_files(page.upload(UPLOADER, a=scan_file(), b=scan_file(1), targets=sheet(a="x", b="y")))
    assert "clinic.txt" in page.upload(UPLOADER, clinic=unrelated).warnings
    assert listed_files(page) == before and list(arrays(page)["Class"]) == ["x", "y"]


def test_a_gal_file_can_come_before_its_scans_but_a_list_of_genes_cannot(page):
    assert "genes.txt" in page.upload(UPLOADER, genes=b"id,symbol\ng1,TP53\ng2,ACTB\n").warnings
    assert listed_files(page) == []
    page.upload(UPLOADER, gal=b"Block\tRow\tColumn\tID\tName\n1\t1\t1\tspot1\tACTB\n")
    assert listed_files(page) == ["Spot names: gal.txt"]


def test_the_worked_example_goes_from_scans_to_a_classifier_in_one_click(page):
    page.set("From scans to a classifier", True)
    assert page.at.title[0].value == "Kalman filtering" and "Simulated" in page.widget("Data set").format_func(
        page.widget("Data set").value
    )
    stated = " ".join((Path(__file__).parents[2] / "docs/teaching.md").read_text("utf-8").split())
    assert "1-NN goes from {}% to {}".format(*page.metrics["1-NN"].replace("`", "").split("→")) in stated


def test_all_the_calib_files_take_their_roles(page, shared):
    files = {path.name.partition(".")[0]: path.read_bytes() for path in sorted(shared.glob("files/two-*/calib*"))}
    roles = [entry.partition(":")[0] for entry in listed_files(page.upload(UPLOADER, **files))]
    assert roles == ["Scan", "Scan", "Spot names", "Spot types (not needed)", "Targets"]


def test_every_spot_is_drawn(page):
    grids = [trace["z"]["bdata"] for trace in page.charts[1]["data"] if trace["type"] == "heatmap"]
    assert sum(np.nansum(np.frombuffer(base64.b64decode(grid), "<f4")) for grid in grids) == 4624
    assert sum(len(trace.get("hovertext", ())) for trace in page.tab("Ratio matrix").charts[0]["data"]) == 4624
