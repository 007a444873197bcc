"""Panel ridge, the default for prediction."""

from ..steps.ridge import PanelRidge
from .common import PREPARATION, ClassifierMethod, opening_steps

PANEL_RIDGE = ClassifierMethod(
    name="panel-ridge",
    title="Panel ridge",
    summary="Averages class-balanced ridge classifiers over marker panels of several sizes, so it needs no tuning.",
    citation="ArrayLab's own, on ridge regression: Hoerl and Kennard, Technometrics 12:55 (1970)",
    settings=PREPARATION,
    build=lambda values: opening_steps(values) | {"classifier": PanelRidge()},
)
