import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.reliability import BLANKS, array_figures
from engine.errors import InputError
from engine.reading.scans import read_scan
from engine.reliability.calls import assess_scan, assess_spots, fit_spots
from engine.reliability.examples import example_scans, simulate_scan

SCAN = simulate_scan()


def core_and_halo():
    """A narrow group inside a wide one, which then claims both ends."""
    random = np.random.default_rng(0)
    level = np.r_[random.normal(6.5, 0.3, 2000), random.normal(7.5, 1.8, 2000)]
    return np.exp(level + random.normal(0, 0.15, (2, 4000)))


@pytest.mark.parametrize("channels", ["together", "either", "both"])
def test_calls_find_the_simulated_truth(channels):
    truth = SCAN.spots["name"] == "truly expressed"
    assert (assess_spots(SCAN.green, SCAN.red, channels=channels).reliable == truth).mean() > 0.93


def test_requiring_both_channels_is_stricter_than_either():
    either, both = (assess_scan(SCAN, channels=channels).reliable for channels in ("either", "both"))
    assert (either >= both).all() and either.sum() > both.sum()


def test_the_guard_stops_the_wide_component_claiming_the_dimmest_spots():
    green, red = core_and_halo()
    dimmest = np.argsort(green * red)[:100]
    assert assess_spots(green, red, preset="paper").reliable[dimmest].mean() > 0.9
    guarded = assess_spots(green, red, "nmm")
    assert not guarded.probability[dimmest].any()
    assert guarded.reason[dimmest[0]] == "guard: below the dim centre in both channels"


def test_auto_leaves_a_mixture_that_fails_and_says_why():
    assert (assess_scan(SCAN).method, assess_scan(SCAN).note) == ("nmm", "")
    calls = assess_spots(*core_and_halo())
    assert calls.method == "fcm" and f"{calls.fit.overruled:.0%}" in calls.note


@pytest.mark.parametrize("method", ["nmm", "fcm"])
def test_odd_spots_are_called_with_a_reason_and_do_not_move_the_fit(method):
    green, red = np.r_[SCAN.green, np.nan, -3, -5, 0, 9000], np.r_[SCAN.red, 9000, 0, 20000, 60, 9000]
    calls = assess_spots(green, red, method, bad=np.arange(len(green)) == len(green) - 1)
    assert list(zip(calls.reliable[-5:], calls.reason[-5:], strict=True)) == [
        (False, "missing value"),
        (False, "at background in both channels"),
        (True, "at background in one channel, bright in the other"),
        (False, "at background in one channel, not bright enough in the other"),
        (False, "flagged bad"),
    ]
    np.testing.assert_allclose(calls.probability[:-5], assess_scan(SCAN, method=method).probability)


@given(st.integers(0, 999), st.sampled_from(["auto", "nmm", "fcm"]), st.floats(0, 0.99), st.floats(0.01, 100))
def test_a_call_is_its_probability_against_the_cutoff_at_any_gain(seed, method, cutoff, gain):
    scan = simulate_scan(200, seed=seed)
    calls = assess_spots(scan.green, scan.red, method, cutoff)
    assert ((calls.probability >= 0) & (calls.probability <= 1)).all()
    assert (calls.reliable == (calls.probability > cutoff)).all()
    scaled = assess_spots(scan.green * gain, scan.red, method, cutoff)
    np.testing.assert_allclose(scaled.probability, calls.probability, atol=1e-6)


def test_a_new_cutoff_reuses_the_fit():
    fit = fit_spots(SCAN.green, SCAN.red)
    assert fit.calls("nmm", 0.2).probability is fit.calls("nmm", 0.9).probability
    assert fit.calls("nmm", 0.2).reliable.sum() > fit.calls("nmm", 0.9).reliable.sum()


def test_the_example_scans_agree_across_scanner_gains():
    first, *others = (assess_scan(scan).reliable for scan in example_scans())
    assert len(first) == 4624 and len(others) == 3
    assert all((first == other).mean() > 0.8 for other in others)


@pytest.mark.parametrize(
    ("green", "red", "options", "message"),
    [
        ([5] * 50, [7] * 50, {}, "All spots are equal"),
        ([5], [7], {}, "Only 1 of 1"),
        ([], [], {}, "Only 0"),
        (-SCAN.green, -SCAN.red, {}, "above background"),
        ([1, 2], [1], {}, "equally long"),
        (["a"], [1], {}, "numbers"),
        ([[1, 2]], [[1, 2]], {}, "flat list"),
        ([1, np.inf], [1, 2], {}, "Spot 2 has an infinite"),
        (SCAN.green, SCAN.red, {"bad": [True]}, "1 flags"),
        (SCAN.green, SCAN.red, {"cutoff": 1.5}, "cut-off"),
        (SCAN.green, SCAN.red, {"method": "kmeans"}, "method must be"),
        (SCAN.green, SCAN.red, {"preset": "best"}, "preset"),
    ],
)
def test_what_cannot_work_is_refused(green, red, options, message):
    with pytest.raises(InputError, match=message):
        assess_spots(green, red, **options)


def test_real_arrays_keep_the_bright_and_reject_the_dim_and_blank(shared):
    scans = {name: read_scan(shared / "files/two-channel" / name) for name in BLANKS}
    figures = [array_figures(scan, assess_scan(scan).reliable, BLANKS[name]) for name, scan in scans.items()]
    bright, dim, blank = np.transpose(figures)
    assert bright.min() >= 0.99 and dim.min() >= 0.99
    assert blank.min() >= 0.85 and blank.mean() >= 0.95
