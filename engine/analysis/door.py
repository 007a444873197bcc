"""The one door into the engine. Pages, report, script and command line all ask it, so they cannot disagree."""

from .base import BaseAnalysis
from .sections.comparison import ComparisonSection
from .sections.genes import GenesSection
from .sections.kalman import KalmanSection
from .sections.overview import OverviewSection
from .sections.prediction import PredictionSection
from .sections.signature import SignatureSection
from .sections.spectral import SpectralSection
from .sections.studies import StudiesSection
from .sections.wavelet import WaveletSection


class Analysis(BaseAnalysis):
    """Data and settings in, every result out. A result is computed when it is first asked for.

    Args:
        new_samples: samples that were brought for prediction.
        other_studies: independent studies to validate on.
        cache: where results are kept. Analyses that are given the same one share their work.
        watcher: shows the progress of long work.
        n_jobs: how many of joblib's workers long work may use.
    """

    @property
    def overview(self) -> OverviewSection:
        return OverviewSection(self)

    @property
    def comparison(self) -> ComparisonSection:
        return ComparisonSection(self)

    @property
    def kalman(self) -> KalmanSection:
        return KalmanSection(self)

    @property
    def spectral(self) -> SpectralSection:
        return SpectralSection(self)

    @property
    def wavelet(self) -> WaveletSection:
        return WaveletSection(self)

    @property
    def genes(self) -> GenesSection:
        return GenesSection(self)

    @property
    def signature(self) -> SignatureSection:
        return SignatureSection(self)

    @property
    def prediction(self) -> PredictionSection:
        return PredictionSection(self)

    @property
    def studies(self) -> StudiesSection:
        return StudiesSection(self)
