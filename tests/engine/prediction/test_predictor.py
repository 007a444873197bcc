import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression

from benchmarks.cohorts import cohort
from benchmarks.suite import load
from engine import METHODS, InputError, load_dataset, make_model
from engine.analysis.prediction import contents_table
from engine.prediction.choices import STRICTNESS
from engine.prediction.guards import OtherStudyError
from engine.prediction.predictor import fit_predictor, predict_samples

from .studies import NEW, TRUTH, X, Y, as_counts, draw, elsewhere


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
    assert predictor.predict(unknown)["unusual"].all()
    assert predictor.predict(unknown, strictness=0.1)["call"].isna().all()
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
        (NEW.add_prefix("x"), "No gene of the new data.*xg0.*g0"),
        (NEW.T, "genes in its rows"),
        (NEW[:0], "no new samples"),
        (NEW.to_numpy(), "DataFrame"),
        (with_cells(2, 0, "high"), "high"),
        (2**NEW, "look linear"),
        (2 ** NEW[:1], "look linear"),
        (NEW * np.log(2), "log base"),
        ((NEW - NEW.mean()) / NEW.std(), "another scale.*align=True"),
        (elsewhere(NEW), "shifted.*gene by gene.*align=True"),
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
    with pytest.raises(InputError, match="log base"):
        predict_samples(make_model("1nn", preset="paper"), X - 8, Y, (NEW - 8) / np.log(2))


def test_srbct_rejects_its_outsiders_and_needs_its_markers():
    data = load_dataset("srbct")
    training = data.samples["split"] == "train"
    (old, y), (new, truth) = ((data.values[rows], data.samples["class"][rows]) for rows in (training, ~training))
    fitted = fit_predictor(make_model("panel-ridge"), old, y)
    table = fitted.predict(new)
    assert table["unusual"].dtype == bool and table["unusual"][truth == "non-SRBCT"].sum() == 5
    assert (table["call"] == truth).sum() >= 19
    with pytest.raises(InputError, match="best markers"):
        fitted.predict(new.drop(columns=old.columns[np.argsort(-f_classif(old, y)[0])[:45]]))


@pytest.mark.parametrize("preset", ["recommended", "paper"])
@pytest.mark.parametrize("name", ["srbct", "golub", "mll", "gordon", "vantveer"])
def test_no_published_test_set_is_refused(shared, name, preset):
    values, y, samples = load(name)
    values, training = pd.DataFrame(values).add_prefix("g"), (samples["split"] == "train").to_numpy()
    table = predict_samples(make_model("1nn", preset=preset), values[training], y[training], values[~training])
    assert (table["nearest"] == y[~training]).mean() > 0.45


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize(
    ("columns", "value", "reason"),
    [(slice(400), np.nan, "lacks"), (0, np.inf, "infinite"), (slice(None), 2 ** NEW.iloc[3], "scale|unlike")],
)
def test_one_odd_sample_gets_its_own_reason_and_blocks_no_other(predictor, columns, value, reason, align):
    table = predictor.predict(with_cells(3, columns, value).astype(float), align=align)
    assert pd.isna(table["call"]["s3"]) and table["unusual"]["s3"] and table["reason"].str.contains(reason)["s3"]
    assert list(table["call"].drop("s3")) == list(np.delete(TRUTH, 3)) and table["reason"].count() == 1


@pytest.mark.parametrize("align", [False, True])
def test_repeated_ids_are_matched_whatever_their_order(align):
    old, new = (own.set_axis([f"g{n % 300}" for n in range(600)], axis=1) for own in (X, NEW))
    fitted = fit_predictor(make_model("panel-ridge"), old, Y)
    table = fitted.predict(new, align=align)
    pd.testing.assert_frame_equal(fitted.predict(new.iloc[:, ::-1], align=align), table)
    assert (table["nearest"] == TRUTH).mean() > 0.9


def test_the_genes_that_were_filled_in_are_counted(predictor):
    assert predictor.predict(NEW.iloc[:, :-25]).attrs["genes_filled"] == 25


@pytest.mark.parametrize("method", ["panel-ridge", "signature"])
@pytest.mark.parametrize("depth", [0.1, 1, 8])
def test_counts_at_another_depth_are_called(method, depth):
    fitted = fit_predictor(make_model(method), as_counts(X), Y)
    table = fitted.predict(as_counts(NEW, depth)[fitted.genes])
    assert (table["call"] == TRUTH).mean() > 0.8
    with pytest.raises(OtherStudyError):
        fitted.predict(np.log2(as_counts(NEW, depth) + 1))


