from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine import ScanAnalysis
from engine.errors import InputError
from engine.reliability import tables
from engine.reliability.calls import assess_scan, boundary, iterations
from engine.reliability.examples import simulate_scan
from engine.reliability.tables import Reference, control_groups, find_spots

SCAN = simulate_scan()
CALLS = assess_scan(SCAN)
FIT = CALLS.fit
TRUTH = (SCAN.spots["name"] == "truly expressed").to_numpy()


@pytest.mark.parametrize("method", ["nmm", "fcm"])
@pytest.mark.parametrize("cutoff", [0.3, 0.5])
def test_a_boundary_lies_where_the_probability_equals_the_cutoff(method, cutoff):
    fit = assess_scan(SCAN, preset="paper").fit
    line = boundary(fit, method, cutoff)
    points = line[~np.isnan(line[:, 0])]
    assert len(points) > 50
    np.testing.assert_allclose(fit.rules[method].probability(points), cutoff, atol=0.005)


@pytest.mark.parametrize("method", ["fcm", "nmm"])
def test_a_boundary_is_a_few_whole_curves_with_no_jump(method):
    line = boundary(FIT, method, 0.5)
    cell = np.ptp(FIT.points[FIT.scored], axis=0) / 100
    assert np.isnan(line[:, 0]).sum() <= 3
    assert np.nanmax(np.abs(np.diff(line, axis=0)) / cell) < 1


def test_the_guard_shapes_the_boundary():
    line = boundary(FIT, "nmm", 0.5)
    assert not (line < FIT.rules["nmm"].centres[0] - 0.01).all(axis=1).any()


@pytest.mark.parametrize("channels", ["together", "both"])
@pytest.mark.parametrize("method", ["nmm", "fcm"])
def test_the_iterations_that_are_shown_end_in_the_fit(method, channels):
    fit = assess_scan(SCAN, channels=channels, starts=2).fit
    first, *_, last = iterations(fit, method).values()
    np.testing.assert_allclose(last.centres, fit.rules[method].centres, atol=1e-3)
    assert np.abs(first.centres - last.centres).max() > 0.05


def test_no_step_of_em_lowers_the_likelihood():
    scores = [rule.estimators[0].score(FIT.points[FIT.fitted]) for rule in iterations(FIT, "nmm").values()]
    assert len(scores) > 5 and np.diff(scores).min() > -1e-9


def test_channel_summary_describes_the_logs_above_background():
    logs = np.log(pd.DataFrame({"Cy3": SCAN.green, "Cy5": SCAN.red}).query("Cy3 > 0 and Cy5 > 0"))
    summary = tables.channel_summary(FIT)
    np.testing.assert_allclose(summary[["Mean", "SD", "Median"]], logs.agg(["mean", "std", "median"]).T)
    assert summary["Correlation"][0] == pytest.approx(logs.corr().iloc[0, 1])
    assert summary["Spots fitted"][0] == len(logs)


@pytest.mark.parametrize(("channels", "weight"), [("together", "Weight"), ("both", "Weight Cy5")])
def test_fitted_parameters_recover_the_simulated_share(channels, weight):
    parameters = tables.fitted_parameters(assess_scan(SCAN, channels=channels).fit)
    assert parameters[weight][1] == pytest.approx(0.45, abs=0.15)
    assert parameters["Centre Cy3"][2] < parameters["Centre Cy3"][3]


def test_agreement_counts_every_spot():
    counts = tables.agreement(FIT, 0.5).to_numpy()
    assert counts.sum() == len(SCAN) and counts[0].sum() == CALLS.reliable.sum()
    assert counts[0, 1] + counts[1, 0] == tables.disputed(FIT, 0.5).sum() > 0
    assert (tables.timings(FIT)["Iterations"] > 1).all()


def test_a_higher_cutoff_trades_sensitivity_for_specificity():
    curve = ScanAnalysis(SCAN).curve_job("cutoff", Reference(TRUTH, ~TRUTH)).run()
    assert curve["Sensitivity"].is_monotonic_decreasing and curve["Specificity"].is_monotonic_increasing
    middle = curve.loc[0.5]
    assert middle["Sensitivity"] == CALLS.reliable[TRUTH].mean()
    assert middle["Specificity"] == pytest.approx((~CALLS.reliable[~TRUTH]).mean())


def test_the_spot_table_has_every_spot():
    table = tables.spot_table(SCAN, CALLS)
    assert list(table["ID"]) == list(SCAN.spots["id"])
    assert list(table["Call"] == "reliable") == list(CALLS.reliable)
    lit = table[FIT.fitted]
    np.testing.assert_allclose(lit["log2 Cy5/Cy3"], np.log2(lit["Cy5"] / lit["Cy3"]), atol=1e-12)


def test_controls_are_guessed_from_their_names_and_brightness():
    assert control_groups(SCAN)["guess"].to_dict() == {"truly blank": "negative", "truly expressed": "positive"}
    spots, order = SCAN.spots.assign(name=""), np.argsort(SCAN.green)
    spots.loc[order[:5]] = "EMPTY"
    spots.loc[order[5:10], "name"] = "GE_BrightCorner"
    spots.loc[order[10:15]] = ""
    spots.loc[order[-5:], "id"] = "(+)E1A_r60_1"
    groups = control_groups(replace(SCAN, spots=spots))
    guesses = {"EMPTY": "negative", "(no name)": "negative", "GE_BrightCorner": "", "(+)E1A_r60_1": "positive"}
    assert groups["guess"].to_dict() == guesses and (groups["spots"] == 5).all()


def test_each_control_group_has_its_share_kept():
    assert tables.control_table(SCAN, CALLS).loc["truly blank", "Kept"] == CALLS.reliable[~TRUTH].mean()


def test_a_list_of_ids_marks_its_spots_and_reports_the_rest():
    marked, unknown = find_spots(SCAN, ["SPOT2", " spot5", "ACTB"])
    assert list(np.flatnonzero(marked)) == [1, 4] and unknown == ["ACTB"]
    assert np.isnan(Reference(marked, np.zeros_like(marked)).specificity(CALLS.reliable))
    with pytest.raises(InputError, match="2 spots are in both"):
        Reference(marked, marked)
