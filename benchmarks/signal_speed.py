"""Spectral VQ and wavelet-ANN on Golub's published split, beside the same work done with standard libraries."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pywt
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter
from sklearn.cluster import KMeans
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from engine.spectral.classifier import SpectralVQ
from engine.types import Array
from engine.wavelet.features import WaveletFeatures
from engine.wavelet.network import RpropNetwork

from .suite import published_split
from .timing import Comparison, compare, print_comparisons

FRAME, POLES, CODEWORDS = 128, 20, 64
WAVELET, LEVEL, HIDDEN = "db4", 3, 10


def frame_by_frame_cepstra(X: Array) -> Array:
    """LPC cepstra from SciPy's compiled Levinson solver. m·c_m is the impulse response of Σ k a_k z⁻ᵏ / A(z)."""
    orders, impulse = np.arange(1, POLES + 1), np.eye(POLES)[0]
    cepstra = []
    for signal in X:
        for start in range(0, len(signal) - FRAME + 1, FRAME // 2):
            frame = signal[start : start + FRAME]
            r = np.correlate(frame, frame, "full")[FRAME - 1 : FRAME + POLES]
            a = solve_toeplitz(r[:-1], r[1:], check_finite=False)
            cepstra.append(lfilter(orders * a, np.append(1, -a), impulse) / orders)
    return np.reshape(cepstra, (len(X), -1, POLES))


def spectral_vq(train: Array, labels: Array, test: Array, truth: Array) -> Comparison:
    """The cepstra must be equal, and our calls no worse. Splitting leaves up to 20% more distortion than k-means++."""

    def ours() -> tuple[SpectralVQ, Array]:
        model = SpectralVQ(frame_length=FRAME, poles=POLES, codebook_size=CODEWORDS).fit(train, labels)
        return model, model.predict(test)

    def theirs() -> tuple[Array, list[KMeans], Array]:
        classes, known, new = np.unique(labels), frame_by_frame_cepstra(train), frame_by_frame_cepstra(test)
        books = [KMeans(CODEWORDS, random_state=0).fit(known[labels == name].reshape(-1, POLES)) for name in classes]
        nearest = [book.transform(new.reshape(-1, POLES)).min(axis=1).reshape(len(test), -1) for book in books]
        return new, books, classes[np.square(nearest).mean(axis=2).argmin(axis=0)]

    def agree(our: Any, their: Any) -> bool:
        (model, calls), (cepstra, books, their_calls) = our, their
        ratios = [a[-1].distortion * len(b.labels_) / b.inertia_ for a, b in zip(model.codebooks_, books, strict=True)]
        same_cepstra = np.allclose(model.describe(test)[0], cepstra, atol=1e-6)
        return same_cepstra and max(ratios) < 1.2 and (calls != truth).sum() <= (their_calls != truth).sum()

    return compare(
        "Spectral VQ fit and predict, Golub", "solve_toeplitz a frame + KMeans", ours, theirs, agree=agree, rounds=15
    )


def wavelet_ann(train: Array, labels: Array, test: Array, truth: Array, *, activation: str) -> Comparison:
    """The coefficients must be equal, and our test accuracy, averaged over twenty starts, no lower."""

    def ours(seed: int = 0) -> Any:
        network = RpropNetwork(hidden_nodes=HIDDEN, random_state=seed)
        return make_pipeline(WaveletFeatures(wavelet=WAVELET, level=LEVEL), network).fit(train, labels)

    def theirs(seed: int = 0) -> Any:
        features = FunctionTransformer(lambda X: pywt.wavedec(X, WAVELET, level=LEVEL)[0])
        network = MLPClassifier((HIDDEN,), activation, max_iter=1000, random_state=seed)
        return make_pipeline(features, StandardScaler(), network).fit(train, labels)

    def agree(our: Any, their: Any) -> bool:
        accuracies = [np.mean([fit(seed).score(test, truth) for seed in range(20)]) for fit in (ours, theirs)]
        return np.allclose(our[0].transform(test), their[0].transform(test)) and accuracies[0] >= accuracies[1]

    return compare(
        "Wavelet-ANN fit by Rprop, Golub",
        f"PyWavelets + MLPClassifier by Adam, {activation}",
        ours,
        theirs,
        agree=agree,
        rounds=15,
    )


def comparisons() -> Iterator[Comparison]:
    study = published_split("golub")
    [(train, test)] = study.folds
    split = study.X[train], study.y[train], study.X[test], study.y[test]
    yield spectral_vq(*split)
    for activation in ("tanh", "relu"):  # ours, and scikit-learn's default
        yield wavelet_ann(*split, activation=activation)


def main() -> None:
    print_comparisons(comparisons())


if __name__ == "__main__":
    main()
