"""Work is kept: across sessions of one browser, across data sets, and within the server's memory."""

import gc
import io
import threading
import time
import weakref
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace

import msgspec
import pandas as pd
import pytest

from engine import Settings, read_gene_sets
from engine.prediction.choices import PredictionChoices
from pages.serving import intake, state, storage
from pages.serving.visitors import Visitor


def offered(page):
    return [option.removeprefix("Yours: ") for option in page.widget("Data set").options if "Yours" in option]


def me(page):
    return page.visitor


def leave_out(page, *names):
    me(page).settings = me(page).settings.with_design(without_samples=names)
    return page.run()


NAMES = [f"s{n}" for n in range(12)]
SHEET = pd.DataFrame({"sample": NAMES, "sickness": [*"xxyy"] * 3, "years": range(40, 52)}).to_csv(index=False).encode()
GMT = b"first\tnone\tg0\tg1\tg2\tg3\n"


def restart(tab, browser, files):
    storage._browsers.clear()
    return browser("mine", **tab.at.query_params)


def reload_beside_another_tab(tab, browser, files):
    other = browser("mine", **tab.at.query_params)
    me(other).settings = me(other).settings.with_design(label="class", without_samples=("s5",))
    other.run()
    return browser("mine", **tab.at.query_params)


def evict(tab, browser, files):
    me(tab).belongings.items.clear()
    return tab.run().upload("Your own files", **files)


def restart_and_add_the_sheet_later(*arguments):
    tab = restart(*arguments).upload("Your own files", mine=arguments[2]["mine"])
    return tab.upload("Add labels", sheet=SHEET)


def annotate(tab, browser, files):
    me(tab).annotate(pd.DataFrame({"note": "seen"}, index=NAMES))
    return tab.run()


def go_away_and_choose_it_again(tab, browser, files):
    key = me(tab).data_name
    return tab.set("Data set", "brain").set("Data set", key)


PROMISES = {
    "a reload": lambda tab, browser, files: browser("mine", **tab.at.query_params),
    "an address with no settings": lambda tab, browser, files: browser("mine"),
    "a reload beside another tab": reload_beside_another_tab,
    "a restart": lambda *arguments: restart(*arguments).upload("Your own files", **arguments[2]),
    "a restart, with the sheet added later": restart_and_add_the_sheet_later,
    "an eviction": evict,
    "another data set": go_away_and_choose_it_again,
    "the same files again": lambda tab, browser, files: tab.upload("Your own files", **files),
    "a file that is refused": lambda tab, browser, files: tab.upload("Your own files", empty=b""),
    "a download that fails": lambda tab, browser, files: tab.set("Data set", "golub"),
    "an accession that fails": lambda tab, browser, files: tab.set("Or a GEO accession", "GSE1"),
    "more labels": lambda tab, browser, files: tab.upload("Add labels", more=SHEET.replace(b"sickness", b"other")),
    "gene symbols": lambda tab, browser, files: tab.upload("Add gene symbols", map=b"id,symbol\ng0,TP53\ng1,MYC\n"),
    "an annotation": annotate,
}


@pytest.mark.parametrize("event", PROMISES)
def test_the_data_and_every_setting_are_kept_through(browser, matrix, event):
    files = {"mine": matrix([*"ab"] * 6), "sheet": SHEET}
    tab = browser("mine", repeats="2").upload("Your own files", **files)
    chosen = me(tab).settings.with_design(
        label="sickness", without_samples=("s1",), covariates=("years",), scheme="loo"
    )
    chosen = chosen.with_choices("genes", fdr=0.01).with_choices("prediction", positive="x")
    me(tab).settings = chosen = chosen.tuned("kalman", q=10.0).with_preset("kalman", "paper")
    values = me(tab.run()).data.values
    after = PROMISES[event](tab, browser, files)
    assert me(after).settings == chosen and chosen.set_aside
    assert me(after).data.values.equals(values) and after.metrics["Genes"] == "200"


def test_after_a_restart_the_same_file_is_read_with_its_corrections(browser, matrix):
    tab = browser("mine").upload("Your own files", mine=matrix(labelled=False))
    tab.set("Are the samples in the rows or the columns?", "samples in rows")
    assert restart(tab, browser, {}).upload("Your own files", mine=matrix(labelled=False)).metrics["Samples"] == "200"


def with_secrets(choices):
    """With a name from private data in every field that can hold one."""
    for field in fields(choices):
        value = getattr(choices, field.name)
        if is_dataclass(value):
            choices = replace(choices, **{field.name: with_secrets(value)})
        for secret in (("secret=secret", "secret"), "secret"):
            with suppress(msgspec.ValidationError):
                choices = replace(choices, **{field.name: msgspec.convert(secret, field.type)})
    return choices


