from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine import Analysis, Design, ExpressionData, Settings, load_dataset, open_model
from engine.analysis.prediction import call_samples
from engine.analysis.studies import ALL_OTHERS
from engine.prediction.alignment import pooled_logs
from engine.prediction.choices import PredictionChoices
from engine.prediction.guards import OtherStudyError

from .studies import NEW, TRUTH, X, Y, as_counts, draw, elsewhere


def data(values, name="new", **annotations):
    values = values.add_prefix(f"{name} ", axis=0)
    samples = pd.DataFrame(annotations, values.index, dtype="str")
    return ExpressionData(
        values, samples, pd.DataFrame(index=values.columns), name, label=next(iter(annotations), None)
    )


HOME = data(X, "home", kind=Y)


def choosing(**choices):
    return Settings(prediction=PredictionChoices(**choices))


@pytest.mark.parametrize(("name", "called"), [("srbct", 25), ("glioma", 10)])
def test_a_prediction_never_trains_on_what_it_calls(name, called):
    task = Analysis(load_dataset(name)).prediction.assignment
    assert len(task.new.values) == called and not task.new.values.index.isin(task.training.labels.index).any()


def test_the_chosen_test_cohort_is_called_and_never_trained_on():
    sites = data(X, "home", kind=Y, place=np.resize(["x", "y", "z"], len(X)))
    settings = Settings(design=Design("kind", scheme="cohort", column="place", test="y"))
    assert list(Analysis(sites, settings).prediction.calls().rows.index) == list(sites.samples.index[1::3])
    assert sum(Analysis(sites, settings, data(NEW)).prediction.predictor().provenance.class_sizes) == 24


@pytest.mark.parametrize(
    ("annotations", "scored"),
    [
        ({}, ""),
        ({"kind": ["unknown"] * 18}, ""),
        ({"batch": ["1", "2"] * 9}, ""),
        ({"batch": ["a", "b"] * 9}, ""),
        ({"kind": ["A"] * 18}, "6 right, 12 wrong"),
        ({"site": ["1", "2"] * 9, "diagnosis": np.char.upper(TRUTH)}, "“diagnosis”: 18 right, 0 wrong"),
    ],
)
def test_calls_are_scored_only_against_the_models_classes(annotations, scored):
    verdict = Analysis(HOME, new_samples=data(NEW, **annotations)).prediction.calls().verdict
    assert scored in verdict and ("right" in verdict) == bool(scored) and "another class" not in verdict


@pytest.mark.parametrize(
    ("new", "choices", "note"),
    [
        (X.iloc[::-1], {}, "These are training samples"),
        (pd.concat([NEW, X[20:21]]), {}, "a copy of “new s20”"),
        (NEW.iloc[:, :-25], {}, "25 of the model's 600 genes were missing"),
        (elsewhere(NEW).iloc[:, ::2], {"align": True}, "depends on the rest of the cohort.* 300 genes matched"),
        (elsewhere(NEW).iloc[:, ::2], {"align": True}, "trained again on the 300 genes"),
        (elsewhere(NEW)[:4], {"anchors": ("new s0=a", "gone=b")}, "by 1 sample of known class"),
    ],
)
def test_what_a_reader_must_know_is_said(new, choices, note):
    calls = Analysis(HOME, choosing(**choices), data(new)).prediction.calls()
    assert pd.Series(" ".join(calls.notes)).str.contains(note).all()


def test_the_model_file_carries_the_threshold_and_gives_the_pages_calls():
    (values, y), new = draw("ab", 15, signal=0.6), data(draw("ab", 20, signal=0.6, seed=1)[0])
    plain, strict = (
        Analysis(data(values, kind=y), settings, new).prediction
        for settings in (Settings(), choosing(threshold=0.9, positive="a").tuned("predict", strictness=0.2))
    )
    pd.testing.assert_frame_equal(call_samples(open_model(strict.model_file()), new).rows, strict.calls().rows)
    assert (strict.calls().rows["nearest"] == "a").sum() < (plain.calls().rows["nearest"] == "a").sum()
    assert "no sample's name or values" in plain.privacy() and "holds values of training" in plain.privacy("1nn")


