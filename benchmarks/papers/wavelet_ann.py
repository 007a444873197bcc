"""Patil, Naik and Pai: their tables, on public brain tumour sets in place of their unnamed data."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from engine import make_model, sweep
from engine.analysis.teaching import Claim, Paper, Setup
from engine.evaluation.stages import evaluate_stages
from engine.methods.papers import WAVELET_ANN
from engine.types import Array

from ..suite import Labelled
from .page import Section, percents, table
from .sources import Sources, relabelled, split_or_folds, subset

MODEL = make_model("wavelet-ann", preset="paper")
WAVELETS = ("db2", "db4", "sym2", "sym4", "bior1.3", "bior2.4")
LEVELS = (3, 5, 7, 9, 11, 13, 16)
NODES = (8, 16, 30)
# The paper's tables III and IV: for each wavelet, its hidden nodes and its accuracy in percent.
LINEAGE = dict(zip(WAVELETS, ((9, 80), (30, 89), (9, 80), (8, 63), (19, 71), (21, 74)), strict=True))
GRADE = dict(zip(WAVELETS, ((8, 68), (17, 65), (8, 68), (16, 70), (10, 70), (8, 60)), strict=True))
STAGES = {
    "brain": ["tumour", "class"],
    "glioma": ["class", "histology_pattern"],
    "brain_freije": ["lineage", "grade"],
    "brain_grzmil": ["tumour", "lineage", "grade"],
}

REFERENCE = (
    "Patil, Naik and Pai (2015). An application of wavelet transform and artificial neural network for microarray gene "
    "expression based brain tumor sub-classification. *International Journal of Emerging Technology and Advanced "
    "Engineering* 5(5):410."
)
TRIAL = (
    "The paper names no data and no validation, so no claim can be checked. Beside each we give the plain accuracy in "
    "five folds of the nearest public task."
)
INTERPRETATIONS = {
    "Wavelets": "The signal is mirrored at its ends, which dominate the deep levels. db2 and sym2 are one filter. "
    "The DCT keeps half as many leading coefficients at each level.",
    "Network": "Rprop's constants are the paper's. Ours are the standardised inputs, tanh, softmax, class-balanced "
    f"cross-entropy, and stopping at a loss of 0.01 or after {MODEL.settings['epochs']} epochs.",
}
TUMOUR = Setup("brain, tumour or normal", "brain", {"label": "tumour"}, tab="Sweep")
GLIOMA = Setup("glioma", "glioma", {"wavelet-ann.level": "1", "wavelet-ann.hidden_nodes": "30"})


def _accuracies(data: Labelled, grid: Mapping[str, Any], **settings: Any) -> pd.DataFrame:
    return sweep(MODEL.with_settings(**settings), split_or_folds(data), grid).table


def _commonest(labels: Array) -> str:
    return (
        f"Always calling the commonest class scores {np.unique(labels, return_counts=True)[1].max() / len(labels):.0%}."
    )


def _unchecked(says: str, stand_in: str, *accuracies: Any, setup: Setup | None = None) -> Claim:
    """With no data named, our figures can stand beside a claim but cannot decide it."""
    ours = " against ".join(f"{100 * np.min(part):.0f}–{100 * np.max(part):.0f}%" for part in accuracies)
    return Claim(says, f"`{stand_in}`" if stand_in else "none", ours or "no data", None, (setup,) if setup else ())


def by_level(data: Labelled) -> tuple[pd.DataFrame, str]:
    cells = _accuracies(data, {"wavelet": (*WAVELETS, "dct"), "level": LEVELS})
    wide = cells.pivot_table("accuracy", "wavelet", "level", sort=False)
    name = WAVELET_ANN.setting("wavelet").text
    return wide, table(
        f"Accuracy in percent by level: tumour or normal in `brain`. {_commonest(data.y)} A dash is a level past the "
        "DCT's last coefficient.",
        ("Level", *map(str, wide.columns)),
        ([name(str(w)), *("–" if np.isnan(a) else percents([a]) for a in row)] for w, row in wide.iterrows()),
    )


def by_nodes(data: Labelled, task: str, stated: Mapping[str, tuple[int, int]]) -> tuple[list[float], str]:
    """Our accuracy at the paper's node count for each wavelet, and the table with other counts beside it."""
    matching, rows = [], []
    for wavelet, (nodes, theirs) in stated.items():
        cells = _accuracies(data, {"hidden_nodes": sorted({nodes, *NODES})}, wavelet=wavelet, level=1)
        ours = cells.set_index("hidden_nodes")["accuracy"]
        matching.append(ours[nodes])
        rows.append([wavelet, nodes, theirs, *(percents([ours[count]]) for count in (nodes, *NODES))])
    headings = ("Wavelet", "Paper's nodes", "Paper's accuracy", "Ours", *(f"Ours, {count} nodes" for count in NODES))
    return matching, table(f"By hidden nodes at level 1: {task}. {_commonest(data.y)}", headings, rows)


def _stage_rows(sets: Mapping[str, Labelled]) -> Iterator[tuple[Any, ...]]:
    for name, data in sets.items():
        result = evaluate_stages(MODEL, split_or_folds(data), data.samples[STAGES[name]])
        stages = percents(map(result.stage_accuracy, range(len(STAGES[name]))))
        yield f"`{name}`", len(data.y), " / ".join(STAGES[name]), stages, percents([result.path_accuracy])


def section(sources: Sources) -> Section:
    sets = {name: data for name in STAGES if (data := sources.labelled(name)) is not None}
    levels, level_table = by_level(relabelled(sets["brain"], "tumour"))
    lineages, lineage_table = by_nodes(sets["glioma"], "glioblastoma or oligodendroglioma in `glioma`", LINEAGE)
    figures, grades = [level_table, lineage_table], []
    if grzmil := sets.get("brain_grzmil"):
        astrocytic = subset(grzmil, (grzmil.samples["lineage"] == "astrocytic").to_numpy())
        found, grade_table = by_nodes(relabelled(astrocytic, "grade"), "astrocytic grade in `brain_grzmil`", GRADE)
        figures.append(grade_table)
        grades.append(found)
    figures.append(
        table(
            f"In stages, with {MODEL.settings['wavelet']} at level {MODEL.settings['level']}. `brain_grzmil` has "
            "classes of one and two samples.",
            ("Set", "Samples", "Stages", "Accuracy at each", "Whole path"),
            _stage_rows(sets),
        )
    )
    shared_levels = levels.dropna(axis=1)
    claims = [
        _unchecked("Benign or malignant: 100% with every wavelet and level", "brain", levels.drop("dct"), setup=TUMOUR),
        _unchecked("Glioma or lymphoma: 100%", ""),
        _unchecked("Astrocytoma, or low- or high-grade oligodendroglioma: 63–89%", "glioma", lineages, setup=GLIOMA),
        _unchecked("Astrocytoma grade: 60–70%", "brain_grzmil", *grades),
        _unchecked("Wavelets beat the DCT", "brain", shared_levels.drop("dct"), shared_levels.loc["dct"], setup=TUMOUR),
    ]
    return Section(WAVELET_ANN, Paper(REFERENCE, TRIAL, tuple(claims), INTERPRETATIONS), more=figures)
