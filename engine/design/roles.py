"""Propose which annotations hold the subject, the batch, the split and the covariates.

A telling heading settles it. Under any other heading, and for a part of a name, the expression values must bear it out.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ..cache import Cache, cached_property
from ..core import annotations
from ..core.annotations import as_text, association, is_numeric, p_independent
from ..core.expression import ExpressionData
from ..types import Array

SAMPLE_NAME = "sample name"
CROSS = " × "
"""Joins two annotations into the one that has a value for each pair of theirs: "centre × plate"."""

_FILE_ENDING = r"(?i)(\.(cel|txt|gpr|bam|sam|fastq|fq|counts?|tsv|csv|gz))+$"
_GAP, _FIELD = r"[\W_]+", r"[^\W_]+"

_GENES, _MOST_PAIRS, _MOST_CELLS = 2000, 200, 1_000_000

PAIRING = 3.0  # standard errors by which a subject's samples are more alike than strangers'
UNNAMED_BATCH = 0.15  # of the variance within classes
BLAND_BATCH = 1.2  # the same, times the count of samples: about two standard errors of what a random grouping explains
_MOST_NAME_COLUMNS = 4
_BATCH_PARTS = ("first part", "last part", "leading letters")

_memos: WeakKeyDictionary[ExpressionData, Cache] = WeakKeyDictionary()


def _captured(pattern: str, names: pd.Series) -> pd.Series:
    return names.str.replace(_FILE_ENDING, "", regex=True).str.extract(re.compile(pattern), expand=False)


def _numbers(names: pd.Series) -> pd.Series:
    return names.str.findall(r"\d+").str.join("-").astype("str").replace("", None)


def _dated(form: str, times: pd.Series) -> pd.Series:
    return pd.to_datetime(times, errors="coerce", format="mixed", utc=True).dt.strftime(form)


_PATTERNS = {
    "without the last part": rf"^(.*[^\W_]){_GAP}{_FIELD}[\W_]*$",
    "up to the last digit": r"^(.*\d)",
    "up to the first number": r"^(\D*\d+)",
    "without the first part": rf"^{_FIELD}{_GAP}(.+)",
    "first part": rf"^({_FIELD})",
    "second part": rf"^{_FIELD}{_GAP}({_FIELD})",
    "third part": rf"^(?:{_FIELD}{_GAP}){{2}}({_FIELD})",
    "last part": rf"(?<![^\W_])({_FIELD})[\W_]*$",
    "first two parts": rf"^({_FIELD}{_GAP}{_FIELD})",
    "first three parts": rf"^((?:{_FIELD}{_GAP}){{2}}{_FIELD})",
    "first number": r"(\d+)",
    "last number": r"(?<!\d)(\d+)\D*$",
    "leading letters": r"^([A-Za-z]+)",
    "without the last letter": r"^(.+)[A-Za-z]$",
}
NAME_PARTS: dict[str, Callable[[pd.Series], pd.Series]] = {
    **{part: partial(_captured, pattern) for part, pattern in _PATTERNS.items()},
    "numbers only": _numbers,
}
_DATE_PARTS = {"day": partial(_dated, "%Y-%m-%d"), "month": partial(_dated, "%Y-%m")}
_PARTS = NAME_PARTS | _DATE_PARTS


def date_parts(cells: pd.Series) -> list[str]:
    """The parts of a date, finest first, if the cells hold dates."""
    return list(_DATE_PARTS) if cells.str.contains(r"\d[-/.]\w+[-/.]\d").mean() > 0.5 else []


def derived_name(source: str, part: str) -> str:
    """What to call a part of an annotation or of `SAMPLE_NAME`: "title (first part)"."""
    return f"{source} ({part})" if part else source


def source_and_part(data: ExpressionData, name: str) -> tuple[str, str]:
    """The reverse of `derived_name`."""
    source, _, part = name.removesuffix(")").rpartition(" (")
    is_derived = name not in data.samples and part in _PARTS and source in (*data.samples, SAMPLE_NAME)
    return (source, part) if is_derived else (name, "")


def crossed_names(data: ExpressionData, name: str) -> list[str]:
    return [name] if source_and_part(data, name)[0] in data.samples else name.split(CROSS)


def has_annotation(data: ExpressionData, name: str) -> bool:
    return all(source_and_part(data, own)[0] in (*data.samples, SAMPLE_NAME) for own in crossed_names(data, name))


def annotation(data: ExpressionData, name: str) -> pd.Series:
    """Each sample's value, as text, of a column, a part of one or a cross of those; missing for a part it lacks."""
    first, *others = crossed_names(data, name)
    if others:
        crossed = [annotation(data, own) for own in others]
        return annotation(data, first).str.cat(crossed, CROSS, na_rep="unknown").rename(name)
    source, part = source_and_part(data, name)
    whole = as_text(data.samples[source] if source in data.samples else data.samples.index.to_series())
    return (_PARTS[part](whole).astype("str") if part else whole).rename(name)


