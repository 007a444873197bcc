"""What each tuned rule buys: a situation in which the result is clearly worse with the rule switched off."""

from functools import cache

import numpy as np
import pytest

from engine import InputError, KFolds, evaluate, fit_predictor, load_dataset, make_model
from engine.prediction import alignment, calling, guards, summary
from engine.steps import pairs, panels

from .studies import NEW, X, Y, draw, elsewhere


@cache
def trained(method="panel-ridge", signal=1.5, each=20):
    return fit_predictor(make_model(method), *draw("ab", each, signal=signal))


def right(new, truth, predictor=None, **options):
    return ((predictor or trained()).predict(new, **options)["nearest"] == truth).mean()


def refused(predictor, new, **options):
    try:
        return predictor.predict(new, **options)["call"].isna().mean()
    except InputError:
        return 1.0


def wild_values():
    new, truth = draw("ab", 100, signal=0.8, seed=1)
    spikes = np.random.default_rng(0).choice([-4, 0, 4], new.shape, p=[0.02, 0.96, 0.02])
    return right(elsewhere(new) + spikes, truth, align=True)


def dead_probes():
    new, truth = draw("ab", 100, signal=1.2, seed=1)
    dead = new.columns[:60][np.arange(60) % 5 > 0]
    return right(elsewhere(new.assign(**draw("ab", 100, signal=0, seed=2)[0][dead])), truth, align=True)


def one_class_more_varied():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1], 150)
    scores = rng.normal(3.0 * truth, np.where(truth, 1.4, 0.6))[:, None] * [-1, 1]
    return -abs(alignment.fit_mixture(scores, np.eye(2)).shares[0] - 0.5)


def classes_absent():
    truth = np.repeat([0, 1], 8)
    scores = 3 * np.eye(10)[truth] + np.random.default_rng(0).normal(0, 0.5, (16, 10))
    return alignment.fit_mixture(scores, np.eye(10)).shares[:2].sum()


def clearer_than_in_training():
    """A weak model meets a cohort that some other trait splits cleanly along its markers."""
    predictor, (new, _) = trained(signal=0.4), draw("ab", 30, signal=0, seed=1)
    split = np.outer(np.resize([-1, 1], 60), predictor.summary.effects[0]) * 2
    return -predictor.predict(elsewhere(new) + split, align=True)["confidence"].mean()


def anchors_with_uneven_gains():
    new, truth = draw("ab", 40, signal=1, seed=1)
    new += (new - new.mean()) * np.where(np.arange(600) % 20 == 0, 15, 0)
    return right(new, truth, known={"s0": "a", "s1": "a", "s40": "b", "s41": "b"})


def stranger_with_a_class_s_markers():
    new = draw("a", 20, signal=1.5, seed=1)[0]
    new.iloc[:, 300:320] += 4
    fitted = fit_predictor(make_model("panel-ridge"), *draw("ab", 20, signal=1.5))
    return -fitted.typicality.of(new.to_numpy(), np.zeros(20, int)).mean()


def slightly_weaker_markers():
    return -refused(trained(signal=6), draw("ab", 20, signal=5, seed=1)[0])


def slightly_noisier_batch():
    new = NEW + np.random.default_rng(5).normal(0, 0.3, NEW.shape)
    return -refused(fit_predictor(make_model("panel-ridge"), X, Y), new)


def cohort_just_within_the_limit():
    new = draw("ab", 20, signal=1.5, seed=1)[0]
    return refused(trained(), new + np.random.default_rng(5).normal(0, 0.39, new.shape))


def shifted_panel():
    predictor = trained("signature")
    return refused(predictor, elsewhere(draw("ab", 20, signal=1.5, seed=1)[0], 1)[predictor.genes])


def overconfidence(predictor, shown):
    new, truth = draw("ab", 8, signal=1.5, seed=1)
    rng, gaps = np.random.default_rng(0), []
    for row, name in enumerate(truth):
        sample = shown(new.iloc[[row]] + rng.normal(0, 2, 600))
        if not refused(predictor, sample, strictness=0):
            call = predictor.predict(sample, strictness=0).iloc[0]
            gaps.append(call["confidence"] - (call["call"] == name))
    return np.mean(gaps)


