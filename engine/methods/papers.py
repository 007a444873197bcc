"""The declarations of the three classifier papers: Kalman filtering, spectral VQ and the wavelet-fed network."""

from ..declaration import Setting, Shape, Values
from ..kalman.filter import KalmanFilter
from ..spectral.classifier import SpectralVQ
from ..spectral.lpc import DISTORTIONS, frame_count
from ..steps.pca import PCAFilter
from ..steps.svm import LeadingGenes, RFERanking
from ..wavelet.features import MOST_LEVELS, WaveletFeatures
from ..wavelet.network import RpropNetwork
from .baselines import CLASSIFIER_SETTINGS, CLASSIFIERS, MARKERS, classifier_step
from .common import (
    EMPHASIS,
    PREFILTER,
    PREPARATION,
    STANDARDISE,
    ClassifierMethod,
    Steps,
    genes_in_use,
    markers_setting,
    opening_steps,
    tuning_rule,
)

_FACTORS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)


def _is_kalman(values: Values) -> bool:
    return values["filter"] == "kalman"


def _kalman_steps(values: Values) -> Steps:
    steps = opening_steps(values)
    if _is_kalman(values):
        rule = tuning_rule(values) if values["rule"] == "auto" else values["rule"]
        steps["filter"] = KalmanFilter(rule=rule, q=values["q"], r=values["r"])
    elif values["filter"] == "pca":
        steps["filter"] = PCAFilter(variance=values["variance"])
    if values["panel"]:
        steps |= {"ranking": RFERanking(), "panel": LeadingGenes(values["panel"])}
    return steps | {"classifier": classifier_step(values["classifier"], values)}


KALMAN = ClassifierMethod(
    name="kalman",
    title="Kalman filter",
    summary="Keeps the variation that separates the classes and damps the rest, before a classifier sees the data.",
    citation="Kelemen et al., Bioinformatics 22:3047 (2006)",
    settings=(
        *PREPARATION,
        STANDARDISE,
        MARKERS,
        Setting(
            "filter",
            "Filter",
            "The paper compares its filter with principal components and with no filter.",
            ("none", "pca", "kalman"),
            "kalman",
            names={"none": "Unfiltered", "pca": "PCA", "kalman": "Kalman"},
        ),
        Setting(
            "rule",
            "Tuning rule",
            "What q and r multiply. The paper takes the first eigengene for linear values, else the trace.",
            ("auto", "first", "trace"),
            "trace",
            paper="auto",
            names={"auto": "By the scale of the values", "first": "First eigengene", "trace": "Trace"},
            applies=_is_kalman,
        ),
        Setting(
            "q",
            "Signal allowance q",
            "Higher lets through more of the variation that does not follow the classes.",
            _FACTORS,
            1.0,
            applies=_is_kalman,
        ),
        Setting(
            "r",
            "Noise allowance r",
            "Higher trusts the measured noise less, and damps all directions more evenly.",
            _FACTORS,
            1.0,
            applies=_is_kalman,
        ),
        Setting(
            "variance",
            "Variance that PCA keeps",
            "The leading components that hold this share of the training variance are kept.",
            (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99),
            0.95,
            applies=lambda values: values["filter"] == "pca",
        ),
        Setting(
            "panel",
            "SVM-RFE panel",
            "After filtering, keep only this many genes, chosen by SVM-RFE inside each fold.",
            (2, 3, 5, 10, 20, 50, 100, 0),
            0,
            names={0: "off"},
            fits=lambda size, values, shape: size <= genes_in_use(values, shape),
        ),
        Setting(
            "classifier",
            "Classifier",
            "What is trained on the filtered samples.",
            tuple(CLASSIFIERS),
            "svm",
            names={name: title for name, (title, *_) in CLASSIFIERS.items()},
        ),
        *CLASSIFIER_SETTINGS,
    ),
    build=_kalman_steps,
)


def _codebook_fits(size: int, values: Values, shape: Shape) -> bool:
    frames = frame_count(genes_in_use(values, shape), values["frame_length"]) if values["codebooks"] == "pooled" else 1
    return size <= frames * shape.smallest_class


def _spectral_steps(values: Values) -> Steps:
    own = {
        name: values[name] for name in ("pulse", "frame_length", "poles", "distortion", "codebooks", "codebook_size")
    }
    return opening_steps(values, shared=True) | {"classifier": SpectralVQ(**own)}


