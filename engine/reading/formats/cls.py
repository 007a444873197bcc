"""CLS files: a class for each sample, by position."""

import re
from dataclasses import dataclass

from ...data.names import respellings
from ...errors import InputError
from ...wording import listing
from ..options import ClsMapping
from ..tables.text import Text


@dataclass(frozen=True)
class Classes:
    """The labels of a CLS file, and each different way to give them its class names.

    A continuous trait, or labels that are the names already, have no mappings.
    """

    name: str
    labels: list[str]
    mappings: dict[ClsMapping, dict[str, str]]
    trait: str | None = None


def is_cls(lines: list[str]) -> bool:
    """Three counts and then a line of names, or the mark of a continuous trait."""
    has_counts = re.fullmatch(r'[\s"]*\d{1,9}[\s,;"]+\d{1,9}([\s,;"]+1)?[\s,;"]*', lines[0]) is not None
    return lines[0].lower().startswith("#numeric") or (has_counts and "".join(lines[1:2]).lstrip(' "').startswith("#"))


def read_cls(text: Text) -> Classes:
    """Read the labels and check them against the counts."""
    lines = [row.line.strip(' "') for row in text.rows]
    if len(lines) < 3:
        raise InputError(f"{text.name} is cut short: a CLS file has a line of counts, of class names and of labels.")
    if lines[0].startswith("#"):
        return Classes(text.name, _words(lines[2]), {}, trait=lines[1].strip("#\t ") or "trait")
    samples, count = (int(word) for word in _words(lines[0])[:2])
    classes, labels = _words(lines[1].lstrip("#")), _words(" ".join(lines[2:]))
    if len(classes) != count:
        classes = [word.strip() for word in lines[1].lstrip("#").split("\t") if word.strip()]
    if len(labels) != samples:
        raise InputError(f"{text.name} declares {samples:,} samples on line 1 but has {len(labels):,} labels.")
    if len(set(labels)) > count:
        usual = respellings(labels)
        labels = [usual.get(label, label) for label in labels]
    met = list(dict.fromkeys(labels))
    spelling = {name.lower(): name for name in classes}
    if set(met) <= set(classes):
        return Classes(text.name, labels, {})
    if all(label.lower() in spelling for label in met):
        return Classes(text.name, [spelling[label.lower()] for label in labels], {})
    if len(classes) != count or len(met) > count:
        raise InputError(
            f"{text.name} declares {count:,} classes, names {len(_words(lines[1].lstrip('#'))):,} on line 2 "
            f"and uses {len(met):,} labels: {listing(met)}."
        )
    return Classes(text.name, labels, _mappings(met, classes))


def _words(line: str) -> list[str]:
    return re.findall(r'[^\s,;"]+', line)


def _mappings(met: list[str], classes: list[str]) -> dict[ClsMapping, dict[str, str]]:
    """The default comes first."""
    orders: dict[ClsMapping, list[str]] = {"by appearance": met}
    if all(re.fullmatch(r"[-+]?\d{1,9}", label) for label in met):
        runs = ([str(start + i) for i in range(len(classes))] for start in (0, 1))
        orders = {"by number": next((run for run in runs if set(met) <= set(run)), sorted(met, key=int)), **orders}
    orders["reversed"] = next(iter(orders.values()))[::-1]
    return {way: dict(sorted(zip(order, classes, strict=False))) for way, order in orders.items()}
