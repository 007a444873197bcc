import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pages.serving.storage import SHARED_CACHE
from pages.ui.text import plain


def test_an_upload_survives_widgets_and_pages_and_stays_out_of_the_shared_cache(app, matrix):
    page = app()
    before = SHARED_CACHE.size
    page.upload("Your own files", mine=matrix()).set("Validation", "loo")
    assert page.go("spectral_vq").metrics["Errors"] == "0 of 6"
    assert page.go("data").metrics["Genes"] == "200"
    assert SHARED_CACHE.size == before
    assert "Yours" not in str(app().widget("Data set").options)


@pytest.mark.parametrize("content", [b"", b"\x00\x01\x02" * 50, b"gene\ta\tb\ng1\t1\t2\ng2\t3\t4\ng3\tinf\t1\n"])
def test_a_bad_file_leaves_the_previous_data(app, matrix, content):
    page = app(data="private").upload("Your own files", good=matrix()).upload("Your own files", bad=content)
    assert "bad.txt" in page.warnings and "previous data stays" in page.warnings
    assert page.metrics["Samples"] == "6"


def data_of(page):
    return page.at.session_state["visitor"].data


def told(page):
    return " ".join(element.value for element in (*page.at.markdown, *page.at.warning, *page.at.toast))


def sheet(**columns):
    return pd.DataFrame(columns).to_csv(index=False).encode()


def test_what_was_understood_is_shown_until_it_is_confirmed(app, matrix):
    labels = sheet(sample=[f"s{n}" for n in range(6)], diagnosis=[*"xxxxyy"])
    page = app(data="private").upload("Your own files", mine=matrix(labelled=False), labels=labels)
    for fact in ("samples in columns", "6 samples", "200 genes", "column “gene”", "column “sample”", "x (4) and y (2)"):
        assert fact in told(page)
    assert page.at.expander[-1].proto.expanded
    page.widget("This is right").click()
    assert not page.run().at.expander[-1].proto.expanded


def test_labels_can_be_added_afterwards_flipped_and_removed(app, matrix):
    page = app(data="private").upload("Your own files", mine=matrix(labelled=False))
    assert "no class labels" in page.go("kalman").warnings
    page.go("data").upload("Add labels", classes=b"6 2 1\n# sick well\n1 1 1 2 2 2\n")
    assert data_of(page).samples["class"].iloc[0] == "sick"
    page.set("Which number stands for which class?", "reversed")
    assert data_of(page).samples["class"].iloc[0] == "well"
    assert page.at.session_state["visitor"].settings.reading.cls_mapping == "reversed"
    page.widget("Remove the labels of “classes.txt”").click()
    assert page.run().metrics["Classes"] == "0"


@pytest.mark.parametrize(
    ("content", "verdict"),
    [
        (sheet(id=[*"ABCD"], sex=[*"FMFM"], type=["Case", "Control"] * 2, score=[0.7, 0.4, 0.7, 0.1]), "sample sheet"),
        (sheet(gene=[f"g{n}" for n in range(200)], patient=np.arange(200) / 7), "one sample"),
        (sheet(gene=[f"g{n}" for n in range(50)], logFC=0.5, AveExpr=7.1, t=2.2, **{"P.Value": 0.01}), "results"),
    ],
    ids=["sheet", "one sample", "results"],
)
def test_a_file_of_another_kind_is_named_and_costs_nothing(app, matrix, content, verdict):
    page = app(data="private").upload("Your own files", mine=matrix()).upload("Your own files", wrong=content)
    assert verdict in page.warnings and (page.metrics["Samples"], page.metrics["Genes"]) == ("6", "200")


def test_a_sheet_on_the_main_uploader_never_relabels_a_public_set(app):
    page = app(data="brain").upload("Your own files", classes=b"42 2 1\n# a b\n" + b"0 1 " * 21)
    assert "This is a sample sheet" in page.warnings and page.metrics["Classes"] == "5"


def test_a_doubt_is_recalled_on_other_pages_until_it_is_answered(app, matrix):
    page = app(data="private").upload(
        "Your own files", mine=matrix(labelled=False), classes=b"6 2 1\n# sick well\n1 1 1 0 0 0\n"
    )
    assert "room for doubt" in page.warnings and "Which number" in page.go("kalman").warnings
    page.go("data").widget("This is right").click()
    assert "Which number" not in page.run().go("kalman").warnings


