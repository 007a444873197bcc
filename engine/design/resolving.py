"""Fill in what a design leaves to the data: the classes, the roles, and the validation; and offer the others."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from ..cache import cached_property
from ..core.annotations import SAMPLE_NAME, as_text, grouping, has_groups, is_numeric, levels, split_sides
from ..core.expression import ExpressionData
from ..errors import Question
from ..wording import counted, listing
from .design import SCHEMES, Design
from .follow_up import event_choices, find_endpoints
from .name_parts import CROSS, NAME_PARTS, annotation, date_parts, derived_name, has_annotation, source_and_part
from .roles import (
    can_group,
    default_split,
    propose_class,
    propose_reference,
    propose_roles,
    remembered,
    split_columns,
)

_ROLES = ("subject", "batch", "split", "covariates")


def has_classes(data: ExpressionData, design: Design) -> bool:
    """Whether the design's label holds classes. It may also be a measured trait, such as age, or be absent."""
    return bool(design.label) and has_groups(data.samples[design.label])


def trait_columns(data: ExpressionData) -> list[str]:
    return [str(name) for name, column in data.samples.items() if is_numeric(column) and column.nunique() > 1]


def is_left_out(data: ExpressionData, design: Design) -> pd.Series:
    """Whether each sample is left out by name or with its class, or is of no class."""
    labels = as_text(data.samples[design.label]) if design.label else pd.Series(None, data.samples.index)
    return labels.isin((*data.outsiders, *design.without_classes)) | labels.index.isin(design.without_samples)


def selected_labels(data: ExpressionData, design: Design) -> pd.Series:
    """Each sample's class, or nothing if it is not analysed. A class needs two samples, to learn and to test."""
    if not has_classes(data, design):
        return pd.Series(None, data.samples.index, "str")
    labels = as_text(data.samples[design.label])
    unwanted = is_left_out(data, design)
    if design.scheme == "training" and design.split:
        unwanted |= ~held_out_sides(data, design)[0]
    labels = labels.mask(unwanted)
    return labels.where(labels.map(labels.value_counts()) >= 2)


def held_out_sides(data: ExpressionData, design: Design) -> tuple[pd.Series, pd.Series]:
    """Whether each sample is for training, and whether for testing. No subject in the test set is trained on."""
    if design.scheme == "cohort":
        cohorts = as_text(data.samples[design.column])
        test = cohorts == design.test
        train = cohorts == design.train if design.train else cohorts.notna() & ~test
    else:
        sides = split_sides(data.samples[design.split])
        train, test = sides == "train", sides == "test"
    if design.subject:
        subjects = annotation(data, design.subject)
        train &= ~subjects.isin(subjects[test].dropna())
    return train, test


def scorable_sides(data: ExpressionData, design: Design) -> tuple[bool, bool]:
    """Whether the training set, and whether the test set, holds two classes."""
    labels = selected_labels(data, design)
    train, test = (labels[side].nunique() > 1 for side in held_out_sides(data, design))
    return train, test


def grouping_columns(data: ExpressionData, design: Design) -> list[str]:
    """The annotations whose groups can be held out in turn."""
    labels = selected_labels(data, design)
    others = (name for name in data.label_columns if name != design.label)
    return [name for name in others if can_group(data.samples[name].fillna(data.samples.index.to_series()), labels)]


def cohort_columns(data: ExpressionData, design: Design) -> dict[str, list[str]]:
    """The annotations that can set one cohort against another, each with those of its cohorts that hold two classes."""
    labels, found = selected_labels(data, design), {}
    for name in data.label_columns:
        cohorts = as_text(data.samples[name])
        mixed = levels(cohorts[labels.groupby(cohorts).transform("nunique") > 1])
        if name not in (design.label, design.subject) and any(_rest_is_mixed(cohorts, one, labels) for one in mixed):
            found[name] = mixed
    return found


def _rest_is_mixed(cohorts: pd.Series, tested: str, labels: pd.Series) -> bool:
    return labels[cohorts.notna() & (cohorts != tested)].nunique() > 1


