"""The design of a study: the role of each annotation, the samples that are analysed, and how they are held out."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Annotated, Literal

from msgspec import Meta

from ..errors import InputError, check_choice

SCHEMES = {
    "kfold": "Stratified k-fold",
    "loo": "Leave one out",
    "split": "Training and test split",
    "training": "K-fold in the training set",
    "grouped": "Grouped k-fold",
    "cohort": "One cohort against another",
}
FOLDED = ("kfold", "training", "grouped")
"""The schemes that draw random folds."""
MOST_FOLDS, MOST_REPEATS, MOST_SEED = 10, 10, 9999
LOG_BASES = {"2": 2.0, "e": math.e, "10": 10.0, "unknown": None}


@dataclass(frozen=True)
class Design:
    """Which samples are analysed, and how they are split for validation.

    Attributes:
        label: the annotation that holds the classes; empty for the data's own choice.
        scheme: one of `SCHEMES`; empty for the one that the roles call for, which holds out a test set if there is one.
        column: the annotation that holds the groups or the cohorts.
        train, test: the cohorts. An empty `train` means all but `test`.
        subject, batch, split, covariates: the annotations in these roles. None leaves the choice to the data, and an
            empty value means that no annotation has the role. A subject or batch may be part of a name, such as
            "sample name (first part)".
        reference: the class that the others are compared with; empty to leave that to the data.
        time, event, event_value: the annotations of a follow-up, and the value of `event` that means it happened.
        log_base: that of values which are logs; empty to leave that to the data.
    """

    label: str = ""
    without_classes: tuple[str, ...] = ()
    without_samples: tuple[str, ...] = ()
    scheme: Literal["", "kfold", "loo", "split", "training", "grouped", "cohort"] = ""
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
    reference: str = ""
    time: str | None = None
    event: str | None = None
    event_value: str = ""
    log_base: Literal["", "2", "e", "10", "unknown"] = ""

    def __post_init__(self) -> None:
        for name in ("without_classes", "without_samples", "covariates"):
            if (given := getattr(self, name)) is not None:
                names = given if isinstance(given, Iterable) and not isinstance(given, str) else [given] * (given != "")
                object.__setattr__(self, name, tuple(map(str, names)))
        for name in ("label", "reference", "event_value", "log_base", "train", "test"):
            object.__setattr__(self, name, "" if (given := getattr(self, name)) is None else str(given))
        for name, choices in (("scheme", SCHEMES), ("log_base", LOG_BASES)):
            check_choice(name, getattr(self, name), ("", *choices))
        for name, least in (("folds", 2), ("repeats", 1), ("seed", 0)):
            if not isinstance(given := getattr(self, name), Integral) or int(given) < least:
                raise InputError(f"{name} must be a whole number of at least {least}, not {given!r}.")
        for name in ("column", "subject", "batch", "split", "time", "event"):
            if not isinstance(given := getattr(self, name), str | None):
                raise InputError(f"{name} must be the name of one annotation, not {given!r}.")

    @property
    def is_single_split(self) -> bool:
        """Whether one model is trained on one side, and tested on the other."""
        return self.scheme in ("split", "cohort")

    @property
    def holds_out_test_set(self) -> bool:
        """Whether a test set is kept from all training, be it scored or not."""
        return self.is_single_split or self.scheme == "training"

    def without_folds(self) -> "Design":
        """The same for all designs that differ only in how their folds are drawn."""
        return replace(self, folds=Design.folds, repeats=Design.repeats, seed=Design.seed)

    def for_other_data(self) -> "Design":
        """Without the choices that name something in the present data, or that would pass over its test set."""
        return Design(folds=self.folds, repeats=self.repeats, seed=self.seed)