def test_a_mismatched_sheet_on_the_main_uploader_gets_the_real_reason(app, matrix):
    page = app(data="private").upload("Your own files", mine=matrix(labelled=False))
    page.upload("Your own files", labels=sheet(sample=[f"other{n}" for n in range(6)], diagnosis=[*"xxxyyy"]))
    assert "does not fit “mine.txt”" in page.warnings and "s0" in page.warnings and "numbers" not in page.warnings


def test_adding_labels_or_symbols_keeps_the_choices(app, matrix):
    names = [f"s{n}" for n in range(8)]
    page = app(data="private").upload(
        "Your own files", mine=matrix([*"aabb"] * 2), more=sheet(sample=names, sex=[*"FM"] * 4)
    )
    page.set("Classes", "sex").set("Validation", "loo").tab("Samples").set("Leave out samples", ["s1"])
    before = page.at.session_state["visitor"].settings
    page.upload("Add labels", grades=sheet(sample=names, grade=["low"] * 4 + ["high"] * 4))
    page.widget("Add gene symbols").upload("map.csv", sheet(id=["G0", "G1"], symbol=["TP53", "MYC"]))
    assert page.run().at.session_state["visitor"].settings == before and before.design.without_samples == ("s1",)
    assert "grade" in data_of(page).samples and list(data_of(page).symbols[:2]) == ["TP53", "MYC"]


def test_labels_for_a_bundled_set_leave_an_upload_in_place(app, matrix):
    page = app(data="private").upload("Your own files", mine=matrix()).set("Data set", "brain").set("Validation", "loo")
    page.upload("Add labels", classes=b"42 2 1\n# a b\n" + b"0 1 " * 21)
    assert {"Yours: mine.txt", "Yours: brain", "brain"} <= set(page.widget("Data set").options)
    assert page.metrics["Classes"] == "2" and page.widget("Validation").value == "loo"


def test_a_left_out_class_is_out_of_the_overview_and_the_checks(app, matrix):
    page = app(data="private").upload("Your own files", mine=matrix([*"ab"] * 8 + ["rare"] * 2))
    assert "rare" in str(page.charts) and "rare" in told(page.tab("Checks"))
    page.widget("This is right").click()
    page.tab("Samples").set("Leave out classes", ["rare"])
    assert page.tab("Overview").charts and "rare" not in str(page.charts) and page.metrics["Samples"].startswith("16")
    assert "rare" not in page.tab("Checks").warnings


def test_test_samples_do_not_take_the_labels_of_their_namesakes(app, matrix):
    page = app(data="private").upload(
        "Your own files",
        train=matrix(labelled=False),
        test=matrix([*"abab"], labelled=False, seed=1),
        labels=sheet(sample=[f"s{n}" for n in range(6)], diagnosis=[*"xxxyyy"]),
    )
    assert data_of(page).samples.groupby("split")["diagnosis"].count().to_dict() == {"train": 6, "test": 0}


def test_labels_join_a_training_and_a_test_matrix_one_after_the_other_or_as_full_sheets(app, matrix):
    later = [f"t{n}" for n in range(4)]
    matrices = {"train": matrix(labelled=False), "test": matrix([*"abab"], names=later, labelled=False, seed=1)}
    page = (
        app(data="private")
        .upload("Your own files", **matrices)
        .upload("Add labels", one=b"6 2 1\n# x y\n0 0 0 1 1 1\n")
    )
    assert "".join(data_of(page.upload("Add labels", two=b"4 2 1\n# x y\n0 1 0 1\n")).samples["class"]) == "xxxyyyxyxy"
    clinical = sheet(sample=[*(f"s{n}" for n in range(6)), *later, "absent"], diagnosis=[*"xxxyyyxyxyy"], age=range(11))
    page.upload("Your own files", **matrices, first=clinical, second=clinical)
    assert "".join(data_of(page).samples["diagnosis"]) == "xxxyyyxyxy"


@pytest.mark.parametrize("answer", ["by choice", "by sheet"])
def test_a_real_doubt_is_a_question_and_the_data_in_use_stays_meanwhile(app, answer):
    names = {"index": [f"r{n}" for n in range(8)], "columns": [f"c{n}" for n in range(120)]}
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(8, 120)), **names).to_csv().encode()
    page = app(data="brain").upload("Your own files", wide=wide)
    assert page.metrics["Samples"] == "42" and "rows or the columns" in page.at.radio[0].label
    if answer == "by choice":
        page.at.radio[0].set_value("samples in rows")
    else:
        page.upload("Your own files", labels=sheet(sample=names["index"], diagnosis=[*"xy"] * 4))
    assert list(data_of(page.run()).samples.index) == names["index"] and not page.at.radio


