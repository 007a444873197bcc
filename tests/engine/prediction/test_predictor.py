import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression

from benchmarks.suite import load
from engine import METHODS, InputError, load_dataset, make_model
from engine.prediction.predictor import STRICTNESS, fit_predictor, predict_samples


def draw(classes, each, *, signal=2.0, seed=0):
    """Logged intensities of 600 genes, of which 30 are raised in each class."""
    y = np.repeat(list(classes), each)
    marks = np.arange(600) // 30 == np.searchsorted(list("abcd"), y)[:, None]
    noise = np.random.default_rng(seed).normal(size=marks.shape) + signal * marks
    values = np.random.default_rng(99).normal(8, 1.5, 600) + noise / 2
    return pd.DataFrame(values).add_prefix("g").add_prefix("s", axis=0), y


X, Y = draw("abc", 12)
NEW, TRUTH = draw("abc", 6, seed=1)


@pytest.fixture(scope="module")
def predictor():
    return fit_predictor(make_model("panel-ridge"), X, Y)


@pytest.mark.parametrize("model", [*map(make_model, METHODS), LogisticRegression()], ids=[*METHODS, "scikit-learn"])
def test_every_method_calls_as_it_does_alone_and_each_sample_on_its_own(model):
    fitted = fit_predictor(model, X, Y)
    table = fitted.predict(NEW, strictness=0)
    assert list(table["call"]) == list(model.fit(X, Y).predict(NEW))
    assert (table["runner_up"] != table["nearest"]).all()
    assert table["runner_up_confidence"].between(0, np.minimum(table["confidence"], 1 - table["confidence"])).all()
    alone = pd.concat(fitted.predict(NEW.iloc[[row]], strictness=0) for row in range(0, 18, 5))
    pd.testing.assert_frame_equal(alone, table[::5], atol=1e-4)


@pytest.mark.parametrize("sizes", [(3, 3), (2, 2), (2, 1), (6, 1), (5, 5, 1)])
def test_tiny_classes_get_a_modest_confidence(sizes):
    values, y = draw("abc"[: len(sizes)], sizes, signal=4)
    table = predict_samples(make_model("panel-ridge"), values, y, NEW[:12])
    assert table["confidence"].max() <= (len(y) + 1) / (len(y) + 2) + 1e-9
    assert table["typicality"].between(0, 1).all()


def test_one_sample_a_class_is_refused():
    with pytest.raises(InputError, match="too few independent samples"):
        fit_predictor(make_model("1nn"), *draw("ab", 1))


@pytest.mark.parametrize("signal", [0, 0.6])
def test_confidence_matches_the_share_of_right_calls(signal):
    new, truth = draw("ab", 200, signal=signal, seed=50)
    gaps = []
    for seed in range(6):
        table = predict_samples(make_model("panel-ridge"), *draw("ab", 20, signal=signal, seed=seed), new)
        gaps.append(table["confidence"].mean() - (table["nearest"] == truth).mean())
    assert abs(np.mean(gaps)) < 0.08


def test_copies_of_the_training_samples_add_no_confidence():
    values, y = draw("ab", 12, signal=0)
    copies = pd.concat([values, values + np.random.default_rng(5).normal(0, 0.01, values.shape)])
    assert predict_samples(make_model("1nn"), copies, np.tile(y, 2), NEW)["confidence"].mean() < 0.7


def test_an_unseen_class_is_rejected_and_strictness_bounds_the_known_that_are(predictor):
    unknown, known = draw("d", 30, seed=2)[0], draw("abc", 100, seed=3)[0]
    assert predictor.predict(unknown)["call"].isna().all()
    assert predictor.predict(unknown, strictness=0)["call"].notna().all()
    lost = [predictor.predict(known, strictness=share)["call"].isna().mean() for share in STRICTNESS.options]
    assert lost == sorted(lost) and lost[-1] > 0 and (np.array(lost) <= np.array(STRICTNESS.options) + 0.03).all()
    with pytest.raises(InputError, match="strictness"):
        predictor.predict(known, strictness=5)


