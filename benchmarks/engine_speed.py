"""The Kalman filter, SVM-RFE and sweeps, each timed beside the usual way of getting the same result."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from time import process_time
from typing import Any

import numpy as np
from scipy.linalg import solve_discrete_are
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from engine import Analysis, KalmanFilter, Settings, load_dataset, make_model, sweep
from engine.evaluation.evaluate import fit_fold
from engine.evaluation.study import Study
from engine.methods.model import Model
from engine.steps.svm import HARD_MARGIN, LinearSVM, RFERanking, rfe_schedule
from engine.types import Array

from .suite import load, shuffled_folds
from .timing import Comparison, compare, print_comparisons, print_table

_FACTORS = [0.03, 0.1, 0.3, 1.0, 3.0, 10.0]
SWEEPS: dict[str, dict[str, list[Any]]] = {
    "kalman": {"q": _FACTORS, "r": _FACTORS},
    "svm": {"markers": [10, 20, 50, 100, 200, 300], "cost": [0.1, 0.3, 1.0, 3.0, 10.0, 30.0]},
    "spectral-vq": {"poles": [4, 6, 8, 10, 12, 14], "codebook_size": [1, 2, 4, 8, 16, 32]},
    "wavelet-ann": {"level": [1, 2, 3, 4, 5, 6], "hidden_nodes": [5, 10, 15, 20, 25, 30]},
}


def textbook_filter(X: Array, y: Array, new: Array, rule: str = "first") -> Array:
    """The paper's steps one by one, with a thin SVD and SciPy's Riccati solver."""
    U = np.linalg.svd(X.T, full_matrices=False)[0]
    classes, codes = np.unique(y, return_inverse=True)
    means = np.array([X[y == label].mean(axis=0) for label in classes])
    Q, R = np.cov((means @ U).T), np.cov(((X - means[codes]) @ U).T)
    q, r = (Q[0, 0], R[0, 0]) if rule == "first" else (Q.trace() / len(X), R.trace() / len(X))
    identity = np.eye(len(Q))
    Q, R = Q + q * identity, R + r * identity
    P = solve_discrete_are(identity, identity, Q, R)
    K = P @ np.linalg.inv(P + R)
    return means.mean(axis=0) + (new - means.mean(axis=0)) @ U @ K.T @ U.T


def textbook_svm(X: Array, y: Array) -> Array:
    """The scores of scikit-learn's linear SVC for each class against the rest."""
    weights, classes = compute_sample_weight("balanced", y), np.unique(y)
    X = X - np.average(X, axis=0, weights=weights)
    svm = SVC(kernel="linear", C=len(X) / np.vdot(X, X))
    sides = [y == label for label in classes[int(len(classes) == 2) :]]
    return np.column_stack([X @ svm.fit(X, side, weights).coef_[0] + svm.intercept_ for side in sides])


def textbook_rfe(X: Array, y: Array, tolerance: float = 1e-3) -> Array:
    """Two-class SVM-RFE with scikit-learn's linear SVC: the genes, best first."""
    X, genes = X - X.mean(axis=0), np.arange(X.shape[1])
    first = y == min(y)  # which class is positive moves libsvm's answer within its tolerance, and so breaks near-ties
    for size in [len(genes), *rfe_schedule(len(genes))[:-1]]:
        panel = X.take(genes[:size], axis=1)
        panel /= np.sqrt(np.vdot(panel, panel) / len(panel))
        svm = SVC(kernel="linear", C=HARD_MARGIN, class_weight="balanced", tol=tolerance).fit(panel, first)
        genes[:size] = genes[np.argsort(-(svm.coef_[0] ** 2))]
    return genes


def _swept(model: Model, study: Study, grid: dict[str, list[Any]]) -> list[float]:
    """Each cell's mean accuracy over the folds, in the order of GridSearchCV."""
    result = sweep(model, study, grid)
    accuracy = [np.mean(np.bincount(e.folds, e.correct) / np.bincount(e.folds)) for e in result.evaluations]
    return result.table.assign(score=accuracy).sort_values(sorted(grid))["score"].tolist()


