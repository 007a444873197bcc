"""How well classes separate."""

import numpy as np

from ..estimator import class_means
from ..types import Array


def fisher_ratio(X: Array, labels: Array) -> float:
    """tr(S_W⁻¹ S_B); NaN unless there are two classes, one of them with two samples.

    With fewer than three degrees of freedom a gene, S_W is shrunk towards its diagonal, in step with the shortfall.
    """
    classes, codes = np.unique(labels, return_inverse=True)
    freedom = len(X) - len(classes)
    if len(classes) < 2 or not freedom:
        return np.nan
    means = class_means(X, codes)[codes]
    between, within = means - X.mean(axis=0), X - means
    scatter = within.T @ within
    scatter += max(1 - freedom / (3 * X.shape[1]), 0) * (np.diag(scatter.diagonal()) - scatter)
    return float(np.trace(np.linalg.pinv(scatter, hermitian=True) @ between.T @ between))
