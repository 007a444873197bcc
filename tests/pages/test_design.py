import numpy as np
import pandas as pd
import pytest

NAMES = [f"x{n // 2}_{n % 2}" for n in range(24)]


def card(page):
    return next(text.value for text in page.at.markdown if "The values are" in text.value)


def upload(app, matrix, **columns):
    sheet = pd.DataFrame({"sample": NAMES, **columns})
    values = matrix(list("ab") * 12, names=NAMES, labelled=False)
    return app().upload("Your own files", values=values, sheet=sheet.to_csv(index=False).encode())


@pytest.fixture
def page(app, matrix):
    return upload(app, matrix, condition=list("ab") * 12, batch=np.arange(24) // 12, age=range(24))


def test_the_design_is_stated_and_can_be_changed(page):
    assert "b against a" in card(page) and "adjusted for “batch” and “age”" in card(page)
    page.set("Subject", "sample name").set("Reference", "b")
    assert page.widget("Subject's part of the name").value == "sample name (without the last part)"
    assert "a against b" in card(page) and "paired by" in card(page)
    assert "Within batches" in page.go("comparison").metrics
    page.go("data").set("Batch", "")
    assert "Balanced accuracy" in page.go("comparison").metrics


def test_the_components_take_any_colour_before_and_after_correction(page):
    page.tab("Batches").set("Colour by", "age").tab("Batches")
    page.check_charts()
    titles = [chart["layout"]["title"]["text"] for chart in page.charts]
    assert titles[:2] == ["Before correction, by age", "After correction, by age"]
    assert page.widget("Correct for batches").value


def test_one_click_answers_a_question(app, matrix):
    page = upload(app, matrix, genotype=["WT", "KO"] * 12, treatment=["drug", "drug", "vehicle", "vehicle"] * 6)
    assert "not chosen yet" in card(page) and page.charts
    next(button for button in page.at.button if button.label.startswith("treatment")).click()
    assert "drug against vehicle" in card(page.run())


def test_groups_are_assigned_from_a_proposal(app, matrix):
    names = [f"{group}_{n}" for group in ("KO", "WT") for n in (1, 2, 3)]
    page = app().upload("Your own files", values=matrix(names=names, labelled=False)).tab("Groups")
    assert "no groups to compare" in card(page)
    page.widget("Use these groups").click()
    assert "KO against WT" in card(page.tab("Groups"))


def test_a_kind_of_values_that_cannot_be_is_undone_by_the_same_menu(app):
    page = app(data="srbct").set("Kind of values", "counts")
    assert "cannot be read counts" in page.warnings
    assert not page.set("Kind of values", "auto").warnings


@pytest.mark.parametrize(("classes", "reason"), [(["a"], "Only “b” has"), (["a", "b"], "Every sample is left out")])
def test_leaving_out_too_many_classes_gives_the_reason(page, classes, reason):
    page.tab("Samples").set("Leave out classes", classes).tab("Samples")
    assert reason in card(page) and page.widget("Leave out classes").value == classes
