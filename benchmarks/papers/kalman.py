"""Kelemen et al.: raw, PCA-filtered and Kalman-filtered data under four classifiers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel

from engine import Cache, make_model, sweep
from engine.analysis.teaching import Claim, Paper, Setup
from engine.data.datasets import DATASETS
from engine.evaluation.evaluate import Evaluation
from engine.evaluation.markers import panel_separation
from engine.evaluation.measures import Ranking
from engine.methods.papers import KALMAN
from engine.steps.svm import rfe_schedule
from engine.types import Array

from ..suite import Labelled
from .page import Section, percents, table
from .sources import Sources, relabelled, split_or_folds, without_outsiders

SETS = ("golub", "mll", "childhood-all", "tumours-14", "gordon", "srbct", "vantveer")
FILTERS = ("none", "pca", "kalman")
CLASSIFIER = KALMAN.setting("classifier")
CLASSIFIERS = {str(name): CLASSIFIER.text(name) for name in CLASSIFIER.options}
PANELS = (2, 3, 5, 10, 20, 50)
MEASURES = ("accuracy", "roc")
LEVEL = 0.05
MODEL = make_model("kalman", preset="paper")

REFERENCE = (
    "Kelemen et al. (2006). Kalman filtering for disease-state estimation from microarray data. "
    "*Bioinformatics* 22:3047–3053."
)
TRIAL = (
    "We use the paper's seven sets and its plain accuracy, on the published split or else five folds. P is from its "
    "one-tailed paired t-test across the sets, for accuracy and then ROC area. A button shows one set."
)
INTERPRETATIONS = {
    "Data": "`childhood-all` and `tumours-14` are gene subsets. Golub has three classes. The network and the forest "
    "run on one seed; another can move a P across 0.05.",
    "The filter": "Our copy lacks equation 8, so q and r for log ratios are reconstructed as tr(Q)/n and tr(R)/n. "
    "Each sample is filtered alone, from the mean of the class means.",
    "Classifiers": "The SVM is class-balanced, with a nearly hard margin. The network is trained by Rprop, not by "
    f"WEKA. PCA keeps {MODEL.settings['variance']:.0%} of the variance.",
    "Measures": "Here each class's learner ranks the samples by its own score, and on SRBCT accepts or rejects alone. "
    "The pages use the winning call and its lead, so their figures differ.",
    "Markers": f"SVM-RFE goes from 4,000 genes to {', '.join(f'{size:,}' for size in rfe_schedule(4000)[:3])} and so "
    "on. The Fisher ratio uses held-out samples, since the filter separates its training samples whatever their "
    "labels.",
}


def _setup(name: str = "childhood-all", classifier: str = "svm", **place: Any) -> tuple[Setup]:
    choices = {"kalman.classifier": classifier} | (
        {} if name in ("childhood-all", "tumours-14") else {"scheme": "split"}
    )
    return (Setup(name, name, choices | ({"label": "subtype"} if name == "golub" else {}), **place),)


def _learned(result: Evaluation) -> Array:
    return np.flatnonzero(np.isfinite(result.scores).any(axis=0))


def accuracy(result: Evaluation, classifier: str) -> float:
    """Plain accuracy or, where some test samples are of no training class, the mean of the learners' accuracies."""
    learned = _learned(result)
    if np.isin(result.truth, learned).all():
        return result.accuracy
    accepted = result.predicted[:, None] == learned if classifier == "1nn" else result.scores[:, learned] > 0
    return float(np.mean(accepted == (result.truth[:, None] == learned)))


def roc_area(result: Evaluation) -> float:
    """The mean over learners and folds, each learner ranking the samples by its own score, as in the paper."""
    areas = [
        Ranking.of(result.scores[rows, code], result.truth[rows] == code).roc_area()
        for rows in (result.folds == fold for fold in np.unique(result.folds))
        for code in np.intersect1d(_learned(result), result.truth[rows])
    ]
    return float(np.mean(areas))


def measure(data: Labelled) -> Iterator[dict[str, Any]]:
    """A row for each filter and classifier on all genes (panel 0), and on the SVM-RFE panels."""
    study, known, cache = split_or_folds(data), split_or_folds(without_outsiders(data)), Cache(2**29)
    for name in FILTERS:
        model = MODEL.with_settings(filter=name)
        grid: dict[str, Any] = {"panel": (0,) if name == "pca" else (0, *PANELS), "classifier": tuple(CLASSIFIERS)}
        fisher = panel_separation(model, known, cache=cache)
        result = sweep(model, study, grid, cache=cache)
        for cell, held_out in zip(result.cells, result.evaluations, strict=True):
            scores = {"accuracy": accuracy(held_out, cell["classifier"]), "roc": roc_area(held_out), "fisher": fisher}
            yield {"filter": name, **cell, **scores}


def by_set(figures: pd.DataFrame, measure: str, classifier: str = "svm") -> pd.DataFrame:
    """A measure on all genes: a row a set and a column a filter."""
    rows = figures[(figures["panel"] == 0) & (figures["classifier"] == classifier)]
    return rows.pivot_table(measure, "set", "filter", sort=False)


def p_value(scores: pd.DataFrame, *, better: str = "kalman", than: str = "none") -> float:
    """The one-tailed paired t-test across sets. Equal scores throughout are no evidence."""
    if np.allclose(scores[better], scores[than]):
        return 1.0
    return float(ttest_rel(scores[better], scores[than], alternative="greater").pvalue)


