"""What the Kalman filter does to held-out samples."""

from ..base import Section


class KalmanSection(Section):
    pass
