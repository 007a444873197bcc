"""Everything that a user chooses, in one object. Links, scripts, reports and saved analyses are written from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..data.datasets import DEFAULT_DATASET
from ..declaration import Method, Setting, Shape, Value
from ..evaluation.prediction import STRICTNESS
from ..methods.table import METHODS, Model, make_model
from ..reliability.method import RELIABILITY

SCHEMES = {
    "kfold": "Stratified k-fold",
    "loo": "Leave one out",
    "split": "Training and test split",
    "grouped": "Grouped k-fold",
    "cohort": "One cohort against another",
}
MOST_FOLDS, MOST_REPEATS, MOST_SEED = 10, 10, 9999

PREDICT = Method(
    name="predict",
    title="Predict",
    summary="Trains a method on the labelled samples and calls new ones, or says that they fit no class.",
    citation="",
    settings=(
        Setting(
            "method",
            "Method",
            "It is trained at the settings chosen on its own page.",
            tuple(METHODS),
            "panel-ridge",
            names={name: method.title for name, method in METHODS.items()},
        ),
        STRICTNESS,
    ),
)
DECLARED: dict[str, Method] = {RELIABILITY.name: RELIABILITY, **METHODS, PREDICT.name: PREDICT}


@dataclass(frozen=True)
class Design:
    """Which samples are analysed, and how they are split for validation.

    Attributes:
        label: the annotation that holds the classes; empty for the data's own choice.
        scheme: one of `SCHEMES`.
        column: the annotation that holds the groups or the cohorts.
        train, test: the cohorts. An empty `train` means all but `test`.
    """

    label: str = ""
    without_classes: tuple[str, ...] = ()
    without_samples: tuple[str, ...] = ()
    scheme: str = "kfold"
    folds: int = 5
    repeats: int = 1
    seed: int = 0
    column: str = ""
    train: str = ""
    test: str = ""


@dataclass(frozen=True)
class Settings:
    """A user's choices.

    Attributes:
        scale: whether the values are linear; "auto" lets each training fold decide.
        stages: the annotations of a staged classification, in order.
        scan: the scan whose spots are assessed; empty for the first example.
        presets: by method, where it is not "recommended".
        changes: by method, the settings that differ from its preset.
    """

    dataset: str = DEFAULT_DATASET
    design: Design = Design()
    scale: str = "auto"
    stages: tuple[str, ...] = ()
    scan: str = ""
    presets: Mapping[str, str] = field(default_factory=dict)
    changes: Mapping[str, Mapping[str, Value]] = field(default_factory=dict)

    def preset(self, name: str) -> str:
        return self.presets.get(name, "recommended")

    def values(self, name: str, shape: Shape | None = None) -> dict[str, Any]:
        """Every setting of a method, moved where it must be to work on data of this shape."""
        method = DECLARED[name]
        values = method.values(self.preset(name), self.changes.get(name))
        if "scale" in values:
            values["scale"] = self.scale
        return method.workable(values, shape) if shape else values

    def model(self, name: str, shape: Shape | None = None) -> Model:
        return make_model(name, preset=self.preset(name), **self._departures(name, self.values(name, shape)))

    def tuned(self, name: str, /, **changes: Value) -> "Settings":
        departures = self._departures(name, {**self.changes.get(name, {}), **changes})
        return replace(self, changes={key: own for key, own in {**self.changes, name: departures}.items() if own})

    def with_preset(self, name: str, preset: str) -> "Settings":
        """With one method set back to a preset."""
        presets = {key: own for key, own in {**self.presets, name: preset}.items() if own != "recommended"}
        return replace(self, presets=presets, changes={key: own for key, own in self.changes.items() if key != name})

    def with_design(self, **changes: Any) -> "Settings":
        return replace(self, design=replace(self.design, **changes))

    def for_data(self, dataset: str) -> "Settings":
        """For other data: without the choices that name something in the present data."""
        scheme = self.design.scheme if self.design.scheme == "loo" else "kfold"
        design = Design(scheme=scheme, folds=self.design.folds, repeats=self.design.repeats, seed=self.design.seed)
        return replace(self, dataset=dataset, design=design, scale="auto", stages=())

    def _departures(self, name: str, values: Mapping[str, Value]) -> dict[str, Value]:
        preset = DECLARED[name].values(self.preset(name))
        return {key: value for key, value in values.items() if value != preset[key]}
