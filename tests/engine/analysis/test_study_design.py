from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.traps import depth_trap, study
from engine import Analysis, Design, InputError, Settings, load_dataset, make_cohort
from engine.cache import Cache
from engine.design.resolving import design_without_faults, resolve_design, validations_on_offer
from engine.steps.baselines import NearestNeighbour

PLACE = np.arange(30)
LABELS, SPLIT = np.array(["a", "b"])[PLACE % 2], np.where(PLACE < 20, "train", "test")
VALUES = np.random.default_rng(0).normal(8, 1, (30, 120)) + np.outer(PLACE % 2, np.arange(120) < 10)


def folds(data, **design):
    cohort = make_cohort(data, Design(**design))
    return [tuple(cohort.rows[side].tolist() for side in fold) for fold in cohort.study.folds]


def test_an_uploaded_test_set_is_held_out_unless_the_user_says_otherwise():
    data = study(VALUES, LABELS, split=SPLIT)
    assert folds(data) == [([*range(20)], [*range(20, 30)])]
    assert len(folds(data, scheme="kfold")) == len(folds(data, split="")) == 5
    assert len(Analysis(load_dataset("leukemia")).evaluate("centroid").truth) == 72


def test_markers_never_see_the_test_set():
    changed = np.where((PLACE >= 20)[:, None], VALUES[:, ::-1], VALUES)
    first, second = (Analysis(study(values, LABELS, split=SPLIT)).comparison for values in (VALUES, changed))
    pd.testing.assert_frame_equal(first.markers(), second.markers())
    assert first.marker_chart() == second.marker_chart()


@pytest.mark.parametrize("test_label", [None, "a"])
def test_a_test_set_that_cannot_be_scored_is_still_not_trained_on(test_label):
    analysis = Analysis(study(VALUES, np.where(PLACE < 20, LABELS, test_label), split=SPLIT))
    assert (analysis.cohort.design.scheme, analysis.cohort.rows.tolist()) == ("training", [*range(20)])
    assert "10 samples is held out, and is not scored" in analysis.overview.sentence()


@pytest.mark.parametrize("scheme", ["", "kfold", "loo", "training"])
def test_a_subject_is_never_on_both_sides(scheme):
    patients = (PLACE + 1) // 2
    found = folds(study(VALUES, LABELS, split=SPLIT, patient=patients), scheme=scheme)
    assert found and not any(set(patients[train]) & set(patients[test]) for train, test in found)


def test_a_role_can_be_changed_or_taken_from_part_of_a_name():
    data = study(VALUES, LABELS, batch=PLACE // 10, title=[f"x{n // 2}-{n}" for n in PLACE])
    cohort = make_cohort(data, Design(subject="batch"))
    assert (cohort.design.batch, len(cohort.study.folds)) == ("", 3)
    assert make_cohort(data, Design(subject="title (first part)")).role("subject").nunique() == 15
    assert (
        Analysis(data)
        .overview.roles.readings("title")["title (without the last part)"]
        .endswith("(x0-0 → x0, 15 groups)")
    )


def test_a_choice_that_the_data_cannot_meet_is_cleared_and_the_others_stay():
    data, design = study(VALUES, LABELS), Design(subject="donor", scheme="split", batch="", folds=3)
    assert len(resolve_design(design, data)[1]) == 2
    assert design_without_faults(design, data) == Design(batch="", folds=3)


@pytest.mark.parametrize(
    ("name", "design", "reason"),
    [
        ("leukemia", Design(scheme="cohort", column="subtype"), "test set holds only the class “ALL”"),
        ("brain", Design(scheme="grouped", column="tumour"), "a single class to learn from"),
    ],
)
def test_a_validation_that_can_give_no_figure_is_not_offered_and_says_why(name, design, reason):
    data = load_dataset(name)
    assert design.scheme not in validations_on_offer(data, make_cohort(data).design).schemes
    with pytest.raises(InputError, match=reason):
        Analysis(data, Settings(design=design)).evaluate("centroid")


def test_where_class_and_batch_coincide_it_says_so():
    analysis = Analysis(study(VALUES, LABELS, batch=PLACE % 2))
    figures, sentence = analysis.comparison.headline()
    assert next(iter(figures.values()))[0] == "No figure" and "cannot be told apart" in sentence
    assert np.isnan(analysis.evaluate("panel-ridge").balanced_accuracy)
    assert analysis.overview.findings[0].title == "Class and batch cannot be told apart"


def test_a_method_that_cannot_run_blocks_no_other(monkeypatch):
    def fail(*_, **__):
        raise np.linalg.LinAlgError("No convergence.")

    monkeypatch.setattr(NearestNeighbour, "fit", fail)
    section = Analysis(study(VALUES, LABELS)).comparison
    assert "1-NN could not run: No convergence." in section.failure_notes()
    assert "Panel ridge" in section.board.table.index and "1-NN" not in section.board.table.index


def test_the_overview_shows_the_analysed_samples_and_outlives_a_change_of_folds():
    settings, cache = Settings().with_design(without_classes=("BL",)), Cache(10**8)
    first, second = (
        Analysis(load_dataset("srbct"), own, cache=cache).overview
        for own in (settings, settings.with_design(repeats=3, scheme="loo"))
    )
    assert first.numbers()["Samples"][0] == "72 of 88"
    assert {trace["name"] for trace in first.charts()[0]["data"]} == {"EWS", "NB", "RMS"}
    assert first.summary is second.summary


def test_the_batch_explains_a_component_until_it_is_corrected():
    shifted = VALUES + np.random.default_rng(1).normal(size=(2, 120))[PLACE // 15]
    data = study(shifted, LABELS, batch=PLACE // 15)
    section = Analysis(replace(data, samples=data.samples.assign(age=np.sin(PLACE)))).overview
    explained = section.explained()[1]
    assert explained["batch"] > 0.9 and explained[["class", "age"]].max() < 0.1
    assert section.corrected.explained_by(section.annotations).loc["batch"].max() < 0.1
    assert len(section.correction_charts("age")) == 2


def test_counts_are_drawn_normalised_and_checked_for_depth():
    rng = np.random.default_rng(0)
    counts = rng.poisson(2 ** (rng.normal(5, 2, 600) + rng.normal(0, 0.4, (30, 600))))
    counts[0] //= 12
    section = Analysis(depth_trap(counts, rng)).overview
    found = {finding.title: finding.text for finding in section.findings}
    assert "sample0 (" in found["Shallow libraries"] and "Sequencing depth differs between the classes" in found
    assert np.ptp(section.summary.quantiles[1:, 2]) < 0.3
    assert section.charts()[2]["layout"]["title"]["text"] == "Library sizes"
