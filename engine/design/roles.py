"""Which annotation is the class, the subject, the batch or the split, and which class is the reference.

A heading such as "patient" states a role, and so does a column with one sample of each class at every level. Anything
else is at most a precaution that costs little if it is wrong, or a question. The expression values only ever prompt.
"""

import re
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ..cache import Cache, cached_property
from ..core.annotations import (
    SAMPLE_NAME,
    as_text,
    class_rank,
    grouping,
    has_groups,
    holds_batches,
    holds_subjects,
    is_balanced,
    is_numeric,
    is_split,
    levels,
    may_be_class,
    names_batch,
    names_covariate,
    names_replicate,
    names_subject,
    split_sides,
)
from ..core.expression import ExpressionData
from ..errors import Question
from ..types import Array
from ..wording import listing
from .follow_up import find_endpoints
from .name_parts import CROSS, NAME_PARTS, annotation, date_parts, derived_name, source_and_part

PAIRING = 3.0  # standard errors by which a subject's samples are more alike than strangers'
STRONG_EFFECT = 0.1  # of the variance within classes
CHANCE_EFFECT = 1.2  # the same, times the count of samples: about two standard errors of what chance explains
_MOST_NAME_COLUMNS, _MOST_CHOICES = 4, 4
_GENES, _FEW_GENES, _MOST_PAIRS, _MOST_CELLS = 2000, 100, 200, 1_000_000
_BATCH_PARTS = ("first part", "last part", "leading letters")
_CONTROLS = (  # the plainest first: "normal breast" is the control of "triple negative"
    r"controls?|ctrl|normal|healthy|untreated|untrt|vehicle|dmso|placebo|sham|mock|wt|wild.?type|benign|baseline"
    r"|neg(ative)?|pre|before|no(ne)?|false"
)
_PATIENT_ID = r"(?i)(p|pt|pat|patient|subj|subject|donor|ind|case|pair|tcga-\w\w)[\W_]*[a-z]?\d\w*"

T = TypeVar("T")

_memos: WeakKeyDictionary[ExpressionData, Cache] = WeakKeyDictionary()


def remembered(data: ExpressionData, key: Hashable, make: Callable[[], T]) -> T:
    """A small result about the design of this data, which is kept as long as the data is."""
    return _memos.setdefault(data, Cache(2**21)).compute((data.digest, key), make)


@dataclass(frozen=True)
class Roles:
    """The annotation in each role, or empty text, and what is in doubt. A subject or batch may be part of a name."""

    subject: str = ""
    batch: str = ""
    split: str = ""
    covariates: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()


def propose_class(data: ExpressionData, taken: Collection[str] = ()) -> tuple[str, Question | None]:
    """The annotation that holds the classes, or empty text, with a question if another could as well.

    It is none of those that the user has `taken` for another role.
    """
    if data.label in data.label_columns and data.label != data.guessed_label:
        return str(data.label), None
    endpoints = _follow_up_columns(data)
    free = {str(name): own for name, own in data.samples.items() if data.roles.get(str(name), "class") == "class"}
    subjects = {grouping(own) for name, own in free.items() if holds_subjects(name, own) and not may_be_class(name)}
    free = {name: own for name, own in free.items() if name not in (*endpoints, *taken) and has_groups(own)}
    ranks = {name: class_rank(name, own) for name, own in free.items()}
    ranks = {name: rank for name, rank in ranks.items() if rank > 3 or grouping(free[name]) not in subjects}
    ranks = {name: rank for name, rank in ranks.items() if rank > (2 if endpoints else 0)}
    if not ranks:
        return "", None
    best = data.label if data.label in ranks else max(ranks, key=ranks.__getitem__)
    rivals = {grouping(free[best]): best}
    for name in (name for name in ranks if ranks[best] < 5 and name not in data.roles):
        is_factor = ranks[name] >= 3 and free[name].nunique() <= free[best].nunique()
        if ranks[name] >= ranks[best] or (is_factor and is_balanced(free[name], free[best])):
            rivals.setdefault(grouping(free[name]), name)

    def unlikeliness(name: str) -> tuple[int, ...]:
        """A treatment has a control among its levels, and fewer levels than the cell lines that it is tried on."""
        return -ranks[name], not any(map(_control_words, levels(free[name]))), free[name].nunique()

    names = sorted(rivals.values(), key=unlikeliness)
    if len(names) == 1:
        return best, None
    choices = {name: f"{name}: {listing(levels(free[name]), 3, quoted=False)}" for name in names[: 2 * _MOST_CHOICES]}
    reason = "More than one annotation sorts the samples into groups."
    return names[0], Question("label", "Which groups should be compared?", choices, reason)