class Likeness:
    """Works on each gene's ranks across the samples, less their class means, so it suits values on any scale."""

    def __init__(self, values: Array, classes: Array) -> None:
        self._values, self._classes = values, classes

    @cached_property
    def _residuals(self) -> Array:
        n_samples, n_genes = self._values.shape
        some = self._values[:, :: -(-n_genes // min(_GENES, max(_MOST_CELLS // n_samples, 100)))]
        ranks = pd.DataFrame(rankdata(some, axis=0, nan_policy="omit"))
        return np.nan_to_num((ranks - ranks.groupby(self._classes).transform("mean")).to_numpy())

    def variance_explained(self, groups: pd.Series) -> float:
        """The share of the variance within classes that lies between the groups, beyond what chance would give."""
        cells = groups.groupby([groups.to_numpy(), self._classes], dropna=False).ngroup().to_numpy()
        means = pd.DataFrame(self._residuals).groupby(cells).mean().to_numpy()
        share = np.bincount(cells) @ np.square(means).sum(axis=1) / max(np.square(self._residuals).sum(), 1e-30)
        return float(1 - (1 - share) * (len(cells) - len(set(self._classes))) / max(len(cells) - len(means), 1))

    def pairing(self, groups: pd.Series) -> float:
        """By how many standard errors a sample correlates better with one of its own group than with the next group's.

        Groups with neighbouring names tend to share all else, such as their tissue or their day in the laboratory.
        """
        members = groups.groupby(groups.to_numpy()).indices.values()
        first, second = np.array([rows[:2] for rows in members if len(rows) > 1][:_MOST_PAIRS]).T
        profiles = self._residuals[np.r_[first, second]]
        profiles -= profiles.mean(axis=1, keepdims=True)
        profiles /= np.maximum(np.linalg.norm(profiles, axis=1, keepdims=True), 1e-30)
        agreement = profiles[: len(first)] @ profiles[len(first) :].T
        gain = agreement.diagonal().mean() - (agreement.diagonal(1).mean() + agreement.diagonal(-1).mean()) / 2
        spread = agreement[~np.eye(len(first), dtype=bool)].std()
        return float(gain * np.sqrt(len(first) / 1.5) / max(spread, 1e-9))


def memo(data: ExpressionData) -> Cache:
    """A place for small results about the design of this data, which goes when the data does."""
    return _memos.setdefault(data, Cache(2**21))


@dataclass(frozen=True)
class Roles:
    """The annotation in each role, or empty text. `name_parts.annotation` gives the values of a subject or batch."""

    subject: str = ""
    batch: str = ""
    split: str = ""
    covariates: tuple[str, ...] = ()


def propose_roles(data: ExpressionData, label: str | None) -> Roles:
    """The roles when `label` holds the classes. Data that declares any roles is taken to have no others."""
    if data.roles:
        first = {role: name for name, role in reversed([*data.roles.items()]) if name != label}
        covariates = tuple(name for name, role in data.roles.items() if role == "covariate" and name != label)
        return Roles(first.get("subject", ""), first.get("batch", ""), first.get("split", ""), covariates)
    return memo(data).compute(("roles", label), _Proposer(data, label).roles)


def split_sides(column: pd.Series) -> pd.Series:
    """ "train", "test" or nothing for each sample, however the annotation words them."""
    cells = as_text(column)
    return cells.map(annotations.sides(str(column.name), cells))


def split_columns(data: ExpressionData) -> list[str]:
    """The annotations that divide the samples into a training and a test set, the one named `split` first."""
    few = (str(name) for name, column in data.samples.items() if column.nunique() <= 6)
    return sorted((name for name in few if split_sides(data.samples[name]).nunique() == 2), key="split".__ne__)


def default_split(data: ExpressionData) -> str:
    """The first of `split_columns`, or empty text."""
    return next(iter(split_columns(data)), "")


def can_group(groups: pd.Series, labels: pd.Series) -> bool:
    """Whether folds of whole groups can test a class that they have trained on, for two classes at least."""
    return (groups.groupby(labels).nunique(dropna=False) >= 2).sum() >= 2


class _Proposer:
    def __init__(self, data: ExpressionData, label: str | None) -> None:
        self.data, self.label = data, label
        self.labels = as_text(data.samples[label]) if label else pd.Series("", data.samples.index)
        self.splits = [name for name in split_columns(data) if name != label]

    def roles(self) -> Roles:
        splits = self.splits
        free = {str(name): as_text(column) for name, column in self.data.samples.items() if _holds_codes(column)}
        free = {name: cells for name, cells in free.items() if name not in (self.label, "split", *splits)}
        subject = self._subject(free)
        batch = self._batch({name: cells for name, cells in free.items() if name != subject})
        return Roles(subject, batch, next(iter(splits), ""), tuple(self._covariates()))

    @cached_property
    def _likeness(self) -> Likeness:
        return Likeness(self.data.values.to_numpy(), self.labels.factorize()[0])

    def _subject(self, columns: dict[str, pd.Series]) -> str:
        columns = {name: cells for name, cells in columns.items() if not annotations.holds_categories(name, cells)}
        named = [name for name in columns if annotations.names_subject(name)]
        if stated := [name for name in named if self._could_be_subjects(columns[name])]:
            return min(stated, key=lambda name: columns[name].nunique() + columns[name].isna().sum())
        candidates = {name: cells for name, cells in columns.items() if annotations.may_name_subject(name)}
        candidates |= self._name_parts(columns, named)
        stated_parts = tuple(f"{source} (" for source in named)
        sizes = {
            name: cells.nunique() + cells.isna().sum()
            for name, cells in candidates.items()
            if _is_in_small_groups(cells) and self._shows_as_subjects(cells, stated=name.startswith(stated_parts))
        }
        # The plainest reading, unless another joins far more samples, as patients do beside their replicated biopsies.
        return next((name for name in sizes if sizes[name] <= 1.3 * min(sizes.values())), "")

    def _shows_as_subjects(self, cells: pd.Series, *, stated: bool) -> bool:
        if not self._could_be_subjects(cells):
            return False
        is_within_classes = bool(self.label) and self.labels.groupby(cells).nunique().max() == 1
        # Two files may each number their samples from 1, so namesakes in a training and a test set need proof.
        crosses_split = any(self.data.samples[name].groupby(cells).nunique().max() > 1 for name in self.splits)
        is_plausible = not crosses_split and (is_within_classes or annotations.holds_subjects(cells))
        if _is_matched(cells) and (stated or is_plausible):
            return True
        return self._likeness.pairing(cells) > PAIRING

    def _could_be_subjects(self, cells: pd.Series) -> bool:
        own = cells.fillna(cells.index.to_series())
        return 3 <= own.nunique() < len(own) and (not self.label or can_group(own, self.labels))

    def _name_parts(self, columns: dict[str, pd.Series], first: list[str]) -> dict[str, pd.Series]:
        ids = [name for name, cells in columns.items() if cells.nunique() > 0.8 * len(cells)]
        ids = sorted(ids, key=lambda name: (name not in first, "title" not in name.lower()))[:_MOST_NAME_COLUMNS]
        sources = [name for name in ids if not is_numeric(self.data.samples[name])]
        names = (derived_name(source, part) for source in (*sources, SAMPLE_NAME) for part in NAME_PARTS)
        return {name: cells for name in names if _is_of_one_form(cells := annotation(self.data, name))}

    def _batch(self, columns: dict[str, pd.Series]) -> str:
        """Of several, the one that goes most closely with the class, crossed with any that tells more about it."""
        parts = (annotation(self.data, derived_name(SAMPLE_NAME, part)) for part in _BATCH_PARTS)
        batches = dict(self._batches(columns)) or {
            str(cells.name): cells for cells in parts if self._shows_as_batch(str(cells.name), cells)
        }
        chosen, *others = sorted(batches, key=lambda name: -association(batches[name], self.labels)) or [""]
        for name in others:
            is_usable = _is_in_batches(annotation(self.data, chosen + CROSS + name))
            if is_usable and p_independent(batches[name], self.labels, within=annotation(self.data, chosen)) < 0.05:
                chosen += CROSS + name
        return chosen

    def _batches(self, columns: dict[str, pd.Series]) -> Iterator[tuple[str, pd.Series]]:
        for name, cells in columns.items():
            if annotations.names_batch(name) or annotations.holds_batches(name, cells):
                forms = (derived_name(name, part) for part in ("", *date_parts(cells)))
                usable = (own for form in forms if _is_in_batches(own := annotation(self.data, form)))
                if (found := next(usable, None)) is not None and not self._restates_class(name, found):
                    yield str(found.name), found
            elif not annotations.names_biology(name) and self._shows_as_batch(name, cells):
                yield name, cells

    def _restates_class(self, name: str, cells: pd.Series) -> bool:
        is_alike = annotations.may_restate_class(name, cells) or (cells == self.labels).any()
        return bool(is_alike) and association(cells, self.labels) > 0.9

    def _shows_as_batch(self, name: str, cells: pd.Series) -> bool:
        """A subtype lies within one class, where a batch holds several."""
        if not _is_in_batches(cells) or (self.labels.groupby(cells).transform("nunique") > 1).mean() < 0.3:
            return False
        least = BLAND_BATCH / len(cells) if annotations.is_bland(name) else UNNAMED_BATCH
        return self._likeness.variance_explained(cells) > least

    def _covariates(self) -> Iterator[str]:
        for name, column in self.data.samples.items():
            if name != self.label and annotations.names_covariate(str(name)):
                known = column[self.labels.notna()]
                if known.notna().all() and (known.groupby(self.labels).nunique() > 1).any():
                    yield str(name)


def _holds_codes(column: pd.Series) -> bool:
    return column.nunique() > 1 and not (is_numeric(column) and (column.dropna() % 1).any())


def _is_of_one_form(cells: pd.Series) -> bool:
    """Names of several forms give a patient's number for one sample and a hospital's initials for another."""
    return cells[cells.duplicated()].dropna().str.contains(r"\d").nunique() < 2


def _is_in_small_groups(cells: pd.Series) -> bool:
    """At least four values recur, and there are more values than any has samples."""
    sizes = cells.value_counts().to_numpy()
    return bool(np.count_nonzero(sizes > 1) >= 4 and sizes[0] <= len(sizes))


def _is_matched(cells: pd.Series) -> bool:
    """Most samples are in sets of one size, such as pairs."""
    sizes = cells.map(cells.value_counts())
    return (sizes == sizes[sizes > 1].mode()[0]).mean() >= 0.7


def _is_in_batches(cells: pd.Series) -> bool:
    """The groups average over two samples or, where many samples stand alone, large ones still hold half."""
    sizes = cells.value_counts()
    return len(sizes) >= 2 and bool(sizes.mean() >= 2.5 or sizes[sizes >= 5].sum() >= sizes.sum() / 2)
