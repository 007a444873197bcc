"""Kelemen et al.: raw, PCA-filtered and Kalman-filtered data under four classifiers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel

from engine import Cache, make_model, sweep
from engine.evaluation.evaluate import Evaluation
from engine.evaluation.markers import panel_separation
from engine.evaluation.measures import Ranking
from engine.methods.papers import KALMAN
from engine.steps.svm import rfe_schedule
from engine.types import Array

from ..suite import Labelled
from .page import Claim, Section, percents, table
from .sources import Sources, relabelled, split_or_folds, without_outsiders

SETS = ("golub", "mll", "childhood-all", "tumours-14", "gordon", "srbct", "vantveer")
FILTERS = ("none", "pca", "kalman")
CLASSIFIER = KALMAN.setting("classifier")
CLASSIFIERS = {str(name): CLASSIFIER.text(name) for name in CLASSIFIER.options}
PANELS = (2, 3, 5, 10, 20, 50)
MEASURES = ("accuracy", "roc")
LEVEL = 0.05
MODEL = make_model("kalman", preset="paper")

INTERPRETATIONS = {
    "Data": "`childhood-all` and `tumours-14` are de Souto's gene subsets, not the full arrays, and the first lacks "
    "the paper's seventh, novel subtype. Golub has three classes. Gordon's split is inferred from sample order. "
    "Missing values take the training median. One SRBCT test sample is a copy of a training sample.",
    "Validation": "The paper's table of sets is lost. We use the published split where we know it, else five folds. "
    "The network and the forest run on one seed. With so few sets, another can move a P across 0.05.",
    "q and r for log ratios": "Equation 8 is lost. We reconstruct it as tr(Q)/n and tr(R)/n. Linear values take the "
    "paper's Q₁₁ and R₁₁, and the training values decide which they are.",
    "The filter's prior": "Each sample is filtered alone, from the mean of the class means, so order plays no part.",
    "PCA": f"No rule is given. We keep {MODEL.settings['variance']:.0%} of the training variance, in gene space.",
    "SVM": f"libsvm in place of SVMlight. Classes weigh the same, and the cost is {MODEL.settings['cost']:g} over "
    "the mean squared length of a centred sample, nearly a hard margin.",
    "Network": "25 sigmoid hidden nodes as stated, but standardised inputs, cross-entropy and Rprop in place of "
    "WEKA's defaults.",
    "Forest": "20 scikit-learn trees with the Gini criterion. We read log(D + 1) as base 2, rounded down.",
    "Class accuracy": "On SRBCT here, each class's learner accepts or rejects on its own, and 1-NN accepts the "
    "nearest class only. The dashboard's measure of that name counts the winning call instead.",
    "ROC area": "Each learner ranks the samples by its own score, which for 1-NN is a relative distance. The "
    "dashboard ranks by a class's lead over the best other class instead, so its figures differ.",
    "SVM-RFE": "No schedule is given. Genes go by their squared weights summed over the classes; from 4,000 the "
    f"rounds leave {', '.join(f'{size:,}' for size in rfe_schedule(4000)[:4])}, and so on. A filtered gene draws on "
    "all genes, so a filtered panel is not a smaller assay.",
    "Fisher ratio": "On held-out samples, since a supervised filter separates its own training samples whatever "
    "their labels. S_W is shrunk towards its diagonal where they are few. SRBCT's samples of no class are left out.",
    "LLE (dashboard only)": "The paper takes as many neighbours as samples. We take all other training samples, up "
    "to 100, and then place the held-out ones.",
}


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
    says = f"{CLASSIFIERS[classifier]}: the filter significantly improves accuracy or ROC area"
    return Claim(says, f"either P < {LEVEL}", f"P = {p[0]:.3f}, {p[1]:.3f}", min(p) < LEVEL)


def _panel_claim(figures: pd.DataFrame) -> Claim:
    means = figures[figures["panel"] > 0].pivot_table("accuracy", "panel", "filter")
    goal = means["none"].max()
    raw, filtered = (means.index[means[name] >= goal].min() for name in ("none", "kalman"))
    return Claim(
        "Fewer filtered genes than raw ones reach the same accuracy",
        "genes needed for the best mean accuracy of a raw panel",
        f"{'never' if np.isnan(filtered) else filtered} against {raw}",
        bool(filtered < raw),
    )


def claims(figures: pd.DataFrame) -> list[Claim]:
    def gains(classifier: str) -> pd.DataFrame:
        scores = {measure: by_set(figures, measure, classifier) for measure in MEASURES}
        return pd.DataFrame({m: part["kalman"] - part["none"] for m, part in scores.items()})

    others = {title: 100 * gains(name).mean() for name, title in CLASSIFIERS.items() if name != "svm"}
    boosted = (gains("svm") > 1e-9).to_numpy()
    pca = [p_value(by_set(figures, measure), better="pca") for measure in MEASURES]
    over_pca, fisher = p_value(by_set(figures, "accuracy"), than="pca"), p_value(by_set(figures, "fisher"))
    return [
        Claim(
            "The filter improves the network, 1-NN and forest",
            "mean accuracy and ROC area, in points, rise for all three",
            "; ".join(f"{title} {gain['accuracy']:+.1f}, {gain['roc']:+.1f}" for title, gain in others.items()),
            all(gain.min() > 0 for gain in others.values()),
        ),
        Claim(
            "It raises 64% of the SVM's scores",
            "more than half rise",
            f"{boosted.sum()} of {boosted.size} ({boosted.mean():.0%})",
            bool(boosted.mean() > 0.5),
        ),
        *(_significance_claim(figures, name) for name in CLASSIFIERS),
        Claim(
            "PCA does not improve the SVM", f"neither P < {LEVEL}", f"P = {pca[0]:.3f}, {pca[1]:.3f}", min(pca) >= LEVEL
        ),
        Claim(
            "The SVM is more accurate after Kalman than PCA", f"P < {LEVEL}", f"P = {over_pca:.3f}", over_pca < LEVEL
        ),
        _panel_claim(figures),
        Claim(
            "Filtered markers have a higher Fisher ratio, P = 0.0245",
            f"P < {LEVEL}",
            f"P = {fisher:.3f}",
            fisher < LEVEL,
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
        "Accuracy in percent, as raw / PCA / Kalman. SRBCT's is the mean class accuracy over all its test samples, "
        "the five of no class included. P is from the one-tailed paired t-test across the sets.",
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
    return Section(KALMAN, claims(figures), list(_tables(figures, designs)), INTERPRETATIONS)