def _significance_claim(figures: pd.DataFrame, classifier: str) -> Claim:
    p = [p_value(by_set(figures, measure, classifier)) for measure in MEASURES]
    says = f"{CLASSIFIERS[classifier]}: the filter helps significantly"
    return Claim(
        says, f"either P < {LEVEL}", f"P = {p[0]:.3f}, {p[1]:.3f}", min(p) < LEVEL, _setup(classifier=classifier)
    )


def _panel_claim(figures: pd.DataFrame) -> Claim:
    means = figures[figures["panel"] > 0].pivot_table("accuracy", "panel", "filter")
    goal = means["none"].max()
    raw, filtered = (means.index[means[name] >= goal].min() for name in ("none", "kalman"))
    return Claim(
        "Fewer filtered genes than raw ones reach the same accuracy",
        "a smaller filtered panel matches the best raw one",
        f"{'never' if np.isnan(filtered) else filtered} against {raw} genes",
        bool(filtered < raw),
        _setup(tab="Markers"),
    )


def claims(figures: pd.DataFrame) -> list[Claim]:
    def gains(classifier: str) -> pd.DataFrame:
        scores = {measure: by_set(figures, measure, classifier) for measure in MEASURES}
        return pd.DataFrame({m: part["kalman"] - part["none"] for m, part in scores.items()})

    others = {title: 100 * gains(name).mean() for name, title in CLASSIFIERS.items() if name != "svm"}
    boosted = (gains("svm") > 1e-9).to_numpy()
    pca = [p_value(by_set(figures, measure), better="pca") for measure in MEASURES]
    over_pca, fisher = p_value(by_set(figures, "accuracy"), than="pca"), p_value(by_set(figures, "fisher"))
    measures = _setup(tab="Filters", view="Every measure")
    return [
        Claim(
            "The filter improves the network, 1-NN and forest",
            "all three gain points of both mean accuracy and ROC area",
            "; ".join(f"{title} {gain['accuracy']:+.1f}, {gain['roc']:+.1f}" for title, gain in others.items()),
            all(gain.min() > 0 for gain in others.values()),
            tuple(setup for name in SETS if name in DATASETS for setup in _setup(name)),
        ),
        Claim(
            "It raises 64% of the SVM's scores",
            "more than half rise",
            f"{boosted.sum()} of {boosted.size} ({boosted.mean():.0%})",
            bool(boosted.mean() > 0.5),
            measures,
        ),
        *(_significance_claim(figures, name) for name in CLASSIFIERS),
        Claim(
            "PCA does not improve the SVM",
            f"neither P < {LEVEL}",
            f"P = {pca[0]:.3f}, {pca[1]:.3f}",
            min(pca) >= LEVEL,
            measures,
        ),
        Claim(
            "The SVM is more accurate after Kalman than PCA",
            f"P < {LEVEL}",
            f"P = {over_pca:.3f}",
            over_pca < LEVEL,
            measures,
        ),
        _panel_claim(figures),
        Claim(
            "Filtered markers have a higher Fisher ratio, P = 0.0245",
            f"P < {LEVEL}",
            f"P = {fisher:.3f}",
            fisher < LEVEL,
            _setup(tab="Markers"),
        ),
    ]


def _score_rows(figures: pd.DataFrame, measure: str) -> Iterator[list[str]]:
    scores = [by_set(figures, measure, name) for name in CLASSIFIERS]
    for name in scores[0].index:
        yield [f"`{name}`", *(percents(part.loc[name]) for part in scores)]
    yield ["Mean", *(percents(part.mean(), 1) for part in scores)]
    yield ["P, Kalman over raw / over PCA", *map(_p_values, scores)]


def _p_values(scores: pd.DataFrame) -> str:
    return f"{p_value(scores):.3f} / {p_value(scores, than='pca'):.3f}"


def _tables(figures: pd.DataFrame, designs: dict[str, str]) -> Iterator[str]:
    headings = ("Set", *CLASSIFIERS.values())
    yield table(
        "Accuracy in percent, as raw / PCA / Kalman. SRBCT's is the mean class accuracy over all 25 test samples.",
        headings,
        _score_rows(figures, "accuracy"),
    )
    yield table("ROC area × 100, likewise.", headings, _score_rows(figures, "roc"))
    fisher = by_set(figures, "fisher")
    yield table(
        f"Fisher ratio of the ten best SVM-RFE genes. P, Kalman over raw / over PCA: {_p_values(fisher)}.",
        ("Set", "Validation", "Raw", "PCA", "Kalman"),
        ([f"`{name}`", designs[str(name)], *row] for name, row in fisher.iterrows()),
    )
    panels = figures[figures["panel"] > 0].pivot_table("accuracy", "panel", ["classifier", "filter"], sort=False)
    yield table(
        "Mean accuracy over the sets on SVM-RFE panels chosen from the training samples, as raw / Kalman.",
        ("Genes", *CLASSIFIERS.values()),
        ([size, *(percents(row[name], 1) for name in CLASSIFIERS)] for size, row in panels.iterrows()),
    )


def _design(data: Labelled) -> str:
    folds = split_or_folds(data).folds
    return f"{len(folds)} folds of {len(data.y)}" if folds[1:] else f"train {len(folds[0][0])}, test {len(folds[0][1])}"


def section(sources: Sources) -> Section:
    sets = {name: data for name in SETS if (data := sources.labelled(name)) is not None}
    if "golub" in sets:
        sets["golub"] = relabelled(sets["golub"], "subtype")
    figures = pd.DataFrame({"set": name, **row} for name, data in sets.items() for row in measure(data))
    designs = {name: _design(data) for name, data in sets.items()}
    accuracies, *others = _tables(figures, designs)
    return Section(KALMAN, Paper(REFERENCE, TRIAL, tuple(claims(figures)), INTERPRETATIONS), [accuracies], others)
