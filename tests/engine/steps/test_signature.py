from itertools import combinations

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from engine import InputError, evaluate, load_dataset, make_model, make_study
from engine.evaluation.evaluate import fit_fold
from engine.steps.panels import ShrunkenDiscriminant, forward_path


def counts(seed, *, depth=1.0, effect=1.0):
    """The second class is read at `depth`, and its first ten genes are raised by `effect`."""
    random, y = np.random.default_rng(seed), np.arange(60) % 2
    means = np.exp(random.normal(2.5, 2, 1000)) * random.gamma(10, 0.1, (60, 1000)) * random.uniform(0.7, 1.4, (60, 1))
    means[y == 1, :10] *= effect
    return random.poisson(means * np.where(y, depth, 1)[:, None]).astype(float), y


def panel(X, y, **settings):
    rows = np.arange(len(y))
    return fit_fold(make_model("signature", **settings), make_study(X, y, [(rows, rows)])).genes_used


@pytest.mark.parametrize("kind", ["logs", "intensities", "counts"])
def test_no_other_gene_affects_a_score(make_classes, kind):
    X, y = counts(0, effect=4) if kind == "counts" else make_classes(genes=300)
    X = 4**X if kind == "intensities" else X
    genes, model = panel(X, y), make_model("signature").fit(X, y)
    alone = np.full_like(X, np.nan)
    alone[:, genes] = X[:, genes]
    assert len(set(genes)) == 10
    np.testing.assert_array_equal(model.class_scores(alone), model.class_scores(X))


def test_each_size_starts_with_the_smaller_ones(make_classes):
    X, y = make_classes(genes=300)
    longest = panel(X, y, genes=70)
    assert len(set(longest)) == 70
    for size in (1, 7, 50):
        np.testing.assert_array_equal(panel(X, y, genes=size), longest[:size])


def test_each_choice_is_the_best_by_direct_computation(make_classes):
    X, y = make_classes((9, 9, 9), 30, markers=5)
    codes = np.unique(y, return_inverse=True)[1]
    means = np.array([X[codes == code].mean(axis=0) for code in range(3)])
    within = np.cov((X - means[codes]).T, bias=True)
    shrunk = (within + 2 * within.diagonal().mean() * np.eye(30)) / 3

    def overlap(genes):
        gaps = [(one - other)[genes] for one, other in combinations(means, 2)]
        return sum(np.exp(-gap @ np.linalg.solve(shrunk[np.ix_(genes, genes)], gap) / 8) for gap in gaps)

    expected = []
    for _ in range(8):
        expected.append(min(set(range(30)) - set(expected), key=lambda gene: overlap([*expected, gene])))
    assert forward_path(X, codes, np.ones(30), 8).tolist() == expected


def test_the_rule_is_scikit_learns_shrunken_discriminant(make_classes):
    X, y = make_classes(genes=20, markers=3)
    theirs = (
        LinearDiscriminantAnalysis(solver="lsqr", shrinkage=2 / 3, priors=[1 / 3] * 3).fit(X, y).decision_function(X)
    )
    ours = ShrunkenDiscriminant().fit(X, y).class_scores(X)
    np.testing.assert_allclose(3 * np.diff(ours), np.diff(theirs), atol=1e-8)


def test_depth_does_not_fool_it_and_does_not_hide_real_signal():
    def score(**options):
        model = make_model("signature")
        return np.mean([evaluate(model, *counts(seed, **options)).balanced_accuracy for seed in range(10)])

    assert score(depth=0.3) < 0.55
    assert score(depth=0.3, effect=3) > 0.95


def test_counts_of_the_panel_score_the_same_at_any_depth():
    X, y = counts(0, effect=4)
    model = make_model("signature").fit(X, y)
    np.testing.assert_allclose(model.class_scores(20 * X), model.class_scores(X), atol=1e-3)
    with pytest.raises(InputError, match="one is the reference"):
        make_model("signature", genes=1).fit(X, y)


def test_batch_correction_recovers_what_batches_hide_and_reads_no_other_gene(make_classes):
    X, y = make_classes((40, 40), 300, effect=1.5)
    batch, train = ((y == "A") ^ (np.arange(80) % 4 == 0)).astype(int), np.arange(80) < 48
    X += np.random.default_rng(0).normal(0, 1, (2, 300))[batch]
    plain, corrected = (
        make_model("signature", correct_batches=on).fit(X[train], y[train], batch=batch[train]) for on in (False, True)
    )
    alone, genes = np.full_like(X, np.nan), corrected.get_feature_names_out()
    columns = [int(name[1:]) for name in genes]
    alone[:, columns] = X[:, columns]
    np.testing.assert_array_equal(corrected.class_scores(alone, batch=batch), corrected.class_scores(X, batch=batch))
    assert np.mean(corrected.predict(X, batch=batch)[~train] == y[~train]) > 0.9
    assert sum(column < 16 for column in columns) >= 9 > sum(int(n[1:]) < 16 for n in plain.get_feature_names_out())


def test_it_beats_the_top_ten_genes_by_f_on_many_classes():
    data = load_dataset("tumours-14")
    X, y = data.values.to_numpy(), data.samples[data.label]
    usual = make_pipeline(StandardScaler(), SelectKBest(k=10), LogisticRegression(class_weight="balanced"))
    ours = evaluate(make_model("signature"), X, y).balanced_accuracy
    assert ours > max(0.58, evaluate(usual, np.log(X), y).balanced_accuracy + 0.15)
