"""The scikit-learn classifier that any method makes."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from ..errors import InputError
from ..estimator import Classifier, Estimator
from ..steps import contract
from ..types import Array
from .common import ClassifierMethod, Steps
from .table import METHODS


class Model(Classifier):
    """A method with its settings, as a classifier of values as read. Its parameters are the settings, by name.

    Attributes:
        pipeline_: the fitted steps.
    """

    _dtype = np.float32
    _allows_missing = True

    def __init__(self, method: str = "panel-ridge", preset: str = "recommended", **settings: Any) -> None:
        self.method = method
        self.preset = preset
        self._settings = settings

    @property
    def declaration(self) -> ClassifierMethod:
        if self.method not in METHODS:
            raise InputError(f"There is no method {self.method!r}. The methods are: {', '.join(METHODS)}.")
        return METHODS[self.method]

    @property
    def settings(self) -> dict[str, Any]:
        """The value of every setting."""
        for name, value in self._settings.items():
            if self.declaration.setting(name).is_numeric and (isinstance(value, bool) or not isinstance(value, Real)):
                raise InputError(f"{name} must be a number, not {value!r}.")
        return self.declaration.values(self.preset, self._settings)

    def steps(self) -> Steps:
        """The named steps, unfitted."""
        return self.declaration.build(self.settings)

    def with_settings(self, **changes: Any) -> "Model":
        """An unfitted copy with some settings changed."""
        return Model(**self.get_params() | changes)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"method": self.method, "preset": self.preset, **self._settings}

    def set_params(self, **params: Any) -> Self:
        self.method, self.preset = params.pop("method", self.method), params.pop("preset", self.preset)
        self._settings = self._settings | params
        return self

    @property
    def uses_roles(self) -> tuple[str, ...]:  # type: ignore[override]
        steps = (step for step in self.steps().values() if isinstance(step, Estimator))
        return tuple(dict.fromkeys(name for step in steps for name in step.uses_roles))

    def fit(self, X: ArrayLike, y: ArrayLike, **roles: Any) -> Self:
        """`roles`, such as `batch=`, have a value for each sample, and go to the steps that ask for them."""
        values, codes = self._check_labelled(X, y)
        steps = contract.fit_steps(self.steps(), values, self.classes_[codes], self._check_roles(roles, len(values)))
        self.pipeline_ = Pipeline(list(steps.items()))
        return self

    def _scores(self, X: Array, **roles: Any) -> Array:
        return contract.scores_through(self.pipeline_.named_steps.values(), X, self._check_roles(roles, len(X)))

    def _check_roles(self, roles: dict[str, Any], samples: int) -> contract.Roles:
        given = {name: np.array(values) for name, values in roles.items() if values is not None}
        for name, values in given.items():
            if name not in ("subject", "batch") and name not in self.uses_roles:
                raise InputError(f"This model has no use for {name!r}. Samples can have a subject and a batch.")
            if values.shape[:1] != (samples,):
                raise InputError(f"{name} needs one value for each of the {samples} samples.")
        return given

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        settings = "".join(f", {name}={value!r}" for name, value in self._settings.items())
        return f"make_model({self.method!r}, preset={self.preset!r}{settings})"


def make_model(name: str, *, preset: str = "recommended", **settings: Any) -> Model:
    """A scikit-learn classifier for the method `name`, at a preset's settings except for those given."""
    model = Model(name, preset, **settings)
    model.steps()  # so that a wrong name fails here, and not in the first fold
    return model
