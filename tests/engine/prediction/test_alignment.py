import numpy as np
import pandas as pd
import pytest

from benchmarks.cohorts import cohort, score
from engine import METHODS, InputError, load_dataset, make_model
from engine.prediction.alignment import fit_mixture
from engine.prediction.predictor import fit_predictor, predict_samples

from .studies import NEW, TRUTH, X, Y, as_counts, draw, elsewhere

KINDS = {"logs": lambda logs: logs, "intensities": np.exp2, "ratios": lambda logs: (logs - 8) / 3, "counts": as_counts}


@pytest.fixture(scope="module")
def predictor():
    return fit_predictor(make_model("panel-ridge"), X, Y)


@pytest.mark.parametrize("preset", ["recommended", "paper"])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_does_as_well_in_another_laboratory_as_at_home(method, preset):
    fitted, (new, truth) = fit_predictor(make_model(method, preset=preset), X, Y), draw("abc", (25, 10, 5), seed=1)
    at_home = score(truth, fitted.predict(new)["nearest"])
    assert score(truth, fitted.predict(2 ** elsewhere(new), align=True)["nearest"]) >= at_home - 12


@pytest.mark.parametrize("method", ["panel-ridge", "signature"])
@pytest.mark.parametrize("old", KINDS)
def test_arrays_ratios_and_counts_may_be_mixed(old, method):
    fitted = fit_predictor(make_model(method), KINDS[old](X), Y)
    for shown in KINDS.values():
        assert score(TRUTH, fitted.predict(shown(elsewhere(NEW)), align=True)["call"]) > 80


@pytest.mark.parametrize("sizes", [(50, 10), (10, 50), (40, 8, 8), (20, 0, 20), (30, 6, 6, 0, 6, 15)])
def test_the_class_mix_is_found(sizes):
    classes = "abcdef"[: len(sizes)]
    new, truth = draw(classes, sizes, signal=1.5, seed=2)
    table = predict_samples(make_model("panel-ridge"), *draw(classes, 15, signal=1.5), elsewhere(new), align=True)
    assert (table["call"] == truth).mean() > 0.95


def test_a_mixture_recovers_its_shares_and_gain():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1, 2], [140, 40, 20])
    mixture = fit_mixture(3 * np.eye(3)[truth] + rng.normal(0, 0.6, (200, 3)) + [5, -2, 0], np.eye(3))
    np.testing.assert_allclose(mixture.shares, [0.7, 0.2, 0.1], atol=0.04)
    assert mixture.gain == pytest.approx(3, rel=0.1)


def test_the_order_of_samples_and_genes_does_not_matter(predictor):
    new = 2 ** elsewhere(NEW)
    shuffled = predictor.predict(new.sample(frac=1, random_state=0).iloc[:, ::-1], align=True)
    pd.testing.assert_frame_equal(shuffled.loc[new.index], predictor.predict(new, align=True), atol=1e-4)


def test_a_model_is_aligned_on_the_genes_that_a_study_has(predictor):
    new = elsewhere(NEW).iloc[:, ::4].rename(columns=str.upper)
    table = predictor.predict(new, align=True)
    assert list(table["call"]) == list(TRUTH) and table.attrs["genes_filled"] == 450
    assert score(TRUTH, predict_samples(make_model("signature"), X, Y, new, align=True)["call"]) > 80


@pytest.mark.parametrize("signal", [0, 0.6])
def test_confidence_and_typicality_are_right_after_alignment(signal):
    new, truth = draw("ab", (130, 70), signal=signal, seed=50)
    tables = pd.concat(
        predict_samples(
            make_model("panel-ridge"), *draw("ab", 20, signal=signal, seed=seed), elsewhere(new), align=True
        )
        for seed in range(5)
    )
    assert -0.15 < tables["confidence"].mean() - (tables["nearest"] == np.tile(truth, 5)).mean() < 0.05
    assert tables["typicality"].median() == pytest.approx(0.5, abs=0.08)
    assert tables["unusual"].mean() < 0.15 and tables["call"].isna().mean() < 0.02


def test_strangers_in_an_aligned_cohort_are_marked(predictor):
    new, truth = draw("abcd", (12, 12, 12, 3), seed=3)
    unusual = predictor.predict(elsewhere(new), align=True)["unusual"]
    assert unusual[truth == "d"].all() and unusual[truth != "d"].mean() < 0.15


