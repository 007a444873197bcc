"""The decompositions and stages of the wavelet-fed network."""

from ..base import Section


class WaveletSection(Section):
    pass
