"""Against R's survival package, on a cohort with tied times, times of zero and three batches."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from engine.design.follow_up import concordance
from engine.survival.cox import Z_95, RiskSets, as_variables, cox_by_gene, cox_table, kaplan_meier, log_rank
from engine.survival.risk import fit_all
from engine.survival.validation import c_index

R = {name: np.array(own) for name, own in json.loads(Path(__file__).with_name("r_survival.json").read_text()).items()}
SHEET = pd.DataFrame({"x": R["x"], "age": R["age"].astype(float), "group": R["group"]})
POOLED, STRATIFIED = RiskSets(R["time"], R["event"]), RiskSets(R["time"], R["event"], R["batch"])


def test_the_curve_and_its_interval():
    curve = kaplan_meier(R["time"], R["event"])
    for name in ("at_risk", "survival", "low", "high"):
        assert_allclose(curve[name], R[name].astype(float), rtol=1e-9)


@pytest.mark.parametrize(("sets", "prefix"), [(POOLED, ""), (STRATIFIED, "stratified_")])
def test_the_log_rank_test_and_cox_regression(sets, prefix):
    assert len(np.unique(R["time"])) < 20
    assert_allclose(log_rank(R["group"], sets)[0], R[f"{prefix}log_rank"], rtol=1e-9)
    assert_allclose(cox_table(as_variables(SHEET), sets).to_numpy().ravel(), R[f"{prefix}cox"], rtol=1e-7)


def test_each_genes_adjusted_model_and_a_flat_gene_has_none():
    fits = cox_by_gene(np.column_stack([R["x"], np.ones(60)]), STRATIFIED, SHEET[["age"]].to_numpy())
    assert_allclose(fits.loc[0, ["log_ratio", "p"]], R["by_gene"], rtol=1e-3)
    assert fits.loc[1].isna().all()


@pytest.mark.parametrize("empty_columns", [0, 100])
def test_ridge_regression_in_genes_and_in_patients(empty_columns):
    features = np.pad((SHEET[["x", "age"]] - SHEET[["x", "age"]].mean()).to_numpy(), ((0, 0), (0, empty_columns)))
    assert_allclose(fit_all(features, 5, STRATIFIED, np.arange(60)[:, None]).weights[0, :2], R["ridge"], atol=0.005)


def test_the_c_index_and_its_error():
    assert_allclose(concordance(R["time"], R["event"], R["x"], R["batch"]), R["concordance"])
    assert_allclose(c_index(STRATIFIED, [np.arange(60)], [R["x"]]).value, R["concordance"])
    c = c_index(POOLED, [np.arange(60)], [R["x"]])
    assert_allclose((c.high - c.value) / Z_95, R["concordance_error"], rtol=1e-6)


def test_a_variable_that_parts_the_events_wholly_or_repeats_another_has_no_ratio():
    variables = SHEET[["x"]].assign(parts=R["event"] * 1.0, age=SHEET["age"], again=2 * SHEET["age"])
    assert cox_table(variables, POOLED)["Hazard ratio"].isna().tolist() == [False, True, True, True]
