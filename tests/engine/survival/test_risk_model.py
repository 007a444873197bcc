from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks.survival import analysis, cohort, null_results
from engine import AmbiguousDesignError, Analysis, Design, InputError, Settings
from engine.design.follow_up import concordance
from engine.survival import risk, validation
from engine.survival.cox import RiskSets, kaplan_meier
from engine.survival.risk import make_risk_model

DATA = cohort(0, patients=240, signal=1, age=0.5)
X, TIME, EVENT = DATA.values, DATA.samples["OS_MONTHS"], DATA.samples["OS_STATUS"] == "1:DECEASED"
TRAIN, TEST = np.arange(140), np.arange(140, 240)


def part(rows, data=DATA, **columns):
    return replace(data, values=data.values.iloc[rows], samples=data.samples.iloc[rows].assign(**columns))


@pytest.fixture(scope="module")
def trained():
    return analysis(part(TRAIN), genes=10)


def fit(values, **settings):
    return make_risk_model(**settings).fit(values[:140], TIME[:140], EVENT[:140])


@pytest.mark.parametrize("genes", [0, 10])
@pytest.mark.parametrize(
    "as_read",
    [
        lambda X: X,
        lambda X: 2**X * np.random.default_rng(0).uniform(1, 3, (240, 1)),
        lambda X: np.random.default_rng(0).poisson(2**X * np.linspace(0.3, 3, 240)[::-1, None]),
        lambda X: X.mask(np.random.default_rng(0).random(X.shape) < 0.05),
    ],
    ids=["logs", "intensities", "counts", "gaps"],
)
def test_a_higher_score_is_an_earlier_event_whatever_the_scale(as_read, genes):
    values = as_read(X)
    model = fit(values, genes=genes)
    assert model.score(values[140:], TIME[140:], EVENT[140:]) > 0.64
    assert_allclose(model.predict(values[140:141]), model.predict(values[140:])[:1], atol=1e-5)


@pytest.mark.parametrize(
    ("time", "event", "message"),
    [
        (TIME.mask(X.index == "S3", -1), EVENT, "S3.*negative"),
        (TIME.mask(X.index == "S3"), EVENT, "S3.*no time"),
        (TIME, EVENT.astype(int).mask(X.index == "S3", 7), "S3.*7"),
        (TIME, EVENT + 1, "1 or True for an event"),
        (TIME, EVENT * 0, "at least 3 events"),
        (TIME[1:], EVENT, "239 values of time"),
    ],
)
def test_follow_up_that_cannot_be_used_is_named(time, event, message):
    with pytest.raises(InputError, match=message):
        make_risk_model().fit(X, time, event)


def test_follow_up_goes_by_sample_name_and_is_read_alike_for_the_score():
    model, words = make_risk_model().fit(X, TIME[::-1], EVENT[::-1]), DATA.samples["OS_STATUS"]
    assert_allclose(model.predict(X), make_risk_model().fit(X, TIME.tolist(), EVENT.tolist()).predict(X))
    assert model.score(X, TIME[::-1], words) == concordance(TIME.to_numpy(), EVENT.to_numpy(), model.predict(X))
    with pytest.raises(InputError, match="5 values of time"):
        model.score(X, TIME[:5], EVENT[:5])


def test_a_few_wild_values_do_not_decide_the_ranking():
    wild = X + 12 * (np.random.default_rng(0).random(X.shape) < 0.03)
    assert fit(wild, genes=10, scale="log").score(wild[140:], TIME[140:], EVENT[140:]) > 0.64


def test_the_usual_scores_are_as_far_apart_as_new_patients_are():
    noise = np.random.default_rng(0).normal(size=(240, 1000))
    model = fit(noise)
    new, fitted = model.predict(noise[140:]).std(), model.predict(noise[:140]).std()
    assert 0.7 < model.rule_.usual_scores.std() / new < 1.4 < 2 < fitted / new


def test_a_signature_of_noise_claims_less_for_being_shrunk_harder(monkeypatch):
    noise = np.random.default_rng(0).normal(size=(240, 1000))
    shrunk = fit(noise, genes=10).predict(noise[140:]).std()
    monkeypatch.setattr(risk, "_PANEL_SHRINKAGE", 0)
    assert shrunk < 0.7 * fit(noise, genes=10).predict(noise[140:]).std()