def resolve_design(design: Design, data: ExpressionData) -> tuple[Design, list[str]]:
    """The design with its blanks filled in from the data, and a notice for each choice that the data cannot meet."""
    resolved, notices, _ = remembered(data, design, lambda: _Resolver(data).resolve(design))
    return resolved, list(notices)


def open_questions(design: Design, data: ExpressionData) -> list[Question]:
    """What the design leaves to the data, and the data leaves in doubt. `resolve_design` fills it in for now."""
    return list(remembered(data, design, lambda: _Resolver(data).resolve(design))[2])


def design_without_faults(design: Design, data: ExpressionData) -> Design:
    """The design with each choice that the data cannot meet left to the data again."""
    resolved, _ = resolve_design(design, data)
    kept: dict[str, Any] = {
        name: getattr(resolved, name) if isinstance(chosen, tuple) else getattr(Design, name)
        for name, chosen in vars(design).items()
        if chosen and chosen != getattr(resolved, name)
    }
    return replace(design, **kept)


@dataclass(frozen=True)
class Offer:
    """The validations that can give a figure: the schemes, the columns to group by, and the cohorts of each column."""

    schemes: list[str]
    groups: list[str]
    cohorts: dict[str, list[str]]


def validations_on_offer(data: ExpressionData, design: Design) -> Offer:
    """For a design whose classes and roles are filled in."""
    design = replace(design.without_folds(), scheme="", column="", train="", test="")

    def find() -> Offer:
        groups, cohorts = grouping_columns(data, design), cohort_columns(data, design)
        split = design.split or default_split(data)
        train, test = scorable_sides(data, replace(design, split=split)) if split else (False, False)
        possible = {"split": train and test, "training": train, "grouped": groups, "cohort": cohorts}
        return Offer([scheme for scheme in SCHEMES if possible.get(scheme, True)], groups, cohorts)

    return remembered(data, ("offer", design), find)


