"""Ordinary experiments, each with its right result. Those in experiments/ are described in cases.json there."""

import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engine import Analysis, Cache, Design, InputError, Settings, differential_expression, load_dataset, read_files
from engine.analysis.headline import accuracy_numbers
from engine.design.name_parts import groups_from_names
from engine.design.outcome import Classes, NoOutcome, TimeToEvent
from engine.design.roles import propose_reference
from engine.errors import AmbiguousDesignError

FOLDER = Path(__file__).parent / "experiments"
CASES = json.loads((FOLDER / "cases.json").read_text("utf-8"))
PLACE = np.arange(24)


def answered(data):
    """The likeliest answer to each question in turn, and the analysis that results."""
    answers, analysis = {}, Analysis(data)
    while questions := analysis.questions:
        answers[questions[0].field] = next(iter(questions[0].choices))
        design = Design(**{field: answer for field, answer in answers.items() if field != "scale"})
        analysis = Analysis(data, Settings(design=design, scale=answers.get("scale", "auto")))
    return answers, analysis


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_an_experiment_gives_its_stated_result(case):
    data, expected = read_files([FOLDER / name for name in case["files"]])[0], dict(case["expect"])
    answers, analysis = answered(data)
    assert len(answers) <= case.get("may_ask", 0)
    label = analysis.cohort.design.label
    found = {
        "samples": len(data.values),
        "genes": data.values.shape[1],
        "sample_ids": list(data.values.index),
        "first_gene": data.values.columns[0],
        "first_value": data.values.iloc[0, 0],
        "value_kind": data.scale,
        "label_column": label,
    }
    if label:
        table = differential_expression(data, **answers)
        found |= {
            "labels": data.samples[label].value_counts().to_dict(),
            "labels_in_order": list(data.samples[label]),
            "contrast": list(table.attrs["contrast"]),
            "first_log_fold_change_sign": np.sign(table["log_fold_change"].iloc[0]),
        }
        significant = (table["fdr"] < 0.05).sum()
        assert expected.pop("min_significant", 0) <= significant <= expected.pop("max_significant", np.inf)
        if same := expected.pop("same_p_as", None):
            pd.testing.assert_series_equal(table["p"], differential_expression(data, **answers | same)["p"])
    assert {fact: found[fact] for fact in expected} == expected


@pytest.mark.parametrize(
    ("files", "words", "genes"),
    [
        (("airway_rawcounts.csv", "airway_metadata.csv"), "4 and 4 samples, paired by “celltype”", 5004),
        (("airway_rawcounts.csv", "airway_sample_table.csv"), "trt against untrt (“dex”)", 5004),
        (("pasilla_gene_counts.tsv", "pasilla_sample_annotation.csv"), "3 and 4 samples, adjusted for “type”", 1133),
    ],
)
def test_the_teaching_examples_get_their_usual_model(shared, files, words, genes):
    data = read_files([shared / "data/downloads" / name for name in files])[0]
    answers, analysis = answered(data)
    assert len(answers) <= 1 and words in analysis.cohort.sentence
    assert (differential_expression(data, **answers)["fdr"] < 0.05).sum() == pytest.approx(genes, abs=3)


def upload(names=None, shared_by=None, **sheet):
    def file(name, table):
        content = io.BytesIO(table.to_csv().encode())
        content.name = name
        return content

    names = pd.Index([f"s{n}" for n in PLACE] if names is None else names, name="sample")
    values = np.random.default_rng(0).normal(8, 1, (200, len(names)))
    if shared_by is not None:
        values += np.random.default_rng(1).normal(0, 1, values.shape)[:, shared_by]
    matrix = pd.DataFrame(values, pd.Index([f"ENSG{n:011}" for n in range(200)], name="gene"), names)
    return read_files([file("values.csv", matrix), *[file("sheet.csv", pd.DataFrame(sheet, names))] * bool(sheet)])[0]


