"""Downloaded data against the local stand-ins: the one-click examples, and the links and scripts of such data."""

import runpy
import sys
from urllib.parse import parse_qs, urlsplit

import pandas as pd
import pytest

from engine import Analysis
from engine.data.datasets import DATASETS

EXAMPLES = {
    "studies": ("Try the worked example", "breast-er"),
    "survival": ("Try the breast cancer example", "breast-survival"),
}
"""By page: the button, and the set that it downloads. The papers' examples are in test_teaching.py."""


@pytest.fixture
def serve(mirror, request):
    """Puts a named set or a series on the stand-in."""

    def add(name):
        dataset = DATASETS.get(name.partition("/")[0])
        if not dataset:
            mirror.add_series(name)
        for file in dataset.files if dataset else ():
            folder = request.getfixturevalue("shared") / "data/downloads"
            mirror.files[f"/data/{file.path}"] = (folder / file.name).read_bytes()

    return add


@pytest.mark.parametrize("title", EXAMPLES)
def test_an_example_gives_a_result_in_one_click_and_its_address_gives_the_same(app, serve, matrix, title):
    button, name = EXAMPLES[title]
    serve(name)
    page = app(data="private").upload("Your own files", mine=matrix()).go(title).press(button)
    assert page.charts and len(page.metrics) >= 3 and "Yours: mine.txt" in page.widget("Data set").options
    assert app(title, **page.at.query_params).metrics == page.metrics


@pytest.mark.parametrize("title", EXAMPLES)
def test_an_example_that_cannot_be_downloaded_changes_nothing(app, mirror, monkeypatch, title):
    monkeypatch.setattr("engine.cache._in_use", {})  # another test's copy may not have been freed yet
    page = app(title, data="glioma", seed="3")
    before = dict(page.at.query_params)
    assert "previous data stays" in page.press(EXAMPLES[title][0]).warnings and dict(page.at.query_params) == before


@pytest.mark.parametrize("name", ["GSE7", "GSE8-GPL96", "hedenfalk", "breast-er/VDX"])
def test_the_link_and_the_script_of_downloaded_data_give_the_pages_leaderboard(
    app, serve, download, monkeypatch, tmp_path, name
):
    serve(name)
    page = app("share", data=name, folds="2", svm="paper")
    link, (_, script) = urlsplit(page.at.code[0].value), download("py")
    linked = app(**parse_qs(link.query)).visitor
    assert link.path == "/comparison" and linked.settings == page.visitor.settings
    assert linked.data.digest == page.visitor.data.digest and "open_analysis" not in script

    for module in [module for module in sys.modules if module.partition(".")[0] == "engine"]:
        monkeypatch.setitem(sys.modules, f"arraylab.{module}", sys.modules[module])
    (tmp_path / "script.py").write_text(script, "utf-8")
    expected = Analysis(linked.data, linked.settings, cache=linked.cache).comparison.board
    boards = runpy.run_path(str(tmp_path / "script.py"))["board"], expected
    pd.testing.assert_frame_equal(*(board.table.drop(columns="Seconds") for board in boards))