SPECTRAL_VQ = ClassifierMethod(
    name="spectral-vq",
    title="Spectral VQ",
    summary="Reads a sample's genes as a signal, and calls the class whose typical spectra fit it best.",
    citation="Pham, Beck and Yan, IEEE Trans. Circuits Syst. I 53:2425 (2006)",
    settings=(
        *PREPARATION,
        STANDARDISE,
        markers_setting(256, (64, 128, 256, 512, 1024, 2048), shared=True),
        PREFILTER,
        EMPHASIS,
        Setting(
            "pulse",
            "Reference pulse",
            "A spectrum cannot tell genes that rise from genes that fall, unless a pulse leads each frame.",
            (0.0, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0),
            4.0,
            paper=0.0,
            names={0.0: "none"},
        ),
        Setting(
            "frame_length",
            "Frame length",
            "Neighbouring genes in each frame. Frames overlap by half.",
            (4, 8, 16, 32, 64, 128, 256, 512),
            32,
            paper=128,
            fits=lambda length, values, shape: length <= genes_in_use(values, shape),
        ),
        Setting(
            "poles",
            "Poles",
            "The order of the linear predictor. More poles follow finer detail in a frame's spectrum.",
            tuple(range(2, 41, 2)),
            16,
            paper=20,
            fits=lambda poles, values, shape: poles < values["frame_length"],
        ),
        Setting(
            "distortion",
            "Distortion",
            "How the distance between two spectra is measured.",
            tuple(DISTORTIONS),
            "cepstral",
            names={"cepstral": "Cepstral", "likelihood": "Likelihood ratio", "itakura-saito": "Itakura-Saito"},
        ),
        Setting(
            "codebooks",
            "Codebooks",
            "A pooled codebook forgets where a frame came from; one for each position remembers.",
            ("sections", "pooled"),
            "sections",
            paper="pooled",
            names={"sections": "One for each frame position", "pooled": "One for all frames"},
        ),
        Setting(
            "codebook_size",
            "Codebook size",
            "Typical spectra kept for each class. The smallest class limits it.",
            (1, 2, 4, 8, 16, 32, 64, 128, 256),
            1,
            paper=64,
            fits=_codebook_fits,
        ),
    ),
    build=_spectral_steps,
)


def _level_fits(level: int, values: Values, shape: Shape) -> bool:
    """Haar and the DCT end in a single coefficient, which further levels leave as it is."""
    return values["wavelet"] not in ("haar", "dct") or 2 ** (level - 1) < genes_in_use(values, shape)


def _wavelet_steps(values: Values) -> Steps:
    first_step = 0.1 if values["first_step"] == "fixed" else None
    own = {name: values[name] for name in ("hidden_nodes", "weight_decay", "epochs")}
    return {
        **opening_steps(values, shared=True, grouped=True),
        "features": WaveletFeatures(wavelet=values["wavelet"], level=values["level"]),
        "classifier": RpropNetwork(first_step=first_step, common_scale=values["emphasis"], **own),
    }


WAVELET_ANN = ClassifierMethod(
    name="wavelet-ann",
    title="Wavelet-ANN",
    summary="Smooths each sample with a wavelet, halving it at each level, and trains a network on what is left.",
    citation="Patil, Naik and Pai, IJETAE 5(5):410 (2015)",
    settings=(
        *PREPARATION,
        STANDARDISE,
        markers_setting(1024, (16, 32, 64, 128, 256, 512, 1024, 2048), shared=True),
        PREFILTER,
        EMPHASIS,
        Setting(
            "wavelet",
            "Wavelet",
            "The smoothing filter, or the discrete cosine transform. db2 and sym2 are the same filter.",
            ("haar", "db2", "db4", "sym2", "sym4", "bior1.3", "bior2.4", "coif1", "coif2", "dct"),
            "db4",
            names={"dct": "DCT"},
        ),
        Setting(
            "level",
            "Level",
            "Each level halves the number of coefficients that reach the network.",
            tuple(range(1, MOST_LEVELS + 1)),
            1,
            paper=3,
            fits=_level_fits,
        ),
        Setting(
            "hidden_nodes",
            "Hidden nodes",
            "The size of the network's one hidden layer.",
            tuple(range(2, 31)),
            20,
            paper=10,
        ),
        Setting(
            "weight_decay",
            "Weight decay",
            "A penalty on large weights, which keeps the network from learning the noise of a few samples.",
            (0.0, 0.001, 0.003, 0.01, 0.03, 0.1),
            0.01,
            paper=0.0,
            names={0.0: "none"},
        ),
        Setting(
            "epochs",
            "Most epochs",
            "Training ends here, or earlier if the loss falls to 0.01.",
            (5, 10, 20, 50, 100, 200),
            20,
            paper=200,
        ),
        Setting(
            "first_step",
            "First Rprop step",
            "A step of 0.1 on hundreds of inputs at once saturates the hidden nodes.",
            ("scaled", "fixed"),
            "scaled",
            paper="fixed",
            names={"scaled": "3 / inputs", "fixed": "0.1"},
        ),
    ),
    build=_wavelet_steps,
)