def test_no_setting_puts_a_private_name_in_the_address_yet_each_comes_back(monkeypatch):
    first, second, stranger = Visitor("mine"), Visitor("mine"), Visitor("theirs")
    first.settings, first.upload_key = replace(with_secrets(Settings()), dataset="private", scan=""), "~key"
    monkeypatch.setattr(state, "visitor", lambda: first)
    assert repr(first.settings).count("secret") > 30 and "secret" not in str(state.address())
    assert state.address_to_share() == {"data": ["private"]}
    for visitor in (second, stranger):
        state._follow(visitor, state.address())
    assert second.settings == first.settings and stranger.settings == Settings("private")


@pytest.mark.parametrize("upload", ["new_key", "model_key"])
def test_beside_public_data_no_choice_about_an_upload_is_in_the_address(monkeypatch, upload):
    visitor = Visitor("mine", **{upload: "~key"})
    choices = with_secrets(PredictionChoices())
    visitor.settings = Settings("brain", prediction=replace(choices, positive="") if upload == "new_key" else choices)
    monkeypatch.setattr(state, "visitor", lambda: visitor)
    assert "secret" not in str(state.address())


def test_annotations_replace_their_namesakes_and_outlast_a_new_reading(browser, matrix):
    tab = browser("mine").upload("Your own files", mine=matrix(labelled=False), classes=b"6 2 1\n# x y\n1 1 1 2 2 2\n")
    me(tab).annotate(pd.DataFrame({"subtype": [*"ppqq"], "score": range(4)}, NAMES[:4]), found=True)
    me(tab).annotate(pd.DataFrame({"score": [7]}, ["s5"]))
    data = me(tab.run().set("Which number stands for which class?", "reversed")).data
    assert data.samples["class"].iloc[0] == "y" and data.found_groups == ("subtype",)
    assert data.samples["subtype"].fillna("-").tolist() == [*"ppqq--"] and data.samples["score"].sum() == 7


def test_annotating_a_public_set_makes_a_copy_with_its_choices(browser):
    tab = browser("mine", data="leukemia", label="subtype")
    me(tab).annotate(pd.DataFrame({"note": "seen"}, me(tab).data.samples.index))
    assert offered(tab.run()) == ["leukemia"] and me(tab).settings.design.label == "subtype"
    assert "note" not in me(browser("theirs", data="leukemia")).data.samples


def test_gene_sets_belong_to_their_tab_and_their_loss_is_told(browser):
    tab, other = browser("mine", data="brain"), browser("mine", data="brain")
    me(tab).use_gene_sets(sets := read_gene_sets(io.BytesIO(GMT)), "mine.gmt")
    assert me(browser("mine", **tab.run().at.query_params)).gene_sets is sets and me(other.run()).gene_sets is None
    assert "gene sets is not shared" in browser("theirs", **tab.at.query_params).warnings
    assert "gene sets is gone" in restart(tab, browser, {}).warnings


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
    assert word(aligned(first).press("Put them aside")) == (False, ())


def test_no_control_of_the_last_data_set_is_left_to_send_a_late_value(app, matrix):
    page = app()
    earlier = {menu.id for menu in page.at.sidebar.selectbox}
    later = {menu.id for menu in page.upload("Your own files", mine=matrix()).at.sidebar.selectbox}
    assert len(later) > 1 and not earlier & later


def test_without_a_cookie_every_session_is_a_stranger(app, matrix):
    first = app(data="private").upload("Your own files", mine=matrix())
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
    assert page.press("Put them aside").metrics


def test_forgetting_frees_the_data_in_every_tab(browser, matrix):
    page = browser("mine").upload("Your own files", mine=matrix())
    other = browser("mine", "kalman")
    data, cache = weakref.ref(me(page).data), weakref.ref(me(other).cache)
    assert cache().size
    assert not offered(page.press("Forget my data")) and page.metrics["Genes"] != "200"
    assert "gone from the server" in other.run().warnings
    gc.collect()
    assert data() is None and cache() is None


def test_one_upload_can_be_removed(browser, matrix):
    page = browser("mine").upload("Your own files", one=matrix()).upload("Your own files", two=matrix(genes=90))
    assert offered(page.press("Remove one.txt")) == ["two.txt"] and page.metrics["Genes"] == "90"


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
    assert not me(early).cache.size and me(early).data and me(later).data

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
