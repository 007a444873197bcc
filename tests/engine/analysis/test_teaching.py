import base64
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from plotly.graph_objects import Figure

from engine import Analysis, InputError, ScanAnalysis, Settings, load_dataset
from engine.analysis.scans import worked_example
from engine.analysis.teaching import papers
from engine.data.datasets import DATASETS
from engine.figures.lessons import ellipse
from engine.figures.samples import turned_to_match
from engine.kalman.filter import KalmanFilter, direction_gains
from engine.reliability.examples import simulate_scan
from engine.reliability.matrix import ratio_matrix

GLIOMA = load_dataset("glioma")
CHILDHOOD_ALL = Analysis(load_dataset("childhood-all"))
SECTIONS = {"kalman": "kalman", "spectral-vq": "spectral", "wavelet-ann": "wavelet"}


def second_held_out(analysis):
    return analysis.cohort.samples.index[analysis.study.folds[0][1][1]]


def lesson(method, preset="recommended", data=GLIOMA, **settings):
    analysis = Analysis(data, Settings().with_preset(method, preset).tuned(method, **settings))
    frame = [0] * (method == "spectral-vq")
    return analysis, getattr(analysis, SECTIONS[method]).lesson(second_held_out(analysis), *frame)


def numbers(packed):
    return np.frombuffer(base64.b64decode(packed["bdata"]), "<f4")


def check(step):
    Figure(step.chart)
    assert step.equation.isprintable()
    assert step.text.endswith(".") and not re.search(r"\b(nan|inf)\b", step.text)


@pytest.mark.parametrize(
    ("method", "preset", "settings"),
    [
        ("kalman", "recommended", {"filter": "none", "panel": 5, "classifier": "1nn"}),
        ("kalman", "paper", {"q": 1000.0}),
        ("spectral-vq", "recommended", {"kalman": True, "distortion": "likelihood", "poles": 2}),
        ("spectral-vq", "paper", {"distortion": "itakura-saito", "codebook_size": 4}),
        ("wavelet-ann", "recommended", {"wavelet": "dct", "level": 10, "hidden_nodes": 2}),
        ("wavelet-ann", "paper", {"level": 16}),
    ],
)
def test_every_step_has_a_picture_an_equation_and_two_sentences(method, preset, settings):
    *steps, _ = lesson(method, preset, **settings)[1].values()
    for step in (own.run() for own in steps):
        check(step)
        assert step.equation and len(re.findall(r"\.(?: |$)", step.text)) == 2


@pytest.mark.parametrize("kind", ScanAnalysis.spot_kinds)
def test_a_followed_spot_gets_the_call_that_the_table_gives_it(kind):
    analysis = ScanAnalysis(simulate_scan(600))
    steps = {name: own.run() for name, own in analysis.lesson(kind).items()}
    for step in steps.values():
        check(step)
    spot, call = re.search(r"for (spot\d+), which is called (\w+)", steps["Call"].text).groups()
    assert analysis.spots().set_index("ID").loc[spot, "Call"] == call
    assert call == {"A dim spot": "unreliable", "A bright spot": "reliable"}.get(kind, call)


@pytest.mark.parametrize(
    ("method", "step"), [("kalman", "Call"), ("spectral-vq", "Distortion"), ("wavelet-ann", "Network")]
)
def test_a_followed_sample_gets_the_call_that_the_validation_counted(method, step):
    analysis, steps = lesson(method)
    result = analysis.evaluate(method)
    assert f"{second_held_out(analysis)} is called {result.classes[result.predicted[1]]}," in steps[step].run().text


@pytest.mark.parametrize("method", SECTIONS)
def test_the_changes_lead_from_the_paper_preset_to_recommended(method):
    analysis, steps = lesson(method)
    bars = numbers(steps["Recommended"].run().chart["data"][0]["x"])
    paper = replace(analysis, settings=analysis.settings.with_preset(method, "paper"))
    assert bars[[0, -1]] == pytest.approx([100 * own.evaluate(method).balanced_accuracy for own in (paper, analysis)])


@pytest.mark.parametrize(
    ("method", "without", "points"),
    [
        ("spectral-vq", {"pulse": 0.0}, 20),
        ("spectral-vq", {"codebooks": "pooled"}, 10),
        ("wavelet-ann", {"emphasis": False}, 5),
        ("wavelet-ann", {"weight_decay": 0.0}, 1),
    ],
)
def test_what_recommended_adds_buys_accuracy(method, without, points):
    model = CHILDHOOD_ALL.model(method)
    kept, dropped = (CHILDHOOD_ALL.evaluate(own).balanced_accuracy for own in (model, model.with_settings(**without)))
    assert 100 * (kept - dropped) > points


