"""An analysis as a Python script that reproduces its leaderboard."""

import platform
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import cache
from importlib.metadata import version

from ..data.catalogue import STUDIES, is_public
from ..data.datasets import DATASETS
from ..design.design import Design
from ..methods.model import Model
from .cohort import Cohort
from .downloads import file_name

VERSION = "3.0.0"

_WIDTH = 110
_SCRIPT = '''\
"""Reproduce a comparison of classifiers. To install the engine, run `pip install .` in ArrayLab's folder.

Written by {software}.
"""

import os

# One thread, as in the dashboard: the order of a sum decides its last digits.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

from arraylab.engine import {names}

{data}
{design}
models = {{
{models}
}}

study = make_cohort(data, design, {scale!r}, {normalise!r}).study
evaluations = dict(zip(models, evaluate_all(list(models.values()), study)))
board = leaderboard(evaluations)

print(board.table.round(4).to_string())
print(board.verdict)
'''


@cache
def software() -> str:
    """ArrayLab, Python and the numerical libraries, as a phrase."""
    libraries = (f"{name} {version(name)}" for name in ("NumPy", "SciPy", "pandas", "scikit-learn", "PyWavelets"))
    return f"ArrayLab {VERSION} (Python {platform.python_version()}, {', '.join(libraries)})"


def write_script(dataset: str, cohort: Cohort, models: Mapping[str, Model]) -> str:
    """The script for named models. Unless the data is public, it reads the saved analysis in the working folder."""
    if cohort.data.name.lower() != dataset.rpartition("/")[2].lower():  # the settings were made for other data
        dataset = ""
    if dataset in DATASETS:
        loader, data = "load_dataset", f"load_dataset({dataset!r})"
    elif dataset in STUDIES:
        loader, data = "load_studies", "load_studies({!r})[{}]".format(*STUDIES[dataset])
    elif is_public(dataset):
        loader, data = "fetch_geo", f"fetch_geo({', '.join(map(repr, dataset.split('-')))})"
    else:
        loader, data = "open_analysis", f"open_analysis({file_name(cohort.data)!r}).data"
    design = {key: value for key, value in asdict(cohort.design).items() if value != getattr(Design, key)}
    names = sorted(["Design", "evaluate_all", "leaderboard", "make_cohort", "make_model", loader])
    return _SCRIPT.format(
        software=software(),
        scale=cohort.stated_scale,
        normalise=cohort.normalise,
        names=", ".join(names),
        data=f"data = {data}",
        design=_call("design = Design", _keywords(design)),
        models="\n".join(_model_entry(title, model) for title, model in models.items()),
    )


def _model_entry(title: str, model: Model) -> str:
    """With every setting, so that the script does not depend on the presets."""
    return _call(f"{title!r}: make_model", [repr(model.method), *_keywords(model.settings)], indent="    ") + ","


def _keywords(values: Mapping[str, object]) -> list[str]:
    return [f"{key}={value!r}" for key, value in values.items()]


def _call(opening: str, arguments: Iterable[str], *, indent: str = "") -> str:
    """A call on one line or, if that is too long, with its arguments filling the lines below."""
    lines = [""]
    for argument in arguments:
        if lines[-1] and len(indent) + len(lines[-1]) + len(argument) + 6 > _WIDTH:
            lines.append("")
        lines[-1] += f" {argument},"
    whole = f"{indent}{opening}({''.join(lines)[1:-1]})"
    wrapped = "\n".join([f"{indent}{opening}(", *(f"{indent}   {line}" for line in lines), f"{indent})"])
    return whole if len(whole) < _WIDTH else wrapped