def test_genes_are_matched_by_id(predictor):
    shuffled = NEW.sample(frac=1, axis=1, random_state=0).assign(other=1e9, note="text")
    pd.testing.assert_frame_equal(predictor.predict(shuffled), predictor.predict(NEW))
    assert list(predictor.predict(NEW.drop(columns=NEW.columns[::20]))["nearest"]) == list(TRUTH)


def test_gaps_as_common_as_in_training_are_accepted():
    rng = np.random.default_rng(0)
    old, new = (values.mask(rng.random(values.shape) < 0.25) for values in (X, NEW))
    assert list(predict_samples(make_model("panel-ridge"), old, Y, new)["nearest"]) == list(TRUTH)


def with_cells(row, columns, value):
    changed = NEW.astype(object)
    changed.iloc[row, columns] = value
    return changed


@pytest.mark.parametrize(
    ("new", "reason"),
    [
        (NEW.iloc[:, 90:], "lacks 50 of the 50 best markers"),
        (NEW.iloc[:, :200], "lacks 400 of the 600 genes"),
        (with_cells(3, slice(90), np.nan), "have values in “s3”: s3 lacks"),
        (NEW.add_prefix("x"), "No gene of the new data.*xg0.*g0"),
        (NEW.T, "genes in its rows"),
        (NEW[:0], "no new samples"),
        (NEW.to_numpy(), "DataFrame"),
        (pd.concat([NEW, NEW[["g7"]]], axis=1), "repeats the gene ids “g7”"),
        (with_cells(2, 0, np.inf), "infinite values in “s2”"),
        (with_cells(2, 0, "high"), "high"),
        (2**NEW, "look linear"),
        (2 ** NEW[:1], "look linear"),
        (pd.concat([NEW[:-1], 2 ** NEW[-1:]]), "values of “s17” are on another scale"),
        (NEW * np.log(2), "another log base"),
        ((NEW - NEW.mean()) / NEW.std(), "centred or standardised"),
    ],
)
def test_samples_that_would_be_misread_are_refused(predictor, new, reason):
    with pytest.raises(InputError, match=reason):
        predictor.predict(new)


@pytest.mark.parametrize(("new", "reason"), [(NEW, "look logged"), (10 * 2**NEW, "multiplier")])
def test_a_model_of_linear_values_refuses_other_scales(new, reason):
    with pytest.raises(InputError, match=reason):
        predict_samples(make_model("panel-ridge"), 2**X, Y, new)


def test_ratios_in_another_log_base_are_refused_by_a_model_that_takes_values_as_given():
    with pytest.raises(InputError, match="another log base"):
        predict_samples(make_model("1nn", preset="paper"), X - 8, Y, (NEW - 8) / np.log(2))


def test_srbct_rejects_its_outsiders_and_needs_its_markers():
    data = load_dataset("srbct")
    training = data.samples["split"] == "train"
    (old, y), (new, truth) = ((data.values[rows], data.samples["class"][rows]) for rows in (training, ~training))
    fitted = fit_predictor(make_model("panel-ridge"), old, y)
    table = fitted.predict(new)
    assert table["call"][truth == "non-SRBCT"].isna().sum() >= 4 and (table["nearest"] == truth).sum() >= 19
    with pytest.raises(InputError, match="best markers"):
        fitted.predict(new.drop(columns=old.columns[np.argsort(-f_classif(old, y)[0])[:45]]))


@pytest.mark.parametrize("preset", ["recommended", "paper"])
@pytest.mark.parametrize("name", ["srbct", "golub", "mll", "gordon", "vantveer"])
def test_no_published_test_set_is_refused(shared, name, preset):
    values, y, samples = load(name)
    values, training = pd.DataFrame(values).add_prefix("g"), (samples["split"] == "train").to_numpy()
    table = predict_samples(make_model("1nn", preset=preset), values[training], y[training], values[~training])
    assert (table["nearest"] == y[~training]).mean() > 0.45
