"""Spectral vector quantisation."""

from ..declaration import Setting, Shape, Values
from ..spectral.classifier import SpectralVQ
from ..spectral.distortions import DISTORTIONS
from ..spectral.lpc import frame_count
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


def _codebook_fits(size: int, values: Values, shape: Shape) -> bool:
    frames = frame_count(genes_in_use(values, shape), values["frame_length"]) if values["codebooks"] == "pooled" else 1
    return size <= frames * shape.smallest_class


def _build(values: Values) -> Steps:
    own = {
        name: values[name] for name in ("pulse", "frame_length", "poles", "distortion", "codebooks", "codebook_size")
    }
    return opening_steps(values, shared=True) | {"classifier": SpectralVQ(**own)}


SPECTRAL_VQ = ClassifierMethod(
    name="spectral-vq",
    title="Spectral VQ",
    summary="Reads a sample's genes as a signal, and calls the class whose codebook of spectra fits its frames best.",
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
    build=_build,
)
