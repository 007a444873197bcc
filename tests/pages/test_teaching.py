import re

import pytest

PAGES = ["kalman", "spectral_vq", "wavelet_ann", "reliability"]


def press(page, label):
    next(button for button in page.at.button if button.label == label).click()
    return page.run()


@pytest.mark.parametrize("name", PAGES)
def test_every_step_draws_its_picture_and_equation(app, name):
    page = app(name, data="glioma").tab("How it works")
    for label in page.widget("Step").options:
        page.set("Step", label.lstrip("0123456789 ")).check_charts()
        assert len(page.charts) == 1 and len(page.at.latex) == (label != "Recommended") and not page.warnings


def test_every_view_of_the_filter_draws(app):
    page = app("kalman", data="glioma").tab("Filters")
    for view in page.widget("View").options:
        page.set("View", view).check_charts()
        assert page.charts or view == "Filtered matrix"


def test_one_click_sets_up_a_claim(app):
    page = app("spectral_vq", data="glioma").tab("The paper")
    assert any("6, 7, 5 / 7, 7, 7 of 20" in text.value for text in page.at.markdown)
    press(page, "Show on srbct with 32 codewords")
    assert page.metrics["Errors"] == "7 of 20" and page.widget("Poles").value == 16 and page.charts


def test_a_claim_about_spots_opens_its_scan_and_tab(app):
    page = press(app("reliability").tab("The paper"), "Show on the simulated array")
    assert page.widget("Scan").value == "Simulated array" and "Sensitivity" in page.at.dataframe[0].value


@pytest.mark.parametrize(
    ("name", "rows", "cause"),
    [("spectral_vq", ["1\t2\t3\t7\t8\t9"], "gene"), ("kalman", ["5\t5\t5\t5\t5\t5"] * 30, "vary|same|constant")],
)
def test_data_that_a_method_cannot_use_gets_a_sentence(app, name, rows, cause):
    lines = ["gene\ts1\ts2\ts3\ts4\ts5\ts6", "class\ta\ta\ta\tb\tb\tb", *(f"g{n}\t{row}" for n, row in enumerate(rows))]
    page = app()
    page.upload(page.at.get("file_uploader")[0].label, mine="\n".join(lines).encode())
    assert re.search(cause, page.go(name).warnings)
