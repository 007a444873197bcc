"""The Genes and Signature sections."""

import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

from engine import Analysis, ExpressionData, InputError, Settings, load_dataset, read_expression
from engine.genes.contrasts import GeneChoices
from engine.genes.differential import differential_expression
from engine.storage.model_file import open_model


def made_up(values, labels, **annotations):
    values = pd.DataFrame(values).rename(index="s{}".format, columns="g{}".format)
    samples = pd.DataFrame({"class": labels, **annotations}, values.index).astype("str")
    return ExpressionData(values, samples, pd.DataFrame(index=values.columns), label="class")


@pytest.fixture(scope="module")
def counts():
    random, labels = np.random.default_rng(0), np.tile(["case", "control"], 20)
    means = np.exp(random.normal(3, 2, 600)) * random.gamma(5, 0.2, (40, 600)) * random.uniform(0.5, 2, (40, 1))
    means[labels == "case", :20] *= 2
    return made_up(random.poisson(means).astype(float), labels)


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
    assert list(calls) == list(section.model.fit(values, analysis.cohort.labels).predict(values))


@pytest.mark.parametrize("name", ["srbct", "counts"])
def test_the_model_file_holds_the_genes_shown_and_needs_no_others(name, counts):
    analysis = Analysis(counts if name == "counts" else load_dataset(name))
    predictor, values = open_model(io.BytesIO(analysis.prediction.model_file("signature"))), analysis.cohort.values
    assert sorted(predictor.genes) == sorted(analysis.signature.table["Gene"])
    expected = analysis.signature.model.fit(values, analysis.cohort.labels).predict(values)
    assert list(predictor.predict(values[list(predictor.genes)])["nearest"]) == list(expected)


def test_the_curve_is_the_accuracy_at_each_size_and_the_table_reads_the_genes(counts):
    section = Analysis(counts).signature
    for size in (2, 10, 50):
        own = Analysis(counts, Settings().tuned("signature", genes=size)).evaluate("signature")
        assert section.curve.loc[size, "Balanced accuracy"] == own.balanced_accuracy
    assert section.table["Direction"].tolist()[:2] == ["Reference gene", "Higher in case"]
    assert section.table["Weight"].iloc[1] > section.table["Weight"].iloc[0] == 0
    assert section.table["Folds that chose it"].iloc[1] >= 0.8


def test_a_test_set_is_never_learned_from(make_classes):
    X, y = make_classes((15, 15), 300)
    split = np.where(np.arange(30) < 22, "train", "test")
    other = np.where((split == "test")[:, None], X[:, ::-1], X)
    one, two = (Analysis(made_up(values, y, split=split)) for values in (X, other))
    pd.testing.assert_frame_equal(one.signature.table, two.signature.table)
    pd.testing.assert_frame_equal(one.genes.table(), two.genes.table())
    assert "held out" in one.genes.method


def test_whole_numbers_under_probe_ids_are_not_tested_as_counts(counts):
    values = counts.values.add_suffix("_at")
    probes = ExpressionData(values, counts.samples, pd.DataFrame(index=values.columns), label="class")
    pd.testing.assert_frame_equal(differential_expression(probes), differential_expression(probes, scale="linear"))


def test_a_handful_of_genes_and_a_signature_at_chance_are_flagged(make_classes):
    analysis = Analysis(made_up(*make_classes((10, 10), 20, effect=0)))
    assert "only 20 genes" in analysis.genes.cautions[0]
    assert ["only 20 genes" in caution for caution in analysis.signature.cautions] == [True, False]


@pytest.mark.parametrize("name", ["srbct", "counts"])
def test_the_section_gives_what_the_function_gives(name, counts):
    data = counts if name == "counts" else load_dataset(name)
    results = Analysis(data).genes.results.drop(columns="column")
    pd.testing.assert_frame_equal(results.loc[data.values.columns], differential_expression(data))
    assert results["p"].dropna().is_monotonic_increasing


def test_thresholds_search_and_enrichment_on_real_data():
    data = load_dataset("childhood-all")
    choices = GeneChoices(("T-ALL",), fdr=0.01, fold_change=2, direction="up")
    section = Analysis(data, Settings(genes=choices).with_design(label="lineage")).genes
    table = section.table()
    assert (table["Significant"] == (table["FDR"] <= 0.01) & (table["Log2 fold change"].abs() >= 1)).all()
    assert section.sentence.startswith(f"{table['Significant'].sum()} genes differ 2-fold or more between T-ALL")
    assert table.loc[section.find("cd3g"), "Log2 fold change"] > 1
    assert {"CD3G", "CD1B"} <= set(section.table("cd3g, cd1b")["Symbol"])
    assert section.table("(").shape[0] < len(table)
    higher = table[table["Significant"] & (table["Log2 fold change"] > 0)]
    assert "CD3G" in set(" ".join(section.enrichment()["genes"]).split()) <= set(higher["Symbol"].str.upper())
    with pytest.raises(InputError, match="No gene"):
        section.find("no such gene")


def test_tuberculosis_raises_the_response_to_infection(shared):
    folder = shared / "data" / "counts" / "tb_london"
    data = read_expression(folder / "expression.tsv.gz", folder / "samples.tsv")
    section = Analysis(data, Settings(genes=GeneChoices(("active",), direction="up"))).genes
    assert section.enriched()["term"].head(12).str.contains("immune|virus|interferon").sum() >= 3
    assert len(section.enriched()) < (section.enrichment()["fdr"] <= 0.05).sum()


def test_it_says_when_nothing_is_significant_or_a_class_is_gone(make_classes):
    data = made_up(*make_classes((10, 10), 300, effect=0))
    section = Analysis(data, Settings(genes=GeneChoices(("A", "Z")))).genes
    assert section.sentence.startswith("No gene differs significantly between B and A")
    assert "“Z”" in section.cautions[-1]
    assert "none is significant" in section.heatmap_chart()["layout"]["title"]["text"]


def test_every_chart_is_valid_with_gaps_and_hostile_names(make_classes):
    X, y = make_classes(genes=300)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = X[:, 299] = np.nan
    data = made_up(X, np.char.add("<b>", y))
    for analysis in (Analysis(data), Analysis(replace(data, outsiders=("<b>C",)))):
        genes, signature = analysis.genes, analysis.signature
        charts = genes.volcano_chart(genes.find()), genes.heatmap_chart(), genes.gene_chart("g299")
        for chart in (*charts, signature.curve_chart(), signature.weights_chart(), signature.heatmap_chart()):
            assert go.Figure(chart).data
            assert "<b>" not in str(chart)