def test_recommended_vq_is_close_to_a_nearest_centroid_as_its_page_says():
    text = lesson("spectral-vq", data=load_dataset("srbct"))[1]["Recommended"].run().text
    assert int(re.search(r"(\d+)% of their calls agree", text)[1]) >= 95


def test_each_direction_is_multiplied_by_the_gain_that_is_drawn():
    X = np.random.default_rng(0).normal(size=(13, 30))
    kalman = KalmanFilter().fit(X[1:], np.arange(12) % 3)
    gains, T = direction_gains(kalman.Q_, kalman.R_)
    before, after = ((own - kalman.centre_) @ kalman.eigengenes_.T @ T for own in (X[0], kalman.transform(X[:1])[0]))
    np.testing.assert_allclose(after, gains * before, atol=1e-9)


def test_the_steps_that_are_marked_as_undone_go_back_to_the_weight_before():
    weight, undone = lesson("wavelet-ann", epochs=50)[1]["Rprop"].run().chart["data"][:2]
    weights, epochs = numbers(weight["y"]), numbers(undone["x"]).astype(int) - 1
    assert len(epochs) > 2
    np.testing.assert_allclose(weights[epochs], weights[epochs - 2], atol=1e-5)


def test_a_picture_is_turned_back_from_any_rotation_or_mirror():
    points = np.random.default_rng(0).normal(size=(20, 2))
    np.testing.assert_allclose(turned_to_match(points @ [[0.6, 0.8], [0.8, -0.6]], points), points, atol=1e-12)


def test_an_ellipse_lies_at_its_radius():
    covariance = np.array([[2, 1.2], [1.2, 1]])
    points = ellipse(covariance, 3)
    np.testing.assert_allclose(np.vecdot(points @ np.linalg.inv(covariance), points), 9)


@pytest.mark.parametrize("claim", papers()["spectral-vq"].claims[::2], ids=lambda claim: claim.says[:15])
def test_a_set_up_gives_the_errors_that_its_claim_reports(claim, shared, mirror):
    (setup,) = claim.setups
    if remote := DATASETS[setup.data].remote:
        mirror.files[f"/data/{remote.path}"] = (shared / "data/downloads" / Path(remote.path).name).read_bytes()
    tuned = Settings().with_design(folds=3).with_preset("spectral-vq", "paper").tuned("spectral-vq", frame_length=32)
    result = Analysis(load_dataset(setup.data), setup.apply("spectral-vq", tuned)).evaluate("spectral-vq")
    counts = re.findall(r"\d+", claim.ours)
    assert (result.errors, len(result.truth)) == (int(counts[1]), int(counts[-1]))


def test_a_set_up_can_leave_out_the_test_set():
    (setup,) = papers()["spectral-vq"].claims[3].setups
    assert len(Analysis(load_dataset("srbct"), setup.apply("spectral-vq", Settings())).study.y) == 63


def test_every_claim_that_was_checked_has_a_set_up_that_the_settings_take():
    for method, paper in papers().items():
        for claim in paper.claims:
            assert claim.setups or claim.holds is None
            for setup in claim.setups:
                assert replace(setup, training_only=False).apply(method, Settings()).preset(method) == "paper"


def test_the_worked_example_gains_from_leaving_out_unreliable_spots():
    example = worked_example()
    trusted, every = (
        Analysis(ratio_matrix(example.scans, example.targets, **settings)).evaluate("kalman").balanced_accuracy
        for settings in ({}, {"method": "fcm", "cutoff": 0.0, "guard": False})
    )
    assert trusted > every + 0.05


def test_no_accuracy_is_drawn_where_class_and_batch_coincide():
    data = replace(GLIOMA, samples=GLIOMA.samples.assign(site=GLIOMA.samples["class"] + " site"))
    analysis = Analysis(data, Settings().with_design(batch="site"))
    kalman, sample = analysis.kalman, second_held_out(analysis)
    assert kalman.first_screen().numbers["Within batches"][0] == "No figure"
    recommended = kalman.lesson(sample)["Recommended"].run
    for figure in (kalman.filter_job, kalman.panel_job, kalman.measures, recommended, analysis.wavelet.stages):
        with pytest.raises(InputError, match="cannot be told apart"):
            figure()


def test_the_filter_on_constant_values_and_vq_on_one_gene_are_refused():
    constant = replace(GLIOMA, values=GLIOMA.values * 0 + 5)
    single = replace(GLIOMA, values=GLIOMA.values.iloc[:, :1], genes=GLIOMA.genes.iloc[:1])
    for section in (Analysis(constant, Settings().with_preset("kalman", "paper")).kalman, Analysis(single).spectral):
        with pytest.raises(InputError):
            section.first_screen()