def two(first, second, run=1):
    return np.array([first, second])[PLACE // run % 2]


@pytest.mark.parametrize(
    ("sheet", "label"),
    [
        ({"batch": two("x", "y", 12), "patient": PLACE // 2, "stage": two("I", "III", 2)}, "stage"),
        ({"group": two("train", "test", 12), "diagnosis": two("ALL", "AML")}, "diagnosis"),
        ({"quality": two(0.9, 0.7, 3), "treatment": two("drug", "none")}, "treatment"),
        ({"sex": two("M", "F")}, "sex"),
        ({"vital status": two("dead", "alive")}, "vital status"),
        ({"dose": np.array([0, 0.1, 1, 10])[PLACE % 4]}, "dose"),
        ({"days": np.array([0, 2, 7, 14, 21, 28])[PLACE % 6]}, "days"),
        ({"cohort": two("obese", "lean")}, "cohort"),
        ({"cell line": np.array(["HeLa", "A549", "K562"])[PLACE % 3]}, "cell line"),
        ({"batch": two("x", "y")}, ""),
        ({"donor": two("D1", "D2"), "agent": two("dmso", "jq1", 2)}, "agent"),
        (
            {"BioSample": PLACE // 2, "Sample Name": [f"GSM{n // 2}" for n in PLACE], "agent": two("a", "b", 12)},
            "agent",
        ),
    ],
)
def test_the_class_of_a_sheet_that_leaves_one_reading(sheet, label):
    analysis = Analysis(upload(**sheet))
    assert (analysis.cohort.design.label, analysis.questions) == (label, ())
    assert isinstance(analysis.cohort.outcome, Classes if label else NoOutcome)


def test_two_factors_are_a_question_that_only_the_comparisons_wait_for():
    data = upload(genotype=two("WT", "KO"), treatment=two("drug", "vehicle", 2))
    analysis = Analysis(data)
    with pytest.raises(AmbiguousDesignError, match="label='genotype' or label='treatment'"):
        analysis.evaluate("centroid")
    assert not analysis.cohort.settled_design.label and list(analysis.overview.chapter())
    analysis = Analysis(data, Settings(design=Design("treatment")))
    assert analysis.cohort.classes == ("vehicle", "drug")
    assert not Analysis(replace(data, guessed_label=None)).questions


def test_follow_up_is_no_class():
    cohort = Analysis(upload(os_months=PLACE * 2.5 + 1, os_event=PLACE % 2, sex=two("M", "F", 3))).cohort
    assert isinstance(outcome := cohort.outcome, TimeToEvent) and "survival" in cohort.sentence
    assert outcome.strata.sum() == 12


def test_a_column_that_the_user_gave_another_role_is_not_the_class():
    data = upload(months=PLACE * 2.5 + 1, st=PLACE % 2)
    assert isinstance(Analysis(data, Settings(design=Design(time="months", event="st"))).cohort.outcome, TimeToEvent)


@pytest.mark.parametrize(("shared_by", "subject"), [(None, ""), (PLACE % 12, "replicate")])
def test_replicate_numbers_pair_samples_only_if_the_values_agree(shared_by, subject):
    analysis = Analysis(upload(shared_by=shared_by, condition=two("a", "b", 12), replicate=PLACE % 12 + 1))
    assert (analysis.cohort.design.subject, analysis.questions) == (subject, ())


def test_two_donors_are_enough_to_pair():
    data = upload(list("wxyz"), donor=["D1", "D1", "D2", "D2"], treatment=["none", "drug"] * 2)
    assert Analysis(data).cohort.design.subject == "donor"


def test_a_numbered_batch_is_kept_beside_numbered_classes():
    assert Analysis(upload(batch=PLACE % 2 + 1, stage=PLACE // 6 + 1)).cohort.design.batch == "batch"


def test_a_second_factor_that_lost_a_sample_is_still_asked_about():
    sheet = {"genotype": two("WT", "KO", 12)[1:], "diet": two("chow", "fat")[1:]}
    (question,) = Analysis(upload([f"s{n}" for n in PLACE[1:]], **sheet)).questions
    assert list(question.choices) == ["genotype", "diet"]


def test_the_column_with_a_control_is_the_first_choice():
    data = upload(cell=two("HeLa", "MCF7"), agent=two("dmso", "jq1", 2))
    assert list(Analysis(data).questions[0].choices) == ["agent", "cell"]


def test_three_against_three_are_not_adjusted_for_three_traits_unasked():
    traits = {"sex": list("MFMFMF"), "age": [40, 47, 41, 48, 52, 39], "RIN": [7.1, 8, 7.3, 9, 8.2, 7.7]}
    assert not Analysis(upload(list("uvwxyz"), condition=list("aaabbb"), **traits)).cohort.design.covariates


@pytest.mark.parametrize("roles", [{"label": "age"}, {"label": "condition", "covariates": ["age"]}, {"label": "code"}])
def test_whole_numbers_added_in_python_are_numbers(roles):
    tables = []
    for kind in (int, float):
        data = upload(condition=two("a", "b"))
        data.samples["age"], data.samples["code"] = (PLACE * 7 % 24 + 30).astype(kind), (PLACE // 12).astype(kind)
        tables.append(differential_expression(data, **roles))
    pd.testing.assert_frame_equal(*tables)


def test_the_card_claims_no_adjustment_for_a_batch_that_is_the_class():
    sentence = Analysis(upload(condition=two("a", "b"), batch=two("x", "y"))).cohort.sentence
    assert "cannot be told apart from “batch”" in sentence and "adjusted" not in sentence


def test_splits_that_disagree_are_a_question():
    data = upload(condition=two("a", "b"), split=two("train", "test", 12), set=two("train", "test", 6))
    assert [(own.field, list(own.choices)) for own in Analysis(data).questions] == [("split", ["split", "set"])]


def test_leave_one_out_does_not_carry_over_to_a_test_set():
    data = upload(condition=two("a", "b"), split=two("train", "test", 12))
    assert Analysis(data, Settings(design=Design(scheme="loo")).for_data("")).cohort.design.scheme == "split"


@pytest.mark.parametrize(
    ("labels", "reference"),
    [
        ("tumour, normal", "normal"),
        ("triple negative, normal breast", "normal breast"),
        ("Pre-eclampsia, Normal pregnancy", "Normal pregnancy"),
        ("posttreatment, pretreatment", "pretreatment"),
        ("WT drug, KO vehicle, WT vehicle", "WT vehicle"),
        ("stimulated, unstimulated", "unstimulated"),
        ("responder, non-responder", "non-responder"),
        ("siMYC, siCtrl", "siCtrl"),
        ("After, Before", "Before"),
        ("day 10, day 2, day 7", "day 2"),
        ("young, young, aged, aged", "young"),
        ("young, aged, young, aged", "aged"),
    ],
)
def test_the_reference(labels, reference):
    assert propose_reference(pd.Series(labels.split(", "))) == reference


@pytest.mark.parametrize("form", ["{}_{}", "{}{}", "{}.rep{}", "{}-R{}.bam", "{1}_{0}", "{}_liver_{}"])
def test_groups_are_proposed_from_names_but_never_taken(form):
    names = [form.format(group, n) for group in ("WT", "KO") for n in (1, 2, 3)]
    assert groups_from_names(pd.Index(names)).str[:2].tolist() == ["WT"] * 3 + ["KO"] * 3
    assert not groups_from_names(pd.Index([f"S{n}" for n in range(6)])).any()


def test_annotations_can_be_edited_in_place():
    data, cache = load_dataset("glioma"), Cache(10**8)
    data = replace(data, samples=data.samples.copy())
    first = Analysis(data, cache=cache)
    before = first.evaluate("centroid").balanced_accuracy
    data.samples["class"] = np.random.default_rng(0).permutation(data.samples["class"])
    after = Analysis(data, cache=cache).evaluate("centroid").balanced_accuracy
    assert before != after == Analysis(replace(data)).evaluate("centroid").balanced_accuracy
    data.samples["added"] = np.arange(50) % 2
    assert Analysis(data, Settings(design=Design("added")), cache=cache).cohort.classes == ("0", "1")


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"scheme": "LOO"}, "'loo'"),
        ({"folds": 1}, "at least 2"),
        ({"repeats": 1.5}, "whole number"),
        ({"subject": ["a", "b"]}, "one annotation"),
        ({"label": "Condition"}, "It has “condition”"),
        ({"reference": "c"}, "It has “a” and “b”"),
        ({"without_classes": "a"}, "Only “b” has two samples that are not left out"),
        ({"without_classes": ["a", "b"]}, "Every sample is left out"),
    ],
)
def test_a_design_that_cannot_work_gives_the_reason(choice, message):
    with pytest.raises(InputError, match=message):
        Analysis(upload(condition=two("a", "b")), Settings(design=Design(**choice))).evaluate("centroid")


def test_three_against_three_is_not_told_to_leave_out_its_groups():
    data = read_files(list((FOLDER / "reference_pre_post").iterdir()))[0]
    analysis = Analysis(data)
    assert not analysis.cohort.supports_classifiers and Analysis(load_dataset("glioma")).cohort.supports_classifiers
    assert not any("leav" in finding.text for finding in analysis.overview.findings)
    assert "Post against Pre" in next(analysis.overview.design_chapter())


def test_unlabelled_data_has_its_quality_chapter():
    section = Analysis(upload(), Settings(design=Design(without_samples=("s0",)))).overview
    charts = [chart for block in section.chapter() for chart in getattr(block, "figures", ()) if "layout" in chart]
    assert {"Sample correlations", "Principal components"} <= {chart["layout"]["title"]["text"] for chart in charts}
    assert len(section.quality_table()) == 23 and list(section.design_chapter())


def test_accuracy_on_groups_that_were_found_is_called_agreement():
    analysis = Analysis(replace(upload(condition=two("a", "b")), found_groups=("condition",)))
    assert next(iter(accuracy_numbers(analysis.evaluate("centroid"), analysis.cohort))) == "Agreement"
