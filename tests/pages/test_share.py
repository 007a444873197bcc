import io
import json
from urllib.parse import parse_qs, urlsplit

from python_calamine import CalamineWorkbook

from engine import Analysis, open_analysis, open_model, read_expression, read_gene_sets


def tables(visit):
    """The leaderboard without its times, and the calls."""
    board = visit.go("comparison").leaderboard
    return board.to_csv(), visit.go("predict").tab("Table").at.dataframe[0].value.to_csv()


def test_the_link_leads_to_the_comparison_with_every_setting(app):
    query = {"data": ["glioma"], "folds": ["3"], "svm": ["paper"], "spectral-vq.poles": ["8"]}
    link = urlsplit(app("share", **query).at.code[0].value)
    assert (link.path, parse_qs(link.query)) == ("/comparison", query)


def test_private_data_stays_out_of_the_link_and_the_script_reads_the_saved_file(app, matrix, download):
    visit = app(data="private").upload("Your own files", secret=matrix([*"ab"] * 8)).go("share")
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


def test_unlabelled_data_has_a_report_and_can_be_saved_and_is_told_why_it_has_no_script(app, matrix, download):
    visit = app(data="private").upload("Your own files", mine=matrix(labelled=False)).go("share")
    assert "Download the script" not in [button.label for button in visit.at.download_button]
    assert any("no script" in note.value and "no class labels" in note.value for note in visit.at.caption)
    assert open_analysis(io.BytesIO(download("arraylab")[1])).data.values.shape == (6, 200)
    assert "Quality" in download("html")[1] and not visit.warnings


def test_an_open_question_stands_above_the_page_once_and_the_report_waits_for_it(app, matrix):
    rows = "".join(f"s{n},{'ab'[n % 2]},{'xy'[n // 2 % 2]}\n" for n in range(8))
    files = {"mine": matrix([*"ab"] * 4, labelled=False), "sheet": f"sample,diet,light\n{rows}".encode()}
    visit = app(data="private").upload("Your own files", **files).go("share")
    assert [button.label for button in visit.at.download_button] == ["Save the analysis"] and not visit.warnings
    (answer,) = (button for button in visit.at.button if "light" in button.label)
    answer.click()
    assert "Download the report" in [button.label for button in visit.run().at.download_button]
    assert visit.visitor.settings.design.label == "light" and "light" not in str(visit.at.query_params)


def test_each_download_has_another_name_under_other_settings(app, matrix, download):
    visit = app(data="private").upload("Your own files", mine=matrix([*"ab"] * 8)).go("share")
    kinds = "html", "xlsx", "py", "arraylab-model"
    before = {download(kind)[0] for kind in kinds}
    visit.set("Threshold", 0.3)
    assert not before & {download(kind)[0] for kind in kinds}
    assert "Leaderboard" in CalamineWorkbook.from_filelike(io.BytesIO(download("xlsx")[1])).sheet_names


def test_an_opened_model_and_own_gene_sets_come_back_with_the_saved_analysis(app, matrix, download):
    def calls(visit):
        return visit.go("predict").tab("Table").at.dataframe[0].value.to_csv()

    model = Analysis(read_expression(io.BytesIO(matrix([*"ab"] * 8)))).prediction.model_file()
    first = app("predict", data="glioma").upload("Model file", model=model)
    first.upload("New samples", new=matrix([*"ab"] * 2, labelled=False, seed=1))
    first.visitor.use_gene_sets(sets := read_gene_sets(io.BytesIO(b"mine\tnone\tTP53\tMYC\tEGFR\n")), "mine.gmt")
    expected = calls(first)
    first.go("share")
    second = app("share", data="private").upload("Saved analysis", saved=download("arraylab")[1])
    assert calls(second) == expected and second.visitor.gene_sets.digest == sets.digest


def test_a_long_comparison_waits_for_its_button(app, matrix, download, monkeypatch):
    monkeypatch.setattr("pages.serving.jobs._UNASKED", 0)
    visit = app(data="private").upload("Your own files", mine=matrix([*"ab"] * 8)).go("share")
    assert [button.label for button in visit.at.download_button] == [
        "Download the model",
        "Save the analysis",
        "Download the script",
    ]
    visit.set("Prepare the report", True)
    assert "We analysed 200 features in 16 samples" in download("html")[1]


def test_the_image_format_reaches_other_pages(app, matrix):
    visit = (
        app(data="private")
        .upload("Your own files", mine=matrix())
        .go("share")
        .set("Format of figures", "svg")
        .go("data")
    )
    config = json.loads(visit.at.get("plotly_chart")[0].proto.config)
    assert config["toImageButtonOptions"]["format"] == "svg"
    assert visit.go("share").widget("Format of figures").value == "svg"


def test_the_report_is_about_the_model_and_threshold_chosen_beside_it(app, download):
    visit = app("share", data="glioma").set("Method", "svm").set("Threshold", 0.3)
    assert not visit.warnings
    model = open_model(io.BytesIO(download("arraylab-model")[1]))
    assert (model.provenance.title, model.threshold) == ("Linear SVM", 0.3) and model.fingerprint in download("html")[1]