def propose_reference(labels: pd.Series) -> str:
    """The class named like a control; else the lowest dose or day; else the first in a sheet sorted by class."""
    classes = levels(labels)
    if (labels.dropna() != labels.dropna().shift()).sum() == len(classes):
        classes = list(labels.dropna().unique())
    plain = {name: _plain(name) for name in classes}

    def signs(name: str) -> tuple[int, ...]:
        opposites = re.sub(r"^(un|non?|not|without) ?", "", plain[name]), plain[name].replace("pre", "post")
        words = _control_words(name)
        return (
            re.fullmatch(_CONTROLS, plain[name]) is not None,
            any(own != plain[name] and own in plain.values() for own in opposites),
            len(words),
            -min(words, default=0),
            re.match(r"non\b", plain[name]) is not None,
        )

    if len({re.sub(r"\d+(\.\d+)?", "0", name) for name in classes}) == 1:
        classes.sort(key=lambda name: [float(number) for number in re.findall(r"\d+(?:\.\d+)?", name)])
    return max(classes, key=signs, default="")


def _plain(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _control_words(name: str) -> list[int]:
    """The place in `_CONTROLS` of each that the name of a class contains."""
    words, plain = _CONTROLS.split("|"), _plain(name)
    return [place for place, word in enumerate(words) if re.search(rf"(?<![a-z]){word}(?![a-z])", plain)]


def propose_roles(data: ExpressionData, label: str | None) -> Roles:
    """The roles when `label` holds the classes. An annotation whose role the data states is given no other."""
    return remembered(data, ("roles", label), lambda: _Proposer(data, label).roles())


def split_columns(data: ExpressionData) -> list[str]:
    """The annotations that divide the samples into a training and a test set, the one named `split` first."""
    return sorted((str(name) for name, column in data.samples.items() if is_split(column)), key="split".__ne__)


def default_split(data: ExpressionData) -> str:
    """The first of `split_columns`, or empty text."""
    return next(iter(split_columns(data)), "")


def can_group(groups: pd.Series, labels: pd.Series) -> bool:
    """Whether folds of whole groups can test a class that they have trained on, for two classes at least."""
    return (groups.groupby(labels).nunique(dropna=False) >= 2).sum() >= 2


def association(first: pd.Series, second: pd.Series) -> float:
    """How far one of two groupings determines the other: 0 by chance, 1 wholly. Gaps in either are ignored."""
    from sklearn.metrics import adjusted_mutual_info_score

    known = first.notna() & second.notna()
    codes = [column[known].factorize()[0] for column in (first, second)]
    if not all(own.any() for own in codes):
        return 0.0
    return float(adjusted_mutual_info_score(*codes, average_method="min"))


def _p_independent(first: pd.Series, second: pd.Series, *, within: pd.Series) -> float:
    """The p-value of Pearson's test that two groupings are unrelated within each group of a third."""
    from scipy.stats import chi2, chi2_contingency

    counts = first.groupby([within, first, second]).size()
    tests = [chi2_contingency(own.unstack(fill_value=0), correction=False) for _, own in counts.groupby(level=0)]
    return float(chi2.sf(sum(test.statistic for test in tests), max(sum(test.dof for test in tests), 1)))


def _follow_up_columns(data: ExpressionData) -> set[str]:
    return {name for endpoint in find_endpoints(data.samples) for name in endpoint}


class _Proposer:
    def __init__(self, data: ExpressionData, label: str | None) -> None:
        self.data, self.label = data, label
        self.labels = as_text(data.samples[label]) if label else pd.Series("", data.samples.index)
        self.splits = [
            name for name in split_columns(data) if name != label and data.roles.get(name) in (None, "split")
        ]
        taken = {label, *data.roles, *split_columns(data), *_follow_up_columns(data)}
        self.free = [str(name) for name in data.samples if name not in taken]
        self.columns = {name: as_text(data.samples[name]) for name in self.free if _holds_codes(data.samples[name])}
        self.name_sources = [SAMPLE_NAME] * (SAMPLE_NAME not in data.roles)

    def roles(self) -> Roles:
        stated = {role: name for name, role in reversed([*self.data.roles.items()]) if name != self.label}
        subject, subjects = (stated["subject"], []) if "subject" in stated else self._subject()
        taken = {grouping(annotation(self.data, name)) for name in (subject, *subjects) if name}
        taken_names = {part for name in (subject, *subjects) for part in name.split(CROSS)}
        columns = {
            name: own for name, own in self.columns.items() if name not in taken_names and grouping(own) not in taken
        }
        batch, batches = (stated["batch"], []) if "batch" in stated else self._batch(columns)
        covariates = [name for name, role in self.data.roles.items() if role == "covariate" and name != self.label]
        found = [name for name in self.free if self._is_covariate(name, columns.get(name), batch)]
        # Three against three cannot spare the degrees of freedom for sex, age and RIN.
        has_room = 2 * len(found) < self.labels.count() - self.labels.nunique()
        covariates += [name for name in found if has_room or not names_covariate(name)]
        questions = [*self._split_question()]
        if subjects:
            questions.append(self._subject_question(subjects))
        elif batches := [name for name in batches if name not in covariates]:
            questions.append(self._batch_question(batches))
        return Roles(subject, batch, next(iter(self.splits), ""), tuple(covariates), tuple(questions))

    def _subject(self) -> tuple[str, list[str]]:
        """The subject or else, where taking one would pool samples on no more than a hint, the possible ones."""
        columns = {name: cells for name, cells in self.columns.items() if self._could_be_subjects(cells)}
        if named := [name for name, cells in columns.items() if holds_subjects(name, cells)]:
            return min(named, key=lambda name: _count_groups(columns[name])), []
        named_blocks = {name: cells for name, cells in self.columns.items() if names_subject(name) or names_batch(name)}
        columns = {name: own for name, own in (columns | named_blocks).items() if not self._is_plain_batch(name, own)}
        if blocks := [name for name, cells in columns.items() if self._pairs_samples(name, cells)]:
            return blocks[0], []
        hinted = {name: cells for name, cells in (columns | self._derived()).items() if self._shows_as_subjects(cells)}
        sizes = {name: _count_groups(cells) for name, cells in hinted.items()}
        # The plainest reading, unless another joins far more samples, as patients do beside their replicated biopsies.
        names = sorted(hinted, key=lambda name: sizes[name] > 1.3 * min(sizes.values()))
        if names and not pd.concat([hinted[names[0]], self.labels], axis=1).dropna().duplicated().any():
            return names[0], []
        return "", _distinct(self.data, names)

    def _pairs_samples(self, name: str, cells: pd.Series) -> bool:
        """Replicates are numbered alike in every class whether they are paired or not, so there the values decide."""
        return _is_block(cells, self.labels) and (
            not names_replicate(name) or self._likeness.effect(cells) > CHANCE_EFFECT / 2 / len(cells)
        )

    def _is_plain_batch(self, name: str, cells: pd.Series) -> bool:
        return names_batch(name) and _is_in_batches(cells) and not (may_be_class(name) and self._is_nested(cells))

    def _derived(self) -> dict[str, pd.Series]:
        """The columns whose numbers may start again in each class, and the parts of names and titles."""
        repeated = (name for name, cells in self.columns.items() if has_groups(cells) and not names_batch(name))
        crossed = [f"{self.label}{CROSS}{name}" for name in repeated if self.label]
        ids = [name for name, cells in self.columns.items() if cells.nunique() > 0.8 * len(cells)]
        ids = sorted(ids, key=lambda name: (not names_subject(name), "title" not in name.lower()))[:_MOST_NAME_COLUMNS]
        sources = [*(name for name in ids if not is_numeric(self.data.samples[name])), *self.name_sources]
        parts = (annotation(self.data, derived_name(source, part)) for source in sources for part in NAME_PARTS)
        found = {name: annotation(self.data, name) for name in crossed}
        factors = {grouping(cells) for name, cells in found.items() if self._is_factor(name.partition(CROSS)[2])}
        found |= {str(cells.name): cells for cells in parts if _is_of_one_form(cells)}
        return {name: cells for name, cells in found.items() if grouping(cells) not in factors}

    def _is_factor(self, name: str) -> bool:
        """Whether it acts alike in every class, as sex or time does, where a replicate's number means nothing."""
        cells = self.columns[name]
        if not _is_in_batches(cells) or self._is_nested(cells):
            return False
        return names_covariate(name) or self._likeness.effect(cells) > self._likeness.effect(cells, by_class=True) / 2

    def _could_be_subjects(self, cells: pd.Series) -> bool:
        own = cells.fillna(cells.index.to_series())
        return 3 <= own.nunique() < len(own) and (not self.label or can_group(own, self.labels))

    def _is_nested(self, cells: pd.Series) -> bool:
        return bool(self.label) and self.labels.groupby(cells).nunique().max() == 1

    def _shows_as_subjects(self, cells: pd.Series) -> bool:
        sizes = cells.value_counts().to_numpy()
        if np.count_nonzero(sizes > 1) < 3 or sizes[0] > len(sizes) or not self._could_be_subjects(cells):
            return False
        # Two files may each number their samples from 1, so namesakes in a training and a test set need proof.
        crosses_split = any(self.data.samples[name].groupby(cells).nunique().max() > 1 for name in self.splits)
        source, part = source_and_part(self.data, str(cells.name))
        is_named = (part and names_subject(source)) or _reads_like_ids(cells)
        if is_named and not crosses_split and sizes[sizes > 1].sum() >= 0.7 * len(cells):
            return True
        return bool(np.count_nonzero(sizes > 1) > 3) and self._likeness.pairing(cells) > PAIRING

    def _batch(self, columns: dict[str, pd.Series]) -> tuple[str, list[str]]:
        """The batch, crossed with any other that tells more about the class; or else the possible ones."""
        named = dict(self._named_batches(columns))
        doubtful = [name for name, cells in named.items() if may_be_class(name) and self._is_nested(cells)]
        if stated := [name for name in named if name not in doubtful]:
            chosen, *others = sorted(stated, key=lambda name: -association(named[name], self.labels))
            for name in others:
                is_usable = _is_in_batches(annotation(self.data, chosen + CROSS + name))
                if is_usable and _p_independent(named[name], self.labels, within=annotation(self.data, chosen)) < 0.05:
                    chosen += CROSS + name
            return chosen, []
        parts = (derived_name(source, part) for source in self.name_sources for part in _BATCH_PARTS)
        others_by_name = columns | {name: annotation(self.data, name) for name in parts}
        effects = {
            name: self._effect(cells)
            for name, cells in others_by_name.items()
            if self.label and not is_balanced(cells, self.labels)
        }
        strong = [
            name for name, effect in effects.items() if effect > max(STRONG_EFFECT, CHANCE_EFFECT / len(self.labels))
        ]
        return "", _distinct(self.data, [*doubtful, *sorted(strong, key=lambda name: -effects[name])])

    def _named_batches(self, columns: dict[str, pd.Series]) -> Iterator[tuple[str, pd.Series]]:
        for name, cells in columns.items():
            if names_batch(name) or holds_batches(name, cells):
                forms = (derived_name(name, part) for part in ("", *date_parts(cells)))
                usable = (own for form in forms if _is_in_batches(own := annotation(self.data, form)))
                if (found := next(usable, None)) is not None and not self._repeats_classes(found):
                    yield str(found.name), found

    def _repeats_classes(self, cells: pd.Series) -> bool:
        """Batch 1 and stage 1 share a name by chance, but a cohort of "obese" is the class over again."""
        return any(len(name) > 1 and not name.isdigit() for name in cells[cells == self.labels].unique())

    def _effect(self, cells: pd.Series) -> float:
        """None for a subtype, which lies within one class where a batch holds several."""
        if not _is_in_batches(cells) or (self.labels.groupby(cells).transform("nunique") > 1).mean() < 0.3:
            return 0
        return self._likeness.effect(cells)

    def _is_covariate(self, name: str, cells: pd.Series | None, batch: str) -> bool:
        """A trait that studies always adjust for, or a second factor of the experiment that shows in the values."""
        known = self.data.samples[name][self.labels.notna()]
        if name in batch.split(CROSS) or known.isna().any() or not (known.groupby(self.labels).nunique() > 1).any():
            return False
        if names_covariate(name):
            return True
        is_factor = cells is not None and not is_numeric(known) and is_balanced(cells, self.labels)
        return is_factor and self._effect(as_text(self.data.samples[name])) > CHANCE_EFFECT / 2 / len(known)

    def _split_question(self) -> Iterator[Question]:
        sides = pd.DataFrame({name: split_sides(self.data.samples[name]) for name in self.splits})
        if len(self.splits) > 1 and len(disputed := sides.index[sides.nunique(axis=1) > 1]):
            choices = {
                name: f"{name}: {listing(sides.index[own == 'test'], 3, quoted=False)}" for name, own in sides.items()
            }
            reason = f"{listing(self.splits)} disagree on which samples are for testing: {listing(disputed, 3)}."
            yield Question("split", "Which is the test set?", {str(name): own for name, own in choices.items()}, reason)

    def _subject_question(self, names: Sequence[str]) -> Question:
        choices = {name: f"Yes, those with the same {name} ({self._example(name)})" for name in names}
        text = "Do some samples come from one patient, animal or culture?"
        reason = f"Samples with the same {listing(names[:1])} look related, and so may not count as independent."
        return Question("subject", text, choices | {"": "No, all are independent"}, reason)

    def _example(self, name: str) -> str:
        cells = annotation(self.data, name)
        return listing(cells.index[cells == cells.mode()[0]], 3, quoted=False)

    def _batch_question(self, names: Sequence[str]) -> Question:
        choices = {
            name: f"Yes, for {name} ({listing(levels(annotation(self.data, name)), 3, quoted=False)})" for name in names
        }
        text, no = "Should the comparison allow for a batch?", {"": "No"}
        if self._is_nested(annotation(self.data, names[0])):
            reason = f"{listing(names[:1])} may be a batch that hides the classes, or only another name for them."
            return Question("batch", text, no | choices, reason)
        reason = f"Expression differs with {listing(names[:1])}, which is not spread evenly over the classes."
        return Question("batch", text, choices | no, reason)

    @cached_property
    def _likeness(self) -> "Likeness":
        return Likeness(self.data.values.to_numpy(), self.labels.factorize()[0], is_logged=self.data.scale == "log")


class Likeness:
    """Whether the samples that share a value of an annotation are alike in their expression, beyond sharing a class."""

    def __init__(self, values: Array, classes: Array, *, is_logged: bool) -> None:
        """Keeps each gene's ranks across the samples, less their class means, once depth and brightness are removed."""
        some = values[:, :: -(-values.shape[1] // min(_GENES, max(_MOST_CELLS // len(values), 100)))]
        logs = pd.DataFrame(some if is_logged else np.log(np.maximum(some, 1e-3)))
        if logs.shape[1] > _FEW_GENES:  # dim genes are mostly noise
            logs = logs.loc[:, (logs > logs.min(axis=None)).mean() > 0.8]
            logs = logs.loc[:, logs.mean().rank(ascending=False) <= max(logs.shape[1] / 2, _FEW_GENES)]
        ranks = logs.sub((logs - logs.mean()).median(axis=1), axis=0).rank()
        self._residuals = np.nan_to_num((ranks - ranks.groupby(classes).transform("mean")).to_numpy())
        self._classes = classes

    def effect(self, groups: pd.Series, *, by_class: bool = False) -> float:
        """The share of the variance within classes that the groups explain, beyond what chance would give.

        With `by_class`, a group may have another effect in each class.
        """
        codes = pd.factorize(groups, use_na_sentinel=False)[0]
        members = pd.get_dummies(codes * (self._classes.max() + 2) + self._classes if by_class else codes, dtype=float)
        within = (members - members.groupby(self._classes).transform("mean")).to_numpy()
        vectors, sizes, _ = np.linalg.svd(within, full_matrices=False)
        basis, freedom = vectors[:, sizes > 1e-6], len(codes) - len(set(self._classes))
        share = np.square(basis.T @ self._residuals).sum() / max(np.square(self._residuals).sum(), 1e-30)
        return float(1 - (1 - share) * freedom / (freedom - basis.shape[1])) if freedom > basis.shape[1] else 0.0

    def pairing(self, groups: pd.Series) -> float:
        """By how many standard errors a sample correlates better with one of its own group than with the next group's.

        Groups with neighbouring names tend to share all else, such as their tissue or their day in the laboratory.
        """
        if self._residuals.shape[1] < 2:
            return 0.0
        members = groups.groupby(groups.to_numpy()).indices.values()
        first, second = np.array([rows[:2] for rows in members if len(rows) > 1][:_MOST_PAIRS]).T
        profiles = self._residuals[np.r_[first, second]]
        profiles -= profiles.mean(axis=1, keepdims=True)
        profiles /= np.maximum(np.linalg.norm(profiles, axis=1, keepdims=True), 1e-30)
        agreement = profiles[: len(first)] @ profiles[len(first) :].T
        gain = agreement.diagonal().mean() - (agreement.diagonal(1).mean() + agreement.diagonal(-1).mean()) / 2
        spread = agreement[~np.eye(len(first), dtype=bool)].std()
        return float(gain * np.sqrt(len(first) / 1.5) / max(spread, 1e-9))


def _distinct(data: ExpressionData, names: Sequence[str]) -> list[str]:
    """The first few, without those that group the samples as an earlier one does."""
    firsts: dict[bytes, str] = {}
    for name in names:
        firsts.setdefault(grouping(annotation(data, name)), name)
    return [*firsts.values()][:_MOST_CHOICES]


def _count_groups(cells: pd.Series) -> int:
    return cells.nunique() + cells.isna().sum()


def _holds_codes(column: pd.Series) -> bool:
    return column.nunique() > 1 and not (is_numeric(column) and (column.dropna() % 1).any())


def _is_block(cells: pd.Series, labels: pd.Series) -> bool:
    """Whether no value has a class twice, and most samples are in sets with one of each class."""
    counts = pd.crosstab(cells, labels).to_numpy()
    return counts.shape[1] > 1 and counts.max() == 1 and counts[counts.all(axis=1)].sum() >= 0.7 * labels.count()


def _reads_like_ids(cells: pd.Series) -> bool:
    """Whether the cells read like "P3" or "donor 3", or like numbers from a register. Replicates count up from 1."""
    ids = pd.Series(cells.dropna().unique(), dtype="str")
    numbers = pd.to_numeric(ids.str.extract(r"(\d{1,15})\D*$", expand=False))
    is_register = len(ids) >= 8 and numbers.nunique() > 0.9 * len(ids) and numbers.max() - numbers.min() > 3 * len(ids)
    return bool(is_register or ids.str.fullmatch(_PATIENT_ID).all())


def _is_of_one_form(cells: pd.Series) -> bool:
    """Names of several forms give a patient's number for one sample and a hospital's initials for another."""
    return cells[cells.duplicated()].dropna().str.contains(r"\d").nunique() < 2


def _is_in_batches(cells: pd.Series) -> bool:
    """The groups average over two samples or, where many samples stand alone, large ones still hold half."""
    sizes = cells.value_counts()
    return len(sizes) >= 2 and bool(sizes.mean() >= 2.5 or sizes[sizes >= 5].sum() >= sizes.sum() / 2)
