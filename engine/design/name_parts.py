"""Annotations that are derived from part of a name, such as the patient in "03-212A" or the day in a scan's time."""

import re
from collections.abc import Callable
from functools import partial

import pandas as pd

from ..core.annotations import SAMPLE_NAME, as_text
from ..core.expression import ExpressionData

CROSS = " × "
"""Joins two annotations into the one that has a value for each pair of theirs: "centre × plate"."""

_FILE_ENDING = r"(?i)(\.(cel|txt|gpr|bam|sam|fastq|fq|counts?|tsv|csv|gz))+$"
_GAP, _FIELD = r"[\W_]+", r"[^\W_]+"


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


def groups_from_names(names: pd.Index) -> pd.Series:
    """A proposal of classes, such as WT and KO from "WT_1" … "KO_3". It is empty text where the names give none."""
    whole = names.to_series().astype("str")
    parts = (
        NAME_PARTS[part](whole) for part in ("without the last part", "first part", "last part", "leading letters")
    )
    for groups in (_captured(r"(?i)^(.*?[^\W_])[\W_]*(?:(?<![a-z])r|rep(?:licate)?)?[\W_]*\d+$", whole), *parts):
        sizes = groups.value_counts()
        if len(sizes) > 1 and sizes.min() > 1 and groups.str.contains("[A-Za-z]", na=False).all():
            return groups
    return pd.Series("", names, "str")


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


def _crossed_names(data: ExpressionData, name: str) -> list[str]:
    return [name] if source_and_part(data, name)[0] in data.samples else name.split(CROSS)


def has_annotation(data: ExpressionData, name: str) -> bool:
    return all(source_and_part(data, own)[0] in (*data.samples, SAMPLE_NAME) for own in _crossed_names(data, name))


def annotation(data: ExpressionData, name: str) -> pd.Series:
    """Each sample's value, as text, of a column, a part of one or a cross of those; missing for a part it lacks."""
    first, *others = _crossed_names(data, name)
    if others:
        crossed = [annotation(data, own) for own in others]
        return annotation(data, first).str.cat(crossed, CROSS, na_rep="unknown").rename(name)
    source, part = source_and_part(data, name)
    whole = as_text(data.samples[source] if source in data.samples else data.samples.index.to_series())
    return (_PARTS[part](whole).astype("str") if part else whole).rename(name)