@dataclass
class _Resolver:
    data: ExpressionData
    notices: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)

    def resolve(self, design: Design) -> tuple[Design, list[str], list[Question]]:
        data = self.data
        label = self._label(design)
        classes = self._known(design.without_classes, levels(data.samples[label]) if label else [], "class")
        samples = self._known(design.without_samples, data.samples.index, "sample")
        design = replace(design, label=label, without_classes=classes, without_samples=samples)
        design = self._with_cohorts(self._with_scheme(self._with_roles(self._with_follow_up(design))))
        return self._with_reference(design), self.notices, self.questions

    def _label(self, design: Design) -> str:
        data, wanted = self.data, design.label
        if wanted and self._among(wanted, RoleChoices(data, design).labels, "label column") == wanted:
            return wanted
        roles = design.time, design.event, design.subject, design.batch, *(design.covariates or ())
        taken = tuple(filter(None, roles))
        label, question = remembered(data, ("class", taken), lambda: propose_class(data, taken))
        self.questions += filter(None, [question])
        return label

    def _with_reference(self, design: Design) -> Design:
        labels = selected_labels(self.data, design)
        if design.reference:
            self._among(design.reference, levels(self.data.samples[design.label]) if design.label else [], "class")
        stated = (name for name in (design.reference, self.data.references.get(design.label)) if name in levels(labels))
        return replace(design, reference=next(stated, None) or propose_reference(labels))

    def _with_follow_up(self, design: Design) -> Design:
        data, names = self.data, [str(name) for name in self.data.samples]
        time, event = (own and self._among(own, names, "annotation") for own in (design.time, design.event))
        time, event = (own if own in (design.time, design.event) else None for own in (time, event))
        stated = {role: name for name, role in data.roles.items()}
        found = [(stated["time"], stated["event"])] if {"time", "event"} <= set(stated) else []
        found += remembered(data, "endpoints", lambda: find_endpoints(data.samples))
        fits = (pair for pair in found if time in (None, pair[0]) and event in (None, pair[1]))
        time, event = (time, event) if time and event else next(fits, (time or "", event or ""))
        if time and event and not design.event_value and (values := event_choices(data.samples[event])):
            text, choices = f"Which value of “{event}” means that the event happened?", {own: own for own in values}
            self.questions.append(Question("event_value", text, choices, "Its codes could be read either way."))
        return replace(design, time=time, event=event)

    def _with_roles(self, design: Design) -> Design:
        """What the user chose stands, and takes that annotation from any role that it was only proposed for."""
        data, roles = self.data, dict[str, Any]()
        for role in ("subject", "batch", "split"):
            if (name := getattr(design, role)) is not None:
                exists = name in split_columns(data) if role == "split" else has_annotation(data, name)
                if exists or not name:
                    roles[role] = "" if name == design.label else name
                else:
                    self._notice("annotation", name, split_columns(data) if role == "split" else list(data.samples))
        if design.covariates is not None:
            roles["covariates"] = self._known(design.covariates, data.samples.columns, "annotation")
        if len(roles) < len(_ROLES):
            proposed = propose_roles(data, design.label if has_classes(data, design) else None)
            taken = {design.label, *roles.values(), *roles.get("covariates", ())}
            if not any(question.field == "label" for question in self.questions):  # the rest depends on that answer
                self.questions += [
                    question
                    for question in proposed.questions
                    if question.field not in roles and next(filter(None, question.choices)) not in taken
                ]
            for role in _ROLES:
                roles.setdefault(role, "" if (name := getattr(proposed, role)) and name in taken else name)
        taken = {design.label, roles["subject"], roles["batch"], roles["split"]}
        roles["covariates"] = tuple(name for name in roles["covariates"] if name not in taken)
        return replace(design, **roles)

    def _with_scheme(self, design: Design) -> Design:
        split = design.split or default_split(self.data)
        others = len(self.data.label_columns) > 1
        possible = {"split": split, "training": split, "grouped": others, "cohort": others}
        if design.scheme and possible.get(design.scheme, True):
            return replace(design, split=split) if design.scheme in ("split", "training") else design
        if design.scheme:
            self._notice("validation scheme", design.scheme, [name for name in SCHEMES if possible.get(name, True)])
        design = replace(design, scheme="kfold")
        if not (design.split and has_classes(self.data, design)):
            return design
        train, test = scorable_sides(self.data, design)
        # Where the training set cannot be learned from, the split stands all the same, and the reason is given.
        return replace(design, scheme="training" if train and not test else "split")

    def _with_cohorts(self, design: Design) -> Design:
        """A blank gets a choice that can work. One that was made stands, even if all it gives is a reason."""
        if design.scheme not in ("grouped", "cohort"):
            return replace(design, column="", train="", test="")
        offer = validations_on_offer(self.data, design)
        workable = offer.groups if design.scheme == "grouped" else list(offer.cohorts)
        others = [name for name in (*self.data.label_columns, *self.data.samples) if name != design.label]
        column = self._among(design.column, [*workable, *others], "annotation")
        if design.scheme == "grouped":
            return replace(design, column=column, train="", test="")
        cohorts = levels(self.data.samples[column])
        test = self._among(design.test, [*cohorts, *offer.cohorts.get(column, [])][::-1], "cohort")
        train = self._among(design.train, ["", *(name for name in cohorts if name != test)], "cohort")
        return replace(design, column=column, train=train, test=test)

    def _among(self, wanted: str, options: Sequence[str], what: str) -> str:
        if wanted and wanted in options:
            return wanted
        if wanted:
            self._notice(what, wanted, options)
        return next(iter(options), "")

    def _known(self, wanted: tuple[str, ...], options: Sequence[str], what: str) -> tuple[str, ...]:
        return tuple(name for name in wanted if self._among(name, options, what) == name)

    def _notice(self, what: str, name: str, options: Sequence[str]) -> None:
        known = f" It has {listing(dict.fromkeys(filter(None, options)), 12)}." if any(options) else ""
        self.notices.append(f"This data has no {what} “{name[:40]}”, so the default is used.{known}")


