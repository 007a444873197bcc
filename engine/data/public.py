"""Data that anyone can load by its name: a named set, one study of such a set, or a GEO accession."""

import re

from ..errors import InputError
from ..types import Progress, no_progress
from .datasets import DATASETS, load_dataset, load_studies
from .expression import ExpressionData
from .geo import fetch_geo

ACCESSION = re.compile(r"((?:GSE|GDS)\d+)(?:-(GPL\d+))?", re.I)
STUDIES = {
    f"{name}/{study}": (name, place) for name, own in DATASETS.items() for place, study in enumerate(own.studies)
}
"""The set and the place in it, for names such as "breast-er/VDX"."""


def is_public(name: str) -> bool:
    return name in DATASETS or name in STUDIES or ACCESSION.fullmatch(name) is not None


def load_public(name: str, *, progress: Progress = no_progress) -> ExpressionData:
    if name in STUDIES:
        dataset, place = STUDIES[name]
        return load_studies(dataset, progress=progress)[place]
    if accession := ACCESSION.fullmatch(name):
        return fetch_geo(accession[1], accession[2], progress=progress)
    if name not in DATASETS:
        raise InputError(f"There is no data set named “{name[:60]}”.")
    return load_dataset(name, progress=progress)