@pytest.mark.parametrize("shown", [lambda logs: logs, np.exp2], ids=["logs", "intensities"])
def test_a_signature_needs_only_its_own_genes(shown):
    fitted = fit_predictor(make_model("signature", genes=10), shown(X), Y)
    table = fitted.predict(shown(NEW)[fitted.genes])
    assert len(fitted.genes) == 10 and (table["call"] == TRUTH).mean() > 0.85
    pd.testing.assert_frame_equal(fitted.predict(shown(NEW)), table)
    for misread in (np.exp2(NEW) if shown is not np.exp2 else NEW, shown(elsewhere(NEW, 1.5))):
        with pytest.raises(OtherStudyError):
            fitted.predict(misread[fitted.genes])


def test_a_threshold_trades_one_class_for_the_other():
    fitted = fit_predictor(make_model("panel-ridge"), *draw("ab", 20, signal=0.8))
    new = draw("ab", 50, signal=0.8, seed=4)[0]
    plain = fitted.predict(new)
    chance = plain["confidence"].where(plain["nearest"] == "a", plain["runner_up_confidence"])
    for threshold in (0.1, 0.5, 0.9):
        calls = fitted.with_threshold(threshold, "a").predict(new, strictness=0)["call"]
        assert list(calls == "a") == list(chance >= threshold)
    assert (chance >= 0.1).sum() > (chance >= 0.9).sum()
    for threshold, positive in ((1, "a"), (0.3, "c")):
        with pytest.raises(InputError):
            fitted.with_threshold(threshold, positive)


@pytest.mark.parametrize("method", ["panel-ridge", "signature"])
def test_one_sample_of_another_laboratory_is_refused_alone_and_among_others(method):
    fitted, foreign = fit_predictor(make_model(method), X, Y), elsewhere(NEW)
    for row in range(0, 18, 6):
        with pytest.raises(OtherStudyError, match="gene-pairs"):
            fitted.predict(foreign.iloc[[row]])
    reasons = fitted.predict(pd.concat([NEW[1:], foreign[:1]]))["reason"]
    assert "another laboratory" in reasons["s0"] and reasons.count() == 1


@pytest.mark.parametrize(
    ("family", "old", "new"),
    [
        ("breast_er_panel", "vdx_u133a", "expo_u133plus2"),
        ("tb_active_control", "verma_hiv_rnaseq", "singhania_london_rnaseq"),
    ],
)
def test_a_signature_knows_a_real_foreign_cohort(shared, family, old, new):
    with pytest.raises(OtherStudyError):
        fit_predictor(make_model("signature"), *cohort(family, old)).predict(cohort(family, new)[0])


def test_gene_pairs_call_a_sample_the_same_on_any_scale_and_read_as_rules():
    fitted = fit_predictor(make_model("gene-pairs"), X, Y)
    pd.testing.assert_frame_equal(fitted.predict(10 * 3**NEW), fitted.predict(NEW))
    foreign = fitted.predict(as_counts(elsewhere(NEW)).iloc[:, ::-1].drop(columns=["g1", "g31"]))
    assert list(foreign["call"]) == list(TRUTH) and foreign["typicality"].isna().all()
    for name, rules in contents_table(fitted).groupby("Votes for"):
        higher, lower = rules["Rule"].iloc[0].split(" is above ")
        assert rules.iloc[:, -1].sum() == pytest.approx(1)
        assert ((X[higher] > X[lower]) == (name == Y)).mean() > 0.8


def test_gene_pairs_prefer_the_rules_that_hold_in_every_study():
    (first, y), (second, _) = draw("ab", 30, signal=1), draw("ab", 30, signal=1, seed=1)
    first.iloc[:, 300:360] = 8 + 4 * np.outer(np.repeat([1, -1], 30), np.repeat([1, -1], 30))  # in one study alone
    both, labels, study = pd.concat([first, second]), np.tile(y, 2), np.repeat(["x", "y"], 60)
    rules = (
        make_model("gene-pairs", pairs=10).fit(both, labels, **roles).pipeline_[-1] for roles in ({}, {"batch": study})
    )
    pooled, by_study = (np.isin([own.higher_, own.lower_], range(300, 360)).any(axis=0).mean() for own in rules)
    assert by_study < pooled - 0.3
