"""What a user chooses when calling new samples."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from ..declaration import Method, Setting
from ..errors import Choices
from ..methods.table import GENE_PAIRS, METHODS

DEFAULT_STRICTNESS = 0.01
"""Only a sample far outside every class gets no call."""
UNUSUAL = 0.1
"""The typicality under which a sample is marked."""
OTHER_CLASS, NO_LABELS = "(another class)", "(none)"
_SHARES = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3)
STRICTNESS = Setting(
    "strictness",
    "Minimum typicality",
    "Samples less typical than this get no class. About this share of the known classes is lost with them.",
    (0.0, *_SHARES),
    DEFAULT_STRICTNESS,
    names={0.0: "call all", **{share: f"{share:.0%}" for share in _SHARES}},
    applies=lambda values: values["method"] != GENE_PAIRS.name,
)
PREDICT = Method(
    name="predict",
    title="Predict",
    summary="Trains a method on the labelled samples and calls new ones, or says that they fit no class.",
    citation="",
    settings=(
        Setting(
            "method",
            "Method",
            "The final model. It is trained at the settings chosen on its own page.",
            tuple(METHODS),
            "panel-ridge",
            names={name: method.title for name, method in METHODS.items()},
        ),
        STRICTNESS,
    ),
)


@dataclass(frozen=True)
class PredictionChoices(Choices):
    """In the `study_` entries, a study goes by its `content_id`, as the pages write it, or else by its name.

    Attributes:
        align: whether the user has said that the new samples are a mixed cohort of another study.
        anchors: new samples of known class that anchor the alignment instead, each as "sample=class".
        threshold, positive: for two classes, the probability at which the class `positive` is called. Empty means the
            one that is not the reference class.
        align_studies: whether the user has said that each of the other studies holds more than one class.
        study_classes: how the other studies' labels are matched, each as "study=label=class". An empty class leaves
            those samples out, and `OTHER_CLASS` stands for one that the model does not know.
        study_columns: the annotation that holds a study's labels, each as "study=annotation".
        study_names: what to call a study, each as "study=name".
        new_column, new_classes: the same for the new samples: an annotation or `NO_LABELS`, and each "label=class".
        refit: whether other samples are called by a second model, trained on the genes that they have.
        outcome: what the final model predicts, where the data has both.
    """

    align: bool = False
    anchors: tuple[str, ...] = ()
    threshold: Annotated[float, Meta(gt=0, lt=1)] = 0.5
    positive: str = ""
    align_studies: bool = False
    study_classes: tuple[str, ...] = ()
    study_columns: tuple[str, ...] = ()
    study_names: tuple[str, ...] = ()
    new_column: str = ""
    new_classes: tuple[str, ...] = ()
    refit: bool = False
    outcome: Literal["classes", "survival"] = "classes"

    def known(self, samples: Iterable[str], classes: Collection[str]) -> dict[str, str]:
        """The class of each of the `samples` that is an anchor."""
        anchors = set(self.anchors)
        return {sample: str(name) for sample in samples if anchors for name in classes if f"{sample}={name}" in anchors}
