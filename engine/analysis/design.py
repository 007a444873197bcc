"""The design of a study: the role of each annotation, the samples that are analysed, and how they are held out."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from msgspec import Meta

from ..data.annotations import levels
from ..data.expression import ExpressionData

SCHEMES = {
    "kfold": "Stratified k-fold",
    "loo": "Leave one out",
    "split": "Training and test split",
    "grouped": "Grouped k-fold",
    "cohort": "One cohort against another",
}
MOST_FOLDS, MOST_REPEATS, MOST_SEED = 10, 10, 9999


@dataclass(frozen=True)
class Design:
    """Which samples are analysed, and how they are split for validation.

    Attributes:
        label: the annotation that holds the classes; empty for the data's own choice.
        scheme: one of `SCHEMES`; empty for the one that the roles call for.
        column: the annotation that holds the groups or the cohorts.
        train, test: the cohorts. An empty `train` means all but `test`.
        subject, batch, split, covariates: the annotations in these roles. None leaves the choice to the data, and an
            empty value means that no annotation has the role.
    """

    label: str = ""
    without_classes: tuple[str, ...] = ()
    without_samples: tuple[str, ...] = ()
    scheme: Literal["", "kfold", "loo", "split", "grouped", "cohort"] = ""
    folds: Annotated[int, Meta(ge=2, le=MOST_FOLDS)] = 5
    repeats: Annotated[int, Meta(ge=1, le=MOST_REPEATS)] = 1
    seed: Annotated[int, Meta(ge=0, le=MOST_SEED)] = 0
    column: str = ""
    train: str = ""
    test: str = ""
    subject: str | None = None
    batch: str | None = None
    split: str | None = None
    covariates: tuple[str, ...] | None = None

    def without_folds(self) -> "Design":
        """The same for all designs that differ only in how their folds are drawn."""
        return replace(self, folds=Design.folds, repeats=Design.repeats, seed=Design.seed)

    def for_other_data(self) -> "Design":
        """Without the choices that name something in the present data."""
        return Design(
            scheme="loo" if self.scheme == "loo" else "", folds=self.folds, repeats=self.repeats, seed=self.seed
        )


def grouping_columns(data: ExpressionData, label: str) -> list[str]:
    """The annotations that could hold groups or cohorts."""
    return [column for column in data.label_columns if column != label]


def possible_schemes(data: ExpressionData, label: str) -> list[str]:
    has_split = "split" in data.samples and {"train", "test"} <= set(data.samples["split"].dropna())
    has_groups = bool(grouping_columns(data, label))
    possible = {"split": has_split, "grouped": has_groups, "cohort": has_groups}
    return [scheme for scheme in SCHEMES if possible.get(scheme, True)]


def resolve_design(design: Design, data: ExpressionData) -> tuple[Design, list[str]]:
    """The design with its blanks filled in from the data, and a notice for each choice that the data cannot meet."""
    notices = []

    def among(wanted: str, options: list[str], what: str) -> str:
        chosen = wanted if wanted in options else next(iter(options), "")
        if wanted and wanted != chosen:
            notices.append(f"This data has no {what} “{wanted[:40]}”, so the default is used.")
        return chosen

    def known(wanted: tuple[str, ...], options: list[str], what: str) -> tuple[str, ...]:
        return tuple(name for name in wanted if among(name, options, what) == name)

    label = among(design.label, sorted(data.label_columns, key=lambda name: name != data.label), "label column")
    scheme = among(design.scheme, possible_schemes(data, label), "validation scheme")
    column = train = test = ""
    if scheme in ("grouped", "cohort"):
        column = among(design.column, grouping_columns(data, label), "annotation")
    if scheme == "cohort":
        test = among(design.test, levels(data.samples[column])[::-1], "cohort")
        train = among(design.train, ["", *(name for name in levels(data.samples[column]) if name != test)], "cohort")
    classes = known(design.without_classes, levels(data.samples[label]) if label else [], "class")
    samples = known(design.without_samples, list(data.samples.index) if design.without_samples else [], "sample")
    chosen: dict[str, Any] = {"label": label, "scheme": scheme, "column": column, "train": train, "test": test}
    return replace(design, without_classes=classes, without_samples=samples, **chosen), notices