@pytest.mark.parametrize("genes", [0, 5])
def test_a_shuffles_model_is_that_of_the_shuffled_data(genes):
    features, sets = (X - X.mean()).to_numpy(np.float32)[:60], RiskSets(TIME[:60].to_numpy(), EVENT[:60].to_numpy())
    orders = np.column_stack([np.arange(60), np.random.default_rng(0).permutation(60)])
    together, alone = risk.fit_ridge(features, sets, genes, orders), risk.fit_ridge(features[orders[:, 1]], sets, genes)
    assert_allclose(together.scores(features)[:, 1], alone.scores(features)[:, 0], atol=0.05)


def test_held_out_scores_are_those_of_a_model_that_never_saw_the_fold(trained):
    held_out = trained.survival.held_out
    test = held_out.patients[: len(held_out.scores[0])]
    train = np.setdiff1d(TRAIN, test)
    model = make_risk_model(genes=10).fit(X.iloc[train], TIME.iloc[train], EVENT.iloc[train])
    assert_allclose(held_out.scores[0][:, 0], model.predict(X.iloc[test]), atol=0.03)


def test_a_signal_is_found_with_calibrated_survival_and_adds_to_age(trained):
    section = trained.survival
    assert section.held_out.c_index.low > 0.5 and section.held_out.hazard_ratio(2).low > 1
    assert section.risk.numbers["Permutation p"][0] == section.clinic.numbers["p for the added genes"] == "0.005"
    alone, _, both = section.clinic.table["C-index"]
    assert both > alone + 0.05
    bins = section.calibration.table
    assert (
        bins["Observed"].iloc[-1] - bins["Observed"].iloc[0]
        > 0.4
        > 0.12
        > (bins["Predicted"] - bins["Observed"]).abs().mean()
    )
    classes = trained.survival.clinic_for_classes.table["Balanced accuracy"]
    assert classes["Both"] > classes["Clinical variables"] + 0.05


def test_with_batches_and_repeated_patients_noise_gives_chance():
    results = np.array([null_results(seed, 0, patients=48, batches=2, copies=2) for seed in range(12)])
    assert abs(results[:, 0].mean() - 0.5) < 0.06
    assert results[:, 1:].mean() < 0.13


def test_a_batch_that_differs_in_survival_passes_for_a_signal_only_if_it_is_not_a_stratum():
    data = cohort(0, batches=4)
    assert analysis(data).survival.held_out.c_index.low < 0.5
    assert Analysis(data, Settings(design=Design(batch=""))).survival.held_out.c_index.low > 0.5


def test_genes_that_only_restate_the_clinic_predict_but_add_nothing():
    section = analysis(cohort(1, patients=200, age=1.2)).survival
    assert section.held_out.c_index.low > 0.5
    assert float(section.clinic.numbers["p for the added genes"]) > 0.05
    assert section.ranking["FDR"].min() > 0.05
    unadjusted = replace(section.analysis, settings=section.analysis.settings.with_choices("survival", clinical=()))
    assert unadjusted.survival.ranking["FDR"].min() < 0.01


def test_a_patient_counts_once_with_the_longest_follow_up():
    data = cohort(0, patients=40, copies=2)
    data.samples.loc["S1", "OS_MONTHS"] += 5
    section = analysis(data).survival
    assert len(section.risk.table) == 40 and section.risk.table.at["S1", "Time"] == data.samples.at["S1", "OS_MONTHS"]
    assert "“S0”" in section.cautions[-1]


def test_a_held_out_test_set_reaches_no_model_ranking_or_curve():
    data = part(slice(None), split=np.where(np.arange(240) < 140, "train", "test"))
    changed = replace(data, samples=data.samples.assign(OS_MONTHS=np.r_[TIME[:140], TIME[140:][::-1]]))
    first, second = (analysis(own).survival for own in (data, changed))
    assert first.risk.table.index.equals(X.index[140:])
    assert first.held_out.c_index.value == pytest.approx(fit(X).score(X[140:], TIME[140:], EVENT[140:]), abs=0.005)
    for name in ("weights", "ranking"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name))
    pd.testing.assert_frame_equal(first.curves.table, second.curves.table)


@pytest.mark.parametrize("scheme", [{"scheme": "loo"}, {"repeats": 2}, {"scheme": "grouped", "column": "site"}])
def test_every_scheme_draws_each_patient_once(scheme):
    data = part(np.arange(60), site=[f"site {number % 6}" for number in range(60)])
    section = Analysis(data, Settings(design=Design(batch="", **scheme))).survival
    assert sorted(section.risk.table.index) == sorted(X.index[:60])


