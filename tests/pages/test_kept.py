"""Work is kept: across sessions of one browser, across data sets, and within the server's memory."""

import gc
import threading
import time
import weakref
from dataclasses import replace

import pytest

from engine.prediction.choices import PredictionChoices
from pages.serving import gate, intake, storage
from pages.serving.visitors import Visitor


@pytest.fixture
def browser(app, monkeypatch):
    """Opens a tab in the browser of this name, on a server that holds nothing yet."""
    monkeypatch.setattr(storage, "_browsers", {})

    def tab(name, page="data", **query):
        monkeypatch.setattr(gate, "token_of", lambda cookie: name)
        return app(page, **query)

    return tab


def me(page):
    return page.at.session_state["visitor"]


def offered(page):
    return [option.removeprefix("Yours: ") for option in page.widget("Data set").options if "Yours" in option]


def press(page, label):
    next(button for button in page.at.button if button.label.startswith(label)).click()
    return page.run()


def leave_out(page, *names):
    me(page).settings = me(page).settings.with_design(without_samples=names)
    return page.run()


def test_a_reload_brings_back_the_upload_and_the_choices_that_the_address_leaves_out(browser, matrix):
    first = leave_out(browser("mine").upload("Your own files", secret=matrix()), "s0")
    address = dict(first.at.query_params)
    assert not {"secret", "s0", "mine"} & set(str(address).replace("'", " ").replace(".", " ").split())
    for again in (browser("mine", **address), browser("mine")):
        assert again.metrics["Genes"] == "200" and me(again).settings == me(first).settings
    stranger = browser("theirs").upload("Your own files", other=matrix(genes=90))
    assert offered(stranger) == ["other.txt"]
    linked = browser("theirs", **address)
    assert "does not share" in linked.warnings and not linked.metrics


def test_a_pasted_link_sets_its_own_tab_and_leaves_the_other_alone(browser, matrix):
    first = leave_out(browser("mine").upload("Your own files", mine=matrix()), "s0")
    second = browser("mine", **first.at.query_params, repeats="3")
    assert (me(second).settings.design.repeats, me(second).settings.design.without_samples) == (3, ("s0",))
    public = browser("mine", data="brain")
    assert public.metrics["Genes"] == "5,597" and offered(public) == ["mine.txt"]
    assert first.run().metrics["Genes"] == "200" and me(first).settings.design.repeats == 1


def test_the_address_names_no_uploaded_study_even_once_it_is_off_the_list(browser, matrix):
    page = browser("mine", "studies", data="brain", study="glioma").upload("Upload a study", secret=matrix())
    matches = ("secret.txt=a=", "glioma=glioblastoma=")
    me(page).settings = replace(me(page).settings, prediction=PredictionChoices(study_classes=matches))
    assert len(me(browser("mine", **page.run().at.query_params)).other_studies) == 2
    for shown in (str(page.at.query_params), str(page.set("Other studies", ["glioma"]).at.query_params)):
        assert "secret" not in shown and matches[1] in shown


def test_the_word_on_alignment_stays_with_its_samples_across_data_sets_and_tabs(browser, matrix):
    def aligned(page):
        said = PredictionChoices(align=True, anchors=("s0=a",))
        me(page).settings = replace(me(page).settings, prediction=said)
        return page.run()

    def word(page):
        return me(page).settings.prediction.align, me(page).settings.prediction.anchors

    first = browser("mine").upload("Your own files", mine=matrix()).go("predict")
    key = me(first).data_name
    aligned(first.upload("New samples", new=matrix(seed=1))).set("Data set", "brain").set("Data set", key)
    assert word(first) == (True, ("s0=a",))
    assert word(browser("mine", data="brain").set("Data set", key)) == (False, ())
    assert word(aligned(first).upload("New samples", other=matrix(seed=2))) == (False, ())
    assert word(press(aligned(first), "Put them aside")) == (False, ())


def test_no_control_of_the_last_data_set_is_left_to_send_a_late_value(app, matrix):
    page = app()
    earlier = {menu.id for menu in page.at.sidebar.selectbox}
    later = {menu.id for menu in page.upload("Your own files", mine=matrix()).at.sidebar.selectbox}
    assert len(later) > 1 and not earlier & later


def test_without_a_cookie_every_session_is_a_stranger(app, matrix):
    first = app().upload("Your own files", mine=matrix())
    assert not offered(app()) and not app(**first.at.query_params).metrics


def test_each_data_set_comes_back_with_its_own_choices(browser, matrix):
    page = browser("mine", data="leukemia").set("Classes", "subtype")
    one = me(leave_out(page.upload("Your own files", one=matrix()), "s1").set("Validation", "loo")).upload_key
    page.upload("Your own files", two=matrix(genes=90))
    assert offered(page) == ["one.txt", "two.txt"] and not me(page).settings.design.without_samples
    assert page.set("Data set", "leukemia").widget("Classes").value == "subtype"
    assert page.widget("Validation").value != "loo"
    assert page.set("Data set", one).widget("Validation").value == "loo"
    assert me(page).settings.design.without_samples == ("s1",) and not page.warnings.count("default is used")


