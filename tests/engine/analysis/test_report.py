import json
import re
from dataclasses import replace
from html import escape, unescape

import numpy as np
import pandas as pd
import pytest
from plotly.graph_objects import Figure

from engine import (
    METHODS,
    AmbiguousDesignError,
    Analysis,
    Design,
    ExpressionData,
    PredictionChoices,
    Settings,
    load_dataset,
)
from engine.report.document import Report, Table, render_report
from engine.wording import percent

MARKUP = "</script><img/src=x>"


@pytest.fixture(scope="module")
def study(make_classes):
    def make(sizes=(12, 12), classes=("normal", "tumour"), *, name="mine", seed=0, effect=2.0, **annotations):
        X, y = make_classes(sizes, effect=effect, seed=seed)
        samples, genes = pd.Index([f"{name}{n}" for n in range(len(y))]), pd.Index([f"{n}_at" for n in range(120)])
        labels = pd.Series(y, samples).map(dict(zip("ABC", classes, strict=False)))
        table = pd.DataFrame({"class": labels, **annotations}, samples)
        return ExpressionData(pd.DataFrame(X, samples, genes), table, pd.DataFrame(index=genes), name, label="class")

    return make


def page(analysis):
    return re.sub(r"<script>.*?</script>", "", analysis.report(), flags=re.DOTALL)


def words(analysis):
    return unescape(re.sub(r"<script.*?</script>|<style.*?</style>|<[^>]*>", "", page(analysis), flags=re.DOTALL))


def figures(analysis):
    return [json.loads(spec) for spec in re.findall(r'json">(.*?)</script>', page(analysis))]


@pytest.mark.parametrize("name", ["srbct", "glioma"])
def test_every_chapter_is_written_on_real_data(name):
    analysis = Analysis(load_dataset(name), Settings(name, Design(repeats=2, seed=42)))
    text, tables = words(analysis), analysis.tables()
    assert "could not be completed" not in text
    assert percent(analysis.evaluate("panel-ridge").balanced_accuracy) in text
    facts = [
        "repeated 2 times",
        "seed 42",
        analysis.prediction.predictor().fingerprint,
        "Brier",
        f"pandas {pd.__version__}",
    ]
    facts += {"srbct": ["83 of the 88 samples", "cDNA arrays"], "glioma": ["1,377 probes", "U95Av2", "log2(max("]}[name]
    assert [fact for fact in facts if fact not in text] == []
    assert all(method.citation in text for method in METHODS.values())
    assert tables["held-out-probabilities"].index.tolist() == analysis.cohort.samples.index.tolist()
    np.testing.assert_allclose(tables["held-out-probabilities"].iloc[:, 2:].sum(axis=1), 1)
    assert len(tables["signature"]) == 10 and len(tables["genes"]) == len(analysis.data.genes)
    assert len([Figure(figure) for figure in figures(analysis)]) > 8


def test_the_cohort_table_and_the_exclusions_account_for_every_sample(study):
    data = study((12, 12, 3), ("normal", "tumour", "rare"), age=np.arange(27.0))
    data.samples.iloc[data.samples["class"].eq("normal").argmax(), 0] = None
    left_out = data.samples.index[data.samples["class"].eq("tumour")][0]
    design = Design(without_classes=("rare",), without_samples=(left_out,), covariates=("age",))
    tables = Analysis(data, Settings(design=design)).tables()
    assert tables["cohort"].loc["Samples"].to_dict() == {"normal": "11", "tumour": "11", "All classes": "22"}
    assert "age: median (range)" in tables["cohort"].index
    expected = {"Its class was left out by choice": 3, "Left out by choice": 1, "No “class” is given": 1}
    assert tables["exclusions"].set_index("Reason")["Samples"].to_dict() == expected


def test_a_tuned_preset_and_a_threshold_are_stated_and_used(study):
    data, tuned = study((25, 25), effect=0.6), Settings().tuned("predict", method="kalman").tuned("kalman", q=10.0)
    usual, lenient = (Analysis(data, replace(tuned, prediction=PredictionChoices(threshold=t))) for t in (0.5, 0.2))
    assert "tuned by hand" in words(usual) and "tuned by hand" not in words(Analysis(data))
    assert "calls tumour from a probability of 20%" in words(lenient)
    table = lenient.tables()["held-out-probabilities"]
    assert (table["Predicted class"] == "tumour").equals(table["Probability of tumour"] >= 0.2)
    sensitivities = [own.performance.measures().loc[("tumour", "Sensitivity"), "Estimate"] for own in (usual, lenient)]
    assert sensitivities[0] < sensitivities[1]


