import io

import numpy as np
import pandas as pd

from engine import fit_predictor, make_model, read_expression, save_model

CLASSES = ("a",) * 10 + ("b",) * 10


def shifted(content):
    """The same file from another laboratory."""
    header, labels, *rows = content.decode().splitlines(keepends=True)
    table = pd.read_csv(io.StringIO("".join(rows)), sep="\t", header=None, index_col=0)
    table = table.add(np.random.default_rng(0).normal(0, 1.5, len(table)), axis=0)
    return (header + labels + table.to_csv(sep="\t", header=False)).encode()


def calls(page):
    return tuple(page.tab("Table").at.dataframe[-1].value["Call"])


def said(page):
    return " ".join(element.value for element in (*page.at.markdown, *page.at.info, *page.at.caption))


def test_srbct_calls_its_tumours_and_marks_the_others(app):
    page = app("predict", data="srbct")
    assert "prove nothing" in page.warnings and " right" not in said(page).partition("Typicality is")[0]
    page.set("Hold the test set out", True)
    assert "20 right, 0 wrong" in said(page) and "3 with no call, 2 marked" in said(page)
    assert "no sample's name or values" in said(page.tab("The model"))
    assert "holds values of training samples" in page.set("Method", "1nn").tab("The model").warnings


def test_another_laboratory_is_refused_until_the_user_asks_for_alignment(app, matrix):
    page = app().upload("Your own files", mine=matrix(CLASSES)).go("predict")
    page.upload("New samples", new=shifted(matrix(CLASSES, seed=1)))
    assert "No calls were made" in page.warnings and "align=" not in page.warnings
    page.set("Yes, align them", True)
    assert calls(page) == CLASSES and "depends on the rest of the cohort" in said(page)


def test_no_and_not_sure_each_lead_to_calls(app, matrix):
    page = app().upload("Your own files", mine=matrix(CLASSES)).go("predict")
    page.upload("New samples", new=shifted(matrix(("a",) * 8, labelled=False, seed=1)))
    first = page.set("No", True).widget("Known to be a").options[:2]
    assert set(calls(page.set("Known to be a", first))) == {"a"} and "of known class" in said(page)
    page.set("Known to be a", []).set("Not sure", True).set("Use gene pairs", True)
    assert page.metrics["Called"] == "8 of 8" and "called alone" in said(page)


def test_labels_spelt_otherwise_are_asked_about_beside_the_calls(app, matrix):
    page = app().upload("Your own files", mine=matrix(CLASSES)).go("predict")
    page.upload("New samples", new=matrix(("x",) * 4 + ("y",) * 4, seed=1))
    assert "Which classes do “x” and “y”" in page.warnings
    assert "8 right, 0 wrong" in said(page.set("x", "a").set("y", "b"))


def test_the_threshold_moves_the_calls_and_says_what_it_gives(app):
    page = app("predict", data="glioma")
    page.at.session_state["threshold"] = True
    low, high = (calls(page.set("Threshold", threshold)) for threshold in (0.1, 0.9))
    positive = page.widget("Positive class").value
    assert low.count(positive) > high.count(positive)
    page.at.session_state["threshold"] = True
    assert "reaches 90% gives a sensitivity" in said(page.run())


def test_a_model_file_needs_no_training_data(app, matrix):
    data = read_expression(io.BytesIO(matrix(CLASSES)))
    content = save_model(fit_predictor(make_model("signature"), data, data.samples["class"]))
    page = app("predict", data="private").upload("Model file", broken=content[:-99])
    assert "damaged" in page.warnings
    assert "Signature with 10 genes" in said(page.upload("Model file", model=content))
    assert calls(page.upload("New samples", new=matrix(("a", "b"), labelled=False, seed=1))) == ("a", "b")


def test_another_study_is_matched_aligned_and_scored(app, matrix):
    page = app().upload("Your own files", mine=matrix(CLASSES)).go("studies")
    page.upload("Upload a study", other=shifted(matrix(("x",) * 10 + ("y",) * 6, seed=1)))
    assert "Which classes do" in page.warnings
    assert (
        "Leeds was not called"
        in page.set("x", "a").set("y", "b").tab("Names and classes").set("Name", "Leeds").warnings
    )
    page.set("Yes, align them", True)
    assert page.metrics["Balanced accuracy"] == "100%" and page.metrics["Genes matched"] == "200"
    assert len(page.tabs) == 6
    for label in page.tabs:
        page.tab(label).check_charts()
        assert not page.warnings


def test_a_risk_model_scores_new_samples_and_other_studies(app, matrix):
    def study(seed):
        content = matrix(("a",) * 20 + ("b",) * 20, labelled=False, seed=seed)
        names = content.decode().partition("\n")[0].split("\t")[1:]
        time = np.random.default_rng(seed).exponential(np.repeat([10, 100], 20)).round(1) + 1
        sheet = pd.DataFrame(
            {"sample": names, "OS months": time, "OS status": np.resize(["dead", "dead", "alive"], 40)}
        )
        return {f"values{seed}": content, f"sheet{seed}": sheet.to_csv(index=False).encode()}

    page = app().upload("Your own files", **study(0)).go("predict")
    assert "training samples" in page.warnings and "predicts survival" in said(page)
    assert "ranks these patients better than chance" in said(page.upload("New samples", **study(1)))
    assert "ranks these patients better" in said(page.go("studies").upload("Upload a study", **study(2)))