def lone_foreign_panels():
    return -overconfidence(trained("signature"), lambda sample: sample[trained("signature").genes])


def lone_foreign_samples():
    return -overconfidence(trained("gene-pairs"), lambda sample: sample)


def pairs_on_other_platforms():
    """Some markers are steady but move little, and so are the first to fail elsewhere."""
    rng, ((old, y), (new, truth)) = np.random.default_rng(0), (draw("ab", n, signal=3, seed=n) for n in (20, 300))
    for values in (old, new):
        values.iloc[:, 0:60:2] = 8 + (values - values.mean()).iloc[:, 0:60:2] / 20
    return make_model("gene-pairs", pairs=20).fit(old, y).score(new + rng.normal(0, 1.5, new.shape), truth)


def signature_of_few_samples():
    new, truth = draw("ab", 200, signal=1.2, seed=9)
    models = (make_model("signature").fit(*draw("ab", 7, signal=1.2, seed=seed)) for seed in range(8))
    return np.mean([model.score(new, truth) for model in models])


def signature_of_a_real_study():
    data = load_dataset("glioma")
    return evaluate(make_model("signature"), data.values, data.samples["class"], KFolds(5, 3)).balanced_accuracy


RULES = {
    "the bound on aligned values": (np, "tanh", np.positive, wild_values, 0.02),
    "the weights of aligned markers": (alignment, "_LEAST_AGREEMENT", 1e6, dead_probes, 0.02),
    "a spread for each class": (alignment, "_SPREAD_VARIATION", 0, one_class_more_varied, 0.02),
    "a sparse prior on the mix": (alignment, "_PRIOR_SAMPLES", 100, classes_absent, 0.05),
    "no more confidence than in training": (calling, "mean_lead", lambda _: 0, clearer_than_in_training, 0.1),
    "a scale for each anchored gene": (alignment, "_SPREAD_PRIOR", 1e9, anchors_with_uneven_gains, 0.02),
    "the distance in typicality": (summary, "_DISTANCE_WEIGHT", 0, stranger_with_a_class_s_markers, 0.2),
    "the leeway in typicality": (summary, "_LEEWAY", 1e-6, slightly_weaker_markers, 0.2),
    "the least scatter of a laboratory": (guards, "_LEAST_SCATTER", 0, slightly_noisier_batch, 0.2),
    "the lower limit for a cohort": (guards, "_FOREIGN_COHORT", 9, cohort_just_within_the_limit, 0.2),
    "the shift of a panel": (guards, "_MOST_SHIFT", 9, shifted_panel, 0.2),
    "less trust in a panel that misfits": (calling, "panel_misfit", lambda _, X: 0 * X[:, 0], lone_foreign_panels, 0.1),
    "less trust in foreign pairs": (calling, "_FOREIGN_SHARPNESS", 1e9, lone_foreign_samples, 0.1),
    "few rules for each gene": (pairs, "MOST_USES", 99, pairs_on_other_platforms, 0.01),
    "the platform's noise": (pairs, "PLATFORM_NOISE", 1e-3, pairs_on_other_platforms, 0.01),
    "a soft vote": (pairs, "FULL_VOTE", 1e-6, pairs_on_other_platforms, 0.01),
    "the shrunken covariance": (panels, "_SHRINKAGE", 1e-3, signature_of_few_samples, 0.02),
    "the short list": (panels, "_SHORTLIST", 1000, signature_of_a_real_study, 0.01),
}


@pytest.mark.parametrize(("owner", "name", "off", "situation", "gain"), RULES.values(), ids=RULES)
def test_a_rule_earns_its_place(monkeypatch, owner, name, off, situation, gain):
    with_rule = situation()
    monkeypatch.setattr(owner, name, off)
    assert with_rule > situation() + gain