def other_studies(labels=TRUTH):
    counts, truth = draw("abc", (14, 4, 6), seed=2)
    return data(2 ** elsewhere(NEW), "arrays", type=np.char.upper(labels)), data(as_counts(counts), "reads", kind=truth)


def test_studies_are_tested_on_each_other_only_once_alignment_is_asked_for():
    unasked = Analysis(HOME, other_studies=other_studies()).studies
    assert [bool(result.refusal) for result in unasked.external()] == [True, True]
    assert len(unasked.alignment_charts()) == 1
    section = Analysis(HOME, choosing(align_studies=True), other_studies=other_studies()).studies
    assert list(section.table().index) == ["home", "arrays", "reads", ALL_OTHERS]
    assert (section.table().to_numpy() > 0.85).all() and "share 600 genes" in section.genes.sentence
    assert "depends on the rest of its cohort" in section.external()[0].sentence
    assert len(section.alignment_charts()) == 2


def test_another_studys_roc_rests_on_the_probability_of_every_class():
    (values, y), (new, truth) = draw("abcde", 6, signal=1), draw("abcde", 4, signal=1, seed=1)
    (result,) = Analysis(data(values, "home", kind=y), other_studies=(data(new, kind=truth),)).studies.external()
    probabilities = np.exp(result.evaluation.scores)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_allclose(probabilities.max(axis=1), result.rows["confidence"])
    assert all(len(set(row)) == 5 for row in probabilities)


def test_a_signature_is_refused_where_only_the_other_genes_show_the_shift():
    settings = Settings().tuned("predict", method="signature")
    genes = Analysis(HOME, settings).prediction.predictor().genes
    shifted = data(elsewhere(NEW).assign(**NEW[genes]), kind=TRUTH)
    analysis = Analysis(HOME, settings, shifted, (shifted,))
    assert "shifted" in analysis.studies.external()[0].refusal
    with pytest.raises(OtherStudyError, match="shifted"):
        analysis.prediction.calls()
    for sound in (NEW, NEW[genes]):
        assert Analysis(HOME, settings, data(sound)).prediction.calls().rows["nearest"].tolist() == list(TRUTH)


def test_samples_that_two_studies_share_are_pointed_out():
    overlapping = data(pd.concat([NEW, X[-2:]]), kind=[*TRUTH, "c", "c"])
    assert (
        "a copy of “new s34” and “new s35”"
        in Analysis(HOME, other_studies=(overlapping,)).studies.external()[0].sentence
    )


def test_test_labels_touch_neither_the_calls_nor_the_ranking():
    right, shuffled = (
        Analysis(HOME, choosing(align_studies=True), other_studies=other_studies(labels)[:1]).studies
        for labels in (TRUTH, np.random.default_rng(0).permutation(TRUTH))
    )
    pd.testing.assert_frame_equal(*(own.external()[0].rows.drop(columns="label") for own in (right, shuffled)))
    first, second = (own.ranking("home", "arrays").run() for own in (right, shuffled))
    pd.testing.assert_series_equal(first.iloc[:, 0], second.iloc[:, 0])
    assert first.iloc[:, 1].mean() > second.iloc[:, 1].mean() + 0.3


def test_classes_with_other_names_are_asked_about_and_never_guessed():
    analysis = Analysis(HOME, other_studies=(data(elsewhere(NEW), "far", group=np.repeat(["x=1", "y", "z"], 6)),))
    assert analysis.studies.external() == [] and "Which classes do “x=1”" in analysis.studies.problems[0]
    settings = choosing(align_studies=True, study_classes=("far=x=1=a", "far=y=b"))
    (result,) = replace(analysis, settings=settings).studies.external()
    assert len(result.rows) == 12 and result.accuracy == 1
    assert "far has no sample of “c”" in result.sentence and "labelled “z” match no class" in result.sentence


def test_studies_with_different_classes_are_pooled_by_those_that_they_share():
    studies = [draw(classes, 40, seed=seed) for seed, classes in enumerate(("ab", "ac"))]
    pooled = pooled_logs([(values.to_numpy() + 3 * n, y, "log") for n, (values, y) in enumerate(studies)])
    np.testing.assert_allclose(pooled[:40].mean(axis=0), pooled[80:120].mean(axis=0), atol=1e-4)
