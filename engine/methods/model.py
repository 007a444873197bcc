"""The scikit-learn classifier that any method makes."""

from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from ..declaration import PRESETS
from ..design.duplicates import inseparable
from ..design.outcome import calibration_folds
from ..errors import InputError
from ..estimator import Classifier, Estimator
from ..steps import contract
from ..steps.calibration import Calibration, calibrate
from ..steps.panels import gene_numbers
from ..types import Array
from .common import ClassifierMethod, Steps
from .table import METHODS


@dataclass(frozen=True)
class Training:
    """Unfitted steps, and the samples that a model was fitted to."""

    steps: Steps
    X: Array
    codes: Array
    roles: contract.Roles

    def calibrate(self) -> Calibration:
        """From the scores of held-out samples. A subject's samples, and near-duplicates, are held out together."""
        groups = inseparable(self.X, self.roles.get("subject"))
        scores = np.full((len(self.X), self.codes.max() + 1), -np.inf)
        for train, test in calibration_folds(self.codes, groups):
            with suppress(InputError):  # a fold may be left with too few samples for the settings
                scores[np.ix_(test, np.unique(self.codes[train]))] = self._scores(train, test)
        tested = np.isfinite(scores).any(axis=1)
        if not tested.any():
            raise InputError("There are too few independent samples to hold any out, so no probabilities can be given.")
        return calibrate(scores[tested], self.codes[tested], groups[tested])

    def _scores(self, train: Array, test: Array) -> Array:
        fitted = contract.fit_steps(
            self.steps, self.X[train], self.codes[train], contract.roles_of_rows(self.roles, train)
        )
        return contract.scores_through(fitted.values(), self.X[test], contract.roles_of_rows(self.roles, test))


class DeferredCalibration:
    """Holds the training samples until the calibration, which costs five more fits, is first needed.

    Pickling counts as a need, so that a stored model carries no samples.
    """

    def __init__(self, training: Training) -> None:
        self._state: Training | Calibration | InputError = training

    def result(self) -> Calibration:
        outcome = self._outcome()
        if isinstance(outcome, InputError):
            raise InputError(*outcome.args)
        return outcome

    def _outcome(self) -> Calibration | InputError:
        if isinstance(state := self._state, Training):
            try:
                state = state.calibrate()
            except InputError as refusal:
                state = refusal.with_traceback(None)
            self._state = state
        return state

    def __getstate__(self) -> dict[str, Any]:
        return {"_state": self._outcome()}


class Model(Classifier):
    """A method with its settings, as a classifier of values as read. Its parameters are the settings, by name.

    A setting that was never given follows the preset, also after `clone` and `set_params(preset=...)`.

    Attributes:
        pipeline_: the fitted steps.
    """

    _dtype = np.float32
    _allows_missing = True
    __metadata_request__fit: ClassVar = {"subject": True, "batch": True}
    __metadata_request__predict: ClassVar = {"batch": True}
    __metadata_request__predict_proba = __metadata_request__decision_function = __metadata_request__predict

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
        return Model(**{"method": self.method, "preset": self.preset} | self._settings | changes)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"method": self.method, "preset": self.preset} | self._preset_values() | self._settings

    def set_params(self, **params: Any) -> Self:
        method, preset = params.pop("method", self.method), params.pop("preset", self.preset)
        if isinstance(method, str) and method in METHODS:
            for name in params:
                METHODS[method].setting(name)  # refuses a name that the method lacks
        self.method, self.preset, self._settings = method, preset, self._settings | params
        return self

    def _preset_values(self) -> dict[str, Any]:
        """Empty for a wrong method or preset, which scikit-learn wants refused only in `fit`."""
        method, preset = vars(self).get("method"), vars(self).get("preset")
        known = isinstance(method, str) and method in METHODS and isinstance(preset, str) and preset in PRESETS
        return METHODS[self.method].values(self.preset) if known else {}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._preset_values():
            raise AttributeError(f"This model has no attribute {name!r}.")
        return self.get_params()[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._preset_values():
            self.set_params(**{name: value})
        else:
            super().__setattr__(name, value)

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        twin._settings = {name: twin._settings[name] for name in self._settings}
        return twin

    @property
    def uses_roles(self) -> tuple[str, ...]:  # type: ignore[override]
        steps = (step for step in self.steps().values() if isinstance(step, Estimator))
        return tuple(dict.fromkeys(name for step in steps for name in step.uses_roles))

    def fit(self, X: ArrayLike, y: ArrayLike, **roles: Any) -> Self:
        """`roles`, such as `batch=`, have a value for each sample, and go to the steps that ask for them."""
        values, codes = self._check_labelled(X, y)
        steps, given = self.steps(), self._check_roles(roles, len(values))
        if isinstance(X, pd.DataFrame) and "gene" in self.uses_roles:
            given = {"gene": gene_numbers(X), **given}
        self.pipeline_ = Pipeline(list(contract.fit_steps(steps, values, self.classes_[codes], given).items()))
        self._calibration = DeferredCalibration(Training(steps, values.copy(), codes, given))
        return self

    def predict_proba(self, X: ArrayLike, **roles: Any) -> Array:
        """Each class's probability, highest for the class that `predict` gives.

        The first call learns how far to trust the scores, from five folds of the training samples.
        """
        scores = self.class_scores(X, **roles)
        return self._calibration.result().probabilities(scores)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """What the classifier sees: the genes that were kept, or features made of them."""
        names = self._input_names(input_features)
        return self.pipeline_[:-1].get_feature_names_out(names) if len(self.pipeline_) > 1 else names

    def _scores(self, X: Array, **roles: Any) -> Array:
        return contract.scores_through(self.pipeline_.named_steps.values(), X, self._check_roles(roles, len(X)))

    def _check_roles(self, roles: dict[str, Any], samples: int) -> contract.Roles:
        given = {name: np.array(values) for name, values in roles.items() if values is not None}
        for name, values in given.items():
            if name not in ("subject", "batch") and name not in self.uses_roles:
                raise InputError(f"This model has no use for {name!r}. Samples can have a subject and a batch.")
            if name != "gene" and values.shape[:1] != (samples,):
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
