import numpy as np
import pandas as pd
import pytest

NAMES = [f"x{n // 2}_{n % 2}" for n in range(24)]


@pytest.fixture
def page(app, matrix):
    sheet = pd.DataFrame({"sample": NAMES, "class": list("ab") * 12, "batch": np.arange(24) // 12, "age": range(24)})
    values = matrix(sheet["class"].tolist(), names=NAMES, labelled=False)
    return app().upload("Your own files", values=values, sheet=sheet.to_csv(index=False).encode())


def test_roles_are_shown_and_can_be_changed(page):
    page.tab("Design")
    assert (page.widget("Batch").value, page.widget("Covariates").value) == ("batch", ["age"])
    page.set("Subject", "sample name").tab("Design")
    assert page.widget("Subject's part of the name").value == "sample name (without the last part)"
    assert {"Within batches", "Ignoring batches", "Batch alone"} <= set(page.go("comparison").metrics)
    assert "grouped by sample name" in " ".join(caption.value for caption in page.at.caption)
    page.go("data").tab("Design").set("Batch", "")
    assert "Balanced accuracy" in page.go("comparison").metrics


def test_the_components_take_any_colour_before_and_after_correction(page):
    page.tab("Batches").set("Colour by", "age").tab("Batches")
    page.check_charts()
    titles = [chart["layout"]["title"]["text"] for chart in page.charts]
    assert titles[:2] == ["Before correction, by age", "After correction, by age"]
    assert page.widget("Correct for batches").value
