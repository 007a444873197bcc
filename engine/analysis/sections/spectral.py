"""The spectra and codebooks of spectral VQ."""

from ..base import Section


class SpectralSection(Section):
    pass
