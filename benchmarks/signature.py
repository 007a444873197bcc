"""The ten-gene signature on the accuracy suite, beside the three usual ways of choosing ten genes."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LogisticRegression, MultiTaskLasso
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelBinarizer, StandardScaler

from engine import make_model
from engine.steps.svm import RFERanking
from engine.types import Array

from .accuracy import FlooredLog
from .suite import score
from .timing import print_table

GENES = 10


def by_elimination(X: Array, y: Array) -> Array:
    """Linear SVMs give up half of the genes at a time, and a fifth once 1,000 remain."""
    return -np.argsort(RFERanking(cost=1).fit(X, y).genes_)


def by_lasso(X: Array, y: Array) -> Array:
    """The weights at the highest penalty that leaves enough genes. Several classes share their genes."""
    targets = StandardScaler().fit_transform(LabelBinarizer().fit_transform(y))
    penalty = np.linalg.norm(X.T @ targets, axis=1).max() / len(X)
    lasso, weights = (MultiTaskLasso if targets.shape[1] > 1 else Lasso)(warm_start=True), np.zeros(1)
    X = np.asfortranarray(X)
    while np.count_nonzero(weights) < GENES:
        penalty *= 0.9
        weights = np.linalg.norm(np.atleast_2d(lasso.set_params(alpha=penalty).fit(X, targets).coef_), axis=0)
    return weights


def baseline(merit: Callable[[Array, Array], Any]) -> Any:
    """Like the signature, it logs where needed, scales each gene on its own, and weighs the classes equally."""
    ending = SelectKBest(merit, k=GENES), LogisticRegression(class_weight="balanced", max_iter=1000)
    return make_pipeline(SimpleImputer(), FlooredLog(), StandardScaler(), *ending)


def main() -> None:
    warnings.simplefilter("ignore")  # of constant genes, empty genes and a class smaller than the fold count
    baselines = {"top F": f_classif, "recursive elimination": by_elimination, "lasso": by_lasso}
    models = {"signature": make_model("signature", genes=GENES)} | {n: baseline(m) for n, m in baselines.items()}
    table = score(models)
    print(f"Balanced accuracy on the suite with {GENES} genes, %\n")
    print_table(("Model", "Mean", *table.index), ((name, table[name].mean(), *table[name]) for name in models))
    print(f"The signature's lead over the best: {table['signature'].mean() - table[list(baselines)].mean().max():.1f}")


if __name__ == "__main__":
    main()
