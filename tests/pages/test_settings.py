import pytest

from engine import evaluate, load_dataset, make_model
from engine.wording import percent


def test_the_page_shows_what_the_engine_computes(app):
    data = load_dataset("glioma")
    result = evaluate(make_model("wavelet-ann", level=5), data.values, data.samples["class"])
    assert app("wavelet_ann", data="glioma").set("Level", 5).metrics["Balanced accuracy"] == percent(
        result.balanced_accuracy
    )


def test_settings_survive_a_change_of_page_and_reach_the_comparison(app):
    page = app("spectral_vq", data="glioma")
    usual = page.metrics["Balanced accuracy"]
    tuned = page.set("Poles", 2).metrics["Balanced accuracy"]
    assert tuned != usual
    assert page.go("comparison").leaderboard["Balanced accuracy"]["Spectral VQ"].replace(".0%", "%") == tuned
    assert page.go("spectral_vq").widget("Poles").value == 2


def test_the_paper_switch_moves_the_sliders_and_reset_undoes_a_change(app):
    page = app("spectral_vq", data="glioma", folds="2").set("Settings", "paper")
    assert (page.widget("Poles").value, page.widget("Frame length").value) == (20, 128)
    page.set("Poles", 4).widget("Reset").click()
    assert page.run().widget("Poles").value == 20


def test_a_setting_that_cannot_work_is_not_offered(app):
    page = app("spectral_vq", data="glioma", folds="2").set("Poles", 30).set("Frame length", 8)
    assert page.widget("Poles").options == ["2", "4", "6"]
    assert any("“Poles” is 6 instead of 30" in caption.value for caption in page.at.caption)


def test_the_address_reproduces_the_numbers_for_another_visitor(app):
    first = app("kalman", data="brain").set("Classifier", "1nn").set("Noise allowance r", 30.0).set("Folds", 3)
    first.go("wavelet_ann").set("Settings", "paper").go("comparison")
    second = app("comparison", **first.at.query_params)
    assert first.leaderboard.equals(second.leaderboard)
    assert not first.leaderboard.equals(app("comparison", data="brain").leaderboard)


def test_bad_values_in_a_link_fall_back_with_a_notice(app):
    page = app(data="srbct", **{"kalman.q": "-3", "label": "nothing", "folds": "many"})
    assert all(word in page.warnings for word in ("kalman.q", "nothing", "many"))
    assert page.metrics["Samples"].endswith("88") and "kalman.q" not in page.at.query_params
    assert "no data set named" in app(data="lab/../../etc/passwd").warnings


def test_a_link_to_private_data_shows_nothing_in_its_place(app, matrix):
    owner = app(data="glioma").upload("Your own files", mine=matrix(("secret",) * 3 + ("b",) * 3 + ("c",) * 3))
    owner.tab("Samples").set("Leave out classes", ["secret"])
    assert "secret" not in str(owner.at.query_params)
    stranger = app("comparison", **owner.at.query_params)
    assert "does not share" in stranger.warnings and not stranger.charts
    assert stranger.set("Data set", "srbct").charts


def test_leaving_out_a_class_and_a_sample(app):
    page = (
        app(data="srbct")
        .tab("Samples")
        .set("Leave out classes", ["BL"])
        .tab("Samples")
        .set("Leave out samples", ["EWS-T1"])
    )
    assert page.go("spectral_vq").metrics["Errors"].endswith("of 71")
    assert page.metrics["Chance"] == "33.3%"


def test_a_long_sweep_waits_for_its_button_and_then_stays(app, monkeypatch):
    monkeypatch.setattr("pages.serving.jobs._UNASKED", 0)
    page = app("kalman", data="glioma", folds="2").tab("Sweep").set("Sweep", "Signal allowance q")
    page.tab("Sweep")
    assert not page.charts
    page.widget("Run the sweep").click()
    assert page.tab("Sweep").charts
    assert page.set("Signal allowance q", 30.0).tab("Sweep").charts


def test_a_link_carries_an_example_scan_and_announces_what_it_cannot_carry(app):
    first = app("reliability").set("Scan", "Example scan 1")
    assert app("reliability", **first.at.query_params).metrics == first.metrics != app("reliability").metrics
    assert "private scan" in app("reliability", scan="private").warnings
    assert "not shared" in app(new="private").warnings


