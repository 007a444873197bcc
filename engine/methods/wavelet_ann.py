"""The wavelet-fed neural network."""

from ..declaration import Setting, Shape, Values
from ..wavelet.features import MOST_LEVELS, WaveletFeatures
from ..wavelet.network import RpropNetwork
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
)


def _level_fits(level: int, values: Values, shape: Shape) -> bool:
    """Haar and the DCT end in a single coefficient, which further levels leave as it is."""
    return values["wavelet"] not in ("haar", "dct") or 2 ** (level - 1) < genes_in_use(values, shape)


def _build(values: Values) -> Steps:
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
    summary="Smooths each sample's genes into a few wavelet coefficients, and trains a small neural network on them.",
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
    build=_build,
)
