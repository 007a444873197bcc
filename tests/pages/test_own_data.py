import pytest
from hypothesis import given
from hypothesis import strategies as st

from pages.ui.storage import SHARED_CACHE
from pages.ui.text import plain


def test_an_upload_survives_widgets_and_pages_and_stays_out_of_the_shared_cache(app, matrix):
    page = app()
    before = SHARED_CACHE.size
    page.upload("Your own files", mine=matrix()).set("Validation", "loo")
    assert page.go("kalman").metrics["Errors"] == "0 of 6"
    assert page.go("data").metrics["Genes"] == "200"
    assert SHARED_CACHE.size == before
    assert "Yours" not in str(app().widget("Data set").options)


@pytest.mark.parametrize("content", [b"", b"\x00\x01\x02" * 50, b"gene\ta\tb\ng1\t1\t2\ng2\t3\t4\ng3\tinf\t1\n"])
def test_a_bad_file_leaves_the_previous_data(app, matrix, content):
    page = app().upload("Your own files", good=matrix()).upload("Your own files", bad=content)
    assert "bad.txt" in page.warnings and "previous data stays" in page.warnings
    assert page.metrics["Samples"] == "6"


def test_labels_can_be_added_afterwards_and_flipped(app, matrix):
    page = app().upload("Your own files", mine=matrix(labelled=False))
    assert "no class labels" in page.go("kalman").warnings
    page.go("data").tab("Samples").widget("Add labels").upload("mine.cls", b"6 2 1\n# sick well\n1 1 1 2 2 2\n")
    assert page.tab("Samples").metrics["Classes"] == "2"
    assert page.at.session_state["visitor"].own_data.samples["class"].iloc[0] == "sick"
    page.tab("How it was read").widget("Class numbers").set_value("reversed")
    assert page.tab("How it was read").at.session_state["visitor"].own_data.samples["class"].iloc[0] == "well"


def test_an_upload_is_not_mixed_with_earlier_ones(app, matrix):
    page = app().upload("Your own files", bad=b"")
    assert not page.widget("Your own files").value
    page.upload("Your own files", first=matrix(labelled=False)).upload("Your own files", second=matrix([*"aabb"]))
    assert page.metrics["Samples"] == "4" and not page.warnings


def test_labels_can_follow_their_matrix_into_the_same_uploader(app, matrix):
    page = app().upload("Your own files", mine=matrix(labelled=False))
    assert page.upload("Your own files", labels=b"6 2 1\n# sick well\n0 0 0 1 1 1\n").metrics["Classes"] == "2"


def test_any_data_can_be_relabelled_without_touching_the_shared_copy(app):
    page = app(data="brain")

    def add(content):
        page.tab("Samples").widget("Add labels").upload("labels.txt", content)
        return page.tab("Samples")

    assert "labels stay as they were" in add(b"2 2 1\n# a b\n0 1\n").warnings
    assert add(b"42 2 1\n# a b\n" + b"0 1 " * 21).metrics["Classes"] == "2"
    samples = page.at.session_state["visitor"].own_data.samples.assign(group=[*"xyz"] * 14)
    assert add(samples[["group"]].to_csv().encode()).metrics["Classes"] == "3"
    slips = samples.assign(group=["Tumor", "tumor", "Normal"] * 14)
    assert add(slips[["group"]].to_csv().encode()).metrics["Classes"] == "2"
    assert "private" in page.at.query_params["data"] and app(data="brain").metrics["Classes"] == "5"


def test_the_orientation_can_be_corrected(app, matrix):
    page = app().upload("Your own files", mine=matrix(labelled=False)).tab("How it was read")
    page.widget("Orientation").set_value("samples in rows")
    assert page.tab("How it was read").metrics["Samples"] == "200"


def test_an_accession_offers_its_platforms_and_then_loads(app, mirror):
    mirror.add_series("GSE77-GPL96")
    mirror.add_series("GSE77-GPL97", "GPL97", genes=150)
    page = app().set("Or a GEO accession", "gse77").set("Platform", "GPL97")
    assert page.metrics["Genes"] == "150"
    assert app("kalman", **page.at.query_params).metrics["Errors"].endswith("of 12")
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
    page = app().upload("Your own files", mine=matrix(classes)).go("predict").set("Strictness", 0.0)
    page.upload("New samples", new=matrix(("a", "b"), labelled=False, seed=1))
    assert list(page.tab("Table").at.dataframe[0].value["Call"]) == ["a", "b"]
    assert "No calls were made" in page.upload("New samples", few=matrix(("a", "b"), genes=15, labelled=False)).warnings


def test_names_stay_text_on_every_page(app, matrix):
    hostile = ("![x](http://127.0.0.1/x)", "<a href='/x'>y</a>")
    page = app().upload("Your own files", mine=matrix(hostile * 3, names=[f"<b>**s{n}**</b>" for n in range(6)]))
    for title in ("data", "kalman", "spectral_vq", "wavelet_ann", "comparison", "predict"):
        for label in page.go(title).tabs:
            page.tab(label)
            for element in (*page.at.markdown, *page.at.caption, *page.at.warning, *page.at.info):
                outside_code = "".join(element.value.split("`")[::2])
                assert "![" not in outside_code and "<" not in outside_code
            assert "<a " not in str(page.charts) and "<b>" not in str(page.charts)


@given(st.text("ab1 \n`*_[]()!<>:/.@$#~&\\-w"))
def test_plain_leaves_nothing_for_markdown_outside_code_spans(text):
    shown = plain(text)
    assert not set("".join(shown.split("`")[::2])) & set("*[]<>@$#~&\\\n")
    assert shown.replace("`", "") == " ".join(text.replace("`", "'").split())
