import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine import Analysis, Design, InputError, load_dataset, make_cohort
from engine.analysis.downloads import to_csv


@pytest.fixture(scope="module")
def srbct():
    data = load_dataset("srbct")
    return replace(data, samples=data.samples.assign(site=np.resize(["x", "y", "z"], 88)))


@pytest.mark.parametrize("scheme", ["kfold", "loo"])
def test_outsiders_are_left_out_and_copies_share_a_fold(srbct, scheme):
    cohort = make_cohort(srbct, Design(scheme=scheme))
    assert len(cohort.samples) == 83
    copies = cohort.samples.index.get_indexer(["TEST-21", "EWS-T13"])
    assert {np.isin(copies, test).sum() for _, test in cohort.study.folds} == {0, 2}


def test_the_published_split(srbct):
    assert [tuple(map(len, fold)) for fold in make_cohort(srbct, Design(scheme="split")).study.folds] == [(63, 20)]


def test_one_cohort_against_another(srbct):
    cohort = make_cohort(srbct, Design(scheme="cohort", column="site", train="x", test="y"))
    assert [set(cohort.samples["site"].iloc[rows]) for rows in cohort.study.folds[0]] == [{"x"}, {"y"}]


def test_groups_are_never_on_both_sides(srbct):
    cohort = make_cohort(srbct, Design(scheme="grouped", column="site", without_samples=("TEST-21", "EWS-C9")))
    sites = cohort.samples["site"].to_numpy()
    assert len(cohort.study.folds) == 3
    assert not any(set(sites[train]) & set(sites[test]) for train, test in cohort.study.folds)


def test_designs_that_cannot_work_are_refused(srbct):
    with pytest.raises(InputError, match="no label column"):
        make_cohort(srbct, Design(label="grade"))
    with pytest.raises(InputError, match="two classes"):
        _ = make_cohort(srbct, Design(without_classes=("BL", "NB", "RMS"))).study


def test_the_overview_has_each_samples_median():
    data = load_dataset("brain")
    np.testing.assert_allclose(Analysis(data).overview.summary.quantiles[:, 2], data.values.median(axis=1), atol=1e-6)


def test_formulas_stay_text_in_a_download():
    table = pd.DataFrame({"=a": ["=1+1", "plain"], "n": [-1.5, 2]}, pd.Index(["@x", " -y"], name="+id"))
    assert pd.read_csv(io.BytesIO(to_csv(table))).to_dict("list") == {
        "'+id": ["'@x", "' -y"],
        "'=a": ["'=1+1", "plain"],
        "n": [-1.5, 2],
    }
    assert table.iloc[0, 0] == "=1+1"
