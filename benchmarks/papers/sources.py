"""The data behind the page, and a record of what could not be had."""

from dataclasses import dataclass, field

import numpy as np

from engine import InputError, Scan, load_dataset, make_study, read_scan
from engine.data.datasets import DATASETS
from engine.evaluation.study import Study
from engine.types import Array

from .. import suite
from ..reliability import ARRAYS, BLANKS
from ..suite import Labelled

NOT_DISTRIBUTED = "It is part of the maintainers' reference data, which is not distributed."


@dataclass(frozen=True)
class Sources:
    """Loads data by name. `skipped` gives the reason for each that is not available."""

    skipped: dict[str, str] = field(default_factory=dict)

    def labelled(self, name: str) -> Labelled | None:
        """Every sample of a set. Where the reference data is present, nothing is downloaded."""
        if name in self.skipped:
            return None
        if suite.DATA.is_dir() and not (name in DATASETS and DATASETS[name].bundled):
            return suite.load(name)
        if name not in DATASETS:
            self.skipped[name] = NOT_DISTRIBUTED
            return None
        try:
            data = load_dataset(name)
        except InputError as error:
            self.skipped[name] = str(error)
            return None
        return Labelled(data.values.to_numpy(), data.samples["class"].to_numpy(str), data.samples)

    def scans(self) -> list[tuple[Scan, str]]:
        """The real two-colour arrays, each with its name for a blank spot."""
        if not ARRAYS.is_dir():
            self.skipped["real two-colour arrays"] = NOT_DISTRIBUTED
            return []
        return [(read_scan(ARRAYS / name), blank) for name, blank in BLANKS.items()]


def subset(data: Labelled, kept: Array) -> Labelled:
    return Labelled(data.X[kept], data.y[kept], data.samples[kept])


def relabelled(data: Labelled, column: str) -> Labelled:
    return data._replace(y=data.samples[column].to_numpy(str))


def without_outsiders(data: Labelled) -> Labelled:
    return subset(data, ~np.isin(data.y, DATASETS["srbct"].outsiders))


def split_or_folds(data: Labelled) -> Study:
    """The published split where one is known, else five stratified folds."""
    if "split" not in data.samples:
        return make_study(data.X, data.y)
    training = (data.samples["split"] == "train").to_numpy()
    return make_study(data.X, data.y, [(np.flatnonzero(training), np.flatnonzero(~training))])
