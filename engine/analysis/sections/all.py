"""Every section, as an attribute of one analysis."""

from ...cache import cached_property
from ..base import BaseAnalysis
from .comparison import ComparisonSection
from .genes import GenesSection
from .kalman import KalmanSection
from .overview import OverviewSection
from .performance import PerformanceSection
from .prediction import PredictionSection
from .signature import SignatureSection
from .spectral import SpectralSection
from .studies import StudiesSection
from .wavelet import WaveletSection


class Sections(BaseAnalysis):
    @cached_property
    def overview(self) -> OverviewSection:
        return OverviewSection(self)

    @cached_property
    def comparison(self) -> ComparisonSection:
        return ComparisonSection(self)

    @cached_property
    def kalman(self) -> KalmanSection:
        return KalmanSection(self)

    @cached_property
    def spectral(self) -> SpectralSection:
        return SpectralSection(self)

    @cached_property
    def wavelet(self) -> WaveletSection:
        return WaveletSection(self)

    @cached_property
    def genes(self) -> GenesSection:
        return GenesSection(self)

    @cached_property
    def signature(self) -> SignatureSection:
        return SignatureSection(self)

    @cached_property
    def performance(self) -> PerformanceSection:
        return PerformanceSection(self)

    @cached_property
    def prediction(self) -> PredictionSection:
        return PredictionSection(self)

    @cached_property
    def studies(self) -> StudiesSection:
        return StudiesSection(self)
