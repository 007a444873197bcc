"""The sections on genes and pathways."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

from engine import (
    Analysis,
    ExpressionData,
    GeneChoices,
    InputError,
    Settings,
    differential_expression,
    gene_set_scores,
    gene_set_test,
    load_dataset,
    read_expression,
    read_gene_sets,
)
from engine.analysis import pathways
from engine.report.document import Charts


@pytest.fixture(scope="module")
def t_cells():
    choices = GeneChoices(("T-ALL",), fdr=0.01, fold_change=2, sets="go")
    return Analysis(load_dataset("childhood-all"), Settings(genes=choices).with_design(label="lineage")).genes


def first_genes(count=20):
    return read_gene_sets(io.BytesIO(("raised\tna\t" + "\t".join(f"g{n}" for n in range(count))).encode()))


def text_of(blocks):
    return " ".join(block for block in blocks if isinstance(block, str))


def test_a_test_set_is_never_learned_from(made_up, make_classes):
    X, y = make_classes((15, 15), 300)
    split = np.where(np.arange(30) < 22, "train", "test")
    other = np.where((split == "test")[:, None], X[:, ::-1], X)
    one, two = (Analysis(made_up(values, y, split=split), gene_sets=first_genes()).genes for values in (X, other))
    pd.testing.assert_frame_equal(one.table(), two.table())
    pd.testing.assert_frame_equal(one.pathways.table(), two.pathways.table())
    assert "held out" in one.methods_text()


def test_whole_numbers_under_probe_ids_are_not_tested_as_counts(counts):
    values = counts.values.add_suffix("_at")
    probes = ExpressionData(values, counts.samples, pd.DataFrame(index=values.columns), label="class")
    pd.testing.assert_frame_equal(differential_expression(probes), differential_expression(probes, scale="linear"))


def test_a_handful_of_genes_is_flagged(made_up, make_classes):
    assert "only 20 genes" in Analysis(made_up(*make_classes((10, 10), 20, effect=0))).genes.cautions[0]


@pytest.mark.parametrize("oddity", ["a class of one", "patients on both sides"])
def test_the_functions_give_what_the_page_gives(made_up, oddity, make_classes):
    X, y = make_classes((11, 10), 300)
    more = {"patient": np.arange(21) // 2, "split": ["train"] * 15 + ["test"] * 6}
    data = made_up(X, ["odd", *y[1:]]) if oddity == "a class of one" else made_up(X, y, **more)
    section = Analysis(data, gene_sets=first_genes()).genes
    results = section.results.drop(columns="column")
    pd.testing.assert_frame_equal(results.loc[data.values.columns], differential_expression(data))
    pd.testing.assert_frame_equal(section.pathways.results, gene_set_test(data, sets=first_genes()))
    assert results["p"].is_monotonic_increasing


def test_thresholds_search_and_enrichment_on_real_data(t_cells):
    table = t_cells.table()
    assert (table["Significant"] == (table["FDR"] <= 0.01) & (table["Log2 fold change"].abs() >= 1)).all()
    assert t_cells.sentence.startswith(f"{table['Significant'].sum()} genes differ 2-fold or more between T-ALL")
    assert table.loc[t_cells.find("cd3g").ids[0], "Log2 fold change"] > 1
    assert {"CD3G", "CD1B"} <= set(t_cells.table("cd3g, cd1b")["Symbol"])
    assert t_cells.table("(").shape[0] < len(table)
    for direction, sign, marker in (("up", 1, "CD3G"), ("down", -1, "TCL1B")):
        own = table["Symbol"][table["Significant"] & (sign * table["Log2 fold change"] > 0)].str.upper()
        assert marker in set(" ".join(t_cells.pathways.enrichment(direction)["genes"]).split()) <= set(own)


@pytest.fixture(scope="module")
def named_genes(made_up):
    data = made_up(np.random.default_rng(0).normal(8, 1, (6, 7)), list("aaabbb"))
    symbols = ["TP53INP1", "TP53", "ERBB2", "CXCL8", "MBD2", "MYC", "MYC"]
    titles = ["tumor protein p53 inducible", "", "", "", "methyl-CpG binding domain", "", ""]
    return Analysis(replace(data, genes=data.genes.assign(symbol=symbols, description=titles))).genes


@pytest.mark.parametrize(
    ("name", "ids", "notice"),
    [
        ("p53", ["g1"], "shown as TP53"),
        ("HER2", ["g2"], "shown as ERBB2"),
        ("il8", ["g3"], "shown as CXCL8"),
        ("myc", ["g5", "g6"], "2 probes"),
        ("MYC", ["g5", "g6"], "2 probes"),
        ("g6", ["g6"], ""),
        ("methyl-cpg", ["g4"], "No gene has that symbol"),
    ],
)
def test_a_name_finds_its_own_gene_and_says_how(named_genes, name, ids, notice):
    found = named_genes.find(name)
    assert sorted(found.ids) == ids
    assert notice in found.notice
    assert set(ids) <= set(named_genes.table(name).index)


@pytest.mark.parametrize(("name", "message"), [("MET", "MET was not measured"), ("zzz", "No measured gene")])
def test_no_other_gene_stands_in_for_one_that_was_not_measured(named_genes, name, message):
    with pytest.raises(InputError, match=message):
        named_genes.find(name)


def test_tuberculosis_raises_the_response_to_interferon(shared):
    folder = shared / "data" / "counts" / "tb_london"
    data = read_expression(folder / "expression.tsv.gz", folder / "samples.tsv")
    section = Analysis(data, Settings(genes=GeneChoices(("active",)))).genes.pathways
    assert section.ranked.index[0].startswith("HALLMARK_INTERFERON")
    assert section.ranked["direction"].iloc[0] == "up"
    assert section.enriched("up")["term"].head(3).str.contains("Interferon").any()


def test_it_says_when_nothing_is_significant_or_a_class_is_gone(made_up, make_classes):
    data = made_up(*make_classes((10, 10, 10), 300, effect=0))
    section = Analysis(data, Settings(genes=GeneChoices(("A", "C"))).with_design(without_classes=("C",))).genes
    assert section.sentence.startswith("No gene differs significantly between B and A")
    assert "“C”" in section.cautions[-1]
    assert "none is significant" in section.heatmap_chart()["layout"]["title"]["text"]
    with pytest.raises(InputError, match=r"“Nonsense”\. The classes are “A”, “B” and “C”"):
        Analysis(data, Settings(genes=GeneChoices(("Nonsense",)))).genes.table()


def test_the_report_names_the_users_own_sets_or_says_why_it_has_none(counts):
    assert "no gene symbols" in text_of(Analysis(counts).genes.pathways.chapter())
    section = Analysis(counts, gene_sets=replace(first_genes(), name="mine.gmt")).genes
    assert "(mine.gmt), 1 changes" in text_of(section.pathways.chapter())
    for words in ("mine.gmt", "~ class", "TMM", "Genome Biology 11:R25", "voom", "Nucleic Acids Research", "fry"):
        assert words in section.methods_text()


def test_genes_that_are_not_expressed_are_neither_tested_nor_in_the_background(made_up, counts):
    logs = np.log2(counts.values / counts.values.sum(axis=1).to_numpy()[:, None] * 1e6 + 1)
    padded = made_up(np.hstack([logs, 0 * logs]), counts.samples["class"].to_numpy())
    one, two = (Analysis(data, gene_sets=first_genes()).genes for data in (replace(counts, values=logs), padded))
    assert "limma-trend" in two.methods_text()
    pd.testing.assert_frame_equal(one.pathways.enrichment("up"), two.pathways.enrichment("up"))
    pd.testing.assert_frame_equal(one.results.dropna(), two.results.dropna())


def test_no_fold_change_is_stated_for_standardised_values():
    section = Analysis(load_dataset("brain"), Settings(genes=GeneChoices(fold_change=8))).genes
    assert section.results["log_fold_change"].isna().all()
    assert section.results["difference"].notna().all()
    assert "fold" not in f"{section.sentence} {list(section.table())} {section.volcano_chart()['layout']}".lower()


def test_markers_of_groups_that_were_found_in_the_data_get_no_p_values(made_up, make_classes):
    section = Analysis(replace(made_up(*make_classes(genes=300)), found_groups=("class",))).genes
    assert section.results[["p", "fdr"]].isna().all(axis=None)
    assert not {"p", "FDR"} & set(section.table())
    assert "FDR" not in str([block for block in section.chapter() if isinstance(block, Charts)])
    assert "no gene set can be tested" in text_of(section.pathways.chapter())


def test_a_samples_score_is_the_mean_z_score_of_the_sets_genes(made_up, make_classes):
    data = made_up(*make_classes(genes=300))
    scores = gene_set_scores(
        replace(data, samples=data.samples[[]], label=None), first_genes(), normalise="none", scale="log"
    )
    own = data.values.iloc[:, :20]
    np.testing.assert_allclose(scores["raised"], ((own - own.mean()) / own.std()).mean(axis=1), atol=1e-6)


def test_adjusted_values_lose_the_subjects_and_keep_the_change(made_up):
    random, subjects, treated = np.random.default_rng(0), np.arange(12) // 2, np.arange(12) % 2
    values = random.normal(8, 0.1, (12, 300)) + random.normal(size=(6, 300))[subjects] + treated[:, None]
    data = made_up(values, treated, patient=subjects)
    section = Analysis(data, Settings(scale="log", normalise="none")).genes
    adjusted = section.fit.design.adjusted(values)
    assert adjusted[::2].std(axis=0).max() < 0.2 < values[::2].std(axis=0).mean()
    np.testing.assert_allclose(adjusted[1::2] - adjusted[::2], values[1::2] - values[::2])
    assert len(section.gene_chart("g0", pairs=True)["data"]) == len(section.gene_chart("g0")["data"]) + 1


def test_a_large_study_rotates_only_the_genes_of_its_sets_with_the_same_result(counts, monkeypatch):
    expected = gene_set_test(counts, sets=first_genes())
    monkeypatch.setattr(pathways, "_MOST_EFFECTS", 0)
    pd.testing.assert_frame_equal(gene_set_test(counts, sets=first_genes()), expected, rtol=1e-4)


def test_a_threshold_repeats_no_test(t_cells, monkeypatch):
    before = t_cells.pathways.ranked["significant"].sum()
    monkeypatch.setattr("engine.analysis.genes.fit_genes", None)
    monkeypatch.setattr(pathways, "rotation_test", None)
    moved = replace(t_cells.analysis, settings=t_cells.analysis.settings.with_choices("genes", fdr=0.25)).genes
    assert moved.pathways.ranked["significant"].sum() > before
    assert moved.significant.sum() >= t_cells.significant.sum()


@pytest.mark.parametrize(
    "choices",
    [
        {},
        {"contrast": ("<b>A",)},
        {"trend": "age"},
        {"factor": "sex"},
        {"trend": "age", "factor": "sex", "within": "<b>f"},
    ],
    ids=str,
)
def test_every_chart_is_valid_with_gaps_and_hostile_names(made_up, make_classes, choices):
    X, y = make_classes(genes=300)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = X[:, 299] = np.nan
    order = np.arange(len(y))
    data = made_up(X, np.char.add("<b>", y), age=order, sex=np.where(order % 4 < 2, "<b>f", "m"), patient=order // 2)
    genes = Analysis(data, Settings(genes=GeneChoices(**choices)), gene_sets=first_genes(5)).genes
    reported = (block.figures for block in (*genes.chapter(), *genes.pathways.chapter()) if isinstance(block, Charts))
    more = (
        genes.heatmap_chart(adjusted=True),
        genes.gene_chart("g299"),
        genes.pathways.scores_chart("raised", pairs=True),
    )
    for chart in (*(chart for row in reported for chart in row), *more):
        assert go.Figure(chart).data
        assert "<b>" not in str(chart)