def test_an_upload_is_not_mixed_with_earlier_ones(app, matrix):
    page = app(data="private").upload("Your own files", bad=b"")
    assert not page.widget("Your own files").value
    page.upload("Your own files", first=matrix(labelled=False)).upload("Your own files", second=matrix([*"aabb"]))
    assert page.metrics["Samples"] == "4" and not page.warnings


def test_labels_can_follow_their_matrix_into_the_same_uploader(app, matrix):
    page = app(data="private").upload("Your own files", mine=matrix(labelled=False))
    assert page.upload("Your own files", labels=b"6 2 1\n# sick well\n0 0 0 1 1 1\n").metrics["Classes"] == "2"


def test_any_data_can_be_relabelled_without_touching_the_shared_copy(app):
    page = app(data="brain")
    assert "labels stay as they were" in page.upload("Add labels", labels=b"2 2 1\n# a b\n0 1\n").warnings
    names = data_of(page).samples.index
    assert page.upload("Add labels", labels=sheet(id=names, group=[*"xyz"] * 14)).metrics["Classes"] == "3"
    slips = sheet(id=names, group=["Tumor", "tumor", "Normal"] * 14)
    assert page.upload("Add labels", labels=slips).metrics["Classes"] == "2"
    assert "private" in page.at.query_params["data"] and app(data="brain").metrics["Classes"] == "5"


def test_the_orientation_can_be_corrected(app, matrix):
    page = app(data="private").upload("Your own files", mine=matrix(labelled=False))
    assert page.set("Are the samples in the rows or the columns?", "samples in rows").metrics["Samples"] == "200"


def test_an_accession_offers_its_platforms_and_then_loads(app, mirror):
    mirror.add_series("GSE77-GPL96")
    mirror.add_series("GSE77-GPL97", "GPL97", genes=150)
    page = app().set("Or a GEO accession", "gse77").set("Platform", "GPL97")
    assert page.metrics["Genes"] == "150"
    assert app("spectral_vq", **page.at.query_params).metrics["Errors"].endswith("of 12")
    assert "no public data" in page.set("Or a GEO accession", "GSE78").warnings
    assert page.metrics["Genes"] == "150" and not page.run().warnings


def test_a_download_that_fails_keeps_the_current_data(app):
    page = app(data="brain").set("Data set", "golub")
    assert "previous data stays" in page.warnings
    assert page.metrics["Samples"] == "42" and page.widget("Data set").value == "brain"


def test_a_shared_folder_is_offered_to_everyone(app, matrix, tmp_path, monkeypatch):
    (tmp_path / "demo.tsv").write_bytes(matrix())
    monkeypatch.setenv("ARRAYLAB_DATA_DIR", str(tmp_path))
    assert app().set("Data set", "lab/demo.tsv").metrics["Genes"] == "200"


def test_new_samples_are_called_or_refused_with_a_reason(app, matrix):
    classes = ("a",) * 8 + ("b",) * 8
    page = (
        app(data="private").upload("Your own files", mine=matrix(classes)).go("predict").set("Minimum typicality", 0.0)
    )
    page.upload("New samples", new=matrix(("a", "b"), labelled=False, seed=1))
    assert "2 samples" in told(page) and page.widget("Are the samples in the rows or the columns?")
    assert list(page.tab("Table").at.dataframe[0].value["Call"]) == ["a", "b"]
    assert "No calls were made" in page.upload("New samples", few=matrix(("a", "b"), genes=15, labelled=False)).warnings


def test_names_stay_text_on_every_page(app, matrix):
    hostile = ("![x](http://127.0.0.1/x)", "<a href='/x'>y</a>")
    page = app(data="private").upload(
        "Your own files", mine=matrix(hostile * 3, names=[f"<b>**s{n}**</b>" for n in range(6)])
    )
    for title in ("data", "kalman", "spectral_vq", "wavelet_ann", "comparison", "predict"):
        for label in page.go(title).tabs:
            page.tab(label)
            for element in (*page.at.markdown, *page.at.caption, *page.at.warning, *page.at.info):
                outside_code = "".join(element.value.split("`")[::2])
                assert "![" not in outside_code and not re.search("<[a-z/]", outside_code)
            assert "<a " not in str(page.charts) and "<b>" not in str(page.charts)


@given(st.text("ab1 \n`*_[]()!<>:/.@$#~&\\-w"))
def test_plain_leaves_nothing_for_markdown_outside_code_spans(text):
    shown = plain(text)
    assert not set("".join(shown.split("`")[::2])) & set("*[]<>@$#~&\\\n")
    assert shown.replace("`", "") == " ".join(text.replace("`", "'").split())
