"""The Survival and Subtypes pages."""

from benchmarks.survival import cohort

SURVIVAL_TABS = ["Risk groups", "Model", "Calibration", "Clinic", "Genes", "Curves"]


def uploaded(app, **columns):
    data = cohort(0, patients=80, signal=1)
    sheet = data.samples[["age", "OS_MONTHS", "OS_STATUS"]].assign(**columns)
    files = {"values": data.values.T.round(3).rename_axis("gene"), "sheet": sheet.rename_axis("sample")}
    return app(data="private").upload(
        "Your own files", **{name: own.to_csv(sep="\t").encode() for name, own in files.items()}
    )


def test_follow_up_without_classes_gets_every_tab_and_each_control_changes_the_result(app):
    page = uploaded(app, DFS_MONTHS=range(1, 81), DFS_STATUS=["relapse", "no relapse"] * 40).go("survival")
    assert page.tabs == SURVIVAL_TABS and float(page.metrics["C-index"]) > 0.6
    for label, value in (("Genes", 3), ("Risk groups", 4), ("Endpoint", "DFS_STATUS")):
        before = page.metrics
        assert page.set(label, value).metrics != before
    for tab in SURVIVAL_TABS:
        page.tab(tab).check_charts()
        assert page.charts or page.at.dataframe
    assert "age" in page.set("Curves of", "annotation").tab("Curves").charts[0]["layout"]["title"]["text"]


def test_a_negative_time_names_its_sample_and_leaves_the_menus(app):
    page = uploaded(app, OS_MONTHS=range(-1, 79)).go("survival")
    assert "S0" in page.warnings and "negative" in page.warnings
    assert page.widget("Time").value == "OS_MONTHS"


def test_subtypes_become_the_classes_in_one_click(app):
    page = app("subtypes", data="leukemia")
    for tab in page.tabs:
        page.tab(tab).check_charts()
    assert page.set("Groups", 3).metrics["Groups"] == "3"
    page.press("Use as the classes")
    assert page.widget("Classes").value == "found subtype"
    assert page.visitor.settings.survival.curves_of == "found subtype"
    assert page.go("survival").widget("Try the breast cancer example")