def test_after_a_restart_nothing_stands_in_and_the_same_file_carries_on(browser, matrix):
    address = dict(browser("mine", repeats="2").upload("Your own files", mine=matrix()).at.query_params)
    storage._browsers.clear()
    browser("mine").upload("Your own files", another=matrix(genes=90))
    page = browser("mine", "comparison", **address)
    assert "gone from the server" in page.warnings and not page.metrics
    page.go("data").upload("Your own files", mine=matrix())
    assert dict(page.at.query_params) == address and page.metrics["Genes"] == "200"


def test_lost_new_samples_are_not_replaced_by_the_datas_own(browser, matrix):
    page = browser("mine").upload("Your own files", mine=matrix([*"ab"] * 8)).go("predict")
    me(page).drop(me(page.upload("New samples", new=matrix([*"ab"], labelled=False, seed=1))).new_key)
    assert "new samples are gone" in page.run().run().warnings and not page.metrics
    assert press(page, "Put them aside").metrics


def test_forgetting_frees_the_data_in_every_tab(browser, matrix):
    page = browser("mine").upload("Your own files", mine=matrix())
    other = browser("mine", "kalman")
    data, cache = weakref.ref(me(page).data), weakref.ref(me(other).cache)
    assert cache().size
    assert not offered(press(page, "Forget my data")) and page.metrics["Genes"] != "200"
    assert "gone from the server" in other.run().warnings
    gc.collect()
    assert data() is None and cache() is None


def test_one_upload_can_be_removed(browser, matrix):
    page = browser("mine").upload("Your own files", one=matrix()).upload("Your own files", two=matrix(genes=90))
    assert offered(press(page, "Remove one.txt")) == ["two.txt"] and page.metrics["Genes"] == "90"


def test_results_on_new_samples_for_public_data_stay_out_of_the_shared_cache(browser):
    page = browser("mine", "predict", data="brain")
    new = (me(page).data.values.iloc[:3] + 0.01).rename("new {}".format).T.to_csv(sep="\t").encode()
    before = storage.SHARED_CACHE.size
    assert page.upload("New samples", new=new).metrics["Called"] == "3 of 3"
    assert storage.SHARED_CACHE.size == before


def test_the_budget_drops_results_first_then_tells_whoever_was_away_longest(browser, matrix, monkeypatch):
    early = leave_out(browser("early").upload("Your own files", early=matrix()), "s0")
    later = browser("later").upload("Your own files", later=matrix())
    monkeypatch.setattr(storage, "BUDGET", storage.CACHE_BYTES + 2 * me(early).belongings.size + 100)
    storage.make_room()
    assert not me(early).own_cache.size and me(early).data and me(later).data

    last = browser("last").upload("Your own files", last=matrix())
    assert me(last).data and me(later).data
    assert "short of memory" in early.run().warnings and "early.txt" in early.warnings and not early.metrics
    assert me(early.upload("Your own files", early=matrix())).settings.design.without_samples == ("s0",)

    assert "no room" in last.upload("Your own files", large=matrix(genes=900)).warnings
    assert last.metrics["Genes"] == "200" and me(early).data


def test_uploads_expire_hours_after_the_last_visit(browser, matrix):
    visitor = me(browser("mine").upload("Your own files", mine=matrix()))
    for hours, is_kept in ((storage.HOURS_KEPT - 1, True), (storage.HOURS_KEPT + 1, False)):
        visitor.belongings.last_seen = time.time() - 3600 * hours
        storage.expire()
        assert bool(visitor.data) == is_kept


def test_reading_stops_when_nobody_waits_for_it(monkeypatch):
    visitor, stopped = Visitor("left"), threading.Event()
    monkeypatch.setattr(intake, "visitor", lambda: visitor)
    monkeypatch.setattr(intake, "_PATIENCE", 0.2)

    def endless(progress):
        try:
            while not stopped.wait(0.01):
                progress(0.5)
        finally:
            stopped.set()

    intake.start([], endless, print, "")
    assert "was stopped" in str(visitor.belongings.tasks[0].result.exception(10))


def test_viewers_are_told_of_changes_in_the_data_folder(app, matrix, tmp_path, monkeypatch):
    (folder := tmp_path / "lab").mkdir()
    (folder / "demo.tsv").write_bytes(matrix(labelled=False))
    (folder / "demo.cls").write_text("6 2 1\n# sick well\n0 0 0 1 1 1\n")
    monkeypatch.setenv("ARRAYLAB_DATA_DIR", str(folder))
    page = app().set("Data set", "lab/demo.tsv")
    assert page.metrics["Classes"] == "2"

    (folder / "demo.cls").write_text("6 3 1\n# sick well other\n0 0 1 1 2 2\n")
    assert "have changed" in page.run().warnings and page.metrics["Classes"] == "3"
    assert "have changed" not in page.run().warnings

    folder.rename(tmp_path / "moved")
    assert "still seeing" in page.run().warnings and page.metrics["Classes"] == "3"
    assert page.set("Data set", "brain").metrics["Genes"] == "5,597"
    newcomer = app(data="brain")
    assert "folder cannot be read" in newcomer.warnings and newcomer.metrics["Genes"] == "5,597"
