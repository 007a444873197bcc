import io
import json
from urllib.parse import parse_qs, urlsplit

from engine import open_analysis, open_model


def tables(visit):
    """The leaderboard without its times, and the calls."""
    board = visit.go("comparison").leaderboard
    return board.to_csv(), visit.go("predict").tab("Table").at.dataframe[0].value.to_csv()


def test_the_link_leads_to_the_comparison_with_every_setting(app):
    query = {"data": ["glioma"], "folds": ["3"], "svm": ["paper"], "spectral-vq.poles": ["8"]}
    link = urlsplit(app("share", **query).at.code[0].value)
    assert (link.path, parse_qs(link.query)) == ("/comparison", query)


def test_private_data_stays_out_of_the_link_and_the_script_reads_the_saved_file(app, matrix, download):
    visit = app().upload("Your own files", secret=matrix()).go("share")
    assert visit.at.code[0].value == "/comparison?data=private"
    assert any("not shared" in text.value for text in visit.at.markdown)
    assert f"open_analysis({download('arraylab')[0]!r})" in download("py")[1]


def test_a_saved_analysis_opens_with_no_data_and_gives_the_same_results(app, matrix, download):
    first = app(folds="3", seed="4", svm="paper").upload("Your own files", mine=matrix(["a", "b", "c"] * 5))
    first.go("predict").upload("New samples", new=matrix(["a", "b", "c"] * 2, seed=1))
    expected = tables(first)
    first.go("share")
    second = app("share", data="private")
    assert "private data" in second.warnings
    second.upload("Saved analysis", saved=download("arraylab")[1])
    assert not second.warnings
    assert tables(second) == expected


def test_a_damaged_file_changes_nothing(app, matrix, download):
    visit = app(seed="4").upload("Your own files", mine=matrix()).go("share")
    content = download("arraylab")[1]
    assert "damaged or cut short" in visit.upload("Saved analysis", saved=content[:-100]).warnings
    before, after = (open_analysis(io.BytesIO(file)) for file in (content, download("arraylab")[1]))
    assert (after.data.digest, after.settings) == (before.data.digest, before.settings)


def test_unlabelled_data_can_be_saved(app, matrix, download):
    visit = app().upload("Your own files", mine=matrix(labelled=False)).go("share")
    assert "no class labels" in visit.warnings
    assert open_analysis(io.BytesIO(download("arraylab")[1])).data.values.shape == (6, 200)


def test_a_long_comparison_waits_for_its_button(app, matrix, download, monkeypatch):
    monkeypatch.setattr("pages.serving.jobs._UNASKED", 0)
    visit = app().upload("Your own files", mine=matrix()).go("share")
    assert [button.label for button in visit.at.download_button] == [
        "Download the model",
        "Save the analysis",
        "Download the script",
    ]
    visit.set("Prepare the report", True)
    assert "We analysed 200 features in 6 samples" in download("html")[1]


def test_the_image_format_reaches_other_pages(app, matrix):
    visit = app().upload("Your own files", mine=matrix()).go("share").set("Format of figures", "svg").go("data")
    config = json.loads(visit.at.get("plotly_chart")[0].proto.config)
    assert config["toImageButtonOptions"]["format"] == "svg"
    assert visit.go("share").widget("Format of figures").value == "svg"


def test_the_report_is_about_the_model_and_threshold_chosen_beside_it(app, download):
    visit = app("share").set("Method", "svm").set("Threshold", 0.3)
    assert not visit.warnings
    report = download("html")[1]
    assert "The final model is Linear SVM" in report and "from a probability of 30%" in report
    assert open_model(io.BytesIO(download("arraylab-model")[1])).threshold == 0.3