def test_constant_values_have_no_gene_to_rank():
    with pytest.raises(InputError, match="No gene varies"):
        _ = analysis(replace(part(TRAIN), values=X.iloc[TRAIN] * 0 + 5)).survival.ranking


def test_codes_1_and_2_wait_for_an_answer():
    data = part(TRAIN, OS_STATUS=(EVENT[:140] + 1).astype(str))
    with pytest.raises(AmbiguousDesignError, match="event_value='2' or event_value='1'"):
        Analysis(data).survival.risk  # noqa: B018
    assert (
        Analysis(data, Settings(design=Design(event_value="2"))).survival.patients.sets.event.sum() == EVENT[:140].sum()
    )


def test_the_formula_gives_the_models_scores(trained):
    normalised = trained.survival.model.preprocessor_.transform(X.to_numpy()[:140])
    z = pd.DataFrame(normalised / normalised.std(axis=0), columns=X.columns).clip(-1, 1)
    start, *terms = trained.survival.formula.split("\n\n")[0].split("\n")
    by_hand = float(start.split("=")[1]) + sum(float(term.split()[0]) * z[term.split("(")[1][:-1]] for term in terms)
    assert_allclose(by_hand, trained.survival.model.predict(X.to_numpy()[:140]), atol=1e-3)


def test_the_curves_of_an_annotation_have_its_cox_model(trained):
    settings = trained.settings.with_choices("survival", curves_by="annotation", curves_of="response")
    table = replace(trained, settings=settings).survival.curves.table
    assert table.index.tolist() == ["response: poor against good, alone", "response: poor against good", "age"]
    assert table["95% low"].iloc[0] > 1


def test_new_samples_are_scored_as_the_model_does_and_judged_on_their_follow_up(trained):
    section, new = trained.survival, part(TEST)
    new = replace(new, values=new.values.iloc[:, ::-1], genes=new.genes[::-1])
    finding, scores = section.scored(section.predictor, new, align=False), section.model.predict(X.to_numpy()[140:])
    assert_allclose(finding.table["Risk score"], scores, atol=1e-5)
    assert finding.numbers["C-index"][0] == f"{concordance(TIME[140:].to_numpy(), EVENT[140:].to_numpy(), scores):.2f}"
    own = section.scored(section.predictor, trained.data, align=False)
    assert "C-index" not in own.numbers and "copies of training samples" in own.cautions[0]


def test_another_laboratorys_samples_are_scored_only_when_aligned(trained):
    predictor, shifted = trained.survival.predictor, X[140:] * 1.5 + np.random.default_rng(0).normal(0, 1.2, 200)
    assert predictor.predict(shifted)["score"].isna().all()
    assert (
        np.corrcoef(predictor.predict(shifted, align=True)["score"], predictor.predict(X[140:])["score"])[0, 1] > 0.95
    )
    lacking = predictor.predict(X[140:].drop(columns=trained.survival.weights.index[:7]), align=True)
    assert lacking["reason"].str.contains("of the model's weight").all()


def test_a_model_of_all_genes_carries_over_to_a_platform_with_a_third_of_them():
    wide = replace(part(TRAIN), values=pd.concat([X[:140].add_suffix(end) for end in ("", "b", "c")], axis=1))
    predictor = analysis(replace(wide, genes=pd.DataFrame(index=wide.values.columns))).survival.predictor
    scores = predictor.predict(X[140:], align=True)["score"]
    assert concordance(TIME[140:].to_numpy(), EVENT[140:].to_numpy(), scores.to_numpy()) > 0.64
    assert scores.std(ddof=0) == pytest.approx(predictor.rule.usual_scores.std())


def test_a_few_pairs_that_agree_prove_nothing():
    sets = RiskSets(np.arange(4.0), np.array([1, 1, 0, 0]))
    assert validation.c_index(sets, [np.arange(4)], [-sets.time]).low < 0.6


def test_predicted_survival_starts_at_one_and_averages_to_the_observed():
    model = fit(X)
    assert (model.predict_survival(X[140:], 0) == 1).all()
    observed = kaplan_meier(TIME[140:].to_numpy(), EVENT[140:].to_numpy())["survival"].loc[:24].iloc[-1]
    assert model.predict_survival(X[140:], 24).mean() == pytest.approx(observed, abs=0.1)