def test_another_study_is_reported_with_its_intervals(study):
    settings = Settings(prediction=PredictionChoices(align_studies=True))
    theirs = study(name="theirs", seed=1)
    theirs = replace(theirs, values=theirs.values + np.random.default_rng(0).normal(size=120))  # another laboratory
    analysis = Analysis(study(), settings, other_studies=(theirs,))
    assert "gets 24 of 24 calls right in theirs" in words(analysis)
    assert "100% (74–100%)" in words(analysis)
    assert analysis.tables()["external-1-performance"].iloc[0, :3].tolist() == ["tumour", "Sensitivity", 1]
    assert "without their labels" in " ".join(analysis.report_contents.chapters["Methods"])


def test_a_refused_or_unmatched_study_is_a_warning_and_no_validation(study):
    far, strange = study(name="far", seed=1), study(classes=("x", "y"), name="strange", seed=2)
    far = replace(far, values=2**far.values)
    analysis = Analysis(study(), new_samples=far, other_studies=(far, strange))
    warnings = " ".join(analysis.report_contents.warnings)
    assert "Which classes" in warnings and "far was not called" in warnings and "“Predictions” could not" in warnings
    assert "For external validation" not in words(analysis) and "align=True" not in words(analysis)


def test_the_methods_of_a_signature_of_counts_name_its_reference_gene_and_batches(study):
    data = study(batch=["one", "two"] * 12)
    reads = np.random.default_rng(0).poisson(30 * 2 ** (data.values - data.values.mean()))
    data = replace(data, values=data.values * 0 + reads)
    settings = Settings(scale="counts", correct_batches=True).tuned("predict", method="signature")
    analysis = Analysis(data, settings)
    text = " ".join(analysis.report_contents.chapters["Methods"])
    assert f"where r is the count of {analysis.prediction.predictor().genes[0]}" in text and "ComBat" in text
    assert "square brackets" not in text and "sized by TMM" not in text


def test_a_chapter_that_cannot_be_written_says_why(study):
    new = study(name="new")
    new = replace(new, values=new.values.iloc[:, -5:], genes=new.genes.iloc[-5:])
    analysis = Analysis(study(), new_samples=new)
    assert "could not be completed" in analysis.report_contents.chapters["Predictions"][0].text
    assert "The analysis used ArrayLab" in words(analysis)


def test_a_wide_table_is_printed_in_parts_that_each_name_their_rows():
    frame = pd.DataFrame(np.arange(28).reshape(2, 14), pd.Index(["one", "two"], name="Sample")).add_prefix("class ")
    report = render_report(Report("", [], [Table("wide", frame)], {}))
    headings = [re.findall(r"<th\b[^>]*>(.*?)</th>", head) for head in re.findall(r"(?s)<thead>.*?</thead>", report)]
    assert headings == [["Sample", *frame.columns[:7]], ["Sample", *frame.columns[7:]]]


def test_data_with_no_classes_gets_its_quality_and_subtypes(study):
    data = study()
    analysis = Analysis(replace(data, samples=data.samples.iloc[:, :0], label=None))
    assert list(analysis.report_contents.chapters) == ["Quality", "Design", "Subtypes", "Methods"]
    assert "could not be completed" not in words(analysis) and len(analysis.tables()["quality"]) == 24


def test_three_against_three_opens_on_quality_and_genes_and_has_no_accuracy(study):
    analysis = Analysis(study((3, 3), effect=8))
    assert list(analysis.report_contents.chapters) == ["Quality", "Design", "Genes", "Pathways", "Methods"]
    assert analysis.summary()[0] == analysis.cohort.sentence and analysis.genes.sentence in analysis.summary()
    assert "alanced accuracy" not in words(analysis) and "There are no pathways to report" in words(analysis)


def test_a_report_waits_for_the_answer_to_a_question(study):
    data = study(diet=["drug", "none"] * 12)
    unsettled = replace(data, samples=data.samples.rename(columns={"class": "strain"}), label=None)
    with pytest.raises(AmbiguousDesignError, match="strain"):
        Analysis(unsettled).report()


def test_it_stands_alone_and_keeps_names_as_text(study):
    analysis = Analysis(study(classes=(MARKUP, "b"), name=MARKUP))
    report = analysis.report()
    assert report.count("* plotly.js v") == 1
    assert MARKUP not in report and escape(MARKUP) in report
    assert not re.search(r'(src|href)="[^#]|https?:', page(analysis))
    assert "<img" not in json.dumps(figures(analysis))


def test_figures_name_the_classes_in_full(study):
    classes = [
        f"Breast carcinoma of the invasive {kind} type, untreated at diagnosis" for kind in ("ductal", "lobular")
    ]
    drawn = figures(Analysis(study(classes=classes)))
    names = [trace["name"] for figure in drawn for trace in figure["data"] if "name" in trace]
    names += [tick for figure in drawn for tick in figure["layout"]["xaxis"].get("ticktext", [])]
    of_classes = [name.replace("<br>", " ") for name in names if "ductal" in name or "lobular" in name]
    assert len(of_classes) > 8 and [name for name in of_classes if "…" in name] == []