@pytest.mark.parametrize(("sizes", "anchors"), [((20, 0, 0), [0, 1]), ((2, 1, 1), [0]), ((9, 9, 2), [0, 9])])
def test_samples_of_known_class_anchor_a_cohort_of_any_mix(predictor, sizes, anchors):
    new, truth = draw("abc", sizes, seed=4)
    table = predictor.predict(2 ** elsewhere(new), known={new.index[row]: truth[row].upper() for row in anchors})
    assert list(table["nearest"]) == list(truth) and table["call"].count() >= len(truth) - 1


@pytest.mark.parametrize("sizes", [(15, 15), (30, 0)])
def test_anchors_of_one_class_do_not_pull_a_signatures_cohort_into_it(sizes):
    fitted, (new, truth) = (
        fit_predictor(make_model("signature"), *draw("ab", 15, signal=8)),
        draw("ab", sizes, signal=8, seed=1),
    )
    assert list(fitted.predict(elsewhere(new), known={"s0": "a", "s1": "a"})["nearest"]) == list(truth)


@pytest.mark.parametrize(
    ("new", "options", "reason"),
    [
        (NEW[:3], {"align": True}, "at least 6 samples.*anchors"),
        (NEW.iloc[:, :5], {"align": True}, "only 5 of the model's 600 genes"),
        (NEW, {"known": {"nobody": "a"}}, "do not include “nobody”"),
        (NEW, {"known": {"s0": "z"}}, "no class “z”"),
    ],
)
def test_what_cannot_be_aligned_is_refused(predictor, new, options, reason):
    with pytest.raises(InputError, match=reason):
        predictor.predict(new, **options)


def test_six_real_subtypes_survive_a_change_of_laboratory():
    data = load_dataset("childhood-all")
    old, new, labels = data.values[::2], 2 ** elsewhere(np.log2(data.values[1::2])), data.samples["class"].to_numpy(str)
    assert (
        score(labels[1::2], predict_samples(make_model("panel-ridge"), old, labels[::2], new, align=True)["call"]) > 85
    )


@pytest.mark.parametrize(
    ("family", "old", "new", "least"),
    [("glioma_grade", "freije_u133a", "nutt_u95av2", 68), ("breast_er_panel", "tcga_rnaseq", "vdx_u133a", 84)],
)
def test_real_studies_are_refused_as_they_are_and_called_once_aligned(shared, family, old, new, least):
    (values, y), (new_values, truth) = cohort(family, old), cohort(family, new)
    fitted = fit_predictor(make_model("panel-ridge"), values, y)
    with pytest.raises(InputError, match="align=True"):
        fitted.predict(new_values)
    assert score(truth, fitted.predict(new_values, align=True)["call"]) > least


def test_a_cohort_whose_markers_do_not_vary_together_is_refused(predictor):
    shuffled = elsewhere(draw("abc", 15, seed=1)[0]).apply(np.random.default_rng(0).permutation)
    with pytest.raises(InputError, match="do not rise and fall together"):
        predictor.predict(shuffled, align=True)


def test_blood_gets_no_glioma_grade(shared):
    fitted = fit_predictor(make_model("panel-ridge"), *cohort("glioma_grade", "nutt_u95av2"))
    with pytest.raises(InputError, match="another tissue"):
        fitted.predict(cohort("sex_blood", "berry_illumina")[0], align=True)


@pytest.mark.parametrize("method", ["signature", "gene-pairs"])
def test_another_species_is_refused(method):
    symbols = load_dataset("glioma").symbols
    human = symbols[symbols.str.fullmatch(r"[A-Z]{2,5}\d+")].unique()[:600]
    fitted, new = (
        fit_predictor(make_model(method), X.set_axis(human, axis=1), Y),
        elsewhere(NEW).set_axis(human, axis=1),
    )
    assert fitted.predict(new, align=True)["call"].notna().all()
    with pytest.raises(InputError, match=r"species \(human\).*another \(mouse\)"):
        fitted.predict(new.rename(columns=str.capitalize), align=True)


def test_asking_for_alignment_does_not_hide_srbct_s_strangers():
    data = load_dataset("srbct")
    train, labels = data.samples["split"] == "train", data.samples["class"]
    table = predict_samples(
        make_model("panel-ridge"), data.values[train], labels[train], data.values[~train], align=True
    )
    assert table["unusual"][labels[~train] == "non-SRBCT"].all()
