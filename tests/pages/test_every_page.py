import re

import pytest

from engine import METHODS
from engine.data.datasets import DATASETS

PAGES = ("data", "kalman", "spectral_vq", "wavelet_ann", "comparison", "genes", "signature", "predict")
CAUTIONS = re.compile(
    "chosen by luck|picked by comparing|has no gene symbols|too few independent samples|"
    "are training samples|prove nothing"
)


def faults(page):
    return [warning.value for warning in page.at.warning if not CAUTIONS.search(warning.value)]


def visit_every_tab(page):
    assert page.tabs, page.warnings
    for label in page.tabs:
        page.tab(label).check_charts()
        assert label == "Checks" or not faults(page), (page.page, label)


@pytest.mark.parametrize("name", [name for name, dataset in DATASETS.items() if dataset.bundled])
def test_every_page_opens_on_a_result_with_every_bundled_set(app, name):
    page = app(data=name)
    for title in (*PAGES, "subtypes"):
        page.go(title).check_charts()
        assert page.charts and len(page.metrics) >= 3 and not faults(page), title


@pytest.mark.parametrize(
    "query",
    [
        {"data": "glioma"},
        {"data": "brain", "scheme": "loo"},
        {"data": "leukemia", "scheme": "split", **dict.fromkeys(METHODS, "paper")},
        {"data": "glioma", "scheme": "grouped", "column": "histology_pattern"},
    ],
    ids=lambda query: query.get("scheme", "kfold"),
)
@pytest.mark.parametrize("title", PAGES)
def test_every_tab_works_under_every_validation(app, title, query):
    visit_every_tab(app(title, **query))


@pytest.mark.parametrize("genes", [12, 200])
def test_every_tab_works_on_two_classes_of_three(app, matrix, genes):
    page = app(data="private").upload("Your own files", tiny=matrix(genes=genes))
    for title in PAGES:
        assert page.go(title).metrics, page.warnings
        visit_every_tab(page)


@pytest.mark.parametrize("title", ["kalman", "spectral_vq", "wavelet_ann"])
def test_both_ends_of_every_slider_work_and_change_the_result(app, title):
    page = app(title, data="glioma")
    method = METHODS[title.replace("_", "-")]
    page.at.session_state[f"more.{method.name}"] = True
    labels = [slider.label for slider in page.run().at.select_slider]
    assert len(labels) > 3
    for label in labels:
        setting = next(setting for setting in method.settings if setting.label == label)
        start, charts = page.widget(label).value, []
        for end in (0, -1):
            shown = page.widget(label).options[end]
            charts.append(
                (page.set(label, next(o for o in setting.options if setting.text(o) == shown)).charts, page.metrics)
            )
            assert page.charts and not page.warnings
        assert charts[0] != charts[1], label
        page.set(label, start)