def _searched(model: Model, study: Study, grid: dict[str, list[Any]]) -> list[float]:
    search = GridSearchCV(model, grid, cv=study.folds, refit=False, error_score="raise").fit(study.X, study.y)
    return search.cv_results_["mean_test_score"].tolist()


def _fits_then_filters() -> Iterator[Comparison]:
    X, y, samples = load("mll")
    train = (samples["split"] == "train").to_numpy()
    for words, task in ("the same samples", (X, y, X)), ("new samples", (X[train], y[train], X[~train])):
        ours, theirs = partial(_fit_then_filter, *task), partial(textbook_filter, *task)
        work = f"Kalman `fit`, then `transform` of {words}, MLL"
        yield compare(
            work, "SVD + `solve_discrete_are`", ours, theirs, agree=partial(np.allclose, atol=1e-4), rounds=15
        )


def _fit_then_filter(X: Array, y: Array, new: Array) -> Array:
    return KalmanFilter(rule="first").fit(X, y).transform(new)


def _svms() -> Iterator[Comparison]:
    for name in ("golub", "srbct"):
        study = shuffled_folds(name)
        X, y = fit_fold(make_model("svm"), study, before="classifier").train, study.y[study.folds[0][0]]
        ours, theirs = partial(_svm_scores, X, y), partial(textbook_svm, X, y)
        work = f"Linear SVM on {X.shape[1]} markers, {name}"
        yield compare(work, "scikit-learn's linear SVC", ours, theirs, agree=partial(np.allclose, atol=5e-3))


def _svm_scores(X: Array, y: Array) -> Array:
    return LinearSVM().fit(X, y).class_scores(X)[:, int(len(set(y)) == 2) :]


def comparisons() -> Iterator[Comparison]:
    yield from _fits_then_filters()
    X, y, _ = load("golub")
    yield compare(
        "Kalman fit and filter, Golub",
        "SVD + `solve_discrete_are`",
        lambda: KalmanFilter(rule="first").fit_transform(X, y),
        lambda: textbook_filter(X, y, X),
        agree=partial(np.allclose, atol=1e-4),
    )
    exact = textbook_rfe(X, y, tolerance=1e-9)  # SVC is timed at its default, which cannot order near-ties
    yield from _svms()
    yield compare(
        "SVM-RFE, Golub",
        "scikit-learn's linear SVC",
        lambda: RFERanking().fit(X, y).genes_,
        lambda: textbook_rfe(X, y),
        agree=lambda ours, _: np.array_equal(ours[:500], exact[:500]),
    )
    for title, (name, grid) in product(("Golub", "SRBCT"), SWEEPS.items()):
        study = shuffled_folds(title.lower())
        model = make_model(name, **({"codebooks": "pooled"} if name == "spectral-vq" else {}))
        work = f"6 × 6 sweep of {name} ({', '.join(grid)}), {title}"
        ours, theirs = partial(_swept, model, study, grid), partial(_searched, model, study, grid)
        yield compare(work, "`GridSearchCV`", ours, theirs, agree=np.allclose, rounds=3)


def curves() -> Iterator[tuple[str, str, int, float]]:
    """The processor time of each slider's whole curve on the opening data, once its page has its headline."""
    data = load_dataset(Settings().dataset)
    for subject in ("kalman", "spectral", "wavelet"):
        for slider in getattr(Analysis(data), subject).sliders:
            section = getattr(Analysis(data), subject)
            job, started = section.curve(slider), process_time()
            yield section.method.title, slider, len(job.run().cells), 1000 * (process_time() - started)


def main() -> None:
    print_comparisons(comparisons())
    with threadpool_limits(1):
        print_table(("Page", "Slider", "Positions", "Whole curve, ms"), curves())


if __name__ == "__main__":
    main()
