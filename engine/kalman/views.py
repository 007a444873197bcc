"""Pictures of samples, and a measure of how well their classes separate.

Each embedding is learned from training samples and then applied to held-out ones, and returns both.
"""

import numpy as np
from scipy.linalg import orthogonal_procrustes

from ..estimator import class_means
from ..steps.pca import principal_coordinates
from ..types import Array

_MOST_EMBEDDED = 500


def locally_linear(train: Array, test: Array) -> tuple[Array, Array]:
    """Locally linear embedding in the plane, with all other samples as neighbours, as in the paper.

    Its time grows with the cube of the samples, so a large study is placed by an embedding of some evenly spaced ones.
    """
    if len(train) > _MOST_EMBEDDED:
        placed = locally_linear(train[:: -(-len(train) // _MOST_EMBEDDED)], np.vstack([train, test]))[1]
        return placed[: len(train)], placed[len(train) :]
    train, test, _ = principal_coordinates(train, test)
    if len(train) < 4:
        return train[:, :2], test[:, :2]
    from sklearn.manifold import LocallyLinearEmbedding  # slow to import, and only this needs it

    embedding = LocallyLinearEmbedding(n_neighbors=min(len(train) - 1, 100), eigen_solver="dense").fit(train)
    return embedding.embedding_, embedding.transform(test)


def turned_to_match(points: Array, target: Array) -> Array:
    """`points`, rotated or mirrored to lie most like `target`. An embedding's own orientation is arbitrary."""
    return points @ orthogonal_procrustes(points - points.mean(axis=0), target - target.mean(axis=0))[0]


def radviz_anchors(genes: int) -> Array:
    angles = np.linspace(0, 2 * np.pi, genes, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def radviz(train: Array, test: Array) -> tuple[Array, Array]:
    """Each gene pulls a sample towards its anchor on the unit circle, by its value within the training range."""
    least, span = train.min(axis=0), np.maximum(np.ptp(train, axis=0), 1e-12)
    pulls = np.clip((np.vstack([train, test]) - least) / span, 1e-9, 1)
    points = pulls / pulls.sum(axis=1, keepdims=True) @ radviz_anchors(train.shape[1])
    return points[: len(train)], points[len(train) :]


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
