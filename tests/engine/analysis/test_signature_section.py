"""The Signature section."""

import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

from engine import Analysis, Settings, load_dataset
from engine.storage.model_file import open_model


def by_hand(formula, values):
    """The scores of one sample, from the formula's text alone."""
    known = {"log2": np.log2}
    for line in filter(None, formula.replace("\n    ", " ").splitlines()):
        name, expression = line.split(" = ")
        known[name] = eval(re.sub(r"\[(.+?)]", lambda found: f"({values[found[1]]})", expression), dict(known))
    return {name.removeprefix("score of "): value for name, value in known.items() if name.startswith("score")}


@pytest.mark.parametrize("name", ["glioma", "srbct", "tumours-14", "counts"])
def test_the_formula_reproduces_the_calls(name, counts):
    analysis = Analysis(counts if name == "counts" else load_dataset(name))
    section, values = analysis.signature, analysis.cohort.values
    own = values[section.table["Gene"]]
    scores = pd.DataFrame([by_hand(section.formula, sample) for _, sample in own.iterrows()])
    calls = np.where(scores["score"] > 0, *section.rule.classes) if "score" in scores else scores.idxmax(axis=1)
    assert list(calls) == list(analysis.prediction.predictor("signature").predict(own, strictness=0)["call"])
    shown = section.sample_table().loc[own.index]
    assert list(shown["Call"]) == list(calls)
    np.testing.assert_allclose(shown.iloc[:, 2:-1], scores, atol=1e-3)


@pytest.mark.parametrize("name", ["srbct", "counts"])
def test_the_model_file_holds_the_genes_shown_and_needs_no_others(name, counts):
    analysis = Analysis(counts if name == "counts" else load_dataset(name))
    predictor, values = open_model(io.BytesIO(analysis.prediction.model_file("signature"))), analysis.cohort.values
    assert sorted(predictor.genes) == sorted(analysis.signature.table["Gene"])
    expected = analysis.signature.sample_table()["Call"][values.index]
    assert list(predictor.predict(values[list(predictor.genes)])["nearest"]) == list(expected)


def test_the_curve_is_the_accuracy_at_each_size_and_the_table_reads_the_genes(counts):
    section = Analysis(counts).signature
    for size in (2, 10, 50):
        own = Analysis(counts, Settings().tuned("signature", genes=size)).evaluate("signature")
        assert section.curve.loc[size, "Balanced accuracy"] == own.balanced_accuracy
    assert section.table["Direction"].tolist()[:2] == ["Reference gene", "Higher in case"]
    assert section.table["Weight"].iloc[1] > section.table["Weight"].iloc[0] == 0
    assert section.table["Folds that chose it"].iloc[1] >= 0.8


def test_a_test_set_is_never_learned_from(made_up, make_classes):
    X, y = make_classes((15, 15), 300)
    split = np.where(np.arange(30) < 22, "train", "test")
    other = np.where((split == "test")[:, None], X[:, ::-1], X)
    one, two = (Analysis(made_up(values, y, split=split)) for values in (X, other))
    pd.testing.assert_frame_equal(one.signature.table, two.signature.table)


def test_a_handful_of_genes_and_a_signature_at_chance_are_flagged(made_up, make_classes):
    analysis = Analysis(made_up(*make_classes((10, 10), 20, effect=0)))
    assert ["only 20 genes" in caution for caution in analysis.signature.cautions] == [True, False]


def test_every_chart_is_valid_with_gaps_and_hostile_names(made_up, make_classes):
    X, y = make_classes(genes=300)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = X[:, 299] = np.nan
    data = made_up(X, np.char.add("<b>", y))
    for signature in (Analysis(data).signature, Analysis(replace(data, outsiders=("<b>C",))).signature):
        for chart in (signature.curve_chart(), signature.weights_chart(), signature.heatmap_chart()):
            assert go.Figure(chart).data
            assert "<b>" not in str(chart)


def test_a_signature_on_probes_has_as_many_different_genes_as_it_says(made_up, make_classes):
    X, y = make_classes((15, 15), 100)
    probes = made_up(np.repeat(X, 3, axis=1) + np.random.default_rng(0).normal(0, 0.3, (30, 300)), y)
    symbols = load_dataset("glioma").symbols.unique()[1:101]
    named = replace(probes, genes=probes.genes.assign(Symbol=np.repeat(symbols, 3)))
    assert Analysis(named).signature.table["Symbol"].nunique() == 10
    assert Analysis(named, Settings().tuned("signature", distinct=False)).signature.table["Symbol"].nunique() < 10
    ids = [f"{symbol}{repeat}" for symbol in symbols for repeat in ("", " (2)", " (3)")]
    repeated = replace(probes, values=probes.values.set_axis(ids, axis=1), genes=probes.genes.set_axis(ids))
    assert "(" not in "".join(Analysis(repeated).signature.table["Gene"])


@pytest.mark.parametrize(
    "shown", [lambda reads: np.log2(reads + 1), lambda reads: reads * 1.37 + 0.1], ids=["logs", "linear"]
)
def test_a_gap_in_depth_or_brightness_is_no_signature(made_up, shown):
    random, labels = np.random.default_rng(0), np.tile(["deep", "shallow"], 30)
    means = np.exp(random.normal(4, 2, 900)) * random.gamma(10, 0.1, (60, 900)) * np.tile([3, 1], 30)[:, None]
    data = made_up(shown(random.poisson(means)), labels)
    section = Analysis(data).signature
    assert section.evaluation.balanced_accuracy < 0.68
    assert Analysis(data, Settings(normalise="none")).signature.evaluation.balanced_accuracy > 0.9
    scores = [by_hand(section.formula, sample)["score"] for _, sample in data.values.iterrows()]
    np.testing.assert_allclose(scores, section.sample_table()["Score"], atol=1e-3)