@dataclass(frozen=True, eq=False)
class RoleChoices:
    """The roles of a design whose blanks are filled in: what follows from them, and what else they could be."""

    data: ExpressionData
    design: Design

    @cached_property
    def annotations(self) -> pd.DataFrame:
        """Every annotation, derived ones too, starting with the batch, the classes and the subject as text."""
        design = self.design
        names = design.batch, design.label * has_classes(self.data, design), design.subject
        first = {name: annotation(self.data, name) for name in names if name}
        others = {str(name): column for name, column in self.data.samples.items() if name not in first}
        return pd.DataFrame(first | others, self.data.samples.index)

    def consequences(self) -> list[str]:
        """A sentence for each role that bears on the accuracy."""
        design, sentences = self.design, []
        if design.split and design.scheme in ("split", "training"):
            count = (split_sides(self.data.samples[design.split]) == "test").sum()
            why = ", and is not scored, as it lacks two labelled classes" * self._is_unscored
            sentences.append(f"The test set of {counted(count, 'sample')} is held out{why}.")
        if design.subject:
            sentences.append(f"Samples of one “{design.subject}” stay in one fold.")
        if design.batch:
            sentences.append(f"Accuracy is measured within each “{design.batch}”.")
        return sentences

    @property
    def _is_unscored(self) -> bool:
        design, samples = self.design, self.data.samples
        if design.scheme != "training" or not design.label:
            return False
        return samples[design.label][split_sides(samples[design.split]) == "test"].nunique() < 2

    @property
    def labels(self) -> list[str]:
        """What can be the class, and then the measurements that can be followed as a trend."""
        return list(dict.fromkeys([*self.data.label_columns, *trait_columns(self.data)]))

    @property
    def splits(self) -> list[str]:
        return [name for name in split_columns(self.data) if name != self.design.label]

    @property
    def covariates(self) -> list[str]:
        taken = (self.design.label, self.design.subject, self.design.batch, self.design.split)
        return [name for name in dict.fromkeys([*self.labels, *(self.design.covariates or ())]) if name not in taken]

    @property
    def sources(self) -> list[str]:
        """What a subject or a batch can be taken from, whole or in part."""
        return remembered(self.data, ("sources", self.design.label, self.design.batch), self._sources)

    def _sources(self) -> list[str]:
        proposed = propose_roles(self.data, self.design.label if has_classes(self.data, self.design) else None)
        offered = (name for question in proposed.questions for name in question.choices)
        crossed = (name for name in (proposed.batch, self.design.batch, *offered) if name and CROSS in name)
        names = dict.fromkeys((*map(str, self.data.samples), SAMPLE_NAME, *map(self.source, crossed)))
        usable = (name for name in names if name != self.design.label)
        return [name for name in usable if has_groups(annotation(self.data, name)) or self.readings(name)]

    def source(self, name: str) -> str:
        return source_and_part(self.data, name)[0] if name else ""

    def readings(self, source: str) -> dict[str, str]:
        """The ways to take groups from a source, by the name that a design gives each, in words with an example."""
        return remembered(self.data, ("readings", source), lambda: self._readings(source))

    def _readings(self, source: str) -> dict[str, str]:
        whole, found, seen = annotation(self.data, source), {}, set()
        is_text = not is_numeric(self.data.samples[source]) if source in self.data.samples else source == SAMPLE_NAME
        for part in ("", *date_parts(whole), *NAME_PARTS) if is_text else ("",):
            cells = annotation(self.data, derived_name(source, part))
            if has_groups(cells) and grouping(cells) not in seen:
                seen.add(grouping(cells))
                sample = cells.first_valid_index()
                example = f"{whole[sample][:30]} → {cells[sample][:30]}, " * bool(part)
                found[str(cells.name)] = f"{(part or 'whole').capitalize()} ({example}{cells.nunique()} groups)"
        return found
