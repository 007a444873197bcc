"""Every choice that changes a result, in one object. Links, scripts, reports and saved analyses are written from it.

The types of its fields say what a link or a saved file may hold.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from ..core.scale import Scale
from ..data.datasets import DEFAULT_DATASET
from ..declaration import PRESETS, Method, Shape, Value
from ..design.design import Design
from ..errors import Choices, InputError, check_choice
from ..genes.contrasts import GeneChoices
from ..methods.common import PREPARATION
from ..methods.model import Model, make_model
from ..methods.table import METHODS
from ..prediction.choices import PREDICT, PredictionChoices
from ..reading.options import ReadOptions
from ..reliability.method import RELIABILITY
from ..steps.logs import Normalise
from .subtypes import SubtypeChoices
from .survival import SurvivalChoices

DECLARED: dict[str, Method] = {RELIABILITY.name: RELIABILITY, **METHODS, PREDICT.name: PREDICT}
SHARED = tuple(setting.name for setting in PREPARATION)
"""The settings that every classifier takes from the field of the same name in `Settings`."""
PARTS = ("design", "genes", "prediction", "survival", "subtypes", "reading")
"""The fields of `Settings` that are sets of choices themselves."""

Changes = Mapping[str, Mapping[str, Value]]


@dataclass(frozen=True)
class Settings(Choices):
    """A user's choices.

    Attributes:
        scale: the kind of the values; "auto" leaves it to the data.
        normalise: how samples are brought to a common depth or brightness.
        stages: the annotations of a staged classification, in order; None for the two coarsest.
        scan: the scan whose spots are assessed; empty for the first example.
        presets: by method, where it is not "recommended".
        changes: by method, the settings that differ from its preset.
        set_aside: the same for its other preset, which come back when that is chosen again.
        correct_batches: whether to correct the batches, if there are any, inside each fold.
        reference_rna: the denominator of a ratio matrix; empty to let the targets file decide.
        reading: the corrections with which the data's files were read.
    """

    dataset: str = DEFAULT_DATASET
    design: Design = field(default_factory=Design)
    scale: Scale = "auto"
    stages: tuple[str, ...] | None = None
    scan: str = ""
    presets: Mapping[str, str] = field(default_factory=dict)
    changes: Changes = field(default_factory=dict)
    set_aside: Changes = field(default_factory=dict)
    correct_batches: bool = True
    reference_rna: str = ""
    reading: ReadOptions = field(default_factory=ReadOptions)
    genes: GeneChoices = field(default_factory=GeneChoices)
    prediction: PredictionChoices = field(default_factory=PredictionChoices)
    survival: SurvivalChoices = field(default_factory=SurvivalChoices)
    subtypes: SubtypeChoices = field(default_factory=SubtypeChoices)
    normalise: Normalise = "auto"

    def preset(self, name: str) -> str:
        check_choice("The method", name, DECLARED)
        return self.presets.get(name, "recommended")

    def values(self, name: str, shape: Shape | None = None) -> dict[str, Any]:
        """Every setting of a method, moved where it must be to work on data of this shape."""
        preset, method = self.preset(name), DECLARED[name]
        values = method.values(preset, self.changes.get(name))
        values |= {key: getattr(self, key) for key in SHARED if key in values}
        return method.workable(values, shape) if shape else values

    def model(self, name: str, shape: Shape | None = None) -> Model:
        return make_model(name, preset=self.preset(name), **self._departures(name, self.values(name, shape)))

    @property
    def prediction_method(self) -> str:
        """The classifier that is chosen on the Predict page."""
        return self.values(PREDICT.name)["method"]

    def is_tuned(self, name: str) -> bool:
        return name in self.changes

    def tuned(self, name: str, /, **changes: Value) -> "Settings":
        """With some of a method's own settings changed."""
        preset = self.preset(name)
        if shared := [key for key in changes if key in SHARED]:
            own = ", ".join(setting.name for setting in DECLARED[name].settings if setting.name not in SHARED)
            raise InputError(
                f"All methods share {shared[0]}, so give it as Settings({shared[0]}=…). "
                f"The settings of {name} alone are: {own or 'none'}."
            )
        departures = self._departures(name, DECLARED[name].values(preset, {**self.changes.get(name, {}), **changes}))
        return replace(self, changes=_with_entry(self.changes, name, departures))

    def untuned(self, name: str) -> "Settings":
        """With one method set back to its preset."""
        return replace(self, changes=_with_entry(self.changes, name, {}))

    def with_preset(self, name: str, preset: str) -> "Settings":
        """With one method at a preset, as it was last tuned under that preset."""
        check_choice("The preset", preset, PRESETS)
        if preset == self.preset(name):
            return self
        return replace(
            self,
            presets=_with_entry(self.presets, name, "" if preset == "recommended" else preset),
            changes=_with_entry(self.changes, name, self.set_aside.get(name)),
            set_aside=_with_entry(self.set_aside, name, self.changes.get(name)),
        )

    def with_design(self, **changes: Any) -> "Settings":
        return self.with_choices("design", **changes)

    def with_choices(self, part: str, /, **changes: Any) -> "Settings":
        """With some fields of one part changed, such as `with_choices("genes", fdr=0.01)`."""
        check_choice("The part of the settings", part, PARTS)
        for name in changes:
            check_choice(f"A choice of {part}", name, [own.name for own in fields(getattr(self, part))])
        return replace(self, **{part: replace(getattr(self, part), **changes)})

    def for_data(self, dataset: str) -> "Settings":
        """For other data: without the choices that name something in the present data."""
        tuning: dict[str, Any] = {"presets": self.presets, "changes": self.changes, "set_aside": self.set_aside}
        return Settings(
            dataset, self.design.for_other_data(), scan=self.scan, reference_rna=self.reference_rna, **tuning
        )

    def _departures(self, name: str, values: Mapping[str, Value]) -> dict[str, Value]:
        preset = DECLARED[name].values(self.preset(name))
        return {key: value for key, value in values.items() if value != preset[key]}


def _with_entry(entries: Mapping[str, Any], name: str, value: Any) -> dict[str, Any]:
    """An empty value leaves no entry, so that equal choices make equal settings."""
    return {key: own for key, own in {**entries, name: value}.items() if own}