def test_a_widget_that_the_browser_draws_late_starts_at_the_setting(app):
    query = {"data": "brain", "label": "tumour", "folds": "3", "seed": "7", "spectral-vq": "paper"}
    page = app("spectral_vq", **query, **{"spectral-vq.standardise": "True"})
    page.at.session_state["more.spectral-vq"] = True
    page.run()
    defaults = {label: page.widget(label).proto.default for label in ("Settings", "Folds", "Log and standardise")}
    assert defaults == {"Settings": [1], "Folds": [3], "Log and standardise": True}
    assert page.widget("Classes").options[page.widget("Classes").proto.default] == "tumour"
    assert page.at.number_input[0].proto.default == 7


def test_the_sidebar_says_when_samples_are_not_analysed(app, matrix):
    page = app(data="glioma").upload("Your own files", mine=matrix([*"aaabbb", "alone"]))
    assert page.at.sidebar.caption[0].value == "6 of 7 samples, 2 classes"


def test_tuning_is_marked_and_comes_back_with_its_preset(app):
    page = app("spectral_vq", data="glioma", folds="2").set("Settings", "paper").set("Poles", 4)
    assert page.widget("Settings").options == ["Recommended", "Paper, tuned"]
    assert page.set("Settings", "recommended").widget("Settings").options == ["Recommended", "Paper"]
    assert page.set("Settings", "paper").widget("Poles").value == 4


def test_the_paper_preset_on_a_small_upload_says_what_was_lowered(app, matrix):
    page = app(data="glioma").upload("Your own files", mine=matrix()).go("spectral_vq").set("Settings", "paper")
    assert any("instead of 64" in caption.value for caption in page.at.caption)


def test_cleared_stages_stay_empty_and_can_be_put_in_another_order(app):
    page, label = app("wavelet_ann", data="glioma").tab("Stages"), "Stages, first to last"
    usual = page.widget(label).value
    assert page.set(label, []).tab("Stages").widget(label).value == [] and not page.charts
    assert page.set(label, usual[::-1]).tab("Stages").widget(label).value == usual[::-1] and page.charts


def test_the_curve_follows_the_slider_last_moved_and_shows_what_was_pinned(app):
    page = app("spectral_vq", data="glioma", folds="2")
    assert page.charts[0]["layout"]["xaxis"]["title"]["text"] == "Poles"
    pinned = page.metrics["Balanced accuracy"]
    page.widget("Pin").click()
    curve = page.run().set("Frame length", 64).charts[0]["layout"]
    assert curve["xaxis"]["title"]["text"] == "Frame length" and pinned in curve["annotations"][0]["text"]
    assert any(f"(frame length 32) score {pinned}" in caption.value for caption in page.at.caption)
    page.check_charts()


@pytest.mark.parametrize(("name", "entry"), [("wavelet_ann", "wavelet-ann.kalman"), ("kalman", "kalman.filter")])
def test_the_filter_is_a_switch_in_the_chain(app, name, entry):
    page = app(name, data="glioma", folds="2")
    assert entry in page.set("Kalman filter", not page.widget("Kalman filter").value).at.query_params
    assert len(page.charts) >= 2 and not page.warnings


def test_comparison_looks_into_the_method_in_its_headline_until_another_is_picked(app):
    page = app("comparison", data="glioma", folds="2").tab("One method")
    best, followed = page.metrics["Highest score"], page.charts
    assert best != "Panel ridge"
    assert page.set("Method", best).tab("One method").charts == followed
    assert page.set("Method", "Panel ridge").tab("One method").charts != followed


def test_the_marker_table_is_not_named_after_a_classifiers_settings(app, monkeypatch):
    names = []
    monkeypatch.setattr("streamlit.download_button", lambda label, data, name, *_, **__: names.append(name))
    app("comparison", data="glioma", folds="2", **{"spectral-vq.poles": "4"}).tab("Markers")
    assert "poles-4" in names[-2] and "markers" in names[-1] and "poles" not in names[-1]


def test_where_class_and_batch_coincide_no_tab_draws_an_accuracy(app, matrix):
    sheet = "sample\tbatch\n" + "".join(f"s{n}\t{'xy'[n // 4]}\n" for n in range(8))
    page = app(data="glioma").upload("Your own files", mine=matrix([*"aaaabbbb"]), sheet=sheet.encode())
    for name in ("kalman", "spectral_vq", "wavelet_ann", "comparison"):
        for tab in set(page.go(name).tabs) - {"The paper"}:
            shown = " ".join(str(chart["layout"] | {"template": None}) for chart in page.tab(tab).charts).lower()
            assert "accuracy" not in shown and "nan%" not in str([own.value for own in page.at.markdown]), (name, tab)
        assert "No figure" in page.metrics.values()
